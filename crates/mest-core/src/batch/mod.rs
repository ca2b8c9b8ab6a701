//! Many problems in one call.

pub mod fitter;
pub mod problems;
