//! `mest._native`: arrays in, arrays out. The package in `python/mest` adds the names that users
//! call, and `python/mest/_native.pyi` describes what is here.

mod batch;
mod convert;
mod ellipsoid;
mod estimator;
mod fit;
mod job;
mod models;
mod outliers;
mod scan;
mod study;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        batch::fit_batch,
        ellipsoid::Ellipsoid,
        estimator::Estimator,
        fit::fit,
        models::{coefficients, sample, threshold},
        outliers::{Detector, FittedDetector, NullLaw},
        scan::{
            calibrate, denser_survey, doppler_steering, evaluate, first_survey, prepare, scanner,
            score, take,
        },
        study::{merge_results, new_study, run_trials, summarise},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const SCAN_TOLERANCE: f64 = mest_detect::SCAN_TOLERANCE;
}
