//! The families of estimators.

use std::fmt;
use std::sync::Arc;

use ces_models::Field;
use serde::{Deserialize, Serialize};

use super::weight::UnitWeight;
use crate::{FitError, RationalWeight, Weight};

/// An estimator's family, with its tuning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Method {
    /// The sample covariance, divided by K. It is not robust.
    Scm,
    /// Tyler's estimator, whose shape is the same for every elliptical law.
    #[default]
    Tyler,
    /// Huber's estimator: the sample covariance up to a distance, and Tyler's weight beyond.
    Huber {
        /// The share of Gaussian samples within that distance.
        #[serde(default = "default_q")]
        q: f64,
    },
    /// The maximum-likelihood estimator of Student's t law.
    Student {
        /// The degrees of freedom. `None` estimates them too, without the rows that are far
        /// beyond what the fitted law allows.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        nu: Option<f64>,
    },
    /// The reweighted minimum covariance determinant, from a search that is deterministic.
    Mcd,
    /// The biweight S-estimator with the highest breakdown point.
    S,
    /// The S-estimator, with its location and shape refined for efficiency.
    Mm {
        /// The least efficiency of the shape on Gaussian data.
        #[serde(default = "default_efficiency")]
        efficiency: f64,
    },
    /// An M-estimator with the user's own weight. It cannot be serialised.
    #[serde(skip)]
    Custom(CustomWeight),
}

/// What the questions about a method go by.
#[derive(PartialEq)]
enum Family {
    SampleCovariance,
    Directional,
    Weighted,
    Subset,
    Redescending,
}

fn default_q() -> f64 {
    Method::DEFAULT_Q
}

fn default_efficiency() -> f64 {
    Method::DEFAULT_EFFICIENCY
}

/// A user's weight. Two are equal if they are the same object.
#[derive(Clone, Debug)]
pub struct CustomWeight(pub Arc<dyn Weight>);

impl PartialEq for CustomWeight {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Method {
    /// Huber's default `q`.
    pub const DEFAULT_Q: f64 = 0.95;
    /// The MM-estimator's default `efficiency`.
    pub const DEFAULT_EFFICIENCY: f64 = 0.85;

    fn family(&self) -> Family {
        match self {
            Self::Scm => Family::SampleCovariance,
            Self::Tyler => Family::Directional,
            Self::Huber { .. } | Self::Student { .. } | Self::Custom(_) => Family::Weighted,
            Self::Mcd => Family::Subset,
            Self::S | Self::Mm { .. } => Family::Redescending,
        }
    }

    /// Whether one far sample cannot carry the estimate away.
    pub fn is_robust(&self) -> bool {
        self.family() != Family::SampleCovariance
    }

    /// Whether almost half of the samples can be outliers.
    pub fn is_high_breakdown(&self) -> bool {
        matches!(self.family(), Family::Subset | Family::Redescending)
    }

    /// Whether only the samples' directions count, so that a convention fixes the scatter's size.
    pub fn has_free_scale(&self) -> bool {
        self.family() == Family::Directional
    }

    /// Whether the estimate is that of a subset, which a search from starts along the axes finds.
    pub fn searches_subsets(&self) -> bool {
        self.family() == Family::Subset
    }

    /// Whether it can be combined with shrinkage.
    pub fn takes_shrinkage(&self) -> bool {
        matches!(self.family(), Family::Directional | Family::Weighted)
    }

    /// Whether it is the SCM, Tyler's, Huber's or Student's, whose weights have one form.
    pub(crate) fn has_rational_weight(&self) -> bool {
        !self.is_high_breakdown() && !matches!(self, Self::Custom(_))
    }

    /// Whether Student's degrees of freedom are fitted too.
    pub fn estimates_nu(&self) -> bool {
        *self == Self::Student { nu: None }
    }

    /// The weight function of an M-estimator.
    ///
    /// # Errors
    /// If the tuning is invalid, or the method has no fixed weight: Student with an estimated ν,
    /// and the high-breakdown estimators.
    pub fn weight(&self, field: Field, dim: usize) -> Result<Arc<dyn Weight>, FitError> {
        self.validate()?;
        Ok(match *self {
            Self::Scm => Arc::new(UnitWeight),
            Self::Tyler => Arc::new(RationalWeight::tyler(dim)),
            Self::Huber { q } => Arc::new(RationalWeight::huber(field, dim, q)),
            Self::Student { nu: Some(nu) } => Arc::new(RationalWeight::student(field, dim, nu)),
            Self::Custom(ref weight) => Arc::clone(&weight.0),
            Self::Student { nu: None } => {
                return Err(FitError::invalid("nu", "must be given as a number here"));
            }
            Self::Mcd | Self::S | Self::Mm { .. } => {
                return Err(FitError::invalid(
                    "the estimator",
                    format!("must be an M-estimator here, and {self} is not one"),
                ));
            }
        })
    }

    pub(crate) fn validate(&self) -> Result<(), FitError> {
        let (name, value, range, bounds) = match *self {
            Self::Huber { q } => ("q", q, 0.001..=0.999_999, "from 0.001 to 0.999999"),
            Self::Student { nu: Some(nu) } => {
                ("nu", nu, 0.001..=f64::MAX, "finite and at least 0.001")
            }
            Self::Mm { efficiency } => ("efficiency", efficiency, 0.5..=0.999, "from 0.5 to 0.999"),
            Self::Scm
            | Self::Tyler
            | Self::Student { nu: None }
            | Self::Mcd
            | Self::S
            | Self::Custom(_) => return Ok(()),
        };
        if range.contains(&value) {
            Ok(())
        } else {
            Err(FitError::invalid(name, format!("must be {bounds}, not {value}")))
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scm => f.write_str("SCM"),
            Self::Tyler => f.write_str("Tyler"),
            Self::Huber { q } => write!(f, "Huber (q = {q})"),
            Self::Student { nu: Some(nu) } => write!(f, "Student (nu = {nu})"),
            Self::Student { nu: None } => f.write_str("Student (nu estimated)"),
            Self::Mcd => f.write_str("MCD"),
            Self::S => f.write_str("S"),
            Self::Mm { efficiency } => write!(f, "MM (efficiency {efficiency})"),
            Self::Custom(_) => f.write_str("custom weight"),
        }
    }
}
