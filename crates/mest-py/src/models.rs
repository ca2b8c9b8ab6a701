//! What needs no data: samples, coefficients and thresholds.

use ces_models::{Elliptical, Field, Radial, Scatter};
use mest_detect::{Statistic, Threshold, ThresholdQuery};
use mest_mahalanobis::{Accuracy, Tested};
use mest_theory::Coefficients;
use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::convert::array::{empty, parameter, scatter};
use crate::convert::error::{from_detection, from_fit, invalid, parsed};
use crate::convert::field::with_scalar;
use crate::estimator::Estimator;
use crate::job::{Extent, Job};

type Array<'py> = Bound<'py, PyUntypedArray>;

/// The last axis of `shape` is the variables. Without a matrix, the scatter is Toeplitz.
#[pyfunction]
pub fn sample<'py>(
    py: Python<'py>,
    shape: Vec<usize>,
    drawing: (String, String, u64),
    matrix_or_correlation: (Option<Array<'py>>, f64),
    location: Option<Array<'py>>,
    job: Job,
) -> PyResult<Bound<'py, PyAny>> {
    let (matrix, correlation) = matrix_or_correlation;
    let (field, law, seed) = drawing;
    let dim = shape.last().copied().unwrap_or_default();
    with_scalar!(parsed::<Field>(&field)?, T => {
        mest_core::Estimator::scm().validate(parsed(&field)?, dim).map_err(from_fit)?;
        let scatter = match &matrix {
            Some(matrix) => scatter::<T>(matrix)?,
            None => Scatter::toeplitz(dim, T::from(correlation)).map_err(invalid)?,
        };
        if scatter.dim() != dim {
            return Err(invalid(format!("dim is {dim}, but the scatter has {} rows", scatter.dim())));
        }
        let model = Elliptical::new(parsed(&law)?, scatter).map_err(invalid)?;
        let location = location.as_ref().map(parameter).transpose()?;
        let model = location.into_iter().try_fold(model, Elliptical::with_location).map_err(invalid)?;
        let array = empty::<T>(py, &shape)?;
        let mut writable = array.readwrite();
        let values = writable.as_slice_mut()?;
        let extent = Extent::of_data(values.len() / dim, dim);
        job.run(py, extent, |control| mest_sim::draw(&model, seed, values, control))?.map_err(from_fit)?;
        Ok(array.into_any())
    })
}

/// The fields of Python's `Coefficients`, in order.
#[pyfunction]
pub fn coefficients(
    estimator: &Estimator,
    field: &str,
    dim: usize,
    law: &str,
    coupling: Option<&str>,
) -> PyResult<[f64; 12]> {
    let coupling = coupling.map(parsed).transpose()?;
    let radial = Radial::coupled(parsed(law)?, parsed(field)?, dim, coupling).map_err(invalid)?;
    let all = Coefficients::new(&estimator.0.method, &radial).map_err(invalid)?;
    let Coefficients {
        sigma, a, b, c, theta1, theta2, gamma1, gamma2, sigma1, sigma2, phi, ..
    } = all;
    Ok([sigma, a, b, c, theta1, theta2, gamma1, gamma2, sigma1, sigma2, phi, all.efficiency()])
}

/// `(threshold, relative error, source)`.
#[pyfunction]
pub fn threshold(
    py: Python<'_>,
    estimator: &Estimator,
    sizes: (String, usize, usize),
    test: (String, String, bool),
    accuracy: (f64, u64, Option<f64>),
    job: Job,
) -> PyResult<(f64, f64, String)> {
    let (pfa, seed, budget) = accuracy;
    let (law, statistic, in_sample) = test;
    let (field, dim, samples) = sizes;
    let query = ThresholdQuery {
        field: parsed(&field)?,
        dim,
        samples,
        estimator: estimator.0.clone(),
        law: parsed(&law)?,
        statistic: Statistic::or_distance(&statistic).map_err(invalid)?,
        tested: if in_sample { Tested::Training } else { Tested::New },
        pfa,
    };
    let mut accuracy = Accuracy::for_rate(pfa).with_seed(seed);
    accuracy.budget = budget.unwrap_or(accuracy.budget);
    let answer = job.run(py, Extent::OPEN, |control| query.answer(accuracy, control))?;
    let Threshold { threshold, relative_error, source } = answer.map_err(from_detection)?;
    Ok((threshold, relative_error, source.to_string()))
}
