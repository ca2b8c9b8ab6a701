//! What a user can say about the null law.

use std::fmt;
use std::str::FromStr;

use ces_models::Law;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Where p-values come from. It parses from, prints as and serialises to text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Option<String>", into = "Option<String>")]
#[non_exhaustive]
pub enum LawChoice {
    /// `auto`: learnt from the scores. A result names the likeliest law, or [`Self::Empirical`].
    #[default]
    Auto,
    /// `gaussian`, `student:NU` and so on: the calibrated null law for such data.
    Known(Law),
    /// `empirical`: learnt from the scores, which bear out no named law. As an option it is `auto`.
    Empirical,
    /// `chi-squared`: [`NullLaw::chi_squared`](crate::NullLaw::chi_squared), uncalibrated.
    ChiSquared,
    /// `beta-prime`: [`NullLaw::beta_prime`](crate::NullLaw::beta_prime), uncalibrated.
    BetaPrime,
}

impl LawChoice {
    /// Whether it needs data.
    pub fn is_learnt(self) -> bool {
        matches!(self, Self::Auto | Self::Empirical)
    }
}

impl From<Law> for LawChoice {
    fn from(law: Law) -> Self {
        Self::Known(law)
    }
}

impl FromStr for LawChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "auto" => Ok(Self::Auto),
            "empirical" => Ok(Self::Empirical),
            "chisquared" | "chisquare" | "chi2" => Ok(Self::ChiSquared),
            "betaprime" | "beta" => Ok(Self::BetaPrime),
            _ => text.parse().map(Self::Known).map_err(|error| match error {
                ces_models::Error::UnknownName { .. } => {
                    Error::Invalid(format!("{error}; or else auto, chi-squared or beta-prime"))
                }
                _ => error.into(),
            }),
        }
    }
}

impl fmt::Display for LawChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Empirical => f.write_str("empirical"),
            Self::Known(law) => law.fmt(f),
            Self::ChiSquared => f.write_str("chi-squared"),
            Self::BetaPrime => f.write_str("beta-prime"),
        }
    }
}

impl TryFrom<Option<String>> for LawChoice {
    type Error = Error;

    /// Without a name, the law is learnt.
    fn try_from(text: Option<String>) -> Result<Self, Error> {
        text.map_or(Ok(Self::Auto), |text| text.parse())
    }
}

impl From<LawChoice> for Option<String> {
    fn from(choice: LawChoice) -> Self {
        Some(choice.to_string())
    }
}
