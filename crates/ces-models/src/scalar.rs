//! The two number fields, as a type and as a value.

use std::convert::identity;
use std::fmt::{self, Debug, Display};
use std::iter::Sum;
use std::ops::{AddAssign, Div, Mul, MulAssign, SubAssign};

use num_complex::{Complex32, Complex64};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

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

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
    impl Sealed for num_complex::Complex32 {}
    impl Sealed for num_complex::Complex64 {}
}

/// A type that data comes in and results go back to: a [`Scalar`], `f32` or [`Complex32`].
pub trait Widen: sealed::Sealed + bytemuck::Pod + Debug + PartialEq + Send + Sync {
    /// The type that it is computed in.
    type Wide: Scalar;

    /// The same value.
    fn widen(self) -> Self::Wide;

    /// The nearest value.
    fn narrow(wide: Self::Wide) -> Self;
}

macro_rules! widen {
    ($($own:ty => $wide:ty: $widen:expr, $narrow:expr;)*) => {$(
        impl Widen for $own {
            type Wide = $wide;

            #[inline]
            fn widen(self) -> $wide {
                $widen(self)
            }

            #[inline]
            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
        }
    )*};
}

widen! {
    f64 => f64: identity, identity;
    Complex64 => Complex64: identity, identity;
    f32 => f64: f64::from, |x| x as f32;
    Complex32 => Complex64:
        |z: Complex32| Complex64::new(z.re.into(), z.im.into()),
        |z: Complex64| Complex32::new(z.re as f32, z.im as f32);
}

/// `f64` or [`Complex64`]. A slice of either casts to its real parts with `bytemuck`.
pub trait Scalar:
    Widen<Wide = Self>
    + faer::traits::ComplexField<Real = f64>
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

    /// With each part held within `limit` of zero.
    #[inline]
    fn within(self, limit: f64) -> Self {
        Self::from_parts(self.re().clamp(-limit, limit), self.im().clamp(-limit, limit))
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
