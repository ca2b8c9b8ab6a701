//! Vectors with arithmetic operators, over `pulp`'s instruction sets.
//!
//! `pulp` proves that an instruction set exists by passing a token to every operation. The engine
//! proves it once instead: `with_isa!` names an [`Isa`] only after detecting it, and nothing
//! else names one. That is what the `unsafe` code here rests on.
#![allow(unsafe_code)]

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

/// The most `f64` that a register holds.
pub const MOST_LANES: usize = 8;

/// An instruction set that this processor has.
pub trait Isa: Simd {
    /// A type with the alignment of one register.
    type Alignment: Copy + Send + Sync;
    /// Whether a fused multiply-add is one instruction.
    const FUSED: bool = true;
    /// Whether its own minimum and maximum are the second operand where one is NaN. NEON's are NaN.
    const PICKS_SECOND: bool = false;

    fn token() -> Self;

    /// Rounds two registers of `f64` into the halves of one of `f32`.
    #[inline(always)]
    fn join(low: Self::f64s, high: Self::f64s) -> Self::f32s {
        let mut joined = Self::f32s::zeroed();
        for (narrow, &wide) in cast_slice_mut::<_, f32>(std::slice::from_mut(&mut joined))
            .iter_mut()
            .zip(cast_slice::<_, f64>(&[low, high]))
        {
            *narrow = wide as f32;
        }
        joined
    }

    /// The low half of a register of `f32`, after adding the high half to it.
    #[inline(always)]
    fn add_halves(joined: Self::f32s) -> Self::f64s {
        let mut sums = Self::f64s::zeroed();
        let (low, high) =
            cast_slice::<_, f32>(std::slice::from_ref(&joined)).split_at(Self::F64_LANES);
        for (lane, sum) in
            cast_slice_mut::<_, f64>(std::slice::from_mut(&mut sums)).iter_mut().enumerate()
        {
            *sum = (low[lane] + high[lane]).into();
        }
        sums
    }

    /// The even lanes of two registers, and their odd lanes.
    #[inline(always)]
    fn unzip(pair: [Self::f64s; 2]) -> [Self::f64s; 2] {
        let mut unzipped = pair;
        let (from, to) = (cast_slice::<_, f64>(&pair), cast_slice_mut::<_, f64>(&mut unzipped));
        for lane in 0..Self::F64_LANES {
            (to[lane], to[Self::F64_LANES + lane]) = (from[2 * lane], from[2 * lane + 1]);
        }
        unzipped
    }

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

// Left to itself, the compiler turns loops of conversions into gathers and scatters on x86.
#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V4 {
    type Alignment = std::arch::x86_64::__m512;
    const PICKS_SECOND: bool = true;

    #[inline(always)]
    fn token() -> Self {
        // SAFETY: an engine for this instruction set is built only after it is detected.
        unsafe { Self::new_unchecked() }
    }

    #[inline(always)]
    fn join(low: Self::f64s, high: Self::f64s) -> Self::f32s {
        let (isa, extended) = (Self::token().avx512f, Self::token().avx512dq);
        let low = isa._mm512_castps256_ps512(isa._mm512_cvtpd_ps(bytemuck::cast(low)));
        bytemuck::cast(
            extended._mm512_insertf32x8::<1>(low, isa._mm512_cvtpd_ps(bytemuck::cast(high))),
        )
    }

    #[inline(always)]
    fn add_halves(joined: Self::f32s) -> Self::f64s {
        let (isa, [low, high]) = (Self::token(), bytemuck::cast(joined));
        bytemuck::cast(isa.avx512f._mm512_cvtps_pd(isa.avx._mm256_add_ps(low, high)))
    }

    #[inline(always)]
    fn unzip(pair: [Self::f64s; 2]) -> [Self::f64s; 2] {
        let (isa, [low, high]) = (Self::token().avx512f, bytemuck::cast(pair));
        let [even, odd] =
            bytemuck::cast([0_u64, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15]);
        bytemuck::cast([
            isa._mm512_permutex2var_pd(low, even, high),
            isa._mm512_permutex2var_pd(low, odd, high),
        ])
    }
}

