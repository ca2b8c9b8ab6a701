//! A saved detector of either field.

use ces_models::Complex64;
use serde::Deserialize;

use crate::{Error, FittedDetector};

/// What a [`FittedDetector`]'s JSON holds, for a reader that does not know its field.
#[derive(Clone, Debug)]
pub enum SavedDetector {
    /// Of real data.
    Real(FittedDetector<f64>),
    /// Of complex data.
    Complex(FittedDetector<Complex64>),
}

/// Enough of any stored value to tell what it is.
#[derive(Deserialize)]
struct Head {
    ellipsoid: Option<Located>,
    location: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Located {
    location: Vec<serde_json::Value>,
}

impl SavedDetector {
    /// Reads every version.
    ///
    /// # Errors
    /// Says what the text is instead.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let invalid = |error: serde_json::Error| {
            Error::Invalid(format!("this is no saved detector: {error}"))
        };
        match serde_json::from_slice(json).map_err(invalid)? {
            Head { location: Some(_), .. } => Err(Error::Invalid(
                "this is a saved fit, and not a detector: it has no null law".into(),
            )),
            Head { ellipsoid: Some(own), .. }
                if own.location.iter().any(serde_json::Value::is_array) =>
            {
                serde_json::from_slice(json).map(Self::Complex).map_err(invalid)
            }
            _ => serde_json::from_slice(json).map(Self::Real).map_err(invalid),
        }
    }
}
