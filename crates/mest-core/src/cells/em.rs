//! The M-estimators on rows with gaps, by expectation and maximisation.
//!
//! Each row is weighted by its distance in the cells that it has, as if the data had only those
//! (Little, 1988; Frahm and Jaekel, 2010). For the sample covariance and Student's estimator that
//! gives the maximum of the likelihood of the observed cells.

use bytemuck::cast_slice;
use ces_models::{Scalar, Scatter, squared_norm};
use faer::{Mat, MatRef};

use super::anderson::Anderson;
use super::completion::{Completion, rows_in_task};
use super::predictor::{count_cells, is_missing};
use super::weighting::Weighting;
use crate::algorithm::moments::{mean, normalised, scatter_about};
use crate::data::spread::equivalent_size;
use crate::engine::Summary;
use crate::engine::methods::degrees_of_freedom::{GREATEST, LEAST, MAX_REFITS};
use crate::engine::methods::m_estimators::COLLAPSE_MARGIN;
use crate::engine::solve::constraint::share_for_sphericity;
use crate::{
    Amount, Control, Ellipsoid, Estimator, Fit, FitError, LastIterate, Location, Samples,
    Shrinkage, Standardised, Structure, Target, run_tasks,
};

/// An iterate whose standardised condition number passes this is on its way to a subspace.
const SINGULAR: f64 = 1e11;
/// An extrapolation that multiplies the residual by more than this is taken back.
const SETBACK: f64 = 3.0;

impl Estimator {
    /// Whether it can use the rows that have gaps.
    pub fn uses_cells(&self) -> bool {
        let is_free = self.structure == Structure::Free && self.loading.is_none();
        self.method.has_rational_weight() && is_free && self.rank.is_none()
    }

    /// Of these `rows`, each of which has some value.
    pub(crate) fn fit_cells<T: Scalar>(
        &self,
        samples: &Samples<T>,
        rows: &[usize],
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        let dim = samples.dim();
        let known = self.location.known_parts(T::FIELD, dim);
        let known: Option<&[T]> = known.as_deref().map(cast_slice);
        let (mut counts, mut constants) = (vec![0; dim], vec![None; dim]);
        let (mut varies, mut buffer) = (vec![false; dim], Vec::new());
        constants.iter_mut().zip(known.unwrap_or_default()).for_each(|(own, &at)| *own = Some(at));
        for &row in rows {
            for (column, &value) in samples.read(row..row + 1, &mut buffer).iter().enumerate() {
                if value.is_finite() {
                    counts[column] += 1;
                    varies[column] |= *constants[column].get_or_insert(value) != value;
                } else if !is_missing(value) {
                    let value = if value.re().is_finite() { value.im() } else { value.re() };
                    return Err(FitError::NotFinite { row, column, value });
                }
            }
        }
        let needed = self.fewest_samples(varies.iter().filter(|&&varies| varies).count());
        if rows.len() < needed {
            return Err(FitError::TooFewSamples { samples: rows.len(), dim, needed });
        }
        let is_sparse = |&column: &usize| counts[column] < needed;
        if let Some(column) = (0..dim).find(is_sparse) {
            return Err(FitError::SparseColumn { column, count: counts[column], needed });
        }
        let holds_up = self.shrinkage.as_ref().is_some_and(|own| own.target != Target::Diagonal);
        if holds_up || !varies.contains(&false) {
            let least_share = *counts.iter().min().unwrap_or(&0) as f64 / rows.len() as f64;
            return Problem::new(self, samples, rows)?.solve(least_share, control);
        }

        let kept = Vec::from_iter((0..dim).filter(|&column| varies[column]));
        if kept.is_empty() {
            return Err(FitError::Constant);
        }
        let mut inner = self.clone();
        if let Location::Known(location) = &mut inner.location {
            *location = kept.iter().map(|&column| location[column]).collect();
        }
        let reduced = samples.columns(&kept);
        let usable = reduced.presence().usable;
        let rows =
            Vec::from_iter(rows.iter().copied().filter(|row| usable.binary_search(row).is_ok()));
        let mut fit = inner.fit_cells(&reduced, &rows, control)?;
        kept.iter().for_each(|&column| constants[column] = None);
        fit.ellipsoid = fit.ellipsoid.with_constants(&constants);
        Ok(fit)
    }
}