#[cfg(target_arch = "x86_64")]
impl Isa for pulp::x86::V3 {
    type Alignment = std::arch::x86_64::__m256;
    const PICKS_SECOND: bool = true;

    #[inline(always)]
    fn token() -> Self {
        // SAFETY: as for AVX-512.
        unsafe { Self::new_unchecked() }
    }

    #[inline(always)]
    fn join(low: Self::f64s, high: Self::f64s) -> Self::f32s {
        let isa = Self::token().avx;
        bytemuck::cast(isa._mm256_set_m128(
            isa._mm256_cvtpd_ps(bytemuck::cast(high)),
            isa._mm256_cvtpd_ps(bytemuck::cast(low)),
        ))
    }

    #[inline(always)]
    fn add_halves(joined: Self::f32s) -> Self::f64s {
        let (isa, [low, high]) = (Self::token(), bytemuck::cast(joined));
        bytemuck::cast(isa.avx._mm256_cvtps_pd(isa.sse._mm_add_ps(low, high)))
    }

    #[inline(always)]
    fn unzip(pair: [Self::f64s; 2]) -> [Self::f64s; 2] {
        let (isa, [first, second]) = (Self::token().avx, bytemuck::cast(pair));
        let low = isa._mm256_permute2f128_pd::<0x20>(first, second);
        let high = isa._mm256_permute2f128_pd::<0x31>(first, second);
        bytemuck::cast([isa._mm256_unpacklo_pd(low, high), isa._mm256_unpackhi_pd(low, high)])
    }
}

#[cfg(target_arch = "aarch64")]
impl Isa for pulp::aarch64::Neon {
    type Alignment = u128;

    #[inline(always)]
    fn token() -> Self {
        // SAFETY: as for AVX-512.
        unsafe { Self::new_unchecked() }
    }
}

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
    /// Like [`Self::max`], it is `other` where either is NaN.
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

    /// The same value in every lane. Unlike [`Self::splat`], it is quick without the instruction set.
    #[inline(always)]
    fn uniform(value: f64) -> Self {
        Self::from_fn(|_| value)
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
            #[inline(always)] fn abs(self) -> Self { Self(S::token().$abs(self.0), []) }
            #[inline(always)] fn sqrt(self) -> Self { Self(S::token().$sqrt(self.0), []) }
            #[inline(always)] fn sum(self) -> f64 { S::token().$sum(self.0).into() }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                if S::PICKS_SECOND { Self(S::token().$min(self.0, other.0), []) } else { self.if_less(other, self, other) }
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                if S::PICKS_SECOND { Self(S::token().$max(self.0, other.0), []) } else { other.if_less(self, self, other) }
            }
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
        Self(S::join(low.0, high.0), [])
    }

    /// The sum of the two halves.
    #[inline(always)]
    pub fn add_halves(self) -> Wide<S> {
        Wide(S::add_halves(self.0), [])
    }
}

impl<S: Isa> Wide<S> {
    /// The columns of a square of values, whose `rows` hold at least a register each.
    #[inline(always)]
    pub fn columns<'a>(rows: impl Fn(usize) -> &'a [f64]) -> [Self; MOST_LANES] {
        let mut square = [Self::zero(); MOST_LANES];
        for (row, vector) in square[..Self::COUNT].iter_mut().enumerate() {
            vector.elements_mut().copy_from_slice(&rows(row)[..Self::COUNT]);
        }
        for _ in 0..Self::COUNT.ilog2() {
            let before = square;
            for i in 0..Self::COUNT / 2 {
                [square[i].0, square[Self::COUNT / 2 + i].0] =
                    S::unzip([before[2 * i].0, before[2 * i + 1].0]);
            }
        }
        square
    }

    /// The even and the odd ones of two registers' worth of `values`.
    #[inline(always)]
    pub fn unzipped(values: &[f64]) -> [Self; 2] {
        let pair: [Self; 2] = bytemuck::pod_read_unaligned(cast_slice(&values[..2 * Self::COUNT]));
        S::unzip([pair[0].0, pair[1].0]).map(|own| Self(own, []))
    }

    /// To the nearest values that `f32` holds.
    #[inline(always)]
    pub fn rounded(self) -> Self {
        Narrow::from_halves(self, Self::zero()).add_halves()
    }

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
