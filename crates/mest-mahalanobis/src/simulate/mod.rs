//! Null laws for data of a named law, from simulated fits.

pub mod accuracy;
pub mod between_sizes;
pub mod calibrator;
pub mod conditional;
pub mod experiment;
pub mod new_samples;
pub mod rays;
pub mod splitting;
pub mod stand_in;
pub mod training_samples;
