//! The number types that files store, and their conversion to `f64`.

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
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub number: NumberType,
    pub big_endian: bool,
    pub complex: bool,
}

impl Element {
    pub fn size(self) -> usize {
        self.number.size() * (1 + usize::from(self.complex))
    }
}

/// Work that is compiled once for each stored type, so that its inner loop has no branch on it.
pub(crate) trait Convert {
    fn run<const SIZE: usize>(self, decode: impl Fn([u8; SIZE]) -> f64);
}

pub(crate) fn dispatch(number: NumberType, big_endian: bool, work: impl Convert) {
    macro_rules! run {
        ($type:ty) => {
            run!($type, |value| value as f64)
        };
        ($type:ty, $widen:expr) => {
            if big_endian {
                work.run(|bytes| $widen(<$type>::from_be_bytes(bytes)))
            } else {
                work.run(|bytes| $widen(<$type>::from_le_bytes(bytes)))
            }
        };
    }
    match number {
        NumberType::I8 => run!(i8),
        NumberType::I16 => run!(i16),
        NumberType::I32 => run!(i32),
        NumberType::I64 => run!(i64),
        NumberType::U8 => run!(u8),
        NumberType::U16 => run!(u16),
        NumberType::U32 => run!(u32),
        NumberType::U64 => run!(u64),
        NumberType::F16 => run!(u16, widen_half),
        NumberType::F32 => run!(f32),
        NumberType::F64 => run!(f64),
    }
}

fn widen_half(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3ff);
    let magnitude = match (bits >> 10) & 0x1f {
        0 => fraction / f64::from(1 << 24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1024.0 + fraction) * f64::from(1u32 << exponent) / f64::from(1 << 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
