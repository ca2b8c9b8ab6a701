//! A test's p-value from simulated copies of the data.
//!
//! The simulation stops early, as Besag and Clifford's does.

use ces_models::linalg::normalise;
use ces_models::special::gamma_upper_tail;
use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_core::{Control, Estimator, Fit, Fitter, Samples, run_tasks};
use mest_sim::{Moments, trial_rng};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::statistic::{Fitted, Hypothesis};
use crate::InferenceError;
use crate::error::require;

/// It stops once so many copies exceed the data, which gives the p-value to a tenth of itself.
const ENOUGH_EXCEEDING: usize = 100;
/// With fewer at the end, the p-value is that of a gamma law with the copies' mean and variance.
const FEWEST_EXCEEDING: usize = 10;
const TRIALS: std::ops::RangeInclusive<usize> = 128..=4096;
/// The floating-point operations that the trials past the fewest may take.
const BUDGET: f64 = 3e10;
/// Trials in a task, which fill the engine's lanes, and between two looks at the count.
const TASK_TRIALS: usize = 8;
const WAVE_TRIALS: usize = 128;

/// What the copies are made of.
pub enum Copies<T> {
    /// Each sample's squared radii, in ascending order. They get new directions.
    Radii(Vec<Vec<f64>>),
    /// Rows to draw from, for each sample or for all. This is Zhang and Boos's bootstrap.
    Rows(Vec<Vec<T>>),
}

pub struct Null<'a, T> {
    pub estimator: &'a Estimator,
    pub hypothesis: Hypothesis,
    pub dim: usize,
    /// The rows of each sample in a copy.
    pub sizes: Vec<usize>,
    pub copies: Copies<T>,
    pub seed: u64,
}

impl<T: Scalar> Null<'_, T> {
    /// The p-value of a `statistic`, and the number of copies that it took.
    pub fn p_value(
        &self,
        statistic: f64,
        control: &Control,
    ) -> Result<(f64, usize), InferenceError> {
        let operations =
            |&rows: &usize| self.estimator.typical_operations(T::FIELD, self.dim, rows);
        let affordable = BUDGET / self.sizes.iter().map(operations).sum::<f64>();
        let most = (affordable as usize).clamp(*TRIALS.start(), *TRIALS.end());
        let shape = (self.sizes.iter().copied().max().unwrap_or(0), self.dim);
        let (mut moments, mut exceeding) = (Moments::default(), 0);
        for wave in (0..most).step_by(WAVE_TRIALS) {
            let found = run_tasks(
                (wave..wave + WAVE_TRIALS).step_by(TASK_TRIALS),
                control,
                |control| Ok(Fitter::<T>::new(self.estimator, shape, control)?),
                |fitter, first| self.statistics(fitter, first),
            )?;
            for copy in found.into_iter().flatten() {
                moments.add(copy);
                exceeding += usize::from(copy >= statistic);
                if exceeding == ENOUGH_EXCEEDING {
                    return Ok((
                        exceeding as f64 / moments.count() as f64,
                        moments.count() as usize,
                    ));
                }
            }
        }
        let trials = moments.count() as usize;
        require(2 * trials >= most, || {
            "most simulated copies of the data cannot be fitted".into()
        })?;
        let counted = |exceeding: usize| (exceeding + 1) as f64 / (trials + 1) as f64;
        if exceeding >= FEWEST_EXCEEDING {
            return Ok((counted(exceeding), trials));
        }
        let (mean, variance) = (moments.mean().value, moments.variance().value);
        let fitted = gamma_upper_tail(mean * mean / variance, statistic * mean / variance);
        let least = 0.5 * exceeding as f64 / trials as f64;
        Ok((fitted.clamp(least, counted(FEWEST_EXCEEDING)), trials))
    }

    /// Those of a task's copies that can be fitted.
    fn statistics(&self, fitter: &mut Fitter<T>, first: usize) -> Result<Vec<f64>, InferenceError> {
        let normal = Elliptical::new(Law::Gaussian, Scatter::<T>::identity(self.dim))?;
        let rows =
            Vec::from_iter((first..first + TASK_TRIALS).flat_map(|own| self.copy(&normal, own)));
        let problems = rows.iter().map(|own| Samples::new(own, self.dim));
        let (problems, mut fits) = (problems.collect::<Result<Vec<_>, _>>()?, Vec::new());
        fitter.fit_range(&problems[..], 0..rows.len(), |_, (), fit| {
            fits.push(fit.ok().filter(|fit| fit.rank() == self.dim).cloned());
        })?;
        let copies = fits.chunks_mut(self.sizes.len()).zip(rows.chunks(self.sizes.len()));
        let statistic = |(fits, rows): (&mut [Option<Fit<T>>], _)| {
            let fits = &fits.iter_mut().map(Option::take).collect::<Option<Vec<_>>>()?;
            let found = Fitted { estimator: self.estimator, fits, rows }.statistic(self.hypothesis);
            found.ok().filter(|own| own.is_finite())
        };
        Ok(copies.filter_map(statistic).collect())
    }

    /// The rows of each sample. If their scales are tested too, the radii are dealt out anew.
    fn copy(&self, normal: &Elliptical<T>, trial: usize) -> Vec<Vec<T>> {
        let (mut rng, dim) = (trial_rng(self.seed, trial as u64), self.dim);
        let mut radii = match &self.copies {
            Copies::Radii(radii) => radii.concat(),
            Copies::Rows(pools) => {
                let sample = |(&size, pool): (&usize, &Vec<T>)| {
                    let drawn = (0..size).map(|_| rng.random_range(0..pool.len() / dim));
                    drawn.flat_map(|row| &pool[row * dim..][..dim]).copied().collect()
                };
                return self.sizes.iter().zip(pools.iter().cycle()).map(sample).collect();
            }
        };
        if self.hypothesis == Hypothesis::EqualScatter {
            radii.shuffle(&mut rng);
        }
        let mut radii = radii.into_iter();
        let sample = |&size: &usize| {
            let mut rows = vec![T::default(); size * self.dim];
            normal.fill(&mut rng, &mut rows);
            for (row, radius) in rows.chunks_exact_mut(self.dim).zip(radii.by_ref().map(f64::sqrt))
            {
                normalise(row);
                row.iter_mut().for_each(|value| *value *= radius);
            }
            rows
        };
        self.sizes.iter().map(sample).collect()
    }
}
