//! The beta and beta-prime laws.
//!
//! statrs' incomplete beta function takes x alone and stops after 140 terms. Thresholds need
//! 1 − x to full precision and shapes up to 1e8, so the continued fraction is evaluated here, in the
//! form of DiDonato and Morris (ACM TOMS 18, 1992).

use super::gamma::{gamma_ln_peak, is_shape, rough_gamma_upper_quantile};
use super::roots::{Tails, upper_quantile};

/// The fraction needs about the cube root of the smaller shape in terms.
const MAX_TERMS: u32 = 100_000;

/// ln B(a, b), accurate even when one shape is far larger than the other.
pub fn ln_beta(a: f64, b: f64) -> f64 {
    -a * (b / a).ln_1p() - b * (a / b).ln_1p() - beta_ln_peak(a, b)
}

/// The logarithm of the density of logit(X) at ln(a / b), for X ~ Beta(a, b).
pub(crate) fn beta_ln_peak(a: f64, b: f64) -> f64 {
    gamma_ln_peak(a) + gamma_ln_peak(b) - gamma_ln_peak(a + b)
}

/// P(X ≤ x) for X ~ Beta(a, b): the regularised incomplete beta function.
pub fn beta_lower_tail(a: f64, b: f64, x: f64) -> f64 {
    beta_tails(a, b, x, 1.0 - x).lower
}

/// P(X > x) for X ~ Beta(a, b).
pub fn beta_upper_tail(a: f64, b: f64, x: f64) -> f64 {
    beta_tails(a, b, x, 1.0 - x).upper
}

/// The x at which [`beta_upper_tail`] equals `p`.
pub fn beta_upper_quantile(a: f64, b: f64, p: f64) -> f64 {
    1.0 / (1.0 + 1.0 / beta_prime_upper_quantile(a, b, p))
}

/// P(X ≤ x) for X ~ BetaPrime(a, b), the law of Gamma(a) / Gamma(b).
pub fn beta_prime_lower_tail(a: f64, b: f64, x: f64) -> f64 {
    beta_prime_tails(a, b, x).lower
}

/// P(X > x) for X ~ BetaPrime(a, b), the law of Gamma(a) / Gamma(b).
pub fn beta_prime_upper_tail(a: f64, b: f64, x: f64) -> f64 {
    beta_prime_tails(a, b, x).upper
}

/// The x at which [`beta_prime_upper_tail`] equals `p`.
pub fn beta_prime_upper_quantile(a: f64, b: f64, p: f64) -> f64 {
    if !is_shape(a) || !is_shape(b) {
        return f64::NAN;
    }
    upper_quantile(p, || rough_gamma_upper_quantile(a, p) / b, |x| beta_prime_tails(a, b, x))
}

pub(crate) fn beta_prime_tails(a: f64, b: f64, x: f64) -> Tails {
    let x = x.clamp(0.0, f64::INFINITY);
    let y = 1.0 / (1.0 + x);
    beta_tails(a, b, if y == 0.0 { 1.0 } else { x * y }, y)
}

/// Both tails at x, given y = 1 − x. The slope is with respect to logit(x).
fn beta_tails(a: f64, b: f64, x: f64, y: f64) -> Tails {
    if !is_shape(a) || !is_shape(b) || x.is_nan() {
        return Tails { lower: f64::NAN, upper: f64::NAN, slope: f64::NAN };
    }
    if x <= 0.0 || y <= 0.0 {
        let lower = f64::from(x > 0.0);
        return Tails { lower, upper: 1.0 - lower, slope: 0.0 };
    }
    let below_mean = a * y - b * x;
    let ln_slope = beta_ln_peak(a, b)
        + a * ln_ratio(x * (a + b) / a, -below_mean / a)
        + b * ln_ratio(y * (a + b) / b, below_mean / b);
    let slope = ln_slope.exp();
    if below_mean + y > x {
        let lower = (slope / continued_fraction(a, b, x, below_mean)).clamp(0.0, 1.0);
        Tails { lower, upper: 1.0 - lower, slope }
    } else {
        let upper = (slope / continued_fraction(b, a, y, -below_mean)).clamp(0.0, 1.0);
        Tails { lower: 1.0 - upper, upper, slope }
    }
}

/// ln(ratio), where `excess` is ratio − 1 computed without cancellation.
fn ln_ratio(ratio: f64, excess: f64) -> f64 {
    if excess.abs() < 0.5 { excess.ln_1p() } else { ratio.ln() }
}

/// xᵃ(1 − x)ᵇ / (B(a, b) Iₓ(a, b)), by Lentz's method.
fn continued_fraction(a: f64, b: f64, x: f64, below_mean: f64) -> f64 {
    let mut value = a * (below_mean + 1.0) / (a + 1.0);
    let (mut forward, mut backward) = (value, 0.0);
    for n in (1..MAX_TERMS).map(f64::from) {
        let odd = (a + (2.0 * n - 1.0)).recip();
        let shared = n * (b - n) * x * odd;
        let numerator = (a + (n - 1.0)) * odd * (a + b + (n - 1.0)) * x * shared;
        let denominator =
            n + shared + (a + n) / (a + 2.0 * n + 1.0) * (below_mean + 1.0 + n * (2.0 - x));
        backward = (denominator + numerator * backward).recip();
        forward = denominator + numerator / forward;
        let change = forward * backward;
        value *= change;
        if (change - 1.0).abs() < 1e-15 {
            return value;
        }
    }
    f64::NAN
}
