#![doc = include_str!("../README.md")]

mod accumulator;
mod comparison;
mod error;
mod measurement;
mod results;
mod sampler;
mod simulation;
mod study;

pub use accumulator::{Accumulator, Estimate, Histogram, Moments};
pub use ces_models::{
    self, Complex64, Contaminated, Coupling, Elliptical, Error as ModelError, Field, Law,
    NoncircularNormal, Radial, Scalar, Scatter, rand,
};
pub use comparison::{Comparison, Scaling};
pub use error::SimError;
pub use mest_core::{self, Control, Estimator, Fit, FitError, FormatVersion};
pub use mest_theory::Coefficients;
pub use results::{Figure, Results};
pub use sampler::{FnSampler, Sampler, TrialRng, draw, trial_rng};
pub use simulation::{Failure, Failures, Outcome, Simulation, Trial};
pub use study::Study;
