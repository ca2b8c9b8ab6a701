//! Why there is no interval, or no test.

use mest_core::FitError;

/// Why there is no interval, or no test.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InferenceError {
    /// The theory does not cover this kind of fit, which it names.
    #[error(
        "there is no theory for {0}: intervals and the like need the SCM or an M-estimator (Tyler, \
        Huber, Student), without shrinkage, loading or a structure"
    )]
    NoTheory(String),

    /// Some rows took part in the fit with only some of their cells.
    #[error("there is no theory for a fit of rows with missing or wrong cells: drop those rows")]
    PartialRows,

    /// An argument is out of range, or does not go with the data.
    #[error("{0}")]
    Invalid(String),

    /// One of a test's samples cannot be fitted.
    #[error("sample {}: {error}", index + 1)]
    Sample {
        /// Which, counted from 0.
        index: usize,
        /// Why.
        error: FitError,
    },

    /// Another fit failed, or the progress callback cancelled.
    #[error(transparent)]
    Fit(#[from] FitError),

    /// The scatter is singular, or nearly so.
    #[error(transparent)]
    Model(#[from] ces_models::Error),
}

/// [`InferenceError::Invalid`] with the `message`, unless a condition `holds`.
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), InferenceError> {
    if holds { Ok(()) } else { Err(InferenceError::Invalid(message())) }
}
