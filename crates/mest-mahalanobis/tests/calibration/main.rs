//! The null laws and the detector. `cargo xtask calibration` holds the larger measurements.

mod detector;
mod many_tests;
mod null_laws;
mod released;
