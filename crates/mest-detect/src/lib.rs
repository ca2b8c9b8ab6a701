#![doc = include_str!("../README.md")]

mod background;
mod calibrating;
mod calibration;
mod detector;
mod error;
mod evaluation;
mod learnt_tail;
mod scene;
mod statistic;

pub use background::preparation::Preparation;
pub use background::window::Window;
pub use calibration::Calibration;
pub use detector::{Detector, SCAN_TOLERANCE, Scan};
pub use error::DetectError;
pub use evaluation::{Evaluation, detections};
pub use scene::maps::{Scores, Status};
pub use scene::pixels::Scene;
pub use scene::subsample::Survey;
pub use statistic::Statistic;
pub use statistic::target::{
    MAX_SIGNATURES, SignatureKind, Target, doppler_frequencies, doppler_steering,
};
pub use statistic::threshold::{Threshold, ThresholdQuery};
