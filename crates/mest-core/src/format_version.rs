//! The version that stored values carry.

use serde::{Deserialize, Serialize};

/// A version from 1 to `CURRENT`, which is the default. A later one is refused when it is read.
///
/// A stored type is read through one function, which looks at [`Self::number`] to upgrade the
/// older versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct FormatVersion<const CURRENT: u32>(u32);

impl<const CURRENT: u32> FormatVersion<CURRENT> {
    /// The version that was read.
    pub fn number(self) -> u32 {
        self.0
    }
}

impl<const CURRENT: u32> Default for FormatVersion<CURRENT> {
    fn default() -> Self {
        Self(CURRENT)
    }
}

impl<const CURRENT: u32> From<FormatVersion<CURRENT>> for u32 {
    fn from(version: FormatVersion<CURRENT>) -> Self {
        version.0
    }
}

impl<const CURRENT: u32> TryFrom<u32> for FormatVersion<CURRENT> {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            0 => Err("there is no format version 0".into()),
            _ if version <= CURRENT => Ok(Self(version)),
            _ => Err(format!(
                "this is format version {version}, and this release reads up to {CURRENT}: upgrade mest"
            )),
        }
    }
}
