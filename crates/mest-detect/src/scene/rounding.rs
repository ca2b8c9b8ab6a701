//! How coarse a scene's values are. Their steps leave gaps among the scores, which hold no anomaly.

use ces_models::Scalar;
use mest_core::{Samples, Standardised, spread_rows};

/// Steps that are coarse enough to matter show among so many pixels.
const SAMPLED_PIXELS: usize = 1024;
/// In a band that leaves its one value more seldom than this, those pixels are anomalies and no step.
const RAREST_STEP: f64 = 0.005;

fn sample<T: Scalar>(pixels: &Samples<T>) -> Vec<usize> {
    spread_rows(pixels.len(), SAMPLED_PIXELS).collect()
}

/// The least difference of two values of each band, or zero for one of a single value.
pub fn rounding_steps<T: Scalar>(pixels: &Samples<T>) -> Vec<f64> {
    Standardised::new(pixels, &sample(pixels)).steps()
}

/// The largest squared length that the `axes` give to one of the bands' `steps`.
pub fn largest_step<T: Scalar>(axes: &[T], steps: &[f64]) -> f64 {
    let square = |(band, &step): (usize, &f64)| {
        axes[band..]
            .iter()
            .step_by(steps.len())
            .map(|&entry| (entry * step).norm_sqr())
            .sum::<f64>()
    };
    steps.iter().enumerate().map(square).filter(|own| own.is_finite()).fold(0.0, f64::max)
}

/// The same without a fit: over its own band's variance.
pub fn largest_plain_step<T: Scalar>(pixels: &Samples<T>) -> f64 {
    let values = pixels.gather(&sample(pixels));
    let square = |(band, step): (usize, f64)| {
        let own = Vec::from_iter(
            values[band..].iter().step_by(pixels.dim()).copied().filter(|own| own.is_finite()),
        );
        let mean = own.iter().copied().sum::<T>() / own.len() as f64;
        let variance =
            own.iter().map(|&value| (value - mean).norm_sqr()).sum::<f64>() / own.len() as f64;
        step * step / variance
    };
    rounding_steps(pixels)
        .into_iter()
        .enumerate()
        .map(square)
        .filter(|&own| own < RAREST_STEP.recip())
        .fold(0.0, f64::max)
}
