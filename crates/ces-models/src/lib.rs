#![doc = include_str!("../README.md")]

mod contaminated;
mod elliptical;
mod error;
mod law;
pub mod linalg;
mod noncircular;
mod radial;
mod scalar;
mod scatter;
pub mod special;
mod variates;
mod wishart;

pub use contaminated::Contaminated;
pub use elliptical::{CoredSample, Elliptical};
pub use error::Error;
pub use law::{Coupling, Law};
pub use linalg::squared_norm;
pub use noncircular::NoncircularNormal;
pub use num_complex::{Complex32, Complex64};
pub use radial::{PositiveLaw, Radial, TailTable};
pub use scalar::{Field, Scalar, Widen};
pub use scatter::Scatter;
pub use wishart::{Wishart, second_moment};
pub use {faer, rand};
