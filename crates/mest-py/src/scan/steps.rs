//! A scan's steps. What passes between them pickles, so each can run in any process.

use ces_models::{Complex64, Field};
use mest_detect::{
    Change, Clean, Detector, SignatureKind, Status, Target, WholeMaps, Window, default_estimator,
};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadwriteArray1, PyUntypedArray};
use pyo3::prelude::*;
use serde::Deserialize;

use super::chunk::{Chunk, with_scene};
use super::signatures::SteeringArguments;
use crate::convert::array::parameter;
use crate::convert::error::{from_detection, invalid, parsed};
use crate::convert::field::{ByField, NumpyScalar, either_field, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::keywords::{Keywords, from_keywords};
use crate::convert::options::Options;
use crate::convert::stored::pickled_methods;
use crate::findings::{Notices, PolicyKeywords, findings_fields};
use crate::job::{Extent, Job};

#[pyclass(frozen, module = "mest._native")]
pub struct Scanner(ByField<Detector<f64>, Detector<Complex64>>);

#[pyclass(frozen, module = "mest._native")]
pub struct Survey(mest_detect::Survey);

#[pyclass(frozen, module = "mest._native")]
pub struct Preparation(ByField<mest_detect::Preparation<f64>, mest_detect::Preparation<Complex64>>);

/// What scoring gave for the whole scene.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Maps<'py> {
    score: PyReadwriteArray1<'py, f64>,
    strata: PyReadonlyArray1<'py, u32>,
    whole: PyReadonlyArray1<'py, f64>,
    status: PyReadonlyArray1<'py, u8>,
    first_failure: Option<String>,
}

/// The options of `mest.scan` that are not arrays, nor the estimator's or the policy's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScanArguments {
    window: Option<[usize; 2]>,
    guard: Option<[usize; 2]>,
    components: Option<usize>,
    target_kind: Option<SignatureKind>,
    statistic: Option<String>,
    steering: Option<SteeringArguments>,
    #[serde(default)]
    each_signature: bool,
    #[serde(default)]
    keep_repeats: bool,
    /// False with labels or a calibration scene.
    may_combine: bool,
}

/// The options of `mest.change` that are not the policy's.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ChangeArguments {
    dates: usize,
    sensor: Option<String>,
    window: Option<[usize; 2]>,
    keep_repeats: bool,
}

impl ScanArguments {
    fn window(&self) -> PyResult<Option<Window>> {
        if self.window.is_none() && self.guard.is_some() {
            return Err(invalid("guard needs a window"));
        }
        Ok(self.window.map(|outer| Window { outer, guard: self.guard.unwrap_or([1, 1]) }))
    }

    fn target<T: NumpyScalar>(
        &self,
        signatures: Option<Vec<T>>,
        bands: usize,
    ) -> PyResult<Option<Target<T>>> {
        let target = match (signatures, &self.steering) {
            (Some(_), Some(_)) => {
                return Err(invalid("give a target or Doppler frequencies, not both"));
            }
            (Some(signatures), None) => Target::new(signatures),
            (None, Some(steering)) => steering.target(bands)?,
            _ if self.statistic.is_some() || self.target_kind.is_some() || self.each_signature => {
                return Err(invalid("statistic, target_kind and each_signature need a target"));
            }
            _ => return Ok(None),
        };
        let statistic = self.statistic.as_deref().map(parsed).transpose()?.unwrap_or_default();
        let target = target.with_statistic(statistic).scoring_each(self.each_signature);
        Ok(Some(self.target_kind.into_iter().fold(target, Target::with_kind)))
    }
}

