#![doc = include_str!("../README.md")]

mod closed_form;
mod coefficients;
mod covariance;
mod error;
mod expansion;
mod integrals;
mod moments;

pub use ces_models::{
    self, Complex64, Coupling, Error as ModelError, Field, Law, Radial, Scalar, Scatter, faer,
};
pub use coefficients::Coefficients;
pub use covariance::Covariance;
pub use error::TheoryError;
pub use expansion::Expansion;
pub use mest_core::{self, FitError, Method, Weight};
pub use moments::shape_variance;
