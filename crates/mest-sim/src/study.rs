//! A simulation of the theory's coefficients, described by a value that can be stored.

use std::ops::Range;

use ces_models::{Complex64, Coupling, Elliptical, Field, Law, Radial, Scalar, Scatter};
use mest_core::{Control, Estimator, FormatVersion};
use serde::{Deserialize, Serialize};

use crate::results::{Pattern, ProductMoments};
use crate::{Comparison, Outcome, Results, Scaling, SimError, Simulation};

/// Measures ϑ₁, ϑ₂, σ₁, σ₂ and φ for one estimator, law and sample size.
///
/// When it is read, every field after `samples` may be left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Study {
    /// Whether the data is real or complex.
    pub field: Field,
    /// The number of variables, m.
    pub dim: usize,
    /// The number of samples in a trial, K.
    pub samples: usize,
    /// The samples' law.
    #[serde(default)]
    pub law: Law,
    /// The coupling, if it is not the law's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coupling: Option<Coupling>,
    /// ρ of the true scatter ρ^|i−j|. Only shrinkage and structure make the results depend on it.
    #[serde(default)]
    pub correlation: f64,
    /// The number of trials in the whole study.
    #[serde(default = "default_trials")]
    pub trials: u64,
    /// The seed of the trials' random streams.
    #[serde(default)]
    pub seed: u64,
    /// The version of the stored form.
    #[serde(default)]
    pub version: FormatVersion<1>,
    /// The estimator, with its options.
    #[serde(default, deserialize_with = "mest_core::EstimatorOptions::read_estimator")]
    pub estimator: Estimator,
}

fn default_trials() -> u64 {
    Study::DEFAULT_TRIALS
}

impl Study {
    /// Enough for standard errors near 1%.
    pub const DEFAULT_TRIALS: u64 = 10_000;

    /// A study with the identity as its scatter, and the default coupling, trials and seed.
    pub fn new(estimator: Estimator, law: Law, field: Field, dim: usize, samples: usize) -> Self {
        let (trials, version) = (Self::DEFAULT_TRIALS, FormatVersion::default());
        Self {
            field,
            dim,
            samples,
            law,
            coupling: None,
            correlation: 0.0,
            trials,
            seed: 0,
            version,
            estimator,
        }
    }

    /// Sets [`Self::coupling`].
    pub fn with_coupling(self, coupling: Option<Coupling>) -> Self {
        Self { coupling, ..self }
    }

    /// Sets [`Self::correlation`].
    pub fn with_correlation(self, correlation: f64) -> Self {
        Self { correlation, ..self }
    }

    /// Sets [`Self::trials`].
    pub fn with_trials(self, trials: u64) -> Self {
        Self { trials, ..self }
    }

    /// Sets [`Self::seed`].
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The radial law, with its coupling.
    ///
    /// # Errors
    /// If the law, the coupling or the dimension is invalid.
    pub fn radial(&self) -> Result<Radial, ces_models::Error> {
        Radial::coupled(self.law, self.field, self.dim, self.coupling)
    }

    /// Runs every trial.
    ///
    /// # Errors
    /// If the study is invalid, or the progress callback cancels.
    pub fn run(&self, control: &Control) -> Result<Results, SimError> {
        self.run_range(0..self.trials, control)
    }

    /// Runs some of the trials. [`Results::merge`] joins them to the others.
    ///
    /// # Errors
    /// As [`Study::run`].
    pub fn run_range(&self, trials: Range<u64>, control: &Control) -> Result<Results, SimError> {
        self.estimator.validate(self.field, self.dim)?;
        let radial = self.radial()?;
        let (scaling, theory) = Scaling::with_theory(&self.estimator, &radial);
        let outcome = match self.field {
            Field::Real => self.measure::<f64>(radial, scaling, trials.clone(), control),
            Field::Complex => self.measure::<Complex64>(radial, scaling, trials.clone(), control),
        }?;
        Ok(Results::new(self.clone(), trials, scaling, theory, outcome))
    }

    fn measure<T: Scalar>(
        &self,
        radial: Radial,
        scaling: Scaling,
        trials: Range<u64>,
        control: &Control,
    ) -> Result<Outcome<ProductMoments>, SimError> {
        let law = Elliptical::from_radial(
            radial,
            Scatter::toeplitz(self.dim, T::from(self.correlation))?,
        )?;
        // The samples are drawn around zero, so that is where a known location is.
        let estimator = self.estimator.clone().at_origin();
        let simulation =
            Simulation::new(&law, &estimator, self.samples).with_seed(self.seed).with_cores();
        Ok(simulation.with_control(control).accumulate(
            trials,
            ProductMoments::default(),
            |tally, trial| {
                let comparison = Comparison::new(&trial, law.scatter(), scaling)
                    .expect("elliptical laws have cores");
                let (mut difference, mut error) = (comparison.difference(), comparison.estimate);
                law.scatter().whiten_matrix(&mut difference);
                law.scatter().whiten_matrix(&mut error);
                error.iter_mut().step_by(self.dim + 1).for_each(|entry| *entry -= T::from(1.0));
                add_products(&mut tally.about_truth, &error, self.dim);
                add_products(&mut tally.about_core_scm, &difference, self.dim);
            },
        )?)
    }
}

/// Averages the products of a whitened matrix's entries over all positions that share an expectation.
fn add_products<T: Scalar>(pattern: &mut Pattern, matrix: &[T], dim: usize) {
    let diagonal = || matrix.iter().step_by(dim + 1).map(|entry| entry.re());
    let (trace, squares) =
        (diagonal().sum::<f64>(), diagonal().map(|entry| entry * entry).sum::<f64>());
    pattern.diagonal.add(squares / dim as f64);
    if dim > 1 {
        let rows = matrix.chunks_exact(dim).enumerate();
        let below: f64 =
            rows.map(|(i, row)| row[..i].iter().map(|entry| entry.norm_sqr()).sum::<f64>()).sum();
        let pairs = (dim * (dim - 1)) as f64;
        pattern.off_diagonal.add(2.0 * below / pairs);
        pattern.diagonal_pair.add((trace * trace - squares) / pairs);
    }
}
