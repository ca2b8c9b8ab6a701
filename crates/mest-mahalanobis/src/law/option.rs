//! What a user can say about the null law.

use std::fmt;
use std::str::FromStr;

use ces_models::Law;
use mest_core::Control;
use serde::{Deserialize, Serialize};

use crate::{Calibrator, Error, NullLaw, Setting, Tested};

/// Where p-values come from. It parses from, prints as and serialises to text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum LawChoice {
    /// `auto`: the calibrated null law of the Gaussian, Student or K law that fits the data's bulk.
    #[default]
    Auto,
    /// `gaussian`, `student:NU` and so on: the calibrated null law for such data.
    Known(Law),
    /// `chi-squared`: [`NullLaw::chi_squared`], uncalibrated.
    ChiSquared,
    /// `beta-prime`: [`NullLaw::beta_prime`], uncalibrated.
    BetaPrime,
}

impl LawChoice {
    /// The null law under this choice. `setting` gives the setting for a law of the data.
    ///
    /// # Errors
    /// For [`Self::Auto`], which needs data, and as [`Calibrator::null_law`].
    pub fn null_law(
        self,
        setting: impl Fn(Law) -> Result<Setting, Error>,
        tested: Tested,
        calibrator: &Calibrator,
        control: &Control,
    ) -> Result<NullLaw, Error> {
        match self {
            Self::Auto => Err(Error::Invalid(
                "the law auto is learnt from data: name a law, such as gaussian or student:3"
                    .into(),
            )),
            Self::Known(law) => calibrator.null_law(&setting(law)?, tested, control),
            Self::BetaPrime => NullLaw::beta_prime(&setting(Law::Gaussian)?, tested),
            Self::ChiSquared => {
                setting(Law::Gaussian).map(|of| NullLaw::chi_squared(of.field(), of.dim()))
            }
        }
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
            Self::Known(law) => law.fmt(f),
            Self::ChiSquared => f.write_str("chi-squared"),
            Self::BetaPrime => f.write_str("beta-prime"),
        }
    }
}

impl TryFrom<String> for LawChoice {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<LawChoice> for String {
    fn from(choice: LawChoice) -> Self {
        choice.to_string()
    }
}
