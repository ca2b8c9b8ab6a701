//! A scale on which a skewed column is symmetric: the logarithm of its distance from some bound.
//!
//! Three quantiles give the bound, as for Johnson's log-normal curves, so no outlier moves it.

use serde::{Deserialize, Serialize};

/// The share of the values beyond each of the outer quantiles.
const OUTER: f64 = 0.1;
/// The standard error of the logarithm of their skew, times √K, on Gaussian data.
const SKEW_ERROR: f64 = 2.3;
/// This share of the values on the short side shows how near to the bound the data comes.
const NEAREST: f64 = 0.02;

/// y = ln(1 + bend·(x − centre))/bend. Where the logarithm's argument is below `edge`, a straight
/// line goes on, so that a value past the bound is far and no more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warp {
    centre: f64,
    bend: f64,
    edge: f64,
}

impl Warp {
    /// Reorders the `values`. `None` if chance explains their skew.
    pub fn new(values: &mut [f64]) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        let last = values.len().checked_sub(1)? as f64;
        let quantile = |share: f64| values[(share * last).round() as usize];
        let [low, centre, high] = [OUTER, 0.5, 1.0 - OUTER].map(quantile);
        let skew = ((high - centre) / (centre - low)).ln();
        let skew = Some(skew).filter(|skew| skew.abs() * last.sqrt() > SKEW_ERROR)?;
        let bend = Some(2.0 * skew.sinh() / (high - low)).filter(|bend| bend.is_normal())?;
        let nearest = quantile(if bend > 0.0 { NEAREST } else { 1.0 - NEAREST });
        let edge = 0.5 * (1.0 + bend * (nearest - centre)).max((-2.0 * skew.abs()).exp());
        Some(Self { centre, bend, edge })
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        let room = 1.0 + self.bend * (value - self.centre);
        let logarithm =
            if room < self.edge { self.edge.ln() + room / self.edge - 1.0 } else { room.ln() };
        logarithm / self.bend
    }
}
