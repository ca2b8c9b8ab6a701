//! A scan's steps. What passes between them is text or arrays, so each can run in any process.

use ces_models::{Complex64, Field};
use mest_detect::{
    Detector, Evaluation, Preparation, Scene, Scores, SignatureKind, Survey, Target, Window,
};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::array::parameter;
use crate::convert::error::{from_detection, parsed};
use crate::convert::field::{ByField, NumpyScalar, either_field, with_scalar};
use crate::convert::rows::Rows;
use crate::convert::stored::{restore, store};
use crate::estimator::{Estimator, unknown};
use crate::job::{Extent, Job};

type Scanner = ByField<Detector<f64>, Detector<Complex64>>;
type Prepared = ByField<Preparation<f64>, Preparation<Complex64>>;

/// Rows × columns × bands, and where there is data.
#[derive(FromPyObject)]
pub struct Cube<'py>(Bound<'py, PyUntypedArray>, Option<PyReadonlyArrayDyn<'py, bool>>);

impl Cube<'_> {
    fn scene<'a, T: NumpyScalar>(&'a self, rows: &'a Rows) -> PyResult<Scene<'a, T>> {
        let columns = self.0.shape().get(1).copied().unwrap_or_default();
        let mask = self.1.as_ref().map(|mask| mask.as_slice()).transpose()?;
        let scene = Scene::new(rows.samples_of_fit()?, columns);
        scene
            .and_then(|scene| mask.into_iter().try_fold(scene, Scene::with_mask))
            .map_err(from_detection)
    }
}

/// The signatures, their kind and the statistic.
#[derive(FromPyObject)]
pub struct Sought<'py>(Bound<'py, PyUntypedArray>, Option<String>, String);

impl Sought<'_> {
    fn target<T: NumpyScalar>(&self) -> PyResult<Target<T>> {
        let target = Target::new(parameter(&self.0)?).with_statistic(parsed(&self.2)?);
        Ok(match self.1.as_deref() {
            None => target,
            Some("spectrum") => target.with_kind(SignatureKind::Spectrum),
            Some("direction") => target.with_kind(SignatureKind::Direction),
            Some(other) => return Err(unknown("target_kind", other, "spectrum or direction")),
        })
    }
}

#[pyfunction]
pub fn scanner(
    data: (String, usize),
    estimator: &Estimator,
    window: Option<([usize; 2], [usize; 2])>,
    components: Option<usize>,
    sought: Option<Sought<'_>>,
    calibration: (String, f64, u64),
) -> PyResult<String> {
    let (law, pfa, seed) = calibration;
    let (field, bands) = data;
    let scanner: Scanner = with_scalar!(parsed::<Field>(&field)?, T, wrap => {
        let detector = Detector {
            window: window.map(|(outer, guard)| Window { outer, guard }),
            components,
            target: sought.as_ref().map(Sought::target::<T>).transpose()?,
            law: (law != "auto").then(|| parsed(&law)).transpose()?,
            pfa,
            seed,
            ..Detector::new(estimator.0.clone())
        };
        detector.validate(bands).map_err(from_detection)?;
        wrap(detector)
    });
    store(&scanner)
}

#[pyfunction]
pub fn first_survey(field: &str, shape: [usize; 2], bands: usize) -> PyResult<String> {
    store(&with_scalar!(parsed::<Field>(field)?, T => Survey::new::<T>(shape, bands)))
}

#[pyfunction]
pub fn denser_survey(survey: &str, found: usize) -> PyResult<Option<String>> {
    restore::<Survey>(survey)?.denser(found).as_ref().map(store).transpose()
}

/// The values of the survey's pixels in a chunk.
#[pyfunction]
pub fn take<'py>(survey: &str, chunk: Cube<'py>, first_row: usize) -> PyResult<Bound<'py, PyAny>> {
    let (py, survey, rows) = (chunk.0.py(), restore::<Survey>(survey)?, Rows::new(&chunk.0)?);
    with_scalar!(rows.field(), T => {
        let scene = chunk.scene::<T>(&rows)?;
        Ok(PyArray1::from_vec(py, py.detach(|| survey.take(&scene, first_row))).into_any())
    })
}

