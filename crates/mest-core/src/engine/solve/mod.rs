//! The fixed-point iteration, which knows equations but no estimator.
//!
//! Five things keep the sweeps few:
//!
//! - `scale` takes a step on the scalar equation mean ψ(t) = m with each sweep.
//! - `step` lengthens each step by the share of the shape's error that a plain one would leave.
//! - `anderson` extrapolates from the last three maps.
//! - `safeguard` gives a problem that stalls its exact scale and plain steps, which cannot cycle.
//! - `solver` runs the early sweeps in `f32`.

pub mod anderson;
pub mod constraint;
pub mod results;
pub mod safeguard;
pub mod scale;
pub mod solver;
pub mod step;
