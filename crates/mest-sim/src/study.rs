//! A simulation of the theory's coefficients, described by a value that can be stored.

use ces_models::{Coupling, Field, Law, Radial};
use mest_core::{Estimator, FormatVersion, OptionsError, Target, WrittenEstimator};
use serde::{Deserialize, Serialize};

/// Measures ϑ₁, ϑ₂, σ₁, σ₂ and φ for one estimator, law and sample size.
///
/// When it is read, every field after `samples` may be left out. One without a version is of
/// version 1, so that a file never changes its meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedStudy")]
#[non_exhaustive]
pub struct Study {
    /// Whether the data is real or complex.
    pub field: Field,
    /// The number of variables, m.
    pub dim: usize,
    /// The number of samples in a trial, K.
    pub samples: usize,
    /// The samples' law.
    pub law: Law,
    /// The coupling, if it is not the law's default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coupling: Option<Coupling>,
    /// ρ of the true scatter ρ^|i−j|. Only shrinkage and structure make the results depend on it.
    pub correlation: f64,
    /// The number of trials in the whole study.
    pub trials: u64,
    /// The seed of the trials' random streams.
    pub seed: u64,
    /// The version of the stored form.
    pub version: FormatVersion<2>,
    /// The estimator, with its options.
    pub estimator: Estimator,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedStudy {
    field: Field,
    dim: usize,
    samples: usize,
    #[serde(default)]
    law: Law,
    #[serde(default)]
    coupling: Option<Coupling>,
    #[serde(default)]
    correlation: f64,
    #[serde(default = "default_trials")]
    trials: u64,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    version: Option<FormatVersion<2>>,
    #[serde(default)]
    estimator: WrittenEstimator,
}

impl TryFrom<SavedStudy> for Study {
    type Error = OptionsError;

    /// Every stored study is read through here, where an older version is upgraded.
    fn try_from(stored: SavedStudy) -> Result<Self, OptionsError> {
        let SavedStudy {
            field,
            dim,
            samples,
            law,
            coupling,
            correlation,
            trials,
            seed,
            version,
            estimator,
        } = stored;
        // In version 1, shrinkage that names no target is towards the identity.
        let is_first = version.is_none_or(|version| version.number() == 1);
        let estimator = estimator.resolve(is_first.then_some(Target::Identity))?;
        let version = FormatVersion::default();
        Ok(Self {
            field,
            dim,
            samples,
            law,
            coupling,
            correlation,
            trials,
            seed,
            version,
            estimator,
        })
    }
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
}
