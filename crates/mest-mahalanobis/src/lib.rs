#![doc = include_str!("../README.md")]

mod detector;
mod error;
mod law;
mod learn;
mod pipeline;
mod simulate;
mod time;

pub use ces_models::{self, Complex64, Field, Law, Radial, Scalar, Scatter};
pub use detector::fitted::FittedDetector;
pub use detector::saved::SavedDetector;
pub use detector::training::{Detection, Detector};
pub use detector::uncalibrated::Uncalibrated;
pub use error::Error;
pub use law::coverage::{Coverage, Equivalents};
pub use law::null_law::{NullLaw, Source};
pub use law::option::LawChoice;
pub use law::tail_curve::TailCurve;
pub use mest_core::{self, Control, Estimator, Samples};
pub use mest_sim::{self, Trial};
pub use pipeline::calibration::Calibration;
pub use pipeline::cause::Cause;
pub use pipeline::check::{SelfCheck, TailRate, Verdict};
pub use pipeline::correction::Correction;
pub use pipeline::group::{Explanation, Group};
pub use pipeline::model::{Distances, NullModel, Reference};
pub use pipeline::policy::{Groups, Policy};
pub use pipeline::report::{Findings, Report};
pub use pipeline::stratum::stratum;
pub use simulate::accuracy::Accuracy;
pub use simulate::calibrator::Calibrator;
pub use simulate::conditional::{Conditional, Conditioned, simulate_tail};
pub use simulate::experiment::{Setting, Tested};
pub use simulate::rays::{Frame, Radius, Ray};
pub use simulate::stand_in::StandIn;
pub use time::dependence::Dependence;
pub use time::persistence::{Monitor, Persistence};
