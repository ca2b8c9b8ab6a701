//! Rows that may be a group, because they stand apart along some direction.
//!
//! A tight cluster can lie at the very centre of a robust fit's distances, but not along the line
//! from it to the rest. That line gives the projections an extreme kurtosis (Peña and Prieto, 2001)
//! or, for a cluster of about a fifth, where the kurtosis is the Gaussian's, a high skewness.
//! Hyvärinen's fixed-point iteration finds both. Complex rows count as real ones of twice the width.

use ces_models::Scalar;
use ces_models::linalg::{
    apply, hermitian_eigen, inner_product, multiply, normalise, outer_products, subtract,
    transpose, weighted_outer_products,
};
use ces_models::special::{beta_upper_tail, ln_beta};
use mest_core::{FlooredFit, Standardised, spread_rows};

use crate::learn::gap::{EVIDENCE, dip, pile};

/// Directions are sought among at most this many rows, which shows a cluster of 0.3%.
const SEARCHED_ROWS: usize = 1 << 12;
/// The share of the rows that is pulled in to the others' edge, so that none makes its own direction.
const CAPPED_SHARE: f64 = 0.1;
/// With fewer rows for each dimension, almost any of them stand apart along some direction.
const ROWS_PER_DIMENSION: usize = 4;
/// The directions of this many rows are starts, beside those that the moments give.
const STARTING_ROWS: usize = 16;
const FIXED_POINT_STEPS: usize = 8;
/// Directions with a larger cosine show the same gap.
const SAME_DIRECTION: f64 = 0.98;
const PROPOSALS: usize = 4;
const REFINEMENTS: usize = 3;

/// Whitened rows, which any unit vector projects with variance 1.
struct Space {
    dim: usize,
    /// For each dimension, its weight on each column.
    axes: Vec<f64>,
    capped: Vec<f64>,
}

/// The rows beyond a `cut` along a direction of the columns.
#[derive(Clone)]
struct Side {
    direction: Vec<f64>,
    cut: f64,
    evidence: f64,
}

/// A few sets of rows, the clearest first. `fit` is of all rows.
pub fn proposals<T: Scalar>(table: &Standardised<T>, fit: &FlooredFit<T>) -> Vec<Vec<bool>> {
    let rows = Vec::from_iter(spread_rows(table.len(), SEARCHED_ROWS));
    let searched = table.select(&rows);
    let points: &[f64] = bytemuck::cast_slice(searched.values());
    let width = points.len() / rows.len();
    let Some(space) = Space::new(searched.values(), fit, &rows) else { return Vec::new() };

    let columns =
        (0..width).map(|column| Vec::from_iter((0..width).map(|j| f64::from(j == column))));
    let mut directions: Vec<Vec<f64>> =
        space.directions().iter().map(|unit| space.in_columns(unit)).collect();
    let mut projections = transpose(&apply(&directions.concat(), points, width), directions.len());
    projections.extend(transpose(points, width));
    directions.extend(columns);
    let along = directions.into_iter().zip(projections.chunks_exact(rows.len()));
    let mut sides: Vec<Side> =
        along.map(|(direction, values)| Side::clearest(direction, values)).collect();
    sides.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));

    let mut found: Vec<Vec<bool>> = Vec::new();
    for side in sides.into_iter().take(PROPOSALS).filter(|side| side.evidence > 0.0) {
        // The line between two sets' means parts them best.
        let refine = |side: &Side| {
            let direction = space.in_columns(&space.between(&side.members(points)));
            let values = apply(&direction, points, width);
            Some(Side::clearest(direction, &values)).filter(|side| side.evidence > 0.0)
        };
        let tried = std::iter::successors(Some(side), refine).take(REFINEMENTS);
        let real = tried.filter(|side| {
            side.evidence > 0.5 * EVIDENCE && side.is_beyond_chance(points, space.dim)
        });
        let best = real.max_by(|a, b| a.evidence.total_cmp(&b.evidence));
        let members = best.map(|side| side.members(bytemuck::cast_slice(table.values())));
        found.extend(members.filter(|members| !found.contains(members)));
    }
    found
}

