#![doc = include_str!("../README.md")]

mod accumulator;
mod comparison;
mod driver;
mod error;
mod results;
mod sampler;
mod study;

pub use accumulator::{Accumulator, Estimate, Histogram, Moments};
pub use comparison::{Comparison, Scaling};
pub use driver::{Failure, Failures, Outcome, Simulation, Trial};
pub use error::SimError;
pub use results::{Figure, Results};
pub use sampler::{FnSampler, Sampler, TrialRng, draw, trial_rng};
pub use study::Study;
