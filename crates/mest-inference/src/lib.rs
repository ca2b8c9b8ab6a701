#![doc = include_str!("../README.md")]

mod error;
mod inference;
mod intervals;
mod principal;
mod rows;
mod scale;
mod sinr_loss;
mod sources;
mod testing;

pub use error::InferenceError;
pub use inference::Inference;
pub use intervals::{Cone, Interval, Intervals};
pub use mest_core::{self, Control, Estimator, Location, Samples, ces_models};
pub use principal::{Principal, Projection};
pub use rows::FittedRows;
pub use sinr_loss::SinrLoss;
pub use testing::shapes::Shapes;
pub use testing::{Compared, TestResult, Tester};
