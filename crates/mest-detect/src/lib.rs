#![doc = include_str!("../README.md")]

mod background;
mod detector;
mod error;
mod evaluation;
mod scan;
mod scene;
mod statistic;

pub use background::labelled::number_labels;
pub use background::preparation::Preparation;
pub use background::window::Window;
pub use detector::{Detector, SCAN_TOLERANCE, default_estimator};
pub use error::DetectError;
pub use evaluation::{Evaluation, detections};
pub use mest_core::{self, Control, Estimator, Samples, ces_models};
pub use mest_mahalanobis::{self, Calibration, Correction, Findings, Groups, LawChoice, Policy};
pub use scan::Scan;
pub use scene::maps::{Scores, Status};
pub use scene::pixels::Scene;
pub use scene::subsample::Survey;
pub use statistic::Statistic;
pub use statistic::target::{
    MAX_SIGNATURES, SignatureKind, Target, doppler_frequencies, doppler_steering,
};
pub use statistic::threshold::{Threshold, ThresholdQuery};
