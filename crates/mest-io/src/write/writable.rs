//! The types of values that can be written, and each format's code for them.

use num_complex::{Complex32, Complex64};

mod sealed {
    pub trait Codes {
        const NUMPY: &str;
        const ENVI: u8;
    }
}

/// A type that can be written: `u8`, `i16`, `u32`, `i64`, `f32`, `f64`, and the two complex types.
pub trait Writable: sealed::Codes + bytemuck::Pod {}

macro_rules! stored {
    ($($type:ty: $numpy:literal, $envi:literal;)*) => {$(
        impl Writable for $type {}
        impl sealed::Codes for $type {
            const NUMPY: &str = $numpy;
            const ENVI: u8 = $envi;
        }
    )*};
}

stored! {
    u8: "u1", 1;
    i16: "i2", 2;
    u32: "u4", 13;
    i64: "i8", 14;
    f32: "f4", 4;
    f64: "f8", 5;
    Complex32: "c8", 6;
    Complex64: "c16", 9;
}
