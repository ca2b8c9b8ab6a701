#![doc = include_str!("../README.md")]

mod detector;
mod error;
mod law;
mod learn;
mod simulate;

pub use detector::check::{SelfCheck, TailRate, Verdict};
pub use detector::correction::Correction;
pub use detector::fitted::FittedDetector;
pub use detector::report::Report;
pub use detector::training::{Detection, Detector};
pub use error::{Error, require_rate};
use law::lookup::TailLookup;
pub use law::null_law::{NullLaw, Source};
pub use law::option::LawChoice;
pub use law::tail_curve::TailCurve;
pub use simulate::accuracy::Accuracy;
pub use simulate::between_sizes::across_sizes;
pub use simulate::calibrator::Calibrator;
pub use simulate::conditional::{Conditional, Conditioned, simulate_tail};
pub use simulate::experiment::{Setting, Tested};
