//! `mest._native`: arrays in, arrays out. The package in `python/mest` adds the names that users
//! call, and `python/mest/_native.pyi` describes what is here.

mod batch;
mod convert;
mod ellipsoid;
mod evaluation;
mod findings;
mod fit;
mod job;
mod mixture;
mod models;
mod outliers;
mod rolling;
mod scan;
mod signatures;
mod study;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        batch::fit_batch,
        ellipsoid::Ellipsoid,
        evaluation::{evaluate, objects},
        findings::Notices,
        fit::fit,
        mixture::{Mixture, fit_mixture},
        models::{coefficients, sample, threshold},
        outliers::{FittedDetector, NullLaw, detect, trailing},
        rolling::{forgetting, rolling},
        scan::{Preparation, Scanner, Survey},
        signatures::{doppler_steering, resample, score_cells, steering},
        study::Results,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
