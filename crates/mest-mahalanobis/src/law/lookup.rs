//! An upper tail for the inner loops of simulations.

use crate::TailCurve;

/// The table has between half as many entries and this many.
const ENTRIES: u64 = 1 << 13;

/// A [`TailCurve`] that takes two nanoseconds a value, and is good to about 0.3% down to 1e-12.
///
/// A float's bits rise with its logarithm, so the leading ones index a table, and the others
/// interpolate in it. Tails below 1e-22 are zero.
#[derive(Clone, Debug)]
pub struct TailLookup {
    first: i64,
    shift: u32,
    step: f64,
    /// A tail, and its change to the next.
    entries: Vec<[f64; 2]>,
}

impl TailLookup {
    /// Tabulates `curve`.
    pub fn new(curve: &TailCurve) -> Self {
        let [first, last] =
            [1.0 - 1e-6, 1e-22].map(|p| curve.quantile(p).clamp(1e-300, 1e300).to_bits());
        let shift = ((last - first) / ENTRIES).max(1).ilog2() + 1;
        let tails: Vec<f64> = (first..last)
            .step_by(1 << shift)
            .map(|bits| curve.tail(f64::from_bits(bits)))
            .chain([0.0])
            .collect();
        let entries = tails.windows(2).map(|pair| [pair[0], pair[1] - pair[0]]).collect();
        Self { first: first as i64, shift, step: 0.5_f64.powi(shift as i32), entries }
    }

    /// P(X > x), for x ≥ 0.
    #[inline]
    pub fn tail(&self, x: f64) -> f64 {
        let position = (x.abs().to_bits() as i64 - self.first).max(0);
        let fraction = (position & ((1 << self.shift) - 1)) as f64 * self.step;
        self.entries
            .get((position >> self.shift) as usize)
            .map_or(0.0, |[tail, change]| tail + fraction * change)
    }
}
