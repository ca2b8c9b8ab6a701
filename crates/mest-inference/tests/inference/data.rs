//! Simulated samples, and checks of counted shares.

use mest_inference::ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_sim::trial_rng;

pub const LAWS: [Law; 3] = [Law::Gaussian, Law::Student { nu: 3.0 }, Law::K { nu: 0.5 }];

pub fn draw<T: Scalar>(law: Law, scatter: &Scatter<T>, rows: usize, seed: u64) -> Vec<T> {
    let mut values = vec![T::default(); rows * scatter.dim()];
    Elliptical::new(law, scatter.clone()).unwrap().fill(&mut trial_rng(seed, 0), &mut values);
    values
}

/// So many of the `trials` are within `margin` of the `share`, give or take 3.5 standard errors.
#[track_caller]
pub fn assert_share(count: usize, trials: usize, (share, margin): (f64, f64), case: &str) {
    let (found, error) =
        (count as f64 / trials as f64, (share * (1.0 - share) / trials as f64).sqrt());
    assert!((found - share).abs() <= margin + 3.5 * error, "{case}: {found}, not {share}");
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not {expected}");
}
