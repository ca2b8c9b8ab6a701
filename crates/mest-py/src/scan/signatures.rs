//! Steering vectors and spectra, and the scores of cells against fits.

use ces_models::faer::MatRef;
use ces_models::{Complex64, Scalar, Scatter};
use mest_core::{Control, Ellipsoid, FitError, run_tasks};
use mest_detect::{Bands, DetectError, MAX_SIGNATURES, SignatureKind, Statistic, Steering, Target};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::convert::array::{indices, parameter};
use crate::convert::error::{from_detection, invalid};
use crate::convert::field::with_scalar;
use crate::convert::fields::{Fields, fields};
use crate::convert::keywords::{Keywords, from_keywords};
use crate::convert::rows::Rows;
use crate::findings::Notices;
use crate::job::{Extent, Job};

type Array<'py> = Bound<'py, PyUntypedArray>;

/// The fits that a thread scores at a time.
const FITS_IN_TASK: usize = 256;

#[derive(Deserialize)]
pub struct SteeringArguments {
    doppler: Vec<f64>,
    bins: Option<usize>,
    spatial: Vec<f64>,
    channels: usize,
}

impl SteeringArguments {
    pub fn target<T: Scalar>(&self, dim: usize) -> PyResult<Target<T>> {
        if self.bins > Some(MAX_SIGNATURES) {
            return Err(invalid(format!("doppler_bins is at most {MAX_SIGNATURES}")));
        }
        let steering = self.bins.map_or(Steering::at(&self.doppler), Steering::in_bins);
        steering.with_array(self.channels, &self.spatial).target(dim).map_err(from_detection)
    }
}

/// The vectors of `dim` values, one after another.
#[pyfunction]
#[pyo3(signature = (dim, **keywords))]
pub fn steering<'py>(
    py: Python<'py>,
    dim: usize,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyArray1<Complex64>>> {
    Ok(PyArray1::from_vec(
        py,
        from_keywords::<SteeringArguments>(keywords)?.target(dim)?.signatures,
    ))
}

#[pyfunction]
pub fn doppler_steering(
    py: Python<'_>,
    pulses: u16,
    frequencies: Vec<f64>,
) -> Bound<'_, PyArray1<Complex64>> {
    PyArray1::from_vec(py, mest_detect::doppler_steering(pulses.into(), &frequencies))
}

/// The `spectra` in the bands that they cover, those bands, and a notice of the others.
#[pyfunction]
pub fn resample<'py>(
    spectra: &Array<'py>,
    wavelengths: Vec<f64>,
    centres: Vec<f64>,
    widths: Option<Vec<f64>>,
) -> PyResult<Fields<'py>> {
    let (py, spectra) = (spectra.py(), parameter(spectra)?);
    let found =
        Bands::new(centres, widths).and_then(|bands| bands.resample(&wavelengths, &spectra));
    let found = found.map_err(from_detection)?;
    Ok(fields!(py, {
        signatures: PyArray1::from_vec(py, found.signatures),
        covered: indices(py, &found.covered),
        notices: Notices::any((!found.uncovered.is_empty()).then_some(mest_core::Notice::Uncovered(found.uncovered))),
    }))
}

/// A stack of fits, with one axis for them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Fits<'py> {
    scatter: Array<'py>,
    location: Array<'py>,
    samples_used: PyReadonlyArray1<'py, isize>,
    is_located: bool,
}

/// `cells` is fits × cells × variables. A fit that failed or is singular gives NaN.
#[pyfunction]
pub fn score_cells<'py>(
    fits: Fits<'py>,
    cells: &Array<'py>,
    signatures: Option<Array<'py>>,
    statistic: &str,
    job: Job,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, rows, samples) = (cells.py(), Rows::new(cells)?, fits.samples_used.as_slice()?);
    let (dim, each, is_located) =
        (rows.dim(), rows.count() / samples.len().max(1), fits.is_located);
    let mut scores = vec![f64::NAN; rows.count()];
    with_scalar!(Rows::new(&fits.scatter)?.field(), T => {
        rows.require::<T>()?;
        let (scatters, locations) = (parameter::<T>(&fits.scatter)?, parameter::<T>(&fits.location)?);
        let target = match Statistic::or_distance(statistic).map_err(invalid)?.zip(signatures) {
            None => None,
            Some((statistic, signatures)) => {
                let mut target = Target::new(parameter::<T>(&signatures)?).with_statistic(statistic);
                (target.kind, target.is_one_sided) = (SignatureKind::Direction, false);
                Some(target)
            }
        };
        let score = |control: &mut Control, (task, scores): (usize, &mut [f64])| {
            let mut own = vec![T::default(); each * dim];
            for (fit, scores) in (task * FITS_IN_TASK..).zip(scores.chunks_exact_mut(each)) {
                let matrix = MatRef::from_row_major_slice(&scatters[fit * dim * dim..][..dim * dim], dim, dim);
                let Ok(scatter) = Scatter::new(matrix) else { continue };
                let background = Ellipsoid::new(&locations[fit * dim..][..dim], &scatter)?;
                rows.read(fit * each, &mut own);
                scores.copy_from_slice(&match &target {
                    Some(target) => target.score_cells(&background, samples[fit].cast_unsigned(), is_located, &own)?,
                    None => own.chunks_exact(dim).map(|cell| background.squared_distance(cell)).collect(),
                });
            }
            control.report(0).continue_value().ok_or(DetectError::Fit(FitError::Cancelled))
        };
        job.run(py, Extent::of_data(rows.count(), dim), |control| {
            run_tasks(scores.chunks_mut((FITS_IN_TASK * each).max(1)).enumerate(), control, |&control| Ok(control), score)
        })?
        .map_err(from_detection)?;
    });
    Ok(PyArray1::from_vec(py, scores))
}
