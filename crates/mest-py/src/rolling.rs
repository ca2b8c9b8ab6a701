//! A fit for each window of a series.

use mest_core::{Estimator, Windows};
use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::indices;
use crate::convert::error::{describe, from_fit};
use crate::convert::field::with_scalar;
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::screening::Screening;
use crate::findings::Notices;
use crate::job::{Extent, Job};

/// The fields of Python's `RollingFit`, with flat arrays. `windows` is their length, step and half-life.
#[pyfunction]
pub fn rolling<'py>(
    data: &Bound<'py, PyUntypedArray>,
    windows: (usize, usize, Option<f64>),
    options: Options,
    screening: Screening,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows, estimator) = (data.py(), Rows::new(data)?, options.apply(Estimator::tyler())?);
    let mut own = Windows::new(windows.0);
    (_, own.step, own.half_life) = windows;
    with_scalar!(rows.field(), T => {
        let samples = screening.apply(rows.samples::<T>(), None);
        let extent = Extent::OPEN.counting_to(own.count(rows.count()));
        let rolled = job.run(py, extent, |control| estimator.rolling(&samples, &own, control))?.map_err(from_fit)?;
        Ok(fields!(py, {
            rows: indices(py, &rolled.last_rows),
            location: PyArray1::from_vec(py, rolled.locations),
            scatter: PyArray1::from_vec(py, rolled.scatters),
            covariance_factor: PyArray1::from_vec(py, rolled.covariance_factors),
            errors: Vec::from_iter(rolled.errors.iter().map(|(window, error)| (*window, describe(error)))),
            notices: Notices::any(rolled.notices),
        }))
    })
}

/// The weights that a half-life gives so many rows.
#[pyfunction]
pub fn forgetting(
    py: Python<'_>,
    rows: usize,
    half_life: f64,
) -> PyResult<Bound<'_, PyArray1<f64>>> {
    Ok(PyArray1::from_vec(py, mest_core::forgetting(rows, half_life).map_err(from_fit)?))
}
