#![doc = include_str!("../README.md")]

mod accuracy;
mod auto;
mod calibrator;
mod choice;
mod conditional;
mod correction;
mod curve;
mod design;
mod detector;
mod error;
mod fitted;
mod limit;
mod lookup;
mod new_samples;
mod null_law;
mod report;
mod self_check;
mod setting;
mod sizes;
mod splitting;
mod training_samples;

pub use accuracy::Accuracy;
pub use calibrator::Calibrator;
pub use choice::LawChoice;
pub use conditional::{Conditional, Conditioned, simulate_tail};
pub use correction::Correction;
pub use curve::TailCurve;
pub use detector::{Detection, Detector};
pub use error::{Error, require_rate};
pub use fitted::FittedDetector;
use lookup::TailLookup;
pub use null_law::{NullLaw, Source};
pub use report::Report;
pub use self_check::{SelfCheck, TailRate, Verdict};
pub use setting::{Setting, Tested};
pub use sizes::across_sizes;
