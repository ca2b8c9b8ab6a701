//! How far rows depend on those before them.

use ces_models::Scalar;
use mest_core::{Notice, Standardised, equivalent_size, is_missing, spread_rows};
use serde::{Deserialize, Serialize};

/// Values are held within this many spreads, so that no outlier hides the others' memory.
const FARTHEST: f64 = 3.0;
/// Each lag's correlations come from at most this many pairs of rows.
const PAIRS: usize = 1 << 11;
const LAG_GROWTH: f64 = 1.4;
/// The longest lag is this share of the rows, half of a fold.
const LONGEST_LAG: f64 = 0.1;
/// With fewer rows, chance looks like memory.
const FEWEST_ROWS: usize = 50;
/// A column drifts if its correlation is still above this at the longest lag.
const DRIFT: f64 = 0.5;
/// Rows are a series if their mean correlation fades by more than this between the first lag and
/// the longest. In a table that is only sorted by kind, it does not fade.
const FADING: f64 = 0.2;
/// So they are if any one column has this correlation with its last value, as a temperature has.
const SMOOTH: f64 = 0.75;
/// Rows that are worth less than this share of their number come in runs of alarms.
const NEARLY_INDEPENDENT: f64 = 0.95;
/// This many held-out p-values count such runs down to a rate of 10⁻³.
const KEPT_P_VALUES: usize = 1 << 13;

/// How the training rows depend on their neighbours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dependence {
    /// The number of rows, or of the equal ones that weighted rows are worth.
    pub rows: usize,
    /// The number of independent rows that would give a scatter as exactly: K/(1 + 2Σρ²), with ρ
    /// each column's correlation with itself at each lag.
    pub effective_rows: f64,
    /// The columns that still correlate with themselves a tenth of the rows later.
    pub drifting: Vec<usize>,
    /// Whether each row is much like the one before it.
    pub is_series: bool,
}

impl Dependence {
    pub(crate) fn of<T: Scalar>(table: &Standardised<T>) -> Self {
        let (rows, dim) = (table.len(), table.dim());
        let mut found =
            Self { rows, effective_rows: rows as f64, drifting: Vec::new(), is_series: false };
        if rows < FEWEST_ROWS {
            return found;
        }
        let longest = (LONGEST_LAG * rows as f64) as usize;
        let (first, last) = (correlations(table, 1), correlations(table, longest));
        let mean = |values: &[f64], of: fn(f64) -> f64| {
            values.iter().map(|&value| of(value)).sum::<f64>() / table.varying() as f64
        };
        found.drifting = (0..dim).filter(|&column| last[column] > DRIFT).collect();
        found.is_series = mean(&first, f64::abs) - mean(&last, f64::abs) > FADING
            || first.iter().any(|&own| own > SMOOTH);

        // The sum ends where the squares are those of chance.
        let chance = (rows.min(PAIRS) as f64).recip();
        let least = chance * 3.0 * (2.0 / table.varying() as f64).sqrt();
        let (mut lag, mut sum) = (1, 0.0);
        while lag <= longest {
            let next = (lag + 1).max((lag as f64 * LAG_GROWTH) as usize);
            let square = mean(&correlations(table, lag.midpoint(next)), |rho| rho * rho) - chance;
            if square < least {
                break;
            }
            (sum, lag) = (sum + square * (next - lag) as f64, next);
        }
        found.effective_rows /= 1.0 + 2.0 * sum;
        found
    }

    /// For the `whole` table, of which these rows are one population. If they are a series, the
    /// others may be where it drifted to.
    pub(crate) fn among<T: Scalar>(self, whole: &Standardised<T>) -> Self {
        let is_part = self.is_series && whole.len() > self.rows;
        let drifting = if is_part { Self::of(whole).drifting } else { self.drifting };
        let effective_rows = self.effective_rows * whole.len() as f64 / self.rows as f64;
        Self { rows: whole.len(), effective_rows, drifting, is_series: self.is_series }
    }

    /// Where the rows have these `weights`.
    pub(crate) fn weighted(self, weights: &[f64]) -> Self {
        let rows = equivalent_size(weights);
        Self {
            rows,
            effective_rows: self.effective_rows * (rows as f64 / self.rows as f64),
            ..self
        }
    }

    /// What limits the rate of new rows, at this false-alarm rate.
    pub fn notices(&self, pfa: f64) -> impl Iterator<Item = Notice> {
        let (rows, effective) = (self.rows, self.effective_rows.round() as usize);
        let is_short = self.is_series && self.effective_rows * pfa < 1.0;
        let drift = (!self.drifting.is_empty()).then(|| Notice::Drift(self.drifting.clone()));
        drift.into_iter().chain(is_short.then_some(Notice::ShortSeries { rows, effective, pfa }))
    }

    /// Those of the held-out `p_values` that show how alarms run together.
    pub(crate) fn worth_keeping(&self, mut p_values: Vec<f64>) -> Vec<f64> {
        let is_dependent = self.effective_rows < NEARLY_INDEPENDENT * self.rows as f64;
        p_values.truncate(if is_dependent { KEPT_P_VALUES } else { 0 });
        p_values
    }
}

/// Of each column with itself, so many rows later. A complex column's is the modulus.
fn correlations<T: Scalar>(table: &Standardised<T>, lag: usize) -> Vec<f64> {
    #[derive(Clone, Default)]
    struct Sums<T> {
        count: f64,
        values: [T; 2],
        squares: [f64; 2],
        product: T,
    }
    let (dim, mut sums) = (table.dim(), vec![Sums::<T>::default(); table.dim()]);
    for row in spread_rows(table.len() - lag, PAIRS) {
        let [earlier, later] = [row, row + lag].map(|row| &table.values()[row * dim..][..dim]);
        for ((sums, &a), &b) in sums.iter_mut().zip(earlier).zip(later) {
            if !(is_missing(a) || is_missing(b)) {
                let (a, b) = (a.within(FARTHEST), b.within(FARTHEST));
                (sums.count, sums.product) = (sums.count + 1.0, sums.product + a * b.conj());
                sums.values = [sums.values[0] + a, sums.values[1] + b];
                sums.squares = [sums.squares[0] + a.norm_sqr(), sums.squares[1] + b.norm_sqr()];
            }
        }
    }
    let correlation = |Sums { count, values: [a, b], squares, product }: Sums<T>| {
        let variances = (squares[0] - a.norm_sqr() / count) * (squares[1] - b.norm_sqr() / count);
        let own = (product - a * b.conj() / count) / variances.sqrt();
        let own = if T::FIELD.parts() == 1 { own.re() } else { own.norm_sqr().sqrt() };
        if own.is_finite() && count >= 0.5 * FEWEST_ROWS as f64 {
            own.clamp(-1.0, 1.0)
        } else {
            0.0
        }
    };
    sums.into_iter().map(correlation).collect()
}
