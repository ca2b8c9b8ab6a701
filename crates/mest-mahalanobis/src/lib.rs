#![doc = include_str!("../README.md")]

mod accuracy;
mod calibrator;
mod conditional;
mod curve;
mod error;
mod limit;
mod lookup;
mod new_samples;
mod null_law;
mod setting;
mod splitting;
mod training_samples;

pub use accuracy::Accuracy;
pub use calibrator::Calibrator;
pub use conditional::{Conditional, Conditioned, simulate_tail};
pub use curve::TailCurve;
pub use error::Error;
pub use lookup::TailLookup;
pub use null_law::{NullLaw, Source};
pub use setting::{Setting, Tested};
