//! The number types that arrays store, and their conversion to `f64`.

use bytemuck::Pod;
use half::f16;
use num_complex::Complex64;

mod sealed {
    pub trait Sealed {
        const COMPLEX: bool;
    }
}

/// What stored numbers convert to: `f64` or [`Complex64`].
pub trait Value: sealed::Sealed + Pod + Send + Sync {}
impl Value for f64 {}
impl Value for Complex64 {}

impl sealed::Sealed for f64 {
    const COMPLEX: bool = false;
}

impl sealed::Sealed for Complex64 {
    const COMPLEX: bool = true;
}

/// A stored real number, or one part of a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberType {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl NumberType {
    /// From the letter that NumPy and SigMF share (`i`, `u` or `f`) and a size in bytes.
    pub fn from_code(letter: u8, size: usize) -> Option<Self> {
        Some(match (letter, size) {
            (b'i', 1) => Self::I8,
            (b'i', 2) => Self::I16,
            (b'i', 4) => Self::I32,
            (b'i', 8) => Self::I64,
            (b'u', 1) => Self::U8,
            (b'u', 2) => Self::U16,
            (b'u', 4) => Self::U32,
            (b'u', 8) => Self::U64,
            (b'f', 2) => Self::F16,
            (b'f', 4) => Self::F32,
            (b'f', 8) => Self::F64,
            _ => return None,
        })
    }

    #[cfg(feature = "files")]
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

/// The type of an array's values. A complex value is its real part followed by its imaginary part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub(crate) number: NumberType,
    pub(crate) big_endian: bool,
    pub(crate) complex: bool,
}

impl Element {
    /// From NumPy's kind (`b`, `i`, `u`, `f` or `c`) and a value's size in bytes, if it can be read.
    pub fn from_numpy(kind: u8, size: usize, big_endian: bool) -> Option<Self> {
        let number = match (kind, size) {
            (b'b', 1) => NumberType::U8,
            (b'c', 8) => NumberType::F32,
            (b'c', 16) => NumberType::F64,
            _ => NumberType::from_code(kind, size)?,
        };
        Some(Self { number, big_endian, complex: kind == b'c' })
    }

    /// The element of `f64` or `Complex64`.
    pub(crate) fn native(complex: bool) -> Self {
        Self { number: NumberType::F64, big_endian: cfg!(target_endian = "big"), complex }
    }

    /// A value's size in bytes.
    pub fn size(self) -> usize {
        self.number.size() * (1 + usize::from(self.complex))
    }

    /// Has `work` fill `out`, which holds pairs of parts if `to_complex`.
    pub(crate) fn dispatch(self, out: &mut [f64], to_complex: bool, work: impl Convert) {
        macro_rules! run {
            ($type:ty) => {
                run!($type, |value| value as f64)
            };
            ($type:ty, $widen:expr) => {
                if self.big_endian {
                    self.in_field(out, to_complex, work, |x| $widen(<$type>::from_be_bytes(x)))
                } else {
                    self.in_field(out, to_complex, work, |x| $widen(<$type>::from_le_bytes(x)))
                }
            };
        }
        match self.number {
            NumberType::I8 => run!(i8),
            NumberType::I16 => run!(i16),
            NumberType::I32 => run!(i32),
            NumberType::I64 => run!(i64),
            NumberType::U8 => run!(u8),
            NumberType::U16 => run!(u16),
            NumberType::U32 => run!(u32),
            NumberType::U64 => run!(u64),
            NumberType::F16 => run!(f16, f16::to_f64_const),
            NumberType::F32 => run!(f32),
            NumberType::F64 => run!(f64),
        }
    }

    fn in_field<S: Pod>(
        self,
        out: &mut [f64],
        to_complex: bool,
        work: impl Convert,
        widen: impl Fn(S) -> f64,
    ) {
        match (self.complex, to_complex) {
            (true, _) => {
                work.convert(out.as_chunks_mut().0, |[re, im]: [S; 2]| [widen(re), widen(im)])
            }
            (false, true) => work.convert(out.as_chunks_mut().0, |re| [widen(re), 0.0]),
            (false, false) => work.convert(out, widen),
        }
    }
}

/// Work that is compiled once for each stored type, so that its inner loop has no branch on it.
pub(crate) trait Convert {
    fn convert<S: Pod, V>(self, out: &mut [V], widen: impl Fn(S) -> V);
}
