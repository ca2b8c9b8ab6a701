//! Student's estimator with a floor under each variance, and each row's distance from the others.
//!
//! The iteration is Kent, Tyler and Vardi's, which divides by the sum of the weights. The floor, and
//! the weights from left-out distances on wide tables, are ours. A table with gaps is fitted by EM.

use ces_models::{Scalar, Scatter};
use faer::MatRef;

use super::moments::{moments, normalised};
use super::standardised::{LEAST_FLOOR, Standardised};
use crate::cells::completion::Completion;
use crate::data::order::median;
use crate::data::spread::{equivalent_size, spread_by_weight};
use crate::engine::Summary;
use crate::{Control, Ellipsoid, Fit, FitError};

/// Heavy enough to follow real tables, and 90% efficient on Gaussian data of a few columns.
pub const NU: f64 = 4.0;
/// The iteration ends once distances change by this share, or a tenth of their sampling noise.
const TOLERANCE: f64 = 0.005;
/// More rows than this, or than 50 for each column, change no distance by a percent.
const FITTED_ROWS: usize = 1 << 15;
/// With less, a table of fewer rows than columns has distances that only its floors bound.
const LEAST_SHRINKAGE: f64 = 0.05;

/// A robust ellipsoid that no data makes singular, in the units of its [`Standardised`] rows. Its
/// scatter is near the covariance for Gaussian data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlooredFit<T> {
    /// The location and the scatter.
    pub ellipsoid: Ellipsoid<T>,
    /// Each row's squared distance from the fit of the others, with their weights held, in the
    /// cells that it has.
    pub distances: Vec<f64>,
    /// The share of each covariance that was taken off.
    pub shrinkage: f64,
    /// The number of dimensions that the rows themselves set, rather than floors or shrinkage.
    pub freedom: f64,
    /// The number of rows that took part.
    pub rows: usize,
    /// The number of equally weighted ones that they are worth.
    pub worth: usize,
    /// Each row's share of the scatter.
    shares: Vec<f64>,
    steps: usize,
    change: f64,
}

/// How a [`FlooredFit`] is made. Its correlations are shrunk if the rows' worth [is wide](Self::is_wide).
#[derive(Clone, Copy, Debug)]
pub struct Floored<'a, T> {
    /// The most steps. One gives the weighted covariance of the rows as the start sees them.
    pub steps: usize,
    /// Without one, each column is first taken on its own.
    pub start: Option<&'a Ellipsoid<T>>,
}

