//! The p-value that one gross cell gives its row.

use ces_models::Scalar;
use mest_core::{Margins, Samples, spread_rows};
use serde::{Deserialize, Serialize};

use crate::learn::counted::{GAP_TAIL, least_count};

/// A value that is just gross has the p-value of a gap. Farther out, that falls by this power, as the
/// tail of t(3) does.
const FALL: i32 = 3;
/// Farther in it rises by this power, so that a value which is not gross plays no part.
const RISE: i32 = 16;
/// Below this, the p-value is above a half.
const LEAST_GROSSNESS: f64 = 0.75;
/// Gross cells are counted in at most this many training rows.
const COUNTED_ROWS: usize = 1 << 14;
/// Values that are read at a time.
const BLOCK_VALUES: usize = 1 << 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct GrossCells<T> {
    margins: Margins<T>,
    /// How gross the worst cells of the training rows are, in descending order.
    seen: Vec<f64>,
    rows: usize,
}

impl<T: Scalar> GrossCells<T> {
    pub fn new(samples: &Samples<T>, rows: &[usize]) -> Self {
        let margins = Margins::new(samples, rows);
        let rows = Vec::from_iter(spread_rows(rows.len(), COUNTED_ROWS).map(|at| rows[at]));
        let values = samples.gather(&rows);
        let worst = values.chunks_exact(samples.dim()).map(|row| margins.worst(row).1);
        let mut seen = Vec::from_iter(worst.filter(|&grossness| grossness > LEAST_GROSSNESS));
        seen.sort_unstable_by(|a, b| b.total_cmp(a));
        Self { margins, seen, rows: rows.len() }
    }

    pub fn dim(&self) -> usize {
        self.margins.dim()
    }

    /// The rows whose worst cell gives them a p-value, with its column and that p-value.
    pub fn find(&self, samples: &Samples<T>) -> Vec<(usize, usize, f64)> {
        let (dim, mut buffer, mut found) = (samples.dim(), Vec::new(), Vec::new());
        let height = BLOCK_VALUES.div_ceil(dim);
        for first in (0..samples.len()).step_by(height) {
            let rows = samples.read(first..samples.len().min(first + height), &mut buffer);
            let worst = (first..).zip(rows.chunks_exact(dim).map(|row| self.margins.worst(row)));
            let gross = worst.filter(|row| row.1.1 > LEAST_GROSSNESS);
            found.extend(
                gross.map(|(row, (column, grossness))| (row, column, self.p_value(grossness))),
            );
        }
        found
    }

    /// Cells that are common in the training rows are not rare, however gross. Their count is
    /// interpolated, so that the p-value is continuous.
    fn p_value(&self, grossness: f64) -> f64 {
        let reached = self.seen.partition_point(|&other| other >= grossness);
        let above = self.seen[..reached].last().copied().unwrap_or(f64::MAX);
        let below = self.seen.get(reached).copied().unwrap_or(LEAST_GROSSNESS);
        let count = reached as f64 + ((above - grossness) / (above - below)).clamp(0.0, 1.0);
        let counted = if count > 1.0 { least_count(count) / self.rows as f64 } else { 0.0 };
        counted.max(GAP_TAIL / grossness.powi(if grossness > 1.0 { FALL } else { RISE }))
    }
}
