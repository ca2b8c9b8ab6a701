//! Intervals for a fit, tests, and a filter's loss.

use std::cell::OnceCell;

use ces_models::{Complex64, Scatter};
use mest_core::Estimator;
use mest_inference::{Compared, FittedRows, Interval, Tester};
use numpy::{Element, PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::square;
use crate::convert::error::{from_fit, from_inference, invalid, parsed};
use crate::convert::field::{ByField, either_field, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::screening::Screening;
use crate::ellipsoid::Ellipsoid;
use crate::findings::Notices;
use crate::job::{Extent, Job};

type Owned<T> = mest_inference::Inference<'static, T>;

#[pyclass(frozen, module = "mest._native")]
pub struct Inference(ByField<Owned<f64>, Owned<Complex64>>);

#[pyclass(frozen, module = "mest._native")]
pub struct SinrLoss(mest_inference::SinrLoss);

/// What Python's `Fit` keeps of its rows.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct KeptRows<'py> {
    squared_distances: PyReadonlyArray1<'py, f64>,
    weights: PyReadonlyArray1<'py, f64>,
    sample_weights: Option<PyReadonlyArray1<'py, f64>>,
    nu: Option<f64>,
    are_partial: bool,
}

/// The flat standard errors, lower ends and upper ends.
type Parts<'py> = [Bound<'py, PyAny>; 3];

fn parts<'py, V: Element + Copy>(py: Python<'py>, all: &[Interval<V>]) -> Parts<'py> {
    let part = |at: usize| all.iter().map(move |own| [own.standard_error, own.low, own.high][at]);
    [0, 1, 2].map(|at| PyArray1::from_iter(py, part(at)).into_any())
}

#[pymethods]
impl Inference {
    #[new]
    fn new(options: Options, ellipsoid: &Ellipsoid, rows: KeptRows) -> PyResult<Self> {
        if rows.are_partial {
            return Err(from_inference(mest_inference::InferenceError::PartialRows));
        }
        let estimator = options.apply(Estimator::tyler())?;
        let rows = FittedRows {
            squared_distances: rows.squared_distances.as_slice()?,
            weights: rows.weights.as_slice()?,
            sample_weights: rows.sample_weights.as_ref().map(|own| own.as_slice()).transpose()?,
            nu: rows.nu,
        };
        either_field!(&ellipsoid.0, fitted, wrap => {
            let inference = mest_inference::Inference::from_parts(&estimator, fitted, rows);
            Ok(Self(wrap(inference.map_err(from_inference)?.into_owned())))
        })
    }

    fn equivalent_samples(&self) -> f64 {
        either_field!(&self.0, own => own.equivalent_samples())
    }

    fn count_sources(&self) -> PyResult<usize> {
        either_field!(&self.0, own => own.count_sources().map_err(from_inference))
    }

    fn scatter<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Parts<'py>> {
        either_field!(&self.0, own => Ok(parts(py, &own.intervals(level).map_err(invalid)?.scatter())))
    }

    fn correlation<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Parts<'py>> {
        either_field!(&self.0, own => Ok(parts(py, &own.intervals(level).map_err(invalid)?.correlation())))
    }

    fn eigenvalues<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Parts<'py>> {
        either_field!(&self.0, own => {
            let eigen = own.ellipsoid().eigen().map_err(from_fit)?;
            Ok(parts(py, &own.intervals(level).map_err(invalid)?.eigenvalues(&eigen)))
        })
    }

    /// The standard errors and the angles.
    fn directions(&self, level: f64) -> PyResult<(Vec<f64>, Vec<f64>)> {
        either_field!(&self.0, own => {
            let eigen = own.ellipsoid().eigen().map_err(from_fit)?;
            let cones = own.intervals(level).map_err(invalid)?.directions(&eigen);
            Ok(cones.iter().map(|cone| (cone.standard_error, cone.angle)).unzip())
        })
    }

    /// The standard error and the two ends. The first exception of the `functional` is raised.
    fn functional(&self, functional: &Bound<'_, PyAny>, level: f64) -> PyResult<[f64; 3]> {
        let (py, raised) = (functional.py(), OnceCell::new());
        let found = either_field!(&self.0, own => {
            own.intervals(level).map_err(invalid)?.functional(|scatter: &Scatter<_>| {
                let call = || functional.call1((square(py, scatter.as_slice())?,))?.extract();
                let value = raised.get().is_none().then(|| call().map_err(|error: PyErr| raised.set(error)).ok());
                value.flatten().unwrap_or(f64::NAN)
            })
        });
        let Interval { standard_error, low, high, .. } =
            raised.into_inner().map_or(found.map_err(from_inference), Err)?;
        Ok([standard_error, low, high])
    }
}

#[pymethods]
impl SinrLoss {
    #[new]
    fn new(field: &str, dim: usize, equivalent_samples: f64) -> PyResult<Self> {
        mest_inference::SinrLoss::new(parsed(field)?, dim, equivalent_samples)
            .map(Self)
            .map_err(invalid)
    }

    fn mean(&self) -> f64 {
        self.0.mean()
    }

    fn probability_below(&self, ratio: f64) -> f64 {
        self.0.probability_below(ratio)
    }

    fn quantile(&self, probability: f64) -> f64 {
        self.0.quantile(probability)
    }
}

/// The fields of Python's `ScatterTest`: of sphericity, unless `shape_only` says what to compare. Of the
/// `options`, only the location counts.
#[pyfunction]
pub fn test_scatter<'py>(
    py: Python<'py>,
    samples: Vec<Bound<'py, PyUntypedArray>>,
    shape_only: Option<bool>,
    options: Options,
    screening: Screening,
    seed: u64,
    job: Job,
) -> PyResult<Fields<'py>> {
    let tester =
        Tester::new().with_location(options.apply(Estimator::tyler())?.location).with_seed(seed);
    let rows = samples.iter().map(Rows::new).collect::<PyResult<Vec<_>>>()?;
    let field = rows.first().ok_or_else(|| invalid("there are no samples"))?.field();
    if rows.iter().any(|own| own.field() != field) {
        return Err(invalid("only some of the samples are complex"));
    }
    let found = with_scalar!(field, T => {
        let samples = Vec::from_iter(rows.iter().map(|own| screening.apply(own.samples::<T>(), None)));
        job.run(py, Extent::OPEN, |control| match shape_only {
            None => tester.sphericity(&samples[0], control),
            Some(true) => tester.equal_scatter(&samples, Compared::Shape, control),
            Some(false) => tester.equal_scatter(&samples, Compared::Scatter, control),
        })?
    });
    let found = found.map_err(from_inference)?;
    Ok(fields!(py, {
        p_value: found.p_value,
        statistic: found.statistic,
        degrees_of_freedom: found.degrees_of_freedom,
        trials: found.trials,
        samples_used: found.samples_used,
        notices: Vec::from_iter(found.notices.into_iter().map(Notices::any)),
    }))
}
