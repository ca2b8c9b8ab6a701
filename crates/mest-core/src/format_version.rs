//! The version that stored values carry.

use serde::{Deserialize, Serialize};

/// Serialises as the number `CURRENT`, and refuses to be read from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct FormatVersion<const CURRENT: u32>;

impl<const CURRENT: u32> From<FormatVersion<CURRENT>> for u32 {
    fn from(_: FormatVersion<CURRENT>) -> Self {
        CURRENT
    }
}

impl<const CURRENT: u32> TryFrom<u32> for FormatVersion<CURRENT> {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        (version == CURRENT).then_some(Self).ok_or_else(|| {
            format!("this is format version {version}, and this release reads {CURRENT}")
        })
    }
}