impl<T: Scalar> Floored<'_, T> {
    /// Whether so many rows leave too few to spare for a fit without shrinkage.
    pub fn is_wide(rows: usize, dim: usize) -> bool {
        rows < 2 * dim
    }

    /// The converged fit of all rows, in the data's own units, and shrunk if they are few.
    ///
    /// # Errors
    /// As [`Self::fit`], or if the scatter is beyond the range of `f64`.
    pub fn restored(table: &Standardised<T>) -> Result<Ellipsoid<T>, FitError> {
        /// Enough for rows with gaps, which take the most.
        const STEPS: usize = 60;
        let fit = Floored { steps: STEPS, start: None }.fit(table, &vec![1.0; table.len()])?;
        table.restore(&fit.ellipsoid)
    }

    /// Fits the rows of `table`, each with its weight. Zero leaves a row out, and some must be positive.
    ///
    /// # Errors
    /// If rounding leaves the scatter indefinite.
    pub fn fit(&self, table: &Standardised<T>, weights: &[f64]) -> Result<FlooredFit<T>, FitError> {
        self.fit_shrinking(table, weights, None)
    }

    /// If `shrinks` is `None`, the weights decide.
    fn fit_shrinking(
        &self,
        table: &Standardised<T>,
        weights: &[f64],
        shrinks: Option<bool>,
    ) -> Result<FlooredFit<T>, FitError> {
        let most = FITTED_ROWS.max(50 * table.dim());
        if table.len() <= most {
            return self.iterate(table, weights, shrinks);
        }
        let (rows, weights) = spread_by_weight(weights, most);
        let part = self.iterate(&table.select(&rows), &weights, shrinks)?;
        let mut distances = table.squared_distances(&part.ellipsoid)?;
        let mut shares = vec![0.0; table.len()];
        for (index, &row) in rows.iter().enumerate() {
            (distances[row], shares[row]) = (part.distances[index], part.shares[index]);
        }
        Ok(FlooredFit { distances, shares, ..part })
    }

    fn iterate(
        &self,
        table: &Standardised<T>,
        weights: &[f64],
        shrinks: Option<bool>,
    ) -> Result<FlooredFit<T>, FitError> {
        let worth = equivalent_size(weights);
        let even_weight = weights.iter().sum::<f64>() / worth as f64;
        let shrinks = shrinks.unwrap_or(Self::is_wide(worth, table.varying()));
        let (dim, r) = (table.varying() as f64, T::FIELD.r());
        let shift = 0.5 * r * NU;
        // To second order, the factor that makes the scatter the Gaussian covariance.
        let consistency = 1.0 + r / (dim + shift);
        let rows = weights.iter().filter(|&&weight| weight > 0.0).count();
        let (cells, mut completion) = (table.cells(), Completion::default());
        let pull = pull_against_gaps(&cells, weights, table.varying());
        let measure = |ellipsoid: &Ellipsoid<T>, completion: &mut Completion<T>| {
            if !table.has_gaps() {
                return table.squared_distances(ellipsoid);
            }
            completion.update(ellipsoid, table.values(), weights, &Control::sequential())?;
            Ok(completion.distances.clone())
        };
        let mut distances = match self.start {
            Some(start) => measure(start, &mut completion)?,
            None if table.has_gaps() => {
                let centre = vec![T::default(); table.dim()];
                measure(
                    &Ellipsoid::new(&centre, &Scatter::identity(table.dim()))?,
                    &mut completion,
                )?
            }
            None => {
                table.values().chunks_exact(table.dim()).map(ces_models::squared_norm).collect()
            }
        };
        let mut steps = 0;
        loop {
            let each =
                || distances.iter().zip(&cells).map(|(&t, &cells)| (t, f64::from(cells.max(1))));
            // Shrunk distances, and those from another fit, have no scale of their own.
            let unit = if shrinks {
                let used = each().zip(weights).filter(|row| *row.1 > 0.0);
                let typical = median(used.map(|((t, cells), _)| t / cells));
                typical.unwrap_or_default().max(f64::MIN_POSITIVE).recip()
            } else {
                consistency
            };
            let robust = each().zip(weights);
            let robust =
                Vec::from_iter(robust.map(|((t, k), w)| w * (k + shift) / (unit * t + shift)));
            let (total, shares) = (robust.iter().sum::<f64>(), normalised(robust));
            let values = if table.has_gaps() { &completion.values } else { table.values() };
            let (location, mut scatter) = moments(values, &shares);
            for (entry, &doubt) in scatter.iter_mut().zip(&completion.doubt) {
                *entry += doubt / (unit * total);
            }
            let shrinkage = if shrinks { best_shrinkage(&scatter, table, worth) } else { 0.0 };
            for (index, entry) in scatter.iter_mut().enumerate() {
                *entry *= consistency
                    * if index % (table.dim() + 1) == 0 { 1.0 } else { 1.0 - shrinkage.max(pull) };
            }
            let ellipsoid = with_floors(&location, scatter, table.floors())?;
            let own = measure(&ellipsoid, &mut completion)?;
            let leverages = || {
                own.iter()
                    .zip(&shares)
                    .map(|(t, share)| consistency * (1.0 - shrinkage) * share * t)
            };
            // Sherman and Morrison's formula, without a row's weight above `kept`. It also pulls the location.
            let left_out = |kept: f64| -> Vec<f64> {
                let rows = own.iter().zip(&shares).zip(leverages()).zip(weights);
                let distance = |(((t, share), leverage), weight): (((&f64, &f64), f64), &f64)| {
                    let part = if *weight > kept { 1.0 - kept / weight } else { return *t };
                    let rest = 1.0 - part * share;
                    t / (rest * (rest - part * leverage)).max(f64::EPSILON)
                };
                rows.map(distance).collect()
            };
            // With few rows, a row's own distance hardly depends on where it lies. Nor does a heavy
            // row's, on which the fit would close in.
            let next = left_out(if shrinks { 0.0 } else { even_weight });
            let changes = next.iter().zip(&distances).zip(&shares);
            let change: f64 = changes
                .map(|((new, old), share)| share * (new - old).abs() / (new.max(*old) + shift))
                .sum();
            steps += 1;
            // A step of EM goes only part of the way.
            if steps >= self.steps || change < TOLERANCE * if table.has_gaps() { 0.2 } else { 1.0 }
            {
                let whole =
                    leverages().zip(&cells).map(|(own, &k)| own * dim / f64::from(k.max(1)));
                let (distances, freedom) = (left_out(0.0), whole.sum());
                return Ok(FlooredFit {
                    ellipsoid,
                    distances,
                    shrinkage,
                    freedom,
                    rows,
                    worth,
                    shares,
                    steps,
                    change,
                });
            }
            distances = next;
        }
    }
}

