//! Real and complex elliptical distributions.

mod scalar;

pub use faer;
pub use num_complex::Complex64;
pub use scalar::{Field, Scalar};