/// The preparation, and the rows of its halo.
#[pyfunction]
pub fn prepare(
    scanner: &str,
    survey: &str,
    pixels: &Bound<'_, PyUntypedArray>,
    job: Job,
) -> PyResult<(String, usize)> {
    fn typed<T: NumpyScalar>(
        detector: &Detector<T>,
        survey: &Survey,
        pixels: &Bound<'_, PyUntypedArray>,
        job: &Job,
    ) -> PyResult<Preparation<T>> {
        let values = if pixels.shape() == [0] { Vec::new() } else { parameter(pixels)? };
        job.run(pixels.py(), Extent::OPEN, |control| {
            detector.prepare_from(survey, values, control)
        })?
        .map_err(from_detection)
    }
    let survey = restore(survey)?;
    let prepared: Prepared = match restore::<Scanner>(scanner)? {
        ByField::Real(real) => ByField::Real(typed(&real, &survey, pixels, &job)?),
        ByField::Complex(complex) => ByField::Complex(typed(&complex, &survey, pixels, &job)?),
    };
    Ok((store(&prepared)?, either_field!(&prepared, preparation => preparation.halo())))
}

/// `(score, samples, signature, status, first failure)` for a range of the chunk's rows.
#[pyfunction]
pub fn score<'py>(
    preparation: &str,
    chunk: Cube<'py>,
    own_rows: (usize, usize),
    job: Job,
) -> PyResult<Bound<'py, PyTuple>> {
    let (first, end) = own_rows;
    let (py, rows) = (chunk.0.py(), Rows::new(&chunk.0)?);
    let scores = either_field!(restore::<Prepared>(preparation)?, preparation => {
        let scene = chunk.scene(&rows)?;
        let extent = Extent::OPEN.counting_to(end.saturating_sub(first) * scene.shape()[1]);
        job.run(py, extent, |control| preparation.score(&scene, first..end, control))?
    });
    let Scores { score, samples, signature, status, first_failure } =
        scores.map_err(from_detection)?;
    let status = PyArray1::from_iter(py, status.into_iter().map(|status| status as u8));
    let (score, samples) = (PyArray1::from_vec(py, score), PyArray1::from_vec(py, samples));
    (score, samples, PyArray1::from_vec(py, signature), status, first_failure).into_pyobject(py)
}

/// `(p-values, law, threshold)`.
#[pyfunction]
pub fn calibrate<'py>(
    preparation: &str,
    score: PyReadonlyArray1<'py, f64>,
    samples: PyReadonlyArray1<'py, u32>,
    first_failure: Option<&str>,
    pfa: f64,
    job: Job,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, score, samples) = (score.py(), score.as_slice()?, samples.as_slice()?);
    let (prepared, mut p_values) = (restore::<Prepared>(preparation)?, vec![0.0; score.len()]);
    let calibration = job.run(py, Extent::OPEN, |control| {
        either_field!(&prepared, preparation => preparation.calibrate(score, samples, control))
            .inspect(|calibration| calibration.fill_p_values(score, samples, &mut p_values))
    })?;
    let calibration =
        calibration.map_err(|error| from_detection(error.with_cause(first_failure)))?;
    (PyArray1::from_vec(py, p_values), calibration.to_string(), calibration.threshold(pfa))
        .into_pyobject(py)
}

/// The fields of Python's `Evaluation`, in order.
#[pyfunction]
pub fn evaluate(
    p_value: PyReadonlyArray1<'_, f64>,
    truth: PyReadonlyArray1<'_, f64>,
    pfa: f64,
) -> PyResult<(f64, usize, usize, usize, usize, f64)> {
    let Evaluation { auc, targets, detected, background, false_alarms, false_alarm_rate } =
        Evaluation::new(p_value.as_slice()?, truth.as_slice()?, pfa).map_err(from_detection)?;
    Ok((auc, targets, detected, background, false_alarms, false_alarm_rate))
}

#[pyfunction]
pub fn doppler_steering(
    py: Python<'_>,
    pulses: u16,
    frequencies: Vec<f64>,
) -> Bound<'_, PyArray1<Complex64>> {
    PyArray1::from_vec(py, mest_detect::doppler_steering(pulses.into(), &frequencies))
}
