//! Elementary functions without branches or calls, so that loops over them vectorise.
//!
//! They use only correctly rounded operations, and so give the same bits on every processor. Each is
//! within a few units in the last place over the range that it states.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA_BITS: u32 = 52;
/// Adding this rounds to an integer, which is then in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << MANTISSA_BITS) as f64;
/// What `LN_2` lacks of ln 2.
const LN_2_REMAINDER: f64 = 2.3190468138462996e-17;

/// 1/first!, sign/(first + step)!, sign²/(first + 2·step)!, …
const fn taylor<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let (mut coefficients, mut factorial, mut order, mut i) = ([0.0; N], 1.0, 0, 0);
    while i < N {
        while order < first + i * step {
            order += 1;
            factorial *= order as f64;
        }
        coefficients[i] = 1.0 / factorial;
        factorial *= sign;
        i += 1;
    }
    coefficients
}

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// ln x, for a positive normal x.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const ATANH: [f64; 10] = [
        2.0,
        2.0 / 3.0,
        2.0 / 5.0,
        2.0 / 7.0,
        2.0 / 9.0,
        2.0 / 11.0,
        2.0 / 13.0,
        2.0 / 15.0,
        2.0 / 17.0,
        2.0 / 19.0,
    ];
    // x = 2^exponent · mantissa, with the mantissa between 1/√2 and √2.
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent =
        f64::from_bits(ROUNDER.to_bits() | shifted >> MANTISSA_BITS) - (ROUNDER + 1023.0);
    let mantissa = f64::from_bits((shifted & ((1 << MANTISSA_BITS) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    exponent.mul_add(LN_2, s * polynomial(s * s, ATANH))
}

/// eˣ, with x held between −690 and 690.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-690.0, 690.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let exponent = rounded - ROUNDER;
    let rest = exponent.mul_add(-LN_2_REMAINDER, exponent.mul_add(-LN_2, x));
    let mantissa = polynomial(rest, const { taylor::<14>(0, 1, 1.0) });
    f64::from_bits(mantissa.to_bits().wrapping_add(rounded.to_bits() << MANTISSA_BITS))
}

/// The sine and cosine of an angle between −π/4 and π/4.
#[inline(always)]
pub fn sin_cos(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    (
        angle * polynomial(square, const { taylor::<8>(1, 2, -1.0) }),
        polynomial(square, const { taylor::<9>(0, 2, -1.0) }),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn agree_with_the_standard_library() {
        let close = |ours: f64, theirs: f64| {
            assert!((ours - theirs).abs() <= 7e-16 * theirs.abs(), "{ours} {theirs}")
        };
        for x in (-10_000..=10_000).map(|i| f64::from(i) / 10_000.0) {
            for power in [x, 689.0 * x] {
                close(super::exp(power), power.exp());
                close(super::ln(power.exp()), power.exp().ln());
            }
            let angle = x * std::f64::consts::FRAC_PI_4;
            close(super::sin_cos(angle).0, angle.sin());
            close(super::sin_cos(angle).1, angle.cos());
        }
    }
}
