#![doc = include_str!("../README.md")]

mod batch;
mod control;
mod dense;
mod diagnosis;
mod ellipsoid;
mod engine;
mod error;
mod estimator;
mod fit;
mod fitter;
mod format_version;
mod frame;
mod memory;
mod method;
mod rank;
mod samples;
mod screen;
mod tuning;
mod weight;

pub use batch::{Problems, Stack};
pub use ces_models::{Complex64, Field, Scalar, Scatter, faer};
pub use control::{Control, InstructionSet};
pub use ellipsoid::Ellipsoid;
pub use error::{FitError, LastIterate};
pub use estimator::{
    Amount, Estimator, Location, MAX_DIM, Shrinkage, Structure, Target, TylerScale,
};
pub use fit::Fit;
pub use fitter::Fitter;
pub use format_version::FormatVersion;
pub use method::{CustomWeight, Method};
pub use samples::Samples;
pub use screen::{Fill, FillReason, Screened};
#[doc(hidden)]
pub use tuning::HighBreakdownTuning;
pub use weight::{RationalWeight, Weight};
