//! From one law's scale to another's.

use crate::TailCurve;

const MATCHED_TAILS: [f64; 12] =
    [0.99, 0.9, 0.7, 0.5, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6, 1e-9];

/// A law's log-scores at [`MATCHED_TAILS`].
#[derive(PartialEq)]
pub struct Quantiles([f64; MATCHED_TAILS.len()]);

impl Quantiles {
    pub fn new(law: &TailCurve) -> Self {
        Self(MATCHED_TAILS.map(|p| law.ln_quantile(p)))
    }

    /// The log-score that has the same tail under `other`. Past both ends it is only shifted.
    #[inline]
    pub fn carry(&self, score: f64, other: &Self) -> f64 {
        if std::ptr::eq(self, other) {
            return score;
        }
        let next = self.0.partition_point(|&knot| knot < score);
        let (low, high) = (next.saturating_sub(1), next.min(self.0.len() - 1));
        let slope = (other.0[high] - other.0[low]) / (self.0[high] - self.0[low]);
        other.0[low] + (score - self.0[low]) * if low == high { 1.0 } else { slope }
    }
}