impl Space {
    /// `values` are these `rows` of those that have the `fit`.
    fn new<T: Scalar>(values: &[T], fit: &FlooredFit<T>, rows: &[usize]) -> Option<Self> {
        let (count, mut centred) = (rows.len(), values.to_vec());
        subtract(&mut centred, fit.ellipsoid.location());
        let mut distances = Vec::from_iter(rows.iter().map(|&row| fit.distances[row]));
        let rank = (CAPPED_SHARE * count as f64) as usize;
        let edge = *distances.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1;
        let points: &mut [f64] = bytemuck::cast_slice_mut(&mut centred);
        let width = points.len() / count;
        let mut mean = vec![0.0; width];
        for (point, &row) in points.chunks_exact_mut(width).zip(rows) {
            let pull = (edge / fit.distances[row]).sqrt().min(1.0);
            for (value, mean) in point.iter_mut().zip(&mut mean) {
                *value *= pull;
                *mean += *value / count as f64;
            }
        }
        subtract(points, &mean);
        let mut covariance = vec![0.0; width * width];
        outer_products(&mut covariance, points, (count as f64).recip());
        let (variances, mut axes) = hermitian_eigen(&covariance, width)?;
        let real = variances.iter().take_while(|&&variance| variance > 1e-12 * variances[0]);
        let dim = Some(real.count().min(count / ROWS_PER_DIMENSION)).filter(|&dim| dim > 0)?;
        axes.truncate(dim * width);
        for (axis, variance) in axes.chunks_exact_mut(width).zip(variances) {
            axis.iter_mut().for_each(|weight| *weight /= variance.sqrt());
        }
        Some(Self { dim, capped: apply(&axes, points, width), axes })
    }

    fn in_columns(&self, direction: &[f64]) -> Vec<f64> {
        let mut weights = vec![0.0; self.axes.len() / self.dim];
        multiply(&mut weights, direction, &self.axes, self.dim);
        weights
    }

    /// From the mean of the others to that of the `members`, but for its length.
    fn between(&self, members: &[bool]) -> Vec<f64> {
        self.weighted_sums(&Vec::from_iter(members.iter().map(|&member| f64::from(member))))
    }

    /// The sum of the rows under each row of `weights`.
    fn weighted_sums(&self, weights: &[f64]) -> Vec<f64> {
        let count = self.capped.len() / self.dim;
        let mut sums = vec![0.0; weights.len() / count * self.dim];
        multiply(&mut sums, weights, &self.capped, count);
        sums
    }

    /// Distinct unit vectors of extreme skewness or kurtosis, and the leading principal axes.
    fn directions(&self) -> Vec<Vec<f64>> {
        let (dim, rows) = (self.dim, self.capped.chunks_exact(self.dim));
        let lengths: Vec<f64> = rows.clone().map(ces_models::squared_norm).collect();
        let principal =
            Vec::from_iter((0..dim.min(3) * dim).map(|at| f64::from(at % (dim + 1) == 0)));
        let mut starts = [self.weighted_sums(&lengths), principal.clone()].concat();
        let mut fourth_moments = vec![0.0; dim * dim];
        weighted_outer_products(&mut fourth_moments, &self.capped, &lengths);
        if let Some((_, vectors)) = hermitian_eigen(&fourth_moments, dim) {
            let end = dim.min(2) * dim;
            starts.extend(vectors[..end].iter().chain(&vectors[vectors.len() - end..]));
        }
        let mut by_length = Vec::from_iter(rows.zip(&lengths));
        by_length.sort_by(|a, b| b.1.total_cmp(a.1));
        starts.extend(
            by_length.iter().step_by(lengths.len().div_ceil(STARTING_ROWS)).flat_map(|row| row.0),
        );

        let mut distinct: Vec<Vec<f64>> = Vec::new();
        let found = [self.ascend(&starts, 2), self.ascend(&starts, 3), principal].concat();
        for unit in found.chunks_exact(dim) {
            if distinct.iter().all(|known| inner_product(known, unit).abs() < SAME_DIRECTION) {
                distinct.push(unit.to_vec());
            }
        }
        distinct
    }

