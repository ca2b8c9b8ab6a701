//! One problem.

use mest_core::{Estimator, FitError, Samples, Screened};
use numpy::{PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::{indices, square, vector};
use crate::convert::error::from_fit;
use crate::convert::field::{NumpyScalar, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::ellipsoid::Ellipsoid;
use crate::findings::Notices;
use crate::job::{Extent, Job};

pub type Weights<'py> = Option<PyReadonlyArrayDyn<'py, f64>>;

#[pyfunction]
pub fn fit<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    options: Options,
    keep_repeats: bool,
    job: Job,
) -> PyResult<Fields<'py>> {
    let estimator = options.apply(Estimator::tyler())?;
    let (py, rows) = (data.py(), Rows::new(data)?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    with_scalar!(rows.field(), T => {
        let samples = weighted(rows.samples::<T>(), weights).keeping_repeats(keep_repeats);
        let extent = Extent::of_data(rows.count(), rows.dim());
        match job.run(py, extent, |control| estimator.fit_screened(&samples, control))? {
            Ok(screened) => fit_fields(py, &screened),
            Err(ref error @ FitError::NotConverged { ref last, .. })
                if let Some(last) = last.get::<T>() =>
            {
                let exception = from_fit(error.clone());
                exception.value(py).setattr("location", vector(py, last.location()))?;
                exception.value(py).setattr("scatter", square(py, last.ellipsoid().scatter_entries())?)?;
                Err(exception)
            }
            Err(error) => Err(from_fit(error)),
        }
    })
}

pub fn weighted<'a, T: NumpyScalar>(
    samples: Samples<'a, T>,
    weights: Option<&'a [f64]>,
) -> Samples<'a, T> {
    match weights {
        Some(weights) => samples.with_weights(weights),
        None => samples,
    }
}

/// The fields of Python's `Fit`.
pub fn fit_fields<'py, T: NumpyScalar>(
    py: Python<'py>,
    screened: &Screened<T>,
) -> PyResult<Fields<'py>>
where
    Ellipsoid: From<mest_core::Ellipsoid<T>>,
{
    let fit = &screened.fit;
    Ok(fields!(py, {
        scatter: square(py, fit.ellipsoid().scatter_entries())?,
        location: vector(py, fit.location()),
        iterations: fit.iterations(),
        residual: fit.residual(),
        rank: fit.rank(),
        samples_used: fit.samples_used(),
        nu: fit.nu(),
        raw_log_determinant: fit.raw_ln_det(),
        shrinkage: fit.shrinkage(),
        squared_distances: vector(py, fit.squared_distances()),
        weights: vector(py, fit.weights()),
        missing_rows: indices(py, &screened.missing),
        fill_rows: indices(py, &screened.fill_rows()),
        notices: Notices::any(screened.notices.clone()),
        zero_samples: fit.zero_samples(),
        _ellipsoid: Ellipsoid::from(fit.ellipsoid().clone()),
    }))
}
