//! A p-value for each cell.
//!
//! Each column has its own law, learnt from cells that the model did not see.

use ces_models::Scalar;
use mest_core::{CellFit, CellModel, Control, FitError, Samples, run_tasks};
use serde::{Deserialize, Serialize};

use super::folds::{Draws, FOLDS, held_out};
use crate::learn::candidates::Candidates;
use crate::learn::strata::{Outliers, law_of_logs, logarithm};
use crate::pipeline::policy::LARGEST_FLAGGED_SHARE;
use crate::{Error, NullLaw, TailCurve};

/// Smaller scores are rounding noise, in a constant column or an exact relation.
const LEAST_SCORE: f64 = 1e-4;
/// How much faster than the Gaussian tail a cell's may fall.
const LIGHTEST_TAIL: f64 = 1.5;
/// Values that are scored at a time.
const BLOCK_VALUES: usize = 1 << 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Cells<T> {
    /// For each population, its model and the law of each column's scores.
    populations: Vec<(CellModel<T>, Vec<TailCurve>)>,
}

impl<T: Scalar> Cells<T> {
    /// From the rows of each population, unless all are too few to spare a fold.
    pub fn new<'a>(
        samples: &Samples<T>,
        populations: impl Iterator<Item = &'a [usize]>,
        control: &Control,
    ) -> Result<Option<Self>, Error> {
        let dim = samples.dim();
        let candidates = Candidates::new(&NullLaw::chi_squared(T::FIELD, 1).tabulated()?, false)?;
        let model = |fit: CellFit<T>| {
            let (rows, draws) =
                (Vec::from_iter(0..fit.weights().len()), Draws::new(Some(fit.weights())));
            let fold =
                |(): &mut (), fold| fit.held_out(held_out(&rows, |row| fit.weights()[row], fold));
            let scores = run_tasks(0..FOLDS, control, |_| Ok(()), fold)?.concat();
            let law = |(): &mut (), column: usize| {
                control.report(0).continue_value().ok_or(FitError::Cancelled)?;
                let own = draws
                    .repeat(scores[column..].iter().step_by(dim).enumerate())
                    .filter(|score| !score.is_nan());
                let own = Vec::from_iter(own.map(|score| logarithm(score.max(LEAST_SCORE))));
                // The steps of a discrete column are no gaps.
                let outliers = match fit.is_discrete(column) {
                    true => Outliers::None,
                    false => {
                        Outliers::OnlyBeyondGap((LARGEST_FLAGGED_SHARE * own.len() as f64) as usize)
                    }
                };
                law_of_logs(&candidates, own, outliers).map(|law| law.0.curve)
            };
            Ok::<_, Error>((fit.model()?, run_tasks(0..dim, control, |_| Ok(()), law)?))
        };
        let spares_a_fold = |rows: usize| rows >= 2 * FOLDS;
        let mut fits: Vec<_> = populations
            .filter(|rows| spares_a_fold(rows.len()))
            .map(|rows| CellFit::new(samples, rows))
            .collect::<Result<_, _>>()?;
        fits.retain(|fit| spares_a_fold(fit.weights().len()));
        let populations: Vec<_> = fits.into_iter().map(model).collect::<Result<_, _>>()?;
        Ok((!populations.is_empty()).then_some(Self { populations }))
    }

    /// Whether a stored value is whole, and for rows of so many `columns`.
    pub fn suit(&self, columns: usize) -> bool {
        let suits = |(model, laws): &(CellModel<T>, Vec<_>)| {
            model.checked_dim() == Some(columns) && laws.len() == columns
        };
        !self.populations.is_empty() && self.populations.iter().all(suits)
    }

    /// Row by row, each under the model of its nearest population. A missing cell gets NaN.
    pub fn p_values(&self, samples: &Samples<T>) -> Vec<f64> {
        let (dim, mut buffer) = (samples.dim(), Vec::new());
        let (height, mut p_values) =
            ((BLOCK_VALUES / dim).max(64), vec![f64::NAN; samples.len() * dim]);
        for (first, p_values) in (0..).step_by(height).zip(p_values.chunks_mut(height * dim)) {
            let rows = samples.read(first..first + p_values.len() / dim, &mut buffer);
            let mut nearest = vec![(f64::INFINITY, 0); rows.len() / dim];
            let populations = self.populations.iter().enumerate();
            for (index, (model, _)) in populations.clone().filter(|_| self.populations.len() > 1) {
                let each = nearest.iter_mut().zip(model.squared_distances(rows));
                each.filter(|(best, own)| *own < best.0)
                    .for_each(|(best, own)| *best = (own, index));
            }
            for (index, (model, laws)) in populations {
                let own = Vec::from_iter((0..nearest.len()).filter(|&row| nearest[row].1 == index));
                let values =
                    Vec::from_iter(own.iter().flat_map(|row| &rows[row * dim..][..dim]).copied());
                for (row, scores) in own.iter().zip(model.scores(&values).chunks_exact(dim)) {
                    let cells = p_values[row * dim..].iter_mut().zip(scores).zip(laws);
                    cells.for_each(|((own, &score), law)| *own = p_value::<T>(law, score));
                }
            }
        }
        p_values
    }
}

/// A column's law may end abruptly, at a step of discrete data, and a fit's noise then moves cells
/// past that end. So no cell is much rarer than a Gaussian one with its score. NaN stays.
fn p_value<T: Scalar>(law: &TailCurve, score: f64) -> f64 {
    let gaussian = (-LIGHTEST_TAIL * score / T::FIELD.r()).exp() / (1.0 + score).sqrt();
    law.tail(score.clamp(LEAST_SCORE, f64::MAX)).max(gaussian)
}
