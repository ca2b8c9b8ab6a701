//! One problem.

use mest_core::{FitError, Samples, Screened};
use numpy::{PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::array::{indices, square, vector};
use crate::convert::error::from_fit;
use crate::convert::field::{NumpyScalar, with_scalar};
use crate::convert::rows::Rows;
use crate::estimator::Estimator;
use crate::job::{Extent, Job};

pub type Weights<'py> = Option<PyReadonlyArrayDyn<'py, f64>>;

/// The fields of Python's `Fit`, in order.
#[pyfunction]
pub fn fit<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    estimator: &Estimator,
    job: Job,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, rows) = (data.py(), Rows::new(data)?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    with_scalar!(rows.field(), T => {
        let samples = weighted(rows.samples::<T>(), weights);
        let extent = Extent::of_data(rows.count(), rows.dim());
        match job.run(py, extent, |control| estimator.0.fit_screened(&samples, control))? {
            Ok(screened) => fields(py, &screened),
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

pub fn fields<'py, T: NumpyScalar>(
    py: Python<'py>,
    screened: &Screened<T>,
) -> PyResult<Bound<'py, PyTuple>> {
    let Screened { fit, missing, fills } = screened;
    let ellipsoid = T::ellipsoid(fit.ellipsoid().clone());
    let mut fill: Vec<usize> = fills.iter().flat_map(|fill| &fill.rows).copied().collect();
    fill.sort_unstable();
    let estimate = (square(py, fit.ellipsoid().scatter_entries())?, vector(py, fit.location()));
    let per_row = (vector(py, fit.squared_distances()), vector(py, fit.weights()));
    let summary = (
        fit.iterations(),
        fit.residual(),
        fit.rank(),
        fit.samples_used(),
        fit.nu(),
        fit.shrinkage(),
    );
    let skipped = (indices(py, missing), indices(py, &fill), fit.zero_samples());
    (estimate, summary, per_row, skipped, ellipsoid).into_pyobject(py)
}
