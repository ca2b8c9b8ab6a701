//! From scores to p-values.

use std::fmt;

use ces_models::Law;
use mest_mahalanobis::NullLaw;
use serde::{Deserialize, Serialize};

use crate::Statistic;

/// The law of the background's scores, for each background size in a scan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub(crate) statistic: Option<Statistic>,
    pub(crate) basis: Basis,
    /// In ascending order of size. They are of the statistic's odds.
    pub(crate) laws: Vec<(u32, NullLaw)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    Model(Law),
    Learnt { power: f64 },
}

impl Calibration {
    /// The law that was given, or the Gaussian if that was found to fit. `None` if the tail was
    /// learnt from the scores.
    pub fn law(&self) -> Option<Law> {
        match self.basis {
            Basis::Model(law) => Some(law),
            Basis::Learnt { .. } => None,
        }
    }

    /// The probability that a background pixel scores as high against this many `samples`. It is NaN
    /// for NaN, and for a number of samples that no pixel had.
    #[inline]
    pub fn p_value(&self, score: f64, samples: u32) -> f64 {
        self.law_for(samples).map_or(f64::NAN, |law| law.p_value(odds(self.statistic, score)))
    }

    /// Sets each of `p_values` by [`Self::p_value`].
    pub fn fill_p_values(&self, score: &[f64], samples: &[u32], p_values: &mut [f64]) {
        for ((p_value, &score), &samples) in p_values.iter_mut().zip(score).zip(samples) {
            *p_value = self.p_value(score, samples);
        }
    }

    /// The score whose p-value is `pfa` against the largest background.
    pub fn threshold(&self, pfa: f64) -> f64 {
        let odds = self.laws.last().map_or(f64::NAN, |(_, law)| law.threshold(pfa));
        self.statistic.map_or(odds, |statistic| statistic.at_odds(odds))
    }

    #[inline]
    fn law_for(&self, samples: u32) -> Option<&NullLaw> {
        let found = self.laws.binary_search_by_key(&samples, |(size, _)| *size);
        found.ok().map(|index| &self.laws[index].1)
    }
}

impl fmt::Display for Calibration {
    /// The law's name, or `empirical`. The alternate form, `{:#}`, also describes a learnt tail.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.basis {
            Basis::Model(law) => write!(f, "{law}"),
            Basis::Learnt { power } if f.alternate() && power < 100.0 => {
                write!(f, "empirical (a tail that falls as the power {power:.1})")
            }
            Basis::Learnt { .. } => f.write_str("empirical"),
        }
    }
}

#[inline]
pub(crate) fn odds(statistic: Option<Statistic>, score: f64) -> f64 {
    statistic.map_or(score, |statistic| statistic.odds(score))
}
