//! What each radial law provides, and the break points for integrating over it.

use std::fmt::Debug;
use std::sync::Arc;

use rand::Rng;

use crate::variates::Variates;

/// Logarithms beyond this leave the range of `f64`.
pub const LARGEST_LOG: f64 = 700.0;

/// Break points go out to where a density has fallen by this many powers of e.
const DEPTH: f64 = 38.0;

/// A radial law, seen through w = ln(t₁ / m). On that scale every density is a single smooth bump or
/// a few, and the field enters only through the core's gamma shape m/r.
pub trait Family: Debug + Send + Sync {
    /// The logarithm of the density of w.
    fn ln_density(&self, w: f64) -> f64;

    /// The lower and the upper tail, the smaller of them to full relative accuracy.
    fn tails(&self, w: f64) -> (f64, f64);

    /// Ascending points that span the mass, with none of it hidden between two of them.
    fn breaks(&self) -> Vec<f64>;

    /// Draws at most [`BLOCK`](crate::variates::BLOCK) textures or, for a family without one, values of t₁ / m.
    fn draw(&self, variates: &mut Variates, rng: &mut dyn Rng, out: &mut [f64]);

    /// The same texture on a core of another gamma shape, if there is a texture.
    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>>;
}

/// Break points from `start` outwards, in growing steps, until the density is negligible.
pub fn breaks_around(start: f64, width: f64, ln_density: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut breaks = vec![start];
    for direction in [-1.0, 1.0] {
        let (mut at, mut step, mut highest) = (start, 3.0 * width.min(0.7), ln_density(start));
        while at.abs() < LARGEST_LOG {
            at = (at + direction * step).clamp(-LARGEST_LOG, LARGEST_LOG);
            breaks.push(at);
            let height = ln_density(at);
            highest = highest.max(height);
            if height.is_nan() || height <= highest - DEPTH {
                break;
            }
            step *= 2.0;
        }
    }
    sorted(breaks)
}

pub fn sorted(mut points: Vec<f64>) -> Vec<f64> {
    points.sort_by(f64::total_cmp);
    points.dedup();
    points
}
