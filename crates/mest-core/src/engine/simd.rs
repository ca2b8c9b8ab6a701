//! Vectors with arithmetic operators, over `pulp`'s instruction sets.
//!
//! `pulp` proves that an instruction set exists by passing a token to every operation. The engine
//! proves it once instead: [`super::build`] names an [`Isa`] only after detecting it, and nothing
//! else names one. That is what the `unsafe` code here rests on.
#![allow(unsafe_code)]

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use pulp::{Simd, WithSimd};

/// An instruction set that this processor has.
pub trait Isa: Simd {
    /// A type with the alignment of one register.
    type Alignment: Copy + Send + Sync;
    /// Whether a fused multiply-add is one instruction.
    const FUSED: bool = true;

    fn token() -> Self;

    /// Runs `body` with the instruction set enabled. Whatever it calls must be inlined into it.
    #[inline(always)]
    fn enable<R>(body: impl FnOnce() -> R) -> R {
        struct Body<F>(F);
        impl<R, F: FnOnce() -> R> WithSimd for Body<F> {
            type Output = R;
            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) -> R {
                self.0()
            }
        }
        Self::token().vectorize(Body(body))
    }
}

/// Compiles a block for the instruction set of a [`Layout`](super::layout::Layout).
macro_rules! vectorized {
    ($layout:ty, $body:expr) => {
        <<$layout as $crate::engine::layout::Layout>::Isa as $crate::engine::simd::Isa>::enable(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorized;

macro_rules! detected_isa {
    ($architecture:literal, $isa:ty, $register:ty) => {
        #[cfg(target_arch = $architecture)]
        impl Isa for $isa {
            type Alignment = $register;

            #[inline(always)]
            fn token() -> Self {
                // SAFETY: an engine for this instruction set is built only after it is detected.
                unsafe { Self::new_unchecked() }
            }
        }
    };
}
detected_isa!("x86_64", pulp::x86::V4, std::arch::x86_64::__m512);
detected_isa!("x86_64", pulp::x86::V3, std::arch::x86_64::__m256);
detected_isa!("aarch64", pulp::aarch64::Neon, u128);

impl Isa for pulp::Scalar128b {
    type Alignment = u128;
    const FUSED: bool = false;

    #[inline(always)]
    fn token() -> Self {
        Self
    }
}

/// One or more floating-point numbers that are operated on together.
pub trait Lanes:
    Pod
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    type Element: Float;
    const COUNT: usize = size_of::<Self>() / size_of::<Self::Element>();

    fn splat(value: f64) -> Self;
    /// `self + a * b`
    fn add_product(self, a: Self, b: Self) -> Self;
    /// `self - a * b`
    fn sub_product(self, a: Self, b: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    /// `then` in the lanes where `self < other`, and `otherwise` in the rest.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn sum(self) -> f64;

    #[inline(always)]
    fn zero() -> Self {
        Self::zeroed()
    }

    #[inline(always)]
    fn one() -> Self {
        Self::splat(1.0)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        Self::one() / self
    }

    /// `then` in the lanes where `self` is positive, and `otherwise` in the rest.
    #[inline(always)]
    fn if_positive(self, then: Self, otherwise: Self) -> Self {
        Self::zero().if_less(self, then, otherwise)
    }

    #[inline(always)]
    fn elements(&self) -> &[Self::Element] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn elements_mut(&mut self) -> &mut [Self::Element] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> f64 {
        self.elements()[lane].into()
    }

    #[inline(always)]
    fn from_fn(mut value: impl FnMut(usize) -> f64) -> Self {
        let mut lanes = Self::zeroed();
        for (lane, element) in lanes.elements_mut().iter_mut().enumerate() {
            *element = Float::round_from(value(lane));
        }
        lanes
    }

    /// One in the lanes where `holds`, and zero in the rest.
    #[inline(always)]
    fn flags(mut holds: impl FnMut(usize) -> bool) -> Self {
        Self::from_fn(|lane| f64::from(holds(lane)))
    }
}

/// `f64` or `f32`.
pub trait Float: Pod + Into<f64> {
    /// A divisor this small still leaves room below overflow.
    const TINY: f64;

    fn round_from(value: f64) -> Self;
}

macro_rules! single_lane {
    ($float:ty, $tiny:literal) => {
        impl Float for $float {
            const TINY: f64 = $tiny;

            #[inline(always)]
            fn round_from(value: f64) -> Self {
                value as _
            }
        }

        #[rustfmt::skip]
        impl Lanes for $float {
            type Element = Self;
            #[inline(always)] fn splat(value: f64) -> Self { value as _ }
            #[inline(always)] fn add_product(self, a: Self, b: Self) -> Self { self + a * b }
            #[inline(always)] fn sub_product(self, a: Self, b: Self) -> Self { self - a * b }
            #[inline(always)] fn min(self, other: Self) -> Self { self.if_less(other, self, other) }
            #[inline(always)] fn max(self, other: Self) -> Self { other.if_less(self, self, other) }
            #[inline(always)] fn abs(self) -> Self { <$float>::abs(self) }
            #[inline(always)] fn sqrt(self) -> Self { <$float>::sqrt(self) }
            #[inline(always)] fn sum(self) -> f64 { self.into() }
            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                if self < other { then } else { otherwise }
            }
        }
    };
}
single_lane!(f64, 1e-300);
single_lane!(f32, 1e-30);

macro_rules! register {
    (
        $(#[$doc:meta])* $name:ident($raw:ident of $float:ty),
        operators: [$($operator:ident::$method:ident = $instruction:ident),*],
        $splat:ident, $fma:ident, $fnma:ident, $min:ident, $max:ident, $abs:ident, $sqrt:ident,
        $less:ident, $select:ident, $sum:ident
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<S: Isa>(S::$raw, [S::Alignment; 0]);

        // SAFETY: the only data is a `Pod` register, whose size is a multiple of the alignment.
        unsafe impl<S: Isa> Zeroable for $name<S> {}
        // SAFETY: as above.
        unsafe impl<S: Isa> Pod for $name<S> {}

        $(impl<S: Isa> $operator for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(S::token().$instruction(self.0, other.0), [])
            }
        })*

        #[rustfmt::skip]
        impl<S: Isa> Lanes for $name<S> {
            type Element = $float;
            #[inline(always)] fn splat(value: f64) -> Self { Self(S::token().$splat(value as _), []) }
            #[inline(always)] fn min(self, other: Self) -> Self { Self(S::token().$min(self.0, other.0), []) }
            #[inline(always)] fn max(self, other: Self) -> Self { Self(S::token().$max(self.0, other.0), []) }
            #[inline(always)] fn abs(self) -> Self { Self(S::token().$abs(self.0), []) }
            #[inline(always)] fn sqrt(self) -> Self { Self(S::token().$sqrt(self.0), []) }
            #[inline(always)] fn sum(self) -> f64 { S::token().$sum(self.0).into() }
            #[inline(always)]
            fn add_product(self, a: Self, b: Self) -> Self {
                if S::FUSED { Self(S::token().$fma(a.0, b.0, self.0), []) } else { self + a * b }
            }
            #[inline(always)]
            fn sub_product(self, a: Self, b: Self) -> Self {
                if S::FUSED { Self(S::token().$fnma(a.0, b.0, self.0), []) } else { self - a * b }
            }
            #[inline(always)]
            fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                let simd = S::token();
                Self(simd.$select(simd.$less(self.0, other.0), then.0, otherwise.0), [])
            }
        }
    };
}

