//! A fit for each window of a series.
//!
//! Neighbouring windows share most of their rows, so each fit starts from the one before. A task
//! follows several tracks of neighbours at once. Tracks are cut by position alone, so no fit depends
//! on the threads.

use std::ops::Range;

use ces_models::Scalar;

use crate::engine::MAX_PROBLEMS;
use crate::{
    Control, Ellipsoid, Estimator, Fit, FitError, Fitter, Samples, Standardised, run_tasks,
};

/// Only a track's first window starts cold.
const TRACK_LENGTH: usize = 32;
/// A smaller weight than this changes no digit of a fit.
const FORGOTTEN: f64 = 1e-18;

/// The windows of a series. The first starts at its first row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Windows {
    /// The rows in each.
    pub length: usize,
    /// The rows from one to the next.
    pub step: usize,
    /// Weighs each window's rows by [`forgetting`].
    pub half_life: Option<f64>,
}

/// One window, with its fit.
#[non_exhaustive]
pub struct Window<'a, T> {
    /// Its rows in the series.
    pub rows: Range<usize>,
    /// Those rows, with their weights.
    pub samples: &'a Samples<'a, T>,
    /// As [`Estimator::fit_screened`] gives it, but for `stale`.
    pub fit: Result<&'a Fit<T>, FitError>,
    /// The columns with one value in so many rows that they would make the fit singular, or with too
    /// few values. They are fitted as constants.
    pub stale: &'a [usize],
}

impl Windows {
    /// One for each row from the `length`-th on, with equal weights.
    pub fn new(length: usize) -> Self {
        Self { length, step: 1, half_life: None }
    }

    /// How many a series of so many `rows` has.
    pub fn count(&self, rows: usize) -> usize {
        rows.checked_sub(self.length).map_or(0, |spare| spare / self.step.max(1) + 1)
    }
}

/// Weights for so many `rows` that halve with each `half_life` of age. The last row's is 1.
///
/// # Errors
/// Unless the half-life is positive.
pub fn forgetting(rows: usize, half_life: f64) -> Result<Vec<f64>, FitError> {
    if half_life.is_nan() || half_life <= 0.0 {
        return Err(FitError::invalid(
            "the half-life",
            format!("must be positive, not {half_life}"),
        ));
    }
    let weights = (0..rows).rev().map(|age| (-(age as f64) / half_life).exp2());
    Ok(weights.map(|weight| if weight < FORGOTTEN { 0.0 } else { weight }).collect())
}

impl<T: Scalar> Samples<'_, T> {
    /// Their own weights, times those of [`forgetting`].
    ///
    /// # Errors
    /// As [`forgetting`].
    pub fn faded_weights(&self, half_life: f64) -> Result<Vec<f64>, FitError> {
        let mut weights = forgetting(self.len(), half_life)?;
        weights
            .iter_mut()
            .zip(self.weights().unwrap_or_default())
            .for_each(|(faded, own)| *faded *= own);
        Ok(weights)
    }
}

