//! Real and complex data behind one Python name.

use ces_models::Scalar;
use serde::{Deserialize, Serialize};

/// A scalar that NumPy can hold.
pub trait NumpyScalar: Scalar + numpy::Element + mest_io::Value {}
impl<T: Scalar + numpy::Element + mest_io::Value> NumpyScalar for T {}

/// The real or the complex instance of a generic type.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ByField<R, C> {
    Real(R),
    Complex(C),
}

/// Evaluates `$body` for whichever instance a [`ByField`] holds. `$wrap` names the constructor of
/// the same field's [`ByField`].
macro_rules! either_field {
    ($value:expr, $inner:pat $(, $wrap:ident)? => $body:expr) => {
        match $value {
            $crate::convert::field::ByField::Real($inner) => {
                $(let $wrap = $crate::convert::field::ByField::Real;)?
                $body
            }
            $crate::convert::field::ByField::Complex($inner) => {
                $(let $wrap = $crate::convert::field::ByField::Complex;)?
                $body
            }
        }
    };
}

/// Evaluates `$body` with `$scalar` as the type of a run-time field. `$wrap` names the constructor
/// of that field's [`ByField`].
macro_rules! with_scalar {
    ($field:expr, $scalar:ident $(, $wrap:ident)* => $body:expr) => {
        match $field {
            ces_models::Field::Real => {
                type $scalar = f64;
                $(let $wrap = $crate::convert::field::ByField::Real;)*
                $body
            }
            ces_models::Field::Complex => {
                type $scalar = ces_models::Complex64;
                $(let $wrap = $crate::convert::field::ByField::Complex;)*
                $body
            }
        }
    };
}

pub(crate) use {either_field, with_scalar};
