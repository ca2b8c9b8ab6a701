//! The regression of some cells of a row on its others.
//!
//! With P the precision, the gaps g of a row x have the covariance C = (P_gg)⁻¹ and the mean
//! −C·(P·x)_g, where x is centred and zero in its gaps. So a row costs one product with P, and the
//! inverse of a matrix as small as its gaps, however many patterns of gaps there are.

use ces_models::linalg::{apply, conjugate, inner_product, multiply_transposed, transpose};
use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Elliptical, Law, Scalar, Scatter};
use serde::{Deserialize, Serialize};

use crate::data::repeats::hash;
use crate::{Ellipsoid, FitError};

/// Rows that are multiplied at a time.
const BLOCK_ROWS: usize = 128;
/// Values are held within this many spreads, so that no squared distance overflows.
const FARTHEST: f64 = 1e100;

/// Predicts cells from the rest of their row, under an ellipsoid. Rows are slices of m values that
/// follow each other, with NaN for a missing cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Predictor<T> {
    location: Vec<T>,
    spreads: Vec<f64>,
    /// The inverse of the correlations.
    precision: Vec<T>,
}

/// A row with its gaps predicted, in units of the columns' spreads.
pub(super) struct Predicted<'a, T> {
    pub gaps: &'a [usize],
    /// The covariance of the gaps.
    pub doubt: &'a [T],
    /// Of the other cells.
    pub distance: f64,
    pub deviations: &'a [T],
    /// The precision times the deviations before the gaps were filled.
    pulls: &'a [T],
}

/// A row of which some cells have been set aside, as if they were missing.
#[derive(Debug)]
#[non_exhaustive]
pub struct Remainder<'a, T> {
    /// Each cell's squared distance from what the remaining cells predict. NaN if it is missing.
    pub scores: &'a [f64],
    /// The cells that were set aside, in that order.
    pub aside: &'a [usize],
    /// What the remaining cells predict for each of them.
    pub expected: &'a [T],
    /// The remaining cells, and NaN.
    pub row: &'a [T],
    /// Their squared distance.
    pub distance: f64,
}

/// Whether a part of it is NaN.
#[inline]
pub fn is_missing<T: Scalar>(value: T) -> bool {
    value.re().is_nan() | value.im().is_nan()
}

/// How many values a row has, outside the `ignored` columns.
#[inline]
pub fn count_cells<T: Scalar>(row: &[T], ignored: &[usize]) -> usize {
    let all: usize = row.iter().map(|&value| usize::from(!is_missing(value))).sum();
    all - ignored.iter().filter(|&&column| !is_missing(row[column])).count()
}

impl<T: Scalar> Predictor<T> {
    /// A singular ellipsoid gets a trace of spread in every direction.
    ///
    /// # Errors
    /// If it is too close to singular all the same.
    pub fn new(ellipsoid: &Ellipsoid<T>) -> Result<Self, FitError> {
        let dim = ellipsoid.dim();
        if ellipsoid.rank() < dim {
            let scatter = ellipsoid.definite_scatter().map_err(|_| FitError::Subspace)?;
            return Self::new(&Ellipsoid::new(ellipsoid.location(), &scatter)?);
        }
        let variances = ellipsoid.scatter_entries().iter().step_by(dim + 1);
        let spreads = Vec::from_iter(variances.map(|variance| variance.re().sqrt()));
        let entries = ellipsoid.whitener_entries().iter().zip(spreads.iter().cycle());
        let columns = transpose(&Vec::from_iter(entries.map(|(&entry, &by)| entry * by)), dim);
        let precision = apply(&columns, &conjugate(&columns), dim);
        Ok(Self { location: ellipsoid.location().to_vec(), spreads, precision })
    }

    /// The number of variables, or `None` if a stored predictor's parts do not match.
    pub fn checked_dim(&self) -> Option<usize> {
        let dim = self.dim();
        (dim > 0 && self.spreads.len() == dim && self.precision.len() == dim * dim).then_some(dim)
    }

    pub(super) fn dim(&self) -> usize {
        self.location.len()
    }

    pub(super) fn spreads(&self) -> &[f64] {
        &self.spreads
    }

    #[inline]
    pub(super) fn value(&self, column: usize, deviation: T) -> T {
        self.location[column] + deviation * self.spreads[column]
    }

    /// The squared distance of each row in the cells that it has.
    pub fn squared_distances(&self, rows: &[T]) -> Vec<f64> {
        let mut distances = Vec::with_capacity(rows.len() / self.dim());
        self.predict(rows, |_, row| distances.push(row.distance));
        distances
    }

