//! Why a simulation cannot run.

use std::ops::Range;

use mest_core::FitError;

/// Why a study cannot run, or two results cannot merge. A failed fit is not an error: it is counted.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// The estimator cannot fit problems of this shape, or the run was cancelled.
    #[error(transparent)]
    Fit(#[from] FitError),
    /// The law or the scatter is invalid.
    #[error(transparent)]
    Model(#[from] ces_models::Error),
    /// Results of different studies.
    #[error(
        "these results are of different studies, so they cannot be merged: only the number of trials may differ"
    )]
    DifferentStudies,
    /// Results of MCD, S or MM, of which only one is of format version 1.
    #[error(
        "results of format version 1 come from another search for MCD's subset, and cannot be merged with later ones: run those trials again"
    )]
    DifferentSearches,
    /// Results that share trials.
    #[error("trials {0:?} are in both results, and would count twice")]
    Overlap(Range<u64>),
}
