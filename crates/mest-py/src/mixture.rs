//! Mixtures of Student ellipsoids.

use ces_models::Complex64;
use mest_core::MixtureEstimator;
use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::{square, vector};
use crate::convert::error::from_fit;
use crate::convert::field::{ByField, either_field, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::rows::Rows;
use crate::convert::stored::pickled_methods;
use crate::job::{Extent, Job};

#[pyclass(frozen, module = "mest._native")]
pub struct Mixture(ByField<mest_core::Mixture<f64>, mest_core::Mixture<Complex64>>);

/// The fields of Python's `Mixture`, with a list for each array.
#[pyfunction]
pub fn fit_mixture<'py>(
    data: &Bound<'py, PyUntypedArray>,
    components: usize,
    nu: f64,
    seed: u64,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows) = (data.py(), Rows::new(data)?);
    let mut estimator = MixtureEstimator::new(components);
    (estimator.nu, estimator.seed) = (nu, seed);
    with_scalar!(rows.field(), T, wrap => {
        let fitted = job.run(py, Extent::OPEN, |control| estimator.fit(&rows.samples::<T>(), control));
        let mixture = fitted?.map_err(from_fit)?;
        let parts = || mixture.components().iter();
        let scatters = parts().map(|part| square(py, part.ellipsoid.scatter_entries()));
        Ok(fields!(py, {
            shares: Vec::from_iter(parts().map(|part| part.share)),
            locations: Vec::from_iter(parts().map(|part| vector(py, part.ellipsoid.location()))),
            scatters: scatters.collect::<PyResult<Vec<_>>>()?,
            _model: Mixture(wrap(mixture.clone())),
        }))
    })
}

pickled_methods! {
    impl Mixture {
        fn ln_densities<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyArray1<f64>>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let densities = either_field!(&self.0, mixture => {
                let samples = rows.samples_of_fit()?;
                py.detach(|| mixture.ln_densities(&samples))
            });
            Ok(PyArray1::from_vec(py, densities.map_err(from_fit)?))
        }

        fn likeliest<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyArray1<isize>>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let labels = either_field!(&self.0, mixture => {
                let samples = rows.samples_of_fit()?;
                py.detach(|| mixture.likeliest(&samples))
            });
            let labels = labels.map_err(from_fit)?.into_iter();
            Ok(PyArray1::from_iter(py, labels.map(|label| label.map_or(-1, |label| label as isize))))
        }
    }
}