    /// Fills each gap with a draw from its law, for Student rows of these degrees of freedom. A
    /// row's draws depend on its own values and the `seed` alone.
    pub fn fill_by_draws(&self, rows: &mut [T], nu: f64, seed: u64) {
        let (dim, observed) = (self.dim(), rows.to_vec());
        let normal = Elliptical::new(Law::Gaussian, Scatter::<T>::identity(1));
        let (normal, shift) =
            (normal.expect("the law is valid"), 0.5 * T::FIELD.r() * nu.min(1e20));
        self.predict(&observed, |index, Predicted { gaps, doubt, distance, deviations, .. }| {
            let (row, count) = (&mut rows[index * dim..][..dim], gaps.len());
            if count == 0 {
                return;
            }
            let (mut noise, mut doubt) = (vec![T::default(); count], doubt.to_vec());
            let mut rng = ChaCha8Rng::seed_from_u64(seed ^ hash(bytemuck::cast_slice(row)));
            normal.fill(&mut rng, &mut noise);
            let size = ((shift + distance) / (shift + (dim - count) as f64)).sqrt();
            gaps.iter().for_each(|&column| row[column] = self.value(column, deviations[column]));
            // Each gap in turn, and what its draw says of the later ones.
            for (first, &noise) in noise.iter().enumerate() {
                let variance = doubt[first * (count + 1)].re().max(f64::MIN_POSITIVE);
                for later in first..count {
                    let slope = doubt[later * count + first] / variance;
                    let spread = self.spreads[gaps[later]] * variance.sqrt() * size;
                    row[gaps[later]] += slope * noise * spread;
                    for other in (first + 1..count).filter(|_| later > first) {
                        let shared = slope * doubt[first * count + other];
                        doubt[later * count + other] -= shared;
                    }
                }
            }
        });
    }

    /// Sets cells of each row aside one by one. `next` gets the row's index and what remains of it,
    /// and names the next cell, or else has done with the row.
    pub fn peel(&self, rows: &[T], mut next: impl FnMut(usize, &Remainder<T>) -> Option<usize>) {
        let dim = self.dim();
        let (mut scores, mut expected) = (vec![0.0; dim], Vec::new());
        let mut work = (vec![T::default(); dim], vec![T::default(); dim]);
        for (block, original) in rows.chunks(BLOCK_ROWS * dim).enumerate() {
            let mut open = Vec::from_iter((0..original.len() / dim).map(|row| (row, Vec::new())));
            let mut remaining = original.to_vec();
            while !open.is_empty() {
                let (mut still_open, mut still_remaining) = (Vec::new(), Vec::new());
                self.predict(&remaining, |slot, predicted| {
                    let (index, mut aside): (usize, Vec<usize>) = std::mem::take(&mut open[slot]);
                    self.score(&predicted, &original[index * dim..][..dim], &mut scores, &mut work);
                    expected.clear();
                    expected.extend(aside.iter().map(|&j| self.value(j, predicted.deviations[j])));
                    let (row, distance) = (&remaining[slot * dim..][..dim], predicted.distance);
                    let (scores, expected) = (&scores[..], &expected[..]);
                    let remainder = Remainder { scores, aside: &aside, expected, row, distance };
                    if let Some(column) = next(block * BLOCK_ROWS + index, &remainder) {
                        still_remaining.extend_from_slice(row);
                        still_remaining[still_open.len() * dim + column] = T::from(f64::NAN);
                        aside.push(column);
                        still_open.push((index, aside));
                    }
                });
                (open, remaining) = (still_open, still_remaining);
            }
        }
    }

    /// The gaps leave the other cells the precision P − P·C·P.
    fn score(
        &self,
        row: &Predicted<T>,
        original: &[T],
        scores: &mut [f64],
        (pulls, sums): &mut (Vec<T>, Vec<T>),
    ) {
        let (dim, count) = (self.dim(), row.gaps.len());
        let precision = |column: usize| &self.precision[column * dim..][..dim];
        pulls.copy_from_slice(row.pulls);
        let diagonal = self.precision.iter().step_by(dim + 1);
        scores.iter_mut().zip(diagonal).for_each(|(left, entry)| *left = entry.re());
        for (&gap, doubts) in row.gaps.iter().zip(row.doubt.chunks(count.max(1))) {
            sums.fill(T::default());
            for (&other, &doubt) in row.gaps.iter().zip(doubts) {
                sums.iter_mut().zip(precision(other)).for_each(|(sum, &own)| *sum += doubt * own);
            }
            for (((left, pull), &sum), own) in
                scores.iter_mut().zip(&mut *pulls).zip(&*sums).zip(precision(gap))
            {
                *left -= (own.conj() * sum).re();
                *pull += own.conj() * row.deviations[gap];
            }
        }
        for (score, pull) in scores.iter_mut().zip(pulls) {
            *score = pull.norm_sqr() / score.max(1.0);
        }
        for (&gap, variance) in row.gaps.iter().zip(row.doubt.iter().step_by(count + 1)) {
            let residual = self.deviation(gap, original[gap]) - row.deviations[gap];
            scores[gap] = residual.norm_sqr() / variance.re();
        }
    }