/// In the units of its table.
struct Problem<'a, T> {
    estimator: &'a Estimator,
    table: Standardised<T>,
    rows: Vec<usize>,
    count: usize,
    shares: Vec<f64>,
    cells: Vec<usize>,
    known_location: Option<Vec<T>>,
    /// Of the shrinkage, unless that is the diagonal.
    target: Option<Scatter<T>>,
    /// The complete rows that the cells are worth.
    worth: f64,
}

impl<'a, T: Scalar> Problem<'a, T> {
    fn new(
        estimator: &'a Estimator,
        samples: &Samples<T>,
        rows: &[usize],
    ) -> Result<Self, FitError> {
        let rows = by_pattern(samples, rows);
        let (table, dim) = (Standardised::new(samples, &rows), samples.dim());
        let weights = Vec::from_iter(rows.iter().map(|&row| samples.rows.weight(row)));
        let cells =
            Vec::from_iter(table.values().chunks_exact(dim).map(|row| count_cells(row, &[])));
        let observed = cells.iter().sum::<usize>() as f64 / table.values().len() as f64;
        let known = estimator.location.known_parts(T::FIELD, dim);
        let scaled = |entry: &dyn Fn(usize, usize) -> T| {
            let own = |i: usize, j: usize| entry(i, j) / table.scales()[i] / table.scales()[j];
            Scatter::new(Mat::from_fn(dim, dim, own).as_ref()).map_err(|_| FitError::OutOfRange)
        };
        let target = match estimator.shrinkage.as_ref().map(|shrinkage| &shrinkage.target) {
            Some(Target::Identity) => Some(scaled(&|i, j| T::from(f64::from(i == j)))?),
            Some(Target::Given(given)) => Some(scaled(&|i, j| {
                T::from_parts(given.matrix()[(i, j)].re, given.matrix()[(i, j)].im)
            })?),
            Some(Target::Diagonal) | None => None,
        };
        Ok(Self {
            estimator,
            known_location: known.map(|known| table.in_own_units(cast_slice(&known).to_vec())),
            table,
            rows,
            count: samples.len(),
            worth: equivalent_size(&weights) as f64 * observed,
            shares: normalised(weights),
            cells,
            target,
        })
    }

    /// EM is slow in a column that only `least_share` of the rows have, so its steps must be smaller.
    fn solve(mut self, least_share: f64, control: &Control) -> Result<Fit<T>, FitError> {
        let (estimator, dim, cells) = (self.estimator, self.table.dim(), self.cells.clone());
        let collapsing = (dim * T::FIELD.parts()) as f64 / (self.worth - 1.0).max(1.0);
        let least_nu =
            (COLLAPSE_MARGIN * collapsing * f64::from(estimator.is_located())).max(LEAST);
        let mut weighting =
            Weighting::new(&estimator.method, T::FIELD, estimator.is_located(), &cells, least_nu);
        let mut iterate = self.known_location.clone().unwrap_or(vec![T::default(); dim]);
        iterate.extend_from_slice(Scatter::identity(dim).as_slice());
        let (mut completion, mut anderson) = (Completion::default(), Anderson::default());
        // The last plain step and its residual, while an extrapolation is on trial.
        let mut fallback: Option<(Vec<T>, f64)> = None;
        let (mut iterations, mut refits) = (0, 0..MAX_REFITS);
        loop {
            let Some((scatter, ellipsoid, condition)) = as_ellipsoid(&iterate, dim) else {
                iterate = fallback.take().ok_or(FitError::Subspace)?.0;
                anderson.forget();
                continue;
            };
            completion.update(&ellipsoid, self.table.values(), &self.shares, control)?;
            weighting.update(&completion.distances, &self.shares);
            let (image, shrinkage) = self.maximise(&scatter, &completion, &weighting, control)?;
            let residual = residual(&scatter, &iterate, &image);
            iterations += 1;
            let goal = (estimator.tolerance * least_share).max(8.0 * f64::EPSILON * condition);
            if residual <= goal
                && refits.next().is_some()
                && weighting.drop_gross(&completion.distances, &mut self.shares)
            {
                (self.shares, fallback) = (normalised(self.shares), None);
                anderson.forget();
            } else if residual <= goal || iterations >= estimator.max_iterations {
                let summary = Summary {
                    iterations,
                    residual,
                    samples_used: self.rows.len(),
                    nu: weighting.nu.map(|nu| match estimator.method.estimates_nu() {
                        true if nu > 0.999 * GREATEST => f64::INFINITY,
                        _ => nu,
                    }),
                    shrinkage,
                    ..Summary::default()
                };
                let fit = self.finish(&ellipsoid, &completion, &weighting, summary)?;
                if residual <= goal {
                    return Ok(fit);
                }
                let (tolerance, last) =
                    (estimator.tolerance, LastIterate(std::sync::Arc::new(fit)));
                return Err(FitError::NotConverged { iterations, residual, tolerance, last });
            } else if let Some((plain, _)) = fallback.take_if(|last| residual > SETBACK * last.1) {
                iterate = plain;
                anderson.forget();
            } else {
                iterate =
                    cast_slice(&anderson.next(cast_slice(&iterate), cast_slice(&image))).to_vec();
                fallback = (iterate != image).then_some((image, residual));
            }
        }
    }

