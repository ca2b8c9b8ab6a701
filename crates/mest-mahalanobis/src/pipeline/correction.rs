//! Testing many samples at once.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What the false-alarm rate is a rate of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Correction {
    /// `none`: the chance that one clean sample is flagged.
    #[default]
    None,
    /// `fwer`: the chance that any clean sample is flagged, by Holm's method.
    Fwer,
    /// `fdr`: the expected share of clean samples among the flagged, by Benjamini and Hochberg's.
    Fdr,
}

impl Correction {
    /// The largest p-value that is flagged at this `rate`. NaNs are not counted as tests.
    pub fn cutoff(self, p_values: &[f64], rate: f64) -> f64 {
        if self == Self::None {
            return rate;
        }
        let tests = p_values.iter().filter(|p| !p.is_nan()).count().max(1);
        let mut small: Vec<f64> = p_values.iter().copied().filter(|&p| p <= rate).collect();
        small.sort_unstable_by(f64::total_cmp);
        let mut ranked = small.iter().enumerate();
        if self == Self::Fwer {
            let bound = |rank: usize| rate / (tests - rank).max(1) as f64;
            bound(ranked.position(|(rank, &p)| p > bound(rank)).unwrap_or(small.len()))
        } else {
            let bound = |rank: usize| rate * (rank + 1) as f64 / tests as f64;
            bound(ranked.rposition(|(rank, &p)| p <= bound(rank)).unwrap_or(0))
        }
    }
}

impl FromStr for Correction {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_lowercase().as_str() {
            "none" => Ok(Self::None),
            "fwer" | "holm" => Ok(Self::Fwer),
            "fdr" | "bh" => Ok(Self::Fdr),
            _ => Err(Error::Invalid(format!(
                "unknown correction {text:?}: expected none, fwer or fdr"
            ))),
        }
    }
}

impl fmt::Display for Correction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Fwer => "fwer",
            Self::Fdr => "fdr",
        })
    }
}
