//! Many problems in one call.

pub mod fitter;
pub mod problems;
pub mod refitter;
pub mod rolled;
pub mod rolling;
pub mod tasks;
