//! Cells that the rest of their row does not explain, and a fit that treats them as missing.
//!
//! As in Raymaekers and Rousseeuw's cellMCD, flagging and fitting alternate, from a start that takes
//! each column alone. Flagging a row's worst cell first, so that it accuses no other, and the
//! [scale](super::skew) of a skewed column are ours.

use ces_models::{Field, Scalar, Scatter};
use serde::{Deserialize, Serialize};

use super::predictor::{Predictor, is_missing};
use super::skew::Warp;
use crate::data::order::median;
use crate::estimator::tuning::gaussian_quantile;
use crate::{Ellipsoid, FitError, Floored, FlooredFit, Samples, Standardised};

/// The share of Gaussian cells that are set aside. Losing them shrinks no variance by over 5%.
const ASIDE_SHARE: f64 = 0.005;
/// Each round learns more of the correlations. A cell that only they betray shows by the third.
const ROUNDS: usize = 4;
const STEPS: usize = 2;
/// Each costs a pass over the row. With 5% of wrong cells, that serves 200 columns.
const MOST_ASIDE: usize = 16;
/// Wrong cells side by side vouch for each other, so one is also set aside if it is this many times
/// beyond the limit on its own.
const ALONE: f64 = 2.0;
/// The model is fitted to at most this many rows, or ten for each column.
const FITTED_ROWS: usize = 1 << 11;

/// Scores each cell against the other cells of its row, but for those that are wrong themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct CellModel<T> {
    warps: Vec<Option<Warp>>,
    predictor: Predictor<T>,
    /// The score beyond which each column's cells are set aside. The steps of a discrete one are not.
    limits: Vec<f64>,
}

/// A [`CellModel`] with the rows that it was fitted to.
#[derive(Clone, Debug)]
pub struct CellFit<T> {
    warps: Vec<Option<Warp>>,
    table: Standardised<T>,
    /// The table without its wrong cells.
    cleaned: Standardised<T>,
    weights: Vec<f64>,
    fit: FlooredFit<T>,
    limits: Vec<f64>,
}

impl<T: Scalar> CellFit<T> {
    /// To these `rows` of `samples`, or to a spread of many.
    ///
    /// # Errors
    /// If rounding leaves the scatter indefinite.
    ///
    /// # Panics
    /// If none has weight.
    pub fn new(samples: &Samples<T>, rows: &[usize]) -> Result<Self, FitError> {
        let dim = samples.dim();
        let (rows, weights) = samples.spread(rows, FITTED_ROWS.max(10 * dim));
        let (plain, values) = (Standardised::new(samples, &rows), samples.gather(&rows));
        let warps = |values: &[T]| {
            let warp = |column: usize| {
                let mut own = present(values[column..].iter().step_by(dim).map(|value| value.re()));
                Warp::new(&mut own)
                    .filter(|_| T::FIELD == Field::Real && !plain.is_discrete(column))
            };
            Vec::from_iter((0..dim).map(warp))
        };
        let first = Self::on_scales(warps(&values), values.clone(), &plain, weights)?;
        if first.warps.iter().all(Option::is_none) {
            return Ok(first);
        }
        // Wrong cells on one side look like a skew.
        let cells = values.iter().zip(first.cleaned.values());
        let right = cells.map(|(&value, &kept)| if is_missing(kept) { kept } else { value });
        Self::on_scales(warps(&Vec::from_iter(right)), values, &plain, first.weights)
    }

    /// To `values`, of which `plain` is the table.
    fn on_scales(
        warps: Vec<Option<Warp>>,
        mut values: Vec<T>,
        plain: &Standardised<T>,
        weights: Vec<f64>,
    ) -> Result<Self, FitError> {
        let (dim, is_continuous) = (plain.dim(), |column: usize| !plain.is_discrete(column));
        apply(&warps, &mut values);
        let table =
            Standardised::new(&Samples::new(&values, dim)?, &Vec::from_iter(0..plain.len()));
        let [typical, cutoff] = [0.5, 1.0 - ASIDE_SHARE].map(|p| gaussian_quantile(T::FIELD, 1, p));
        let mut ellipsoid = Ellipsoid::new(&vec![T::default(); dim], &Scatter::identity(dim))?;
        let (mut limits, mut rounds) = (vec![f64::MAX; dim], 1..ROUNDS);
        loop {
            let scores = scores(&Predictor::new(&ellipsoid)?, &limits, table.values());
            for column in (0..dim).filter(|&column| is_continuous(column)) {
                let own = present(scores[column..].iter().step_by(dim).copied());
                let median = median(own).unwrap_or_default();
                // An exact relation leaves scores of nearly zero.
                limits[column] = (cutoff * (median / typical).max(1.0)).min(f64::MAX);
            }
            let is_wrong =
                scores.iter().zip(limits.iter().cycle()).map(|(score, limit)| score > limit);
            let cleaned = table.without_cells(is_wrong);
            let fit = Floored { steps: STEPS, start: Some(&ellipsoid) }.fit(&cleaned, &weights)?;
            if rounds.next().is_none() {
                return Ok(Self { warps, table, cleaned, weights, fit, limits });
            }
            ellipsoid = fit.ellipsoid;
        }
    }