impl<T: Scalar> FlooredFit<T> {
    /// The degrees of freedom of its weights.
    pub const NU: f64 = NU;

    /// So many `steps` on from here, with other rows or weights. It shrinks if this one does, so that their
    /// distances compare.
    ///
    /// # Errors
    /// As [`Floored::fit`].
    pub fn refit(
        &self,
        table: &Standardised<T>,
        weights: &[f64],
        steps: usize,
    ) -> Result<Self, FitError> {
        Floored { steps, start: Some(&self.ellipsoid) }.fit_shrinking(
            table,
            weights,
            Some(self.shrinkage > 0.0),
        )
    }

    /// As a fit of all samples in their own units, of which `table` holds these `rows`. The others
    /// keep their `distances`.
    ///
    /// # Errors
    /// As [`Standardised::restore`].
    pub fn restore(
        &self,
        table: &Standardised<T>,
        rows: &[usize],
        mut distances: Vec<f64>,
    ) -> Result<Fit<T>, FitError> {
        let mut weights = vec![0.0; distances.len()];
        let own = table.squared_distances(&self.ellipsoid)?;
        for ((&row, distance), share) in rows.iter().zip(own).zip(&self.shares) {
            (distances[row], weights[row]) = (distance, share * self.rows as f64);
        }
        let summary = Summary {
            iterations: self.steps,
            residual: self.change,
            samples_used: self.rows,
            nu: Some(NU),
            shrinkage: self.shrinkage,
            ..Summary::default()
        };
        Ok(Fit::new(table.restore(&self.ellipsoid)?, distances, weights, summary))
    }
}

pub(super) fn with_floors<T: Scalar>(
    location: &[T],
    mut scatter: Vec<T>,
    floors: &[f64],
) -> Result<Ellipsoid<T>, FitError> {
    let dim = location.len();
    for (variance, floor) in scatter.iter_mut().step_by(dim + 1).zip(floors) {
        *variance += T::from(floor.max(LEAST_FLOOR * variance.re()));
    }
    let scatter = Scatter::new(MatRef::from_row_major_slice(&scatter, dim, dim));
    Ellipsoid::new(location, &scatter.map_err(|_| FitError::OutOfRange)?)
}

/// Only whole rows see a direction that has a part in every column, so with few of them EM flattens
/// it. Correlations then lose the share of one row for each cell that a row lacks on average.
fn pull_against_gaps(cells: &[u32], weights: &[f64], dim: usize) -> f64 {
    let used = || cells.iter().zip(weights).filter(|row| *row.1 > 0.0).map(|row| *row.0 as usize);
    if !Floored::<f64>::is_wide(used().filter(|&cells| cells >= dim).count(), dim) {
        return 0.0;
    }
    let (gaps, rows) =
        (used().map(|cells| dim.saturating_sub(cells)).sum::<usize>(), used().count());
    gaps as f64 / (gaps + rows * rows) as f64
}

/// The share of the squared correlations that is sampling noise (Schäfer and Strimmer's amount).
fn best_shrinkage<T: Scalar>(scatter: &[T], table: &Standardised<T>, worth: usize) -> f64 {
    let dim = table.dim();
    let variance = |column: usize| scatter[column * (dim + 1)].re() + table.floors()[column];
    let pairs = (0..dim).flat_map(|i| (0..i).map(move |j| (i, j)));
    let squares: f64 =
        pairs.map(|(i, j)| scatter[i * dim + j].norm_sqr() / (variance(i) * variance(j))).sum();
    let noise =
        0.5 * (table.varying() * (table.varying() - 1)) as f64 / (worth as f64 - 1.0).max(1.0);
    (noise / squares.max(f64::MIN_POSITIVE)).clamp(LEAST_SHRINKAGE, 1.0)
}