    /// The next location and scatter, and the amount of shrinkage.
    fn maximise(
        &self,
        scatter: &Scatter<T>,
        Completion { values, doubt, .. }: &Completion<T>,
        weighting: &Weighting,
        control: &Control,
    ) -> Result<(Vec<T>, f64), FitError> {
        let (dim, size) = (self.table.dim(), rows_in_task(self.table.dim()));
        let rows = || self.shares.iter().zip(&weighting.weights);
        let location = self.known_location.clone().unwrap_or_else(|| {
            mean(values, &normalised(rows().map(|(s, &w)| s * weighting.of_location(w)).collect()))
        });
        let weights = Vec::from_iter(rows().map(|(share, weight)| share * weight));
        let parts: Vec<Vec<T>> = run_tasks(
            values.chunks(size * dim).zip(weights.chunks(size)),
            control,
            |_| Ok::<_, FitError>(()),
            |(), (values, weights): (&[T], &[f64])| Ok(scatter_about(values, weights, &location)),
        )?;
        let entry = |at: usize| -> T {
            parts.iter().map(|part| part[at]).sum::<T>() + doubt[at] * weighting.unit
        };
        let mut moments: Vec<T> = Vec::from_iter((0..dim * dim).map(entry));
        let shrink = |shrinkage| self.shrink(&mut moments, scatter, shrinkage);
        let amount = self.estimator.shrinkage.as_ref().map(shrink).transpose()?;
        Ok(([location, moments].concat(), amount.unwrap_or(0.0)))
    }

    /// As the engine does: the target gets the whitened trace of the moments.
    fn shrink(
        &self,
        moments: &mut [T],
        scatter: &Scatter<T>,
        shrinkage: &Shrinkage,
    ) -> Result<f64, FitError> {
        let dim = scatter.dim();
        let diagonal = |i: usize, j: usize| {
            if i == j { T::from(moments[i * dim + i].re()) } else { T::default() }
        };
        let target = match &self.target {
            Some(target) => target.clone(),
            None => Scatter::new(Mat::from_fn(dim, dim, diagonal).as_ref())
                .map_err(|_| FitError::Subspace)?,
        };
        let [own_trace, target_trace] =
            [&*moments, target.as_slice()].map(|matrix| trace(&whitened(scatter, matrix), dim));
        let amount = match shrinkage.amount {
            Amount::Fixed(amount) => amount,
            Amount::Auto | Amount::Nonlinear => {
                let relative = whitened(&target, moments);
                let size = trace(&relative, dim) / dim as f64;
                let seen = squared_norm(&relative) / (dim as f64 * size * size);
                let samples = (self.worth - f64::from(self.estimator.is_located())).max(1.0);
                let share = share_for_sphericity(seen, samples, T::FIELD, dim);
                let pull = share * size * target_trace;
                pull / (pull + (1.0 - share) * own_trace)
            }
        };
        for (entry, &target) in moments.iter_mut().zip(target.as_slice()) {
            *entry = *entry * (1.0 - amount) + target * (amount * own_trace / target_trace);
        }
        Ok(amount)
    }

