//! Upper tails from a table.

use std::f64::consts::PI;

use super::Radial;

const TERMS: usize = 12;
const TOLERANCE: f64 = 2e-11;
/// Pieces that this many halvings do not make smooth are left to the law itself.
const MAX_HALVINGS: u32 = 8;
/// The table ends where the tail is this small.
const SMALLEST_TAIL: f64 = 1e-200;

/// A radial law's upper tail as piecewise Chebyshev series of its logarithm against ln t.
///
/// It agrees with [`Radial::upper_tail`] to a relative 1e-10, and calls it outside the table.
#[derive(Clone, Debug)]
pub struct TailTable {
    radial: Radial,
    /// Piece i runs from `edges[i]` to `edges[i + 1]`.
    edges: Vec<f64>,
    pieces: Vec<Option<[f64; TERMS]>>,
}

impl Radial {
    /// A table that gives upper tails in a few tens of nanoseconds, whatever the law.
    pub fn tabulate(&self) -> TailTable {
        TailTable::new(self.clone())
    }
}

impl TailTable {
    fn new(radial: Radial) -> Self {
        let end = radial.upper_quantile(SMALLEST_TAIL).ln().min(super::family::LARGEST_LOG);
        let breaks = radial.log_breaks();
        let mut table = Self { radial, edges: vec![breaks[0]], pieces: Vec::new() };
        for high in breaks[1..].iter().copied().filter(|&at| at < end).chain([end]) {
            table.extend_to(high, MAX_HALVINGS);
        }
        table
    }

    fn extend_to(&mut self, high: f64, halvings: u32) {
        let low = self.edges[self.pieces.len()];
        let angles: [f64; TERMS] = std::array::from_fn(|i| PI * (i as f64 + 0.5) / TERMS as f64);
        let values = angles.map(|angle| {
            self.radial
                .upper_tail((low.midpoint(high) + 0.5 * (high - low) * angle.cos()).exp())
                .ln()
        });
        let series: [f64; TERMS] = std::array::from_fn(|order| {
            let projection: f64 = angles
                .iter()
                .zip(values)
                .map(|(angle, value)| value * (order as f64 * angle).cos())
                .sum();
            projection * 2.0 / TERMS as f64
        });
        let converged = series[TERMS - 2].abs() + series[TERMS - 1].abs() < TOLERANCE;
        if converged || halvings == 0 {
            self.edges.push(high);
            self.pieces.push(converged.then_some(series));
        } else {
            self.extend_to(low.midpoint(high), halvings - 1);
            self.extend_to(high, halvings - 1);
        }
    }

    /// P(t₁ > t).
    pub fn upper_tail(&self, t: f64) -> f64 {
        let ln_t = t.ln();
        let index = self.edges.partition_point(|&edge| edge <= ln_t).wrapping_sub(1);
        let Some(Some(series)) = self.pieces.get(index) else { return self.radial.upper_tail(t) };
        let (low, high) = (self.edges[index], self.edges[index + 1]);
        let x = (2.0 * ln_t - low - high) / (high - low);
        let (last, before) = series[1..]
            .iter()
            .rev()
            .fold((0.0, 0.0), |(last, before), term| (2.0 * x * last + (term - before), last));
        (x * last - before + 0.5 * series[0]).exp().min(1.0)
    }
}