#[pymethods]
impl Scanner {
    #[new]
    #[pyo3(signature = (field, bands, options, policy, signatures, /, **keywords))]
    fn new(
        field: &str,
        bands: usize,
        options: Options,
        policy: PolicyKeywords,
        signatures: Option<&Bound<'_, PyUntypedArray>>,
        keywords: Option<&Keywords>,
    ) -> PyResult<Self> {
        let arguments: ScanArguments = from_keywords(keywords)?;
        let estimator = options.apply(default_estimator(arguments.window.is_some()))?;
        with_scalar!(parsed::<Field>(field)?, T, wrap => {
            let mut detector = Detector::new(estimator);
            (detector.window, detector.components) = (arguments.window()?, arguments.components);
            detector.target = arguments.target(signatures.map(parameter::<T>).transpose()?, bands)?;
            detector.combines = arguments.may_combine && options.0.is_empty();
            (detector.policy, detector.keeps_repeats) = (policy.policy()?, arguments.keep_repeats);
            detector.validate(bands).map_err(from_detection)?;
            Ok(Self(wrap(detector)))
        })
    }

    /// For a change. `bands` are those of all dates together.
    #[staticmethod]
    fn of_change(
        field: &str,
        bands: usize,
        arguments: ChangeArguments,
        policy: PolicyKeywords,
    ) -> PyResult<Self> {
        let sensor = arguments.sensor.as_deref().map(parsed).transpose()?;
        let change = Change::new(arguments.dates).with_sensor(sensor).with_window(arguments.window);
        with_scalar!(parsed::<Field>(field)?, T, wrap => {
            let mut detector = Detector::<T>::of_change(change);
            (detector.policy, detector.keeps_repeats) = (policy.policy()?, arguments.keep_repeats);
            detector.validate(bands).map_err(from_detection)?;
            Ok(Self(wrap(detector)))
        })
    }

    fn first_survey(&self, shape: [usize; 2], bands: usize) -> Survey {
        Survey(either_field!(&self.0, detector => detector.first_survey(shape, bands)))
    }

    /// `pixels` and `edge` are those that the survey took.
    fn prepare(
        &self,
        survey: &Survey,
        pixels: &Bound<'_, PyUntypedArray>,
        edge: &Bound<'_, PyUntypedArray>,
        training: Option<Chunk<'_>>,
        job: Job,
    ) -> PyResult<Preparation> {
        either_field!(&self.0, detector, wrap => {
            let [values, edge] = [pixels, edge]
                .map(|taken| if taken.shape() == [0] { Ok(Vec::new()) } else { parameter(taken) });
            let (values, edge) = (values?, edge?);
            let prepared = with_scene(training.as_ref(), |training| {
                job.run(pixels.py(), Extent::OPEN, |control| {
                    detector.prepare_from(&survey.0, values, &edge, training.as_ref(), control)
                })
            });
            Ok(Preparation(wrap(prepared?.map_err(from_detection)?)))
        })
    }

    /// The same for a `scene` in one chunk, which may mark its background.
    fn prepare_whole(
        &self,
        scene: Chunk<'_>,
        training: Option<Chunk<'_>>,
        job: Job,
    ) -> PyResult<Preparation> {
        let (py, rows) = (scene.values.py(), scene.rows()?);
        either_field!(&self.0, detector, wrap => {
            let scene = scene.scene(&rows)?;
            let prepared = with_scene(training.as_ref(), |training| {
                let clean = Clean { training, calibration: None };
                job.run(py, Extent::OPEN, |control| detector.prepare_with(&scene, &clean, control))
            });
            Ok(Preparation(wrap(prepared?.map_err(from_detection)?)))
        })
    }
}

pickled_methods! {
    impl Survey {
        fn denser(&self, found: usize) -> Option<Self> {
            self.0.denser(found).map(Self)
        }

        /// The values of the survey's pixels in a chunk, and of those on the scene's edge.
        fn take<'py>(&self, chunk: Chunk<'py>, first_row: usize) -> PyResult<[Bound<'py, PyAny>; 2]> {
            let (py, rows) = (chunk.values.py(), chunk.rows()?);
            with_scalar!(rows[0].field(), T => {
                let scene = chunk.scene::<T>(&rows)?;
                let take = || [self.0.take(&scene, first_row), self.0.take_edge(&scene, first_row)];
                Ok(py.detach(take).map(|values| PyArray1::from_vec(py, values).into_any()))
            })
        }
    }
}

