//! `mest._native`: arrays in, arrays out. The package in `python/mest` adds the names that users
//! call, and `python/mest/_native.pyi` describes what is here.

mod batch;
mod convert;
mod ellipsoid;
mod findings;
mod fit;
mod inference;
mod job;
mod mixture;
mod models;
mod outliers;
mod rolling;
mod scan;
mod study;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        batch::fit_batch,
        convert::frame::{axes_by_name, no_data_values, role_of_texts, roles_of_numbers},
        ellipsoid::Ellipsoid,
        findings::Notices,
        fit::{fit, mcd_subset},
        inference::{Inference, SinrLoss, test_scatter},
        mixture::{Mixture, fit_mixture},
        models::{coefficients, sample, threshold},
        outliers::{FittedDetector, NullLaw, Uncalibrated, detect, trailing},
        rolling::{forgetting, rolling},
        scan::evaluation::{evaluate, objects},
        scan::scatter_map::scatter_map,
        scan::signatures::{doppler_steering, resample, score_cells, steering},
        scan::steps::{Preparation, Scanner, Survey},
        study::Results,
    };

    #[pymodule_export]
    const HEAD_ROWS: usize = mest_io::HEAD_ROWS;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
