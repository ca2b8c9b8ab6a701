//! The target detectors' statistics.

pub mod against_cores;
pub mod closed_form;
pub mod importance_sampling;
pub mod null_law;
pub mod rule;
pub mod tilts;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::DetectError;
use crate::error::require;

/// How a cell is compared with a signature.
///
/// With y the cell less the background's location, M the background's scatter and p the signature,
/// D = yᴴM⁻¹y and A = |pᴴM⁻¹y|² / (pᴴM⁻¹p).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Statistic {
    /// The adaptive normalised matched filter, or adaptive coherence estimator (ACE): A / D.
    #[default]
    Anmf,
    /// The adaptive matched filter: A.
    Amf,
    /// Kelly's test: A / (K + D) for K samples, and A / (K + 1 + D) if the location is estimated.
    Kelly,
}

impl Statistic {
    /// A statistic by its name, where `mahalanobis` or `rx` is the anomaly detector's: `None`.
    ///
    /// # Errors
    /// If the name is unknown.
    pub fn or_distance(name: &str) -> Result<Option<Self>, DetectError> {
        let is_distance = ["mahalanobis", "rx"].iter().any(|own| name.eq_ignore_ascii_case(own));
        if is_distance { Ok(None) } else { name.parse().map(Some) }
    }

    /// From A and D.
    #[inline]
    pub(crate) fn of(self, matched: f64, distance: f64, kelly_samples: f64) -> f64 {
        match self {
            Self::Amf => matched,
            Self::Anmf if matched == 0.0 => 0.0,
            Self::Anmf => (matched / distance).clamp(0.0, 1.0),
            Self::Kelly => (matched / (kelly_samples + distance)).clamp(0.0, 1.0),
        }
    }

    /// A score on a scale without an upper end, which null laws are tabulated on: λ/(1 − λ) for the
    /// statistics that end at 1, and the AMF as it is.
    #[inline]
    pub(crate) fn odds(self, score: f64) -> f64 {
        if self == Self::Amf { score } else { score / (1.0 - score) }
    }

    pub(crate) fn at_odds(self, odds: f64) -> f64 {
        if self == Self::Amf { odds } else { (1.0 + odds.recip()).recip() }
    }

    pub(crate) fn check_dim(self, dim: usize) -> Result<(), DetectError> {
        require!(
            dim > 1 || self != Self::Anmf,
            "the ANMF measures an angle, so it needs at least 2 variables: cut a single series into blocks"
        );
        Ok(())
    }
}

/// The constant in Kelly's denominator. An estimated location adds its own variance to the cell's.
pub(crate) fn kelly_samples(samples: usize, located: bool) -> f64 {
    (samples + usize::from(located)) as f64
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Anmf => "ANMF",
            Self::Amf => "AMF",
            Self::Kelly => "Kelly",
        })
    }
}

impl FromStr for Statistic {
    type Err = DetectError;

    fn from_str(text: &str) -> Result<Self, DetectError> {
        match text.trim().to_lowercase().as_str() {
            "anmf" | "ace" => Ok(Self::Anmf),
            "amf" => Ok(Self::Amf),
            "kelly" => Ok(Self::Kelly),
            _ => Err(DetectError::Invalid(format!(
                "{text:?} is no target statistic: use anmf (or ace), amf or kelly"
            ))),
        }
    }
}
