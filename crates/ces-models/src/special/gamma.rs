//! The gamma function and the gamma law.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::{erf, gamma};

use super::roots::{Tails, upper_quantile};

/// Past this shape the Wilson–Hilferty form is more accurate than the series, and far quicker.
const NEARLY_NORMAL_SHAPE: f64 = 1e8;

/// Asymptotic series are exact to rounding from here on.
const ASYMPTOTIC: f64 = 15.0;

pub(super) fn is_shape(shape: f64) -> bool {
    shape > 0.0 && shape.is_finite()
}

/// ln Γ(x), for x > 0.
pub fn ln_gamma(x: f64) -> f64 {
    if is_shape(x) { gamma::ln_gamma(x) } else { f64::NAN }
}

/// The derivative of ln Γ.
pub fn digamma(x: f64) -> f64 {
    gamma::digamma(x)
}

/// The second derivative of ln Γ, for x > 0.
pub fn trigamma(mut x: f64) -> f64 {
    if !is_shape(x) {
        return f64::NAN;
    }
    let mut skipped = 0.0;
    while x < ASYMPTOTIC {
        skipped += 1.0 / (x * x);
        x += 1.0;
    }
    let bernoulli = [1.0, 1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0];
    skipped + 0.5 / (x * x) + odd_series(x, &bernoulli)
}

/// c₀/x + c₁/x³ + c₂/x⁵ + …
fn odd_series(x: f64, coefficients: &[f64]) -> f64 {
    let step = 1.0 / (x * x);
    coefficients.iter().rev().fold(0.0, |sum, c| sum * step + c) / x
}

/// ln Γ(x) less Stirling's approximation of it. Working with this keeps large shapes from cancelling.
pub(super) fn stirling_error(x: f64) -> f64 {
    if x < ASYMPTOTIC {
        ln_gamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln()
    } else {
        odd_series(x, &[1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0])
    }
}

/// The logarithm of the density of ln(X / shape) at 0, for X ~ Gamma(shape).
pub(crate) fn gamma_ln_peak(shape: f64) -> f64 {
    0.5 * (shape / TAU).ln() - stirling_error(shape)
}

/// P(X ≤ x) for X ~ Gamma(shape, scale 1): the regularised lower incomplete gamma function.
pub fn gamma_lower_tail(shape: f64, x: f64) -> f64 {
    gamma_tails(shape, x).0
}

/// P(X > x) for X ~ Gamma(shape, scale 1): the regularised upper incomplete gamma function.
pub fn gamma_upper_tail(shape: f64, x: f64) -> f64 {
    gamma_tails(shape, x).1
}

/// The lower and the upper tail.
pub(crate) fn gamma_tails(shape: f64, x: f64) -> (f64, f64) {
    if !is_shape(shape) || x.is_nan() {
        (f64::NAN, f64::NAN)
    } else if x <= 0.0 {
        (0.0, 1.0)
    } else if x == f64::INFINITY {
        (1.0, 0.0)
    } else if shape > NEARLY_NORMAL_SHAPE {
        let z = ((x / shape).cbrt() - 1.0 + 1.0 / (9.0 * shape)) * 3.0 * shape.sqrt();
        (0.5 * erf::erfc(-z / SQRT_2), 0.5 * erf::erfc(z / SQRT_2))
    } else if x <= shape.max(1.0) {
        let lower = gamma::gamma_lr(shape, x).min(1.0);
        (lower, 1.0 - lower)
    } else {
        let upper = gamma::gamma_ur(shape, x);
        (1.0 - upper, upper)
    }
}

/// The x at which [`gamma_upper_tail`] equals `p`.
pub fn gamma_upper_quantile(shape: f64, p: f64) -> f64 {
    if !is_shape(shape) {
        return f64::NAN;
    }
    let peak = gamma_ln_peak(shape);
    upper_quantile(
        p,
        || rough_gamma_upper_quantile(shape, p),
        |x| {
            let (lower, upper) = gamma_tails(shape, x);
            let ratio = x / shape;
            Tails { lower, upper, slope: (peak - shape * (ratio - 1.0 - ratio.ln())).exp() }
        },
    )
}

/// Wilson and Hilferty's cube, or the first term of the lower tail where the cube fails.
pub(super) fn rough_gamma_upper_quantile(shape: f64, p: f64) -> f64 {
    let z = SQRT_2 * erf::erfc_inv(2.0 * p);
    let root = 1.0 - 1.0 / (9.0 * shape) + z / (3.0 * shape.sqrt());
    if root > 0.3 {
        shape * root.powi(3)
    } else {
        (((-p).ln_1p() + ln_gamma(shape + 1.0)) / shape).exp()
    }
}
