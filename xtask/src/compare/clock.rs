//! Timing, and the data that is timed.

use std::hint::black_box;
use std::time::{Duration, Instant};

use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_core::{Control, Estimator, FitError, Samples, Stack};

use crate::markdown::significant;

const BUDGET: Duration = Duration::from_millis(300);

/// The fastest of as many calls as fit in the budget, and of at least three.
pub fn seconds<R>(mut call: impl FnMut() -> R) -> f64 {
    let (start, mut fastest, mut calls) = (Instant::now(), Duration::MAX, 0);
    while calls < 3 || start.elapsed() < BUDGET {
        let before = Instant::now();
        black_box(call());
        (fastest, calls) = (fastest.min(before.elapsed()), calls + 1);
    }
    fastest.as_secs_f64()
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", significant(seconds / size, 2))
}

/// t(3) with Mᵢⱼ = 0.7^|i−j|.
pub fn heavy_tailed<T: Scalar>(dim: usize) -> Elliptical<T> {
    let scatter = Scatter::toeplitz(dim, T::from(0.7)).expect("the correlation is below 1");
    Elliptical::new(Law::Student { nu: 3.0 }, scatter).expect("the law is valid")
}

/// One problem, or a batch of several.
pub struct Workload<T> {
    pub values: Vec<T>,
    pub samples: usize,
    pub dim: usize,
}

impl<T: Scalar> Workload<T> {
    pub fn heavy_tailed(dim: usize, samples: usize, problems: usize) -> Self {
        let mut values = vec![T::default(); problems * samples * dim];
        heavy_tailed(dim).fill(&mut mest_sim::trial_rng(0, 0), &mut values);
        Self { values, samples, dim }
    }

    /// The seconds and the sweeps for each problem.
    pub fn time(&self, estimator: &Estimator, control: &Control) -> Result<(f64, f64), FitError> {
        let problems = (self.values.len() / (self.samples * self.dim)) as f64;
        let fit = || {
            if problems == 1.0 {
                let samples = Samples::new(&self.values, self.dim)?;
                return estimator.fit_with(&samples, control).map(|fit| fit.iterations());
            }
            let stack = Stack::new(&self.values, self.samples, self.dim)?;
            let sweeps = estimator.map_batch(&stack, control, |_, (), fit| {
                fit.map_or(estimator.max_iterations, |fit| fit.iterations())
            });
            Ok(sweeps?.into_iter().sum())
        };
        let sweeps = fit()? as f64;
        Ok((seconds(fit) / problems, sweeps / problems))
    }
}
