#![doc = include_str!("../README.md")]

mod calibrating;
mod calibration;
mod closed_form;
mod dense;
mod detector;
mod error;
mod evaluation;
mod learnt_tail;
mod preparation;
mod projection;
mod scene;
mod scores;
mod scoring;
mod sliding;
mod statistic;
mod strip;
mod survey;
mod target;
mod target_law;
mod threshold;
mod tilted;
mod window;

pub use calibration::Calibration;
pub use detector::{Detector, SCAN_TOLERANCE, Scan};
pub use error::DetectError;
pub use evaluation::{Evaluation, detections};
pub use preparation::Preparation;
pub use scene::Scene;
pub use scores::{Scores, Status};
pub use statistic::Statistic;
pub use survey::Survey;
pub use target::{MAX_SIGNATURES, SignatureKind, Target, doppler_frequencies, doppler_steering};
pub use threshold::{Threshold, ThresholdQuery};
pub use window::Window;
