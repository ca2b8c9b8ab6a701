//! One problem.

use mest_core::{Estimator, FitError, Screened};
use numpy::{IntoPyArray, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::intern;
use pyo3::prelude::*;

use crate::convert::array::{indices, square, vector};
use crate::convert::error::from_fit;
use crate::convert::field::{NumpyScalar, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::screening::Screening;
use crate::ellipsoid::Ellipsoid;
use crate::findings::Notices;
use crate::job::{Extent, Job};

pub type Weights<'py> = Option<PyReadonlyArrayDyn<'py, f64>>;

pub fn as_slice<'a>(weights: &'a Weights) -> PyResult<Option<&'a [f64]>> {
    Ok(weights.as_ref().map(|own| own.as_slice()).transpose()?)
}

#[pyfunction]
pub fn fit<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    options: Options,
    screening: Screening,
    half_life: Option<f64>,
    cellwise: bool,
    job: Job,
) -> PyResult<Fields<'py>> {
    let estimator = options.apply(Estimator::tyler())?;
    let (py, rows) = (data.py(), Rows::new(data)?);
    let weights = as_slice(&weights)?;
    with_scalar!(rows.field(), T => {
        let samples = screening.apply(rows.samples::<T>(), weights);
        let faded = half_life.map(|own| samples.faded_weights(own)).transpose().map_err(from_fit)?;
        let samples = samples.with_any_weights(faded.as_deref());
        let fit = if cellwise { Estimator::fit_cellwise } else { Estimator::fit_screened };
        let extent = Extent::of_data(rows.count(), rows.dim());
        let found = job.run(py, extent, |control| match fit(&estimator, &samples, control) {
            Err(FitError::OutOfMemory { .. }) => fit(&estimator, &samples.clone().without_row_results(), control),
            found => found,
        });
        match found? {
            Ok(mut screened) => {
                let factor = estimator.covariance_factor(&screened.fit, &samples, &screened.wrong_cells);
                let fields = fit_fields(py, &mut screened, factor)?;
                let origin = (samples.weights().map(|own| vector(py, own)), screened.has_partial_rows());
                fields.set_item(intern!(py, "_origin"), origin)?;
                Ok(fields)
            }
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

/// The rows of MCD's subset.
#[pyfunction]
pub fn mcd_subset<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    size: f64,
    job: Job,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, rows) = (data.py(), Rows::new(data)?);
    let weights = as_slice(&weights)?;
    let (samples, extent) = (
        rows.samples_of_fit::<f64>()?.with_any_weights(weights),
        Extent::of_data(rows.count(), rows.dim()),
    );
    let subset = job.run(py, extent, |control| Estimator::mcd_subset(&samples, size, control))?;
    Ok(indices(py, &subset.map_err(from_fit)?))
}

/// The fields of Python's `Fit`.
pub fn fit_fields<'py, T: NumpyScalar>(
    py: Python<'py>,
    screened: &mut Screened<T>,
    covariance_factor: Option<f64>,
) -> PyResult<Fields<'py>>
where
    Ellipsoid: From<mest_core::Ellipsoid<T>>,
{
    let [squared_distances, weights] =
        screened.fit.take_row_results().map(|own| own.into_pyarray(py));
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
        squared_distances: squared_distances,
        weights: weights,
        missing_rows: indices(py, &screened.missing),
        fill_rows: indices(py, &screened.fill_rows()),
        notices: Notices::any(screened.notices.clone()),
        covariance_factor: covariance_factor,
        _wrong_cells: (!screened.wrong_cells.is_empty()).then(|| indices(py, screened.wrong_cells.as_flattened())),
        zero_samples: fit.zero_samples(),
        _ellipsoid: Ellipsoid::from(fit.ellipsoid().clone()),
    }))
}
