//! The fixed-point iteration, which knows equations but no estimator.

pub mod anderson;
pub mod constraint;
pub mod results;
pub mod safeguard;
pub mod scale;
pub mod solver;
pub mod step;
