//! What becomes of repeated rows, and of rows with gaps.

use mest_core::{Missing, Samples};
use pyo3::prelude::*;

use super::error::parsed;
use super::field::NumpyScalar;

/// From Python's pair `(keep_repeats, missing)`.
#[derive(Clone, Copy)]
pub struct Screening {
    keeps_repeats: bool,
    missing: Missing,
}

impl<'py> FromPyObject<'_, 'py> for Screening {
    type Error = PyErr;

    fn extract(pair: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (keeps_repeats, missing): (bool, String) = pair.extract()?;
        Ok(Self { keeps_repeats, missing: parsed(&missing)? })
    }
}

impl Screening {
    /// The samples under these rules, with their `weights` if they have any.
    pub fn apply<'a, T: NumpyScalar>(
        self,
        samples: Samples<'a, T>,
        weights: Option<&'a [f64]>,
    ) -> Samples<'a, T> {
        samples
            .keeping_repeats(self.keeps_repeats)
            .with_missing(self.missing)
            .with_any_weights(weights)
    }
}
