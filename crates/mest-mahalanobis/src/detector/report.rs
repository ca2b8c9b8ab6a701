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
}
