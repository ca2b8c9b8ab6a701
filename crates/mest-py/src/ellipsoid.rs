//! A fitted location and scatter, which score new samples and pickle.

use ces_models::{Complex64, Scalar};
use mest_core::{Control, FitError};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::convert::array::{empty, square};
use crate::convert::error::from_fit;
use crate::convert::field::{ByField, either_field};
use crate::convert::rows::Rows;
use crate::convert::stored::{restore, store};
use crate::job::{Extent, Job};

/// Values that are scored between two looks for Ctrl-C.
const BLOCK_VALUES: usize = 1 << 17;

#[pyclass(frozen, module = "mest._native")]
pub struct Ellipsoid(pub ByField<mest_core::Ellipsoid<f64>, mest_core::Ellipsoid<Complex64>>);

#[pymethods]
impl Ellipsoid {
    #[new]
    fn from_stored(stored: &str) -> PyResult<Self> {
        restore(stored).map(Self)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((store(&self.0)?,))
    }

    fn precision<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        either_field!(&self.0, fitted => square(py, &py.detach(|| fitted.precision_entries())))
    }

    fn ln_det(&self) -> f64 {
        either_field!(&self.0, fitted => fitted.ln_det())
    }

    fn squared_distances<'py>(
        &self,
        data: &Bound<'py, PyUntypedArray>,
        job: Job,
    ) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        either_field!(&self.0, fitted => squared_distances(fitted, data, &job))
    }
}

/// One distance for each row of `data`, in the shape of its leading axes.
pub fn squared_distances<'py, T: Scalar>(
    fitted: &mest_core::Ellipsoid<T>,
    data: &Bound<'py, PyUntypedArray>,
    job: &Job,
) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
    let rows = Rows::new(data)?;
    rows.require::<T>()?;
    let array = empty(data.py(), &data.shape()[..data.ndim() - 1])?;
    let mut writable = array.readwrite();
    let distances = writable.as_slice_mut()?;
    let height = (BLOCK_VALUES / rows.dim()).max(rows.dim());
    let score = |control: &Control, (block, distances): (usize, &mut [f64])| {
        let samples = rows.samples_in(block * height..block * height + distances.len());
        distances.copy_from_slice(&fitted.squared_distances(&samples)?);
        control.report(distances.len()).continue_value().ok_or(FitError::Cancelled)
    };
    job.run(data.py(), Extent::of_data(rows.count(), rows.dim()), |control| {
        if control.parallel {
            distances.par_chunks_mut(height).enumerate().try_for_each(|part| score(control, part))
        } else {
            distances.chunks_mut(height).enumerate().try_for_each(|part| score(control, part))
        }
    })?
    .map_err(from_fit)?;
    Ok(array)
}
