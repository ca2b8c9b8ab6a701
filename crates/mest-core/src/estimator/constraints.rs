//! What is known or imposed besides the estimating equation: location, scale, shrinkage, structure.

use ces_models::{Complex64, Field, Scalar, Scatter};
use serde::{Deserialize, Serialize};

use crate::FitError;

/// Where the data is centred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Location {
    /// Estimated robustly, together with the scatter.
    #[default]
    Joint,
    /// Known to be zero.
    Zero,
    /// Known. For real data the imaginary parts are zero.
    Known(Vec<Complex64>),
}

/// The convention that fixes the size of Tyler's scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TylerScale {
    /// The median squared distance is the Gaussian law's, so the scatter is in the data's units.
    #[default]
    Median,
    /// The trace is the number of variables.
    Trace,
    /// The determinant is 1. For rank-deficient data, the product of the non-zero eigenvalues.
    Determinant,
}

/// The scatter solves M = (1 − ρ)·F(M) + ρ·c·T, where F is the right-hand side of the plain
/// equation. The factor c puts the target T on the data's scale: c·tr(M⁻¹T) = m.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Shrinkage {
    /// ρ.
    pub amount: Amount,
    /// T.
    pub target: Target,
}

/// How far to shrink.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Amount {
    /// So as to minimise the estimated Frobenius error of the shape, relative to the target.
    #[default]
    Auto,
    /// From 0 to 1. With K ≤ m samples it must exceed 1 − K/m, or 1 − (K − 1)/m if the location
    /// is estimated.
    Fixed(f64),
    /// Each eigenvalue by its own amount, under the weights of a fit with [`Self::Auto`]. They are
    /// those of the correlations for [`Target::Diagonal`], and of the scatter for the identity.
    Nonlinear,
}

/// What to shrink towards. Only its shape matters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// The identity, for variables in the same units.
    Identity,
    /// The estimate's own diagonal, so that only the correlations shrink and units play no part.
    #[default]
    Diagonal,
    /// A given matrix; see [`Target::given`].
    Given(Box<Scatter<Complex64>>),
}

/// Diagonal loading: the estimate gets a multiple of the identity, some way above the noise floor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Loading {
    /// How far above it.
    pub decibels: f64,
    /// The noise's power in one variable. Without it, it is the median of the estimate's non-zero
    /// eigenvalues, times K/m if the samples are fewer than the variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<f64>,
}

impl Loading {
    /// Above the noise floor that each fit shows.
    pub fn new(decibels: f64) -> Self {
        Self { decibels, noise: None }
    }

    /// What is added, over the noise floor.
    pub fn ratio(&self) -> f64 {
        10_f64.powf(self.decibels / 10.0)
    }
}

/// A known form of the scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Structure {
    /// None.
    #[default]
    Free,
    /// M = J·conj(M)·J, with J the reversal, as for a symmetric array or pulse train. It halves
    /// the number of samples needed.
    Persymmetric,
    /// A matrix of low rank plus a multiple of the identity: clutter in white noise.
    LowRank {
        /// The rank of the clutter, below the number of variables.
        rank: usize,
    },
}

impl Structure {
    /// Whether it says something of each variable's position, so that no rotation keeps it.
    pub fn depends_on_axes(self) -> bool {
        match self {
            Self::Persymmetric => true,
            Self::Free | Self::LowRank { .. } => false,
        }
    }

    /// The shrinkage target where none is named. A structure already takes the variables to be in
    /// the same units, and only the identity keeps the noise of a low-rank one white.
    pub fn default_target(self) -> Target {
        match self {
            Self::Free => Target::default(),
            Self::Persymmetric | Self::LowRank { .. } => Target::Identity,
        }
    }

    /// How many directions each sample spans, with its images under the structure's symmetries.
    pub(crate) fn directions_per_sample(self) -> usize {
        match self {
            Self::Persymmetric => 2,
            Self::Free | Self::LowRank { .. } => 1,
        }
    }
}

impl Location {
    /// A known location as real numbers.
    pub(crate) fn known_parts(&self, field: Field, dim: usize) -> Option<Vec<f64>> {
        match self {
            Self::Joint => None,
            Self::Zero => Some(vec![0.0; dim * field.parts()]),
            Self::Known(values) => Some(
                values
                    .iter()
                    .flat_map(|value| [value.re, value.im].into_iter().take(field.parts()))
                    .collect(),
            ),
        }
    }
}

impl Target {
    /// A given real or complex matrix.
    ///
    /// # Errors
    /// If it is too close to singular.
    pub fn given<T: Scalar>(target: &Scatter<T>) -> Result<Self, FitError> {
        let values: Vec<Complex64> =
            target.as_slice().iter().map(|&value| to_complex(value)).collect();
        let matrix = faer::MatRef::from_row_major_slice(&values, target.dim(), target.dim());
        let target = Scatter::new(matrix).map_err(|error| {
            FitError::invalid("the shrinkage target", format!("is invalid: {error}"))
        })?;
        Ok(Self::Given(Box::new(target)))
    }
}

pub(super) fn to_complex<T: Scalar>(value: T) -> Complex64 {
    Complex64::new(value.re(), value.im())
}
