//! One scale for rows with different numbers of cells, where the law is still to be learnt.

use mest_core::spread_rows;

use super::strata::{Outliers, learn};
use crate::{Coverage, Error, NullLaw};

/// The scale depends on the law, and the law on the scale. From proportions, these rounds settle both.
const ROUNDS: usize = 2;
/// More rows than this change the scale by less than a percent.
const MOST_ROWS: usize = 1 << 14;

impl Coverage {
    /// A law of whole rows that suits these squared distances, each in so many cells.
    ///
    /// # Errors
    /// If no law can be learnt.
    pub fn guide(&self, scored: &[(f64, usize)]) -> Result<NullLaw, Error> {
        let scored = Vec::from_iter(spread_rows(scored.len(), MOST_ROWS).map(|row| scored[row]));
        let mut guide = NullLaw::chi_squared(self.field(), self.dim());
        let (references, outliers) = ([guide.tabulated()?], Outliers::AtMost(scored.len() / 4));
        for round in 0..ROUNDS {
            let equivalents = self.equivalents(&guide)?;
            let whole = |&(distance, cells): &(f64, usize)| match round {
                0 => (distance * self.dim() as f64 / cells.max(1) as f64, 0),
                _ => (equivalents.of(distance, cells), 0),
            };
            guide = learn(&Vec::from_iter(scored.iter().map(whole)), &references, false, outliers)?
                .laws
                .remove(0);
        }
        Ok(guide)
    }

    /// The distances of whole rows that are as rare as these, under their own [`Self::guide`].
    pub(crate) fn completed(&self, scored: &[(f64, usize)]) -> Result<Vec<f64>, Error> {
        if scored.iter().all(|score| score.1 >= self.dim()) {
            return Ok(scored.iter().map(|score| score.0).collect());
        }
        let equivalents = self.equivalents(&self.guide(scored)?)?;
        Ok(scored.iter().map(|&(distance, cells)| equivalents.of(distance, cells)).collect())
    }
}
