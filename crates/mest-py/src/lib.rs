//! `mest._native`: arrays in, arrays out. The package in `python/mest` adds the names that users
//! call, and `python/mest/_native.pyi` describes what is here.

mod array;
mod batch;
mod ellipsoid;
mod error;
mod estimator;
mod field;
mod fit;
mod job;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{batch::fit_batch, ellipsoid::Ellipsoid, estimator::Estimator, fit::fit};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
