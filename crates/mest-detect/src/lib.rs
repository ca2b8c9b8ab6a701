#![doc = include_str!("../README.md")]

mod background;
mod change;
mod combined;
mod design;
mod detector;
mod error;
mod results;
mod scan;
mod scatter_map;
mod scene;
mod signature;
mod statistic;

pub use background::labelled::number_labels;
pub use background::null_model::WholeMaps;
pub use background::preparation::Preparation;
pub use background::window::Window;
pub use change::options::{Change, Sensor};
pub use design::detection::{DetectionProbability, Swerling};
pub use design::own_statistic::OwnStatistic;
pub use design::threshold::{Design, Performance, Threshold, ThresholdQuery};
pub use detector::{Detector, SCAN_TOLERANCE, default_estimator};
pub use error::DetectError;
pub use mest_core::{self, Control, Estimator, Samples, ces_models};
pub use mest_mahalanobis::{self, Calibration, Correction, Findings, Groups, LawChoice, Policy};
pub use mest_sim::{Failures, Outcome};
pub use results::evaluation::{Evaluation, ObjectEvaluation};
pub use results::maps::{Layers, Scores, Status};
pub use results::objects::{Object, detections, objects};
pub use scan::{Clean, Scan};
pub use scatter_map::{ScatterMap, ScatterMapper};
pub use scene::pixels::Scene;
pub use scene::subsample::Survey;
pub use signature::spectrum::{Bands, Resampled};
pub use signature::steering::{Steering, doppler_frequencies, doppler_steering};
pub use signature::target::{MAX_SIGNATURES, SignatureKind, Target};
pub use statistic::Statistic;