impl Estimator {
    /// Fits each of the `windows` of `samples`, and keeps what `keep` makes of it. Progress counts them.
    ///
    /// # Errors
    /// If an option is invalid, the windows are too short or too long, or the progress callback cancels.
    pub fn roll<T: Scalar, R: Send>(
        &self,
        samples: &Samples<T>,
        windows: &Windows,
        control: &Control,
        keep: impl Fn(Window<T>) -> R + Sync,
    ) -> Result<Vec<R>, FitError> {
        let (&Windows { length, step, half_life }, dim) = (windows, samples.dim());
        self.validate(T::FIELD, dim)?;
        samples.validate()?;
        let (count, needed) = (windows.count(samples.len()), self.fewest_samples(dim));
        if count == 0 || step == 0 {
            let requirement =
                format!("must have at most the {} rows, and a step of at least 1", samples.len());
            return Err(FitError::invalid("a window", requirement));
        } else if length < needed {
            return Err(FitError::TooFewSamples { samples: length, dim, needed });
        }
        samples.require_room(1, 2)?;
        let fading = half_life.map(|half_life| forgetting(length, half_life)).transpose()?;
        let mut buffer = Vec::new();
        let values = samples.read(0..samples.len(), &mut buffer);
        let rows_of = |window: usize| window * step..window * step + length;
        let weights_of = |window: usize| match (samples.weights(), &fading) {
            (None, fading) => fading.clone(),
            (Some(own), None) => Some(own[rows_of(window)].to_vec()),
            (Some(own), Some(fading)) => {
                Some(own[rows_of(window)].iter().zip(fading).map(|(a, b)| a * b).collect())
            }
        };

        let follow = |fitter: &mut Fitter<T>, task: Range<usize>| {
            let firsts = Vec::from_iter(task.clone().step_by(TRACK_LENGTH));
            let mut kept = Vec::from_iter(task.clone().map(|_| None));
            let mut starts: Vec<Option<Ellipsoid<T>>> = vec![None; firsts.len()];
            for along in 0..TRACK_LENGTH.min(task.len()) {
                let open = Vec::from_iter(
                    firsts.iter().map(|first| first + along).filter(|at| task.contains(at)),
                );
                let (weights, earlier) =
                    (Vec::from_iter(open.iter().map(|&at| weights_of(at))), starts.clone());
                let problem = |(track, &window): (usize, &usize)| {
                    let own = samples.alike(&values[window * step * dim..][..length * dim]);
                    let own = own.with_any_weights(weights[track].as_deref());
                    earlier[track].iter().fold(own, Samples::with_start)
                };
                let (problems, control) =
                    (Vec::from_iter(open.iter().enumerate().map(problem)), fitter.control);
                fitter.fit_range_screened(&problems[..], 0..open.len(), |track, fit, _| {
                    let (samples, mut stale, steadied);
                    (samples, stale) = (&problems[track], Vec::new());
                    let fit = match fit {
                        Err(error) if !stale_columns(&error).is_empty() => {
                            steadied = self.fit_steadied(samples, error, &mut stale, &control);
                            steadied.as_ref().map_err(Clone::clone)
                        }
                        fit => fit,
                    };
                    starts[track] = fit.as_ref().ok().map(|fit| fit.ellipsoid().clone());
                    let window = Window { rows: rows_of(open[track]), samples, fit, stale: &stale };
                    kept[open[track] - task.start] = Some(keep(window));
                })?;
            }
            Ok(kept)
        };
        let in_lanes = crate::engine::suits_lanes(length, dim * T::FIELD.parts());
        let per_task = TRACK_LENGTH * if in_lanes { MAX_PROBLEMS } else { 1 };
        let tasks = (0..count).step_by(per_task).map(|first| first..count.min(first + per_task));
        let parts =
            run_tasks(tasks, control, |control| Fitter::new(self, (length, dim), control), follow)?;
        Ok(parts.into_iter().flatten().flatten().collect())
    }

    /// Holds the columns that each `error` names at their medians, and adds them to `stale`.
    fn fit_steadied<T: Scalar>(
        &self,
        samples: &Samples<T>,
        mut error: FitError,
        stale: &mut Vec<usize>,
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        let (rows, dim) = (Vec::from_iter(0..samples.len()), samples.dim());
        let usable = samples.presence().usable;
        let (mut values, medians) =
            (samples.gather(&rows), Standardised::new(samples, &rows).centre());
        while let columns = stale_columns(&error)
            && columns.iter().any(|column| !stale.contains(column))
        {
            stale.extend(columns);
            for &column in &*stale {
                usable.iter().for_each(|row| values[row * dim + column] = medians[column]);
            }
            let steadied = samples.alike(&values).with_any_weights(samples.weights());
            error = match self.fit_screened(&steadied, control) {
                Ok(screened) => return Ok(screened.fit),
                Err(error) => error,
            };
        }
        Err(error)
    }
}

fn stale_columns(error: &FitError) -> Vec<usize> {
    match error {
        FitError::TiedColumn { column, others, .. } => {
            others.iter().map(|tie| tie.column).chain([*column]).collect()
        }
        FitError::SparseColumn { column, .. } => vec![*column],
        _ => Vec::new(),
    }
}