    #[inline]
    pub(super) fn deviation(&self, column: usize, value: T) -> T {
        ((value - self.location[column]) / self.spreads[column]).within(FARTHEST)
    }

    pub(super) fn predict(&self, rows: &[T], mut visit: impl FnMut(usize, Predicted<T>)) {
        let (dim, inverses) = (self.dim(), Vec::from_iter(self.spreads.iter().map(|s| s.recip())));
        let (mut deviations, mut pulls) = (Vec::new(), Vec::new());
        let (mut found, mut gaps, mut doubt) = (vec![0; dim + 1], Vec::<usize>::new(), Vec::new());
        for (block, rows) in rows.chunks(BLOCK_ROWS * dim).enumerate() {
            deviations.resize(rows.len(), T::default());
            pulls.resize(rows.len(), T::default());
            for (row, deviations) in rows.chunks_exact(dim).zip(deviations.chunks_exact_mut(dim)) {
                let columns = row.iter().zip(&self.location).zip(&inverses);
                for (deviation, ((&value, &centre), &inverse)) in deviations.iter_mut().zip(columns)
                {
                    let own = ((value - centre) * inverse).within(FARTHEST);
                    *deviation = if is_missing(value) { T::default() } else { own };
                }
            }
            multiply_transposed(&mut pulls, &deviations, &self.precision, dim);
            let each = deviations.chunks_exact_mut(dim).zip(pulls.chunks_exact(dim));
            for (index, (row, (deviations, pulls))) in rows.chunks_exact(dim).zip(each).enumerate()
            {
                let count: usize = row.iter().map(|&value| usize::from(is_missing(value))).sum();
                if count != gaps.len() || !gaps.iter().all(|&gap| is_missing(row[gap])) {
                    // Gaps come at random, so nothing branches on them.
                    let mut next = 0;
                    for (column, &value) in row.iter().enumerate() {
                        found[next] = column;
                        next += usize::from(is_missing(value));
                    }
                    gaps.clear();
                    gaps.extend_from_slice(&found[..count]);
                    doubt.clear();
                    for &i in &gaps {
                        doubt.extend(gaps.iter().map(|&j| self.precision[i * dim + j]));
                    }
                    invert(&mut doubt, count);
                }
                let mut distance = inner_product(deviations, pulls).re();
                for (&gap, doubts) in gaps.iter().zip(doubt.chunks(count.max(1))) {
                    let terms =
                        gaps.iter().zip(doubts).map(|(&other, &doubt)| doubt * pulls[other]);
                    deviations[gap] = terms.sum::<T>() * -1.0;
                    distance += (pulls[gap].conj() * deviations[gap]).re();
                }
                let (gaps, doubt, distance) = (&gaps[..], &doubt[..], distance.max(0.0));
                let predicted = Predicted { gaps, doubt, distance, deviations, pulls };
                visit(block * BLOCK_ROWS + index, predicted);
            }
        }
    }
}

/// Gauss and Jordan's elimination, in place. A part of the inverse of correlations has no pivot below
/// 1, and is mostly so small that a library's call would cost more than its work.
#[inline]
fn invert<T: Scalar>(matrix: &mut [T], dim: usize) {
    for pivot in 0..dim {
        let (above, rest) = matrix.split_at_mut(pivot * dim);
        let (own, below) = rest.split_at_mut(dim);
        let inverse = std::mem::replace(&mut own[pivot], T::from(1.0)).re().max(0.5).recip();
        own.iter_mut().for_each(|entry| *entry *= inverse);
        for row in above.chunks_exact_mut(dim).chain(below.chunks_exact_mut(dim)) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&*own).for_each(|(entry, &own)| *entry -= factor * own);
        }
    }
}