register!(
    /// One register of `f64`.
    Wide(f64s of f64),
    operators: [Add::add = add_f64s, Sub::sub = sub_f64s, Mul::mul = mul_f64s, Div::div = div_f64s],
    splat_f64s, mul_add_e_f64s, negate_mul_add_e_f64s, min_f64s, max_f64s, abs_f64s, sqrt_f64s,
    less_than_f64s, select_f64s, reduce_sum_f64s
);

register!(
    /// One register of `f32`.
    Narrow(f32s of f32),
    operators: [Add::add = add_f32s, Sub::sub = sub_f32s, Mul::mul = mul_f32s, Div::div = div_f32s],
    splat_f32s, mul_add_e_f32s, negate_mul_add_e_f32s, min_f32s, max_f32s, abs_f32s, sqrt_f32s,
    less_than_f32s, select_f32s, reduce_sum_f32s
);

impl<S: Isa> Narrow<S> {
    /// Rounds two wide registers into the halves of a narrow one.
    #[inline(always)]
    pub fn from_halves(low: Wide<S>, high: Wide<S>) -> Self {
        let half = Wide::<S>::COUNT;
        Self::from_fn(|lane| if lane < half { low.lane(lane) } else { high.lane(lane - half) })
    }

    /// The sum of the two halves.
    #[inline(always)]
    pub fn add_halves(self) -> Wide<S> {
        let (low, high) = self.elements().split_at(Wide::<S>::COUNT);
        Wide::from_fn(|lane| (low[lane] + high[lane]).into())
    }
}

impl<S: Isa> Wide<S> {
    /// The natural logarithm of positive normal numbers, to a relative 1e-15.
    #[inline(always)]
    pub fn ln(self) -> Self {
        const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
        // x = 2ᵉ·f with f in [√½, √2), and ln f = 2·artanh((f − 1)/(f + 1)).
        let exponent = |lane| {
            (self.lane(lane).to_bits() as i64 - std::f64::consts::FRAC_1_SQRT_2.to_bits() as i64)
                >> MANTISSA_BITS
        };
        let fraction = Self::from_fn(|lane| {
            f64::from_bits(
                self.lane(lane).to_bits().wrapping_sub((exponent(lane) << MANTISSA_BITS) as u64),
            )
        });
        let ratio = (fraction - Self::one()) / (fraction + Self::one());
        let mut series = Self::zero();
        for term in (0..10).rev() {
            series = Self::splat(2.0 / f64::from(2 * term + 1)).add_product(series, ratio * ratio);
        }
        let exponent = Self::from_fn(|lane| f64::from(exponent(lane) as i32));
        (series * ratio).add_product(exponent, Self::splat(std::f64::consts::LN_2))
    }
}
