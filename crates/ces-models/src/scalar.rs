//! The two number fields, as a type and as a value.

use std::fmt::{self, Debug, Display};
use std::iter::Sum;
use std::ops::{AddAssign, Div, Mul, MulAssign, SubAssign};
use std::str::FromStr;

use num_complex::Complex64;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Error;

/// Whether data is real or complex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Field {
    /// Real data.
    Real,
    /// Circular complex data.
    Complex,
}

impl Field {
    /// The constant that lets one formula serve both fields: 2 for real data, 1 for complex.
    ///
    /// A Gaussian vector's squared radius follows Gamma(shape m/r, scale r).
    pub const fn r(self) -> f64 {
        2.0 / self.parts() as f64
    }

    /// How many real numbers make up one value.
    pub const fn parts(self) -> usize {
        match self {
            Self::Real => 1,
            Self::Complex => 2,
        }
    }
}

impl Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Real => "real",
            Self::Complex => "complex",
        })
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_lowercase().as_str() {
            "real" => Ok(Self::Real),
            "complex" => Ok(Self::Complex),
            _ => Err(Error::UnknownName {
                kind: "field",
                text: text.into(),
                expected: "real or complex",
            }),
        }
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl Sealed for num_complex::Complex64 {}
}

/// `f64` or [`Complex64`]. A slice of either casts to its real parts with `bytemuck`.
pub trait Scalar:
    sealed::Sealed
    + faer::traits::ComplexField<Real = f64>
    + bytemuck::Pod
    + Debug
    + Display
    + Default
    + Serialize
    + DeserializeOwned
    + From<f64>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign<f64>
    + Sum
{
    /// The field that this type belongs to.
    const FIELD: Field;

    /// The value with these parts. A real type drops `im`.
    fn from_parts(re: f64, im: f64) -> Self;

    /// The real part.
    fn re(self) -> f64;

    /// The imaginary part.
    fn im(self) -> f64;

    /// The complex conjugate.
    #[inline]
    fn conj(self) -> Self {
        Self::from_parts(self.re(), -self.im())
    }

    /// The squared modulus.
    fn norm_sqr(self) -> f64;

    /// Whether no part is NaN or infinite.
    #[inline]
    fn is_finite(self) -> bool {
        self.re().is_finite() && self.im().is_finite()
    }
}

impl Scalar for f64 {
    const FIELD: Field = Field::Real;

    #[inline]
    fn from_parts(re: f64, _im: f64) -> Self {
        re
    }

    #[inline]
    fn re(self) -> f64 {
        self
    }

    #[inline]
    fn im(self) -> f64 {
        0.0
    }

    #[inline]
    fn norm_sqr(self) -> f64 {
        self * self
    }
}

impl Scalar for Complex64 {
    const FIELD: Field = Field::Complex;

    #[inline]
    fn from_parts(re: f64, im: f64) -> Self {
        Self::new(re, im)
    }

    #[inline]
    fn re(self) -> f64 {
        self.re
    }

    #[inline]
    fn im(self) -> f64 {
        self.im
    }

    #[inline]
    fn norm_sqr(self) -> f64 {
        Complex64::norm_sqr(&self)
    }
}