    /// Those of the rows that were fitted.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Whether a column is constant, or has a value that many rows share.
    pub fn is_discrete(&self, column: usize) -> bool {
        self.table.is_discrete(column)
    }

    /// The scores of the cells of some of those `rows`, under a fit to the others.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn held_out(&self, rows: &[usize]) -> Result<Vec<f64>, FitError> {
        let mut others = self.weights.clone();
        rows.iter().for_each(|&row| others[row] = 0.0);
        let fit = self.fit.refit(&self.cleaned, &others, 1)?;
        Ok(scores(&Predictor::new(&fit.ellipsoid)?, &self.limits, self.table.select(rows).values()))
    }

    /// # Errors
    /// As [`Standardised::restore`].
    pub fn model(&self) -> Result<CellModel<T>, FitError> {
        let predictor = Predictor::new(&self.table.restore(&self.fit.ellipsoid)?)?;
        Ok(CellModel { warps: self.warps.clone(), predictor, limits: self.limits.clone() })
    }
}

impl<T: Scalar> CellModel<T> {
    /// The number of variables, or `None` if a stored model's parts do not match.
    pub fn checked_dim(&self) -> Option<usize> {
        self.predictor
            .checked_dim()
            .filter(|&dim| self.warps.len() == dim && self.limits.len() == dim)
    }

    /// For each cell of the `rows`, its squared distance from what the others predict, or NaN.
    pub fn scores(&self, rows: &[T]) -> Vec<f64> {
        scores(&self.predictor, &self.limits, &self.warped(rows))
    }

    /// The squared distance of each of the `rows`, on the columns' own scales.
    pub fn squared_distances(&self, rows: &[T]) -> Vec<f64> {
        self.predictor.squared_distances(&self.warped(rows))
    }

    /// The positions among `rows` of the cells that a fit should treat as missing.
    pub fn wrong_cells(&self, rows: &[T]) -> Vec<usize> {
        let scores = self.scores(rows);
        (0..rows.len()).filter(|&at| scores[at] > self.limits[at % self.limits.len()]).collect()
    }

    fn warped(&self, rows: &[T]) -> Vec<T> {
        let mut rows = rows.to_vec();
        apply(&self.warps, &mut rows);
        rows
    }
}

fn apply<T: Scalar>(warps: &[Option<Warp>], rows: &mut [T]) {
    for row in rows.chunks_exact_mut(warps.len()) {
        for (value, warp) in row.iter_mut().zip(warps) {
            *value = warp.map_or(*value, |warp| T::from(warp.apply(value.re())));
        }
    }
}

fn present(values: impl Iterator<Item = f64>) -> Vec<f64> {
    values.filter(|value| !value.is_nan()).collect()
}

/// At least half of a row's cells stay, since no cell is wrong but against others.
fn scores<T: Scalar>(predictor: &Predictor<T>, limits: &[f64], rows: &[T]) -> Vec<f64> {
    let (dim, mut found) = (limits.len(), vec![f64::NAN; rows.len()]);
    predictor.peel(rows, |index, rest| {
        let remaining = || (0..dim).filter(|&column| !is_missing(rest.row[column]));
        let excess = |column: usize| {
            let alone = predictor.deviation(column, rest.row[column]).norm_sqr() / ALONE;
            rest.scores[column].max(alone)
        };
        let beyond = remaining().filter(|&column| excess(column) > limits[column]);
        let worst = beyond.max_by(|&a, &b| excess(a).total_cmp(&excess(b)));
        let next = worst.filter(|_| rest.aside.len() < MOST_ASIDE.min(remaining().count() - 1));
        if next.is_none() {
            found[index * dim..][..dim].copy_from_slice(rest.scores);
        }
        next
    });
    found
}
