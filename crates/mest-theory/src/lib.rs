#![doc = include_str!("../README.md")]

mod closed_form;
mod coefficients;
mod covariance;
mod error;
mod integrals;

pub use ces_models::{Coupling, Field, Law, Radial, Scatter};
pub use coefficients::Coefficients;
pub use covariance::Covariance;
pub use error::TheoryError;
pub use mest_core::{Method, Weight};