    fn finish(
        &self,
        ellipsoid: &Ellipsoid<T>,
        completion: &Completion<T>,
        weighting: &Weighting,
        summary: Summary,
    ) -> Result<Fit<T>, FitError> {
        let (mut distances, mut weights) = (vec![f64::NAN; self.count], vec![0.0; self.count]);
        for (index, &row) in self.rows.iter().enumerate() {
            distances[row] = completion.distances[index] / weighting.unit;
            weights[row] = weighting.weights[index] * self.shares[index] * self.rows.len() as f64;
        }
        let mut restored = self.table.restore(ellipsoid)?;
        restored.inflate(weighting.unit);
        if let Some(known) = self.estimator.location.known_parts(T::FIELD, restored.dim()) {
            restored.location = cast_slice(&known).to_vec();
        }
        Ok(Fit::new(restored, distances, weights, summary))
    }
}

/// The `rows` by the number of their gaps, so that loops over those are predicted, and then by which
/// they are, so that rows with the same ones share a factorisation.
fn by_pattern<T: Scalar>(samples: &Samples<T>, rows: &[usize]) -> Vec<usize> {
    let (mut rows, mut buffer) = (rows.to_vec(), Vec::new());
    rows.sort_by_cached_key(|&row| {
        let gaps = samples.read(row..row + 1, &mut buffer).iter().map(|&value| is_missing(value));
        gaps.fold((0, 0_u64), |(count, bits), is_gap| {
            (count + u32::from(is_gap), bits.rotate_left(1) ^ u64::from(is_gap))
        })
    });
    rows
}

/// With its standardised condition number, unless the iterate is singular.
fn as_ellipsoid<T: Scalar>(iterate: &[T], dim: usize) -> Option<(Scatter<T>, Ellipsoid<T>, f64)> {
    let (location, entries) = iterate.split_at(dim);
    let mut entries = entries.to_vec();
    ces_models::linalg::make_hermitian(&mut entries, dim);
    let scatter = Scatter::new(MatRef::from_row_major_slice(&entries, dim, dim)).ok()?;
    let ellipsoid = Ellipsoid::new(location, &scatter).ok()?;
    // The table's own spreads are 1, so a variance that vanishes counts too.
    let variances = entries.iter().step_by(dim + 1).map(|variance| variance.re().max(1e-6));
    let terms = ellipsoid.whitener.iter().zip(variances.cycle());
    let condition: f64 = terms.map(|(entry, variance)| entry.norm_sqr() * variance).sum();
    (condition < SINGULAR).then_some((scatter, ellipsoid, condition))
}

fn whitened<T: Scalar>(by: &Scatter<T>, matrix: &[T]) -> Vec<T> {
    let mut matrix = matrix.to_vec();
    by.whiten_matrix(&mut matrix);
    matrix
}

fn trace<T: Scalar>(matrix: &[T], dim: usize) -> f64 {
    matrix.iter().step_by(dim + 1).map(|entry| entry.re()).sum()
}

/// See [`Fit::residual`].
fn residual<T: Scalar>(scatter: &Scatter<T>, iterate: &[T], image: &[T]) -> f64 {
    let mut change = Vec::from_iter(image.iter().zip(iterate).map(|(&new, &old)| new - old));
    let (location, entries) = change.split_at_mut(scatter.dim());
    scatter.whiten(location);
    scatter.whiten_matrix(entries);
    (squared_norm(&change) / scatter.dim() as f64).sqrt()
}
