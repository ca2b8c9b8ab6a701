//! Numbers that JSON cannot hold.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A stored number that may be NaN or infinite. Text formats hold those as `"NaN"`, `"inf"` and
/// `"-inf"`, since JSON would turn each of them into `null`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AnyFloat(pub f64);

impl Serialize for AnyFloat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() || !serializer.is_human_readable() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for AnyFloat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a number")]
        enum Written {
            Number(f64),
            Text(String),
        }
        if !deserializer.is_human_readable() {
            return f64::deserialize(deserializer).map(Self);
        }
        match Written::deserialize(deserializer)? {
            Written::Number(value) => Ok(Self(value)),
            Written::Text(text) => text.parse().map(Self).map_err(de::Error::custom),
        }
    }
}

impl AnyFloat {
    /// For `#[serde(serialize_with)]` on a list of numbers.
    ///
    /// # Errors
    /// The serializer's.
    pub fn write_all<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().copied().map(Self))
    }

    /// For `#[serde(deserialize_with)]` on a list of numbers.
    ///
    /// # Errors
    /// The deserializer's.
    pub fn read_all<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::<Self>::deserialize(deserializer)?.into_iter().map(|value| value.0).collect())
    }
}