pickled_methods! {
    impl Preparation {
        fn halo(&self) -> usize {
            either_field!(&self.0, preparation => preparation.halo())
        }

        /// For a change, the sensor and the window that were settled.
        fn change(&self) -> Option<(String, [usize; 2])> {
            let change = either_field!(&self.0, preparation => preparation.change())?;
            Some((change.sensor?.to_string(), change.window?))
        }

        /// With a background for each label of the whole `scene`, which has these `names`.
        fn by_labels(&self, scene: Chunk<'_>, names: Vec<String>, job: Job) -> PyResult<(Self, Option<Notices>)> {
            let (py, rows) = (scene.values.py(), scene.rows()?);
            let name = |label: u32| names.get(label as usize).cloned().unwrap_or_default();
            either_field!(&self.0, preparation, wrap => {
                let scene = scene.scene(&rows)?;
                let found = job.run(py, Extent::OPEN, |control| preparation.clone().by_labels(&scene, name, control));
                let (prepared, notice) = found?.map_err(from_detection)?;
                Ok((Self(wrap(prepared)), Notices::any(notice)))
            })
        }

        /// The maps of the chunk's rows from `first` up to `end`.
        fn score<'py>(
            &self,
            chunk: Chunk<'py>,
            first: usize,
            end: usize,
            job: Job,
        ) -> PyResult<Fields<'py>> {
            let (py, rows) = (chunk.values.py(), chunk.rows()?);
            let scores = either_field!(&self.0, preparation => {
                let scene = chunk.scene(&rows)?;
                let extent = Extent::OPEN.counting_to(end.saturating_sub(first) * scene.shape()[1]);
                job.run(py, extent, |control| preparation.score(&scene, first..end, control))?
            });
            let scores = scores.map_err(from_detection)?;
            Ok(fields!(py, {
                score: PyArray1::from_vec(py, scores.score),
                strata: PyArray1::from_vec(py, scores.strata),
                whole: PyArray1::from_vec(py, scores.whole),
                amplitude: PyArray1::from_vec(py, scores.amplitude),
                signature: PyArray1::from_vec(py, scores.signature),
                date: PyArray1::from_vec(py, scores.date),
                status: PyArray1::from_iter(py, scores.status.iter().map(|&status| status as u8)),
                first_failure: scores.first_failure,
            }))
        }

        /// The fields of Python's `Scan` that take the whole scene's maps.
        fn calibrate<'py>(
            &self,
            py: Python<'py>,
            mut maps: Maps<'py>,
            clean: Option<Chunk<'py>>,
            job: Job,
        ) -> PyResult<Fields<'py>> {
            let (score, strata, whole) = (maps.score.as_slice_mut()?, maps.strata.as_slice()?, maps.whole.as_slice()?);
            let (status, failure) = (maps.status.as_slice()?, maps.first_failure.as_deref());
            let mut p_values = vec![0.0; score.len()];
            let whole_maps = WholeMaps { score, strata, whole, p_value: &mut p_values };
            either_field!(&self.0, preparation => {
                let found = with_scene(clean.as_ref(), |clean| {
                    job.run(py, Extent::OPEN, |control| preparation.conclude(whole_maps, clean.as_ref(), control))
                })?;
                let (_, findings) = found.map_err(|error| from_detection(error.with_cause(failure)))?;
                let count = |kind: Status| status.iter().filter(|&&own| own == kind as u8).count();
                let notices = preparation.notices(count, failure).into_iter().chain(findings.notices());
                let own = fields!(py, {
                    p_value: PyArray1::from_vec(py, p_values),
                    notices: Notices::any(notices),
                });
                own.update(findings_fields(py, &findings)?.as_mapping())?;
                Ok(own)
            })
        }
    }
}