    /// Moves each start towards an extreme of the skewness (`power` 2) or of the kurtosis (3).
    fn ascend(&self, starts: &[f64], power: i32) -> Vec<f64> {
        let (mut units, count) = (starts.to_vec(), (self.capped.len() / self.dim) as f64);
        let gaussian = if power == 3 { 3.0 * count } else { 0.0 };
        for _ in 0..FIXED_POINT_STEPS {
            units.chunks_exact_mut(self.dim).for_each(normalise);
            let mut projections = apply(&self.capped, &units, self.dim);
            projections
                .iter_mut()
                .for_each(|value| *value *= if power == 3 { *value * *value } else { *value });
            let sums = self.weighted_sums(&projections);
            units.iter_mut().zip(sums).for_each(|(weight, sum)| *weight = sum - gaussian * *weight);
        }
        units.chunks_exact_mut(self.dim).for_each(normalise);
        units
    }
}

impl Side {
    /// The clearest gap at either end of the rows' `projections` on a direction.
    fn clearest(mut direction: Vec<f64>, projections: &[f64]) -> Self {
        let mut values = projections.to_vec();
        values.sort_unstable_by(|a, b| b.total_cmp(a));
        let mirrored = Vec::from_iter(values.iter().rev().map(|value| -value));
        let most = (values.len() - 1) / 2;
        let ends = [(1.0, &values), (-1.0, &mirrored)].into_iter();
        let gaps = ends.flat_map(|(sign, end)| {
            [dip(end, most), pile(end, most, 0.0)].map(|gap| (sign, end, gap))
        });
        let (sign, end, gap) =
            gaps.max_by(|a, b| a.2.evidence.total_cmp(&b.2.evidence)).expect("there are four");
        direction.iter_mut().for_each(|weight| *weight *= sign);
        let cut = end[gap.beyond.saturating_sub(1)].midpoint(end[gap.beyond]);
        Self { direction, cut, evidence: gap.evidence }
    }

    fn members(&self, points: &[f64]) -> Vec<bool> {
        apply(&self.direction, points, self.direction.len())
            .iter()
            .map(|&value| value > self.cut)
            .collect()
    }

    /// Whether no search of Gaussian rows in `dim` dimensions would part so many so well. For a given
    /// set, the share of the variance between it and the rest has a beta law; Bonferroni's bound
    /// covers all sets.
    fn is_beyond_chance(&self, points: &[f64], dim: usize) -> bool {
        let values = apply(&self.direction, points, self.direction.len());
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let beyond = values.iter().filter(|&&value| value > self.cut);
        let (size, sum) =
            (beyond.clone().count() as f64, beyond.map(|value| value - mean).sum::<f64>());
        let between = (sum * sum * count / (size * (count - size) * squares)).min(1.0);
        let (a, b) = (0.5 * dim as f64, 0.5 * (count - 1.0 - dim as f64));
        // Where the tail underflows, its leading term is exact enough.
        let leading = b * (-between).ln_1p() + (a - 1.0) * between.ln() - b.ln() - ln_beta(a, b);
        let ln_tail = Some(beta_upper_tail(a, b, between).ln())
            .filter(|ln| ln.is_finite())
            .unwrap_or(leading);
        ln_tail + ln_subsets(count, size) < -EVIDENCE
    }
}

/// The logarithm of the number of ways to choose `size` of `count` rows.
pub fn ln_subsets(count: f64, size: f64) -> f64 {
    -(count + 1.0).ln() - ln_beta(size + 1.0, count - size + 1.0)
}
