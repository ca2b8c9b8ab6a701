//! Real and complex elliptical distributions.

mod dense;
mod error;
mod scalar;
mod scatter;
pub mod special;

pub use error::Error;
pub use faer;
pub use num_complex::Complex64;
pub use scalar::{Field, Scalar};
pub use scatter::Scatter;
