//! The verdict on some rows.

use crate::{Correction, NullLaw, SelfCheck};

/// Each row's distance and p-value, and which rows are outliers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// NaN for a row that was skipped.
    pub squared_distances: Vec<f64>,
    /// NaN for a row that was skipped. No correction applies to them.
    pub p_values: Vec<f64>,
    /// The flagged rows, counted from 0, in ascending order.
    pub outliers: Vec<usize>,
    /// The largest p-value that is flagged: the false-alarm rate, unless it is corrected.
    pub cutoff: f64,
    /// The squared distance at which the p-value is [`Self::cutoff`].
    pub threshold: f64,
    /// The law that the p-values come from.
    pub null_law: NullLaw,
    /// Whether these rows bear that law out.
    pub self_check: SelfCheck,
}

impl Report {
    /// Tests squared distances against a law, at the false-alarm rate `pfa`.
    pub fn new(
        squared_distances: Vec<f64>,
        null_law: NullLaw,
        pfa: f64,
        correction: Correction,
    ) -> Self {
        let p_values = null_law.p_values(&squared_distances);
        let cutoff = correction.cutoff(&p_values, pfa);
        Self {
            outliers: (0..p_values.len()).filter(|&row| p_values[row] <= cutoff).collect(),
            threshold: null_law.threshold(cutoff),
            self_check: SelfCheck::new(&p_values),
            squared_distances,
            p_values,
            cutoff,
            null_law,
        }
    }

    /// The points of a Q–Q plot, from the farthest row in: the squared distance that the law
    /// expects at a rank, and the row that has this rank. The farthest `most / 2` rows are all
    /// there, and about as many others, at ranks that grow by a constant factor.
    pub fn quantile_pairs(&self, most: usize) -> Vec<(f64, usize)> {
        let distances = &self.squared_distances;
        let mut rows: Vec<usize> =
            (0..distances.len()).filter(|&row| !distances[row].is_nan()).collect();
        rows.sort_unstable_by(|&a, &b| distances[b].total_cmp(&distances[a]));
        let (count, half) = (rows.len(), (most / 2).max(1));
        let growth = (count as f64 / half as f64).powf(1.0 / half as f64).max(1.0);
        let ranks = std::iter::successors(Some(0), |&rank| {
            Some(if rank < half {
                rank + 1
            } else {
                (rank + 1).max((rank as f64 * growth) as usize)
            })
        });
        let pair =
            |rank: usize| (self.null_law.threshold((rank as f64 + 0.5) / count as f64), rows[rank]);
        ranks.take_while(|&rank| rank < count).map(pair).collect()
    }
}
