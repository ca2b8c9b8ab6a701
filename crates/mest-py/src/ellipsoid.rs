//! A fitted location and scatter, which score new samples and pickle.

use ces_models::Complex64;
use mest_core::{Control, Eigen, FitError, run_tasks};
use mest_inference::Principal;
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::{empty, parameter, square, vector};
use crate::convert::error::{from_fit, invalid};
use crate::convert::field::{ByField, NumpyScalar, either_field};
use crate::convert::rows::Rows;
use crate::convert::stored::pickled_methods;
use crate::job::{Extent, Job};

/// Values that are scored between two looks for Ctrl-C.
const BLOCK_VALUES: usize = 1 << 17;

#[pyclass(frozen, module = "mest._native")]
pub struct Ellipsoid(pub ByField<mest_core::Ellipsoid<f64>, mest_core::Ellipsoid<Complex64>>);

impl From<mest_core::Ellipsoid<f64>> for Ellipsoid {
    fn from(fitted: mest_core::Ellipsoid<f64>) -> Self {
        Self(ByField::Real(fitted))
    }
}

impl From<mest_core::Ellipsoid<Complex64>> for Ellipsoid {
    fn from(fitted: mest_core::Ellipsoid<Complex64>) -> Self {
        Self(ByField::Complex(fitted))
    }
}

pickled_methods! {
    impl Ellipsoid {
        fn precision<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
            either_field!(&self.0, fitted => square(py, &py.detach(|| fitted.precision_entries())))
        }

        /// The values, and a row for each.
        fn eigen<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyAny>; 2]> {
            either_field!(&self.0, fitted => {
                let eigen = py.detach(|| fitted.eigen()).map_err(from_fit)?;
                Ok([vector(py, &eigen.values), square(py, &eigen.vectors)?])
            })
        }

        fn correlation<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
            either_field!(&self.0, fitted => square(py, &fitted.correlation_entries()))
        }

        fn adaptive_weights<'py>(&self, steering: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyAny>> {
            either_field!(&self.0, fitted => {
                Ok(vector(steering.py(), &fitted.adaptive_weights(&parameter(steering)?).map_err(from_fit)?))
            })
        }

        /// The flat scores of `data` on the principal components with these `variances` and `directions`,
        /// and the two distances.
        fn project<'py>(
            &self,
            data: &Bound<'py, PyUntypedArray>,
            variances: Vec<f64>,
            directions: &Bound<'py, PyUntypedArray>,
        ) -> PyResult<[Bound<'py, PyAny>; 3]> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            either_field!(&self.0, fitted => {
                let (count, samples) = (variances.len(), rows.samples_of_fit()?);
                let eigen = Eigen { values: variances, vectors: parameter(directions)? };
                let found = py.detach(|| Principal::new(fitted, &eigen, count)?.project(&samples)).map_err(invalid)?;
                let [within, off] = [found.score_distances, found.orthogonal_distances].map(|own| vector(py, &own));
                Ok([PyArray1::from_vec(py, found.scores).into_any(), within, off])
            })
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
}

/// One distance for each row of `data`, in the shape of its leading axes.
fn squared_distances<'py, T: NumpyScalar>(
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
    let score = |control: &mut Control, (block, distances): (usize, &mut [f64])| {
        let samples = rows.samples_in(block * height..block * height + distances.len());
        distances.copy_from_slice(&fitted.squared_distances(&samples)?);
        control.report(distances.len()).continue_value().ok_or(FitError::Cancelled)
    };
    job.run(data.py(), Extent::of_data(rows.count(), rows.dim()), |control| {
        let blocks = distances.chunks_mut(height).enumerate();
        run_tasks(blocks, control, |&control| Ok(control), score)
    })?
    .map_err(from_fit)?;
    Ok(array)
}
