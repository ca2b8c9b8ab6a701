//! Why a fit fails.

use std::any::Any;
use std::sync::Arc;

use crate::InstructionSet;

/// Why there is no fit. Rows and columns count from 0 in the fields, and from 1 in the messages.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum FitError {
    #[error("the data is empty")]
    Empty,

    #[error("{0}")]
    Shape(String),

    #[error("{name} {requirement}")]
    InvalidParameter { name: &'static str, requirement: String },

    #[error("row {}, column {} is {value}", row + 1, column + 1)]
    NotFinite { row: usize, column: usize, value: f64 },

    #[error("the weight of row {} is {weight}, but weights must be finite and not negative", row + 1)]
    InvalidWeight { row: usize, weight: f64 },

    #[error("{samples} usable samples are too few for {dim} variables: this estimator needs {needed}{}",
        if *samples >= 3 { ", or else shrinkage (with Tyler, Huber or Student)" } else { "" })]
    TooFewSamples { samples: usize, dim: usize, needed: usize },

    #[error(
        "a shrinkage of {amount} is too little for {samples} samples of {dim} variables: \
        it must be above {least:.4}, or automatic"
    )]
    TooLittleShrinkage { amount: f64, least: f64, samples: usize, dim: usize },

    #[error(
        "nu = {nu} is too small for {samples} samples with an estimated location, since the fit \
        collapses onto one of them: it must be above {least:.4}"
    )]
    NuTooSmall { nu: f64, least: f64, samples: usize },

    #[error("all samples are the same, so they have no scatter")]
    Constant,

    #[error("row {} occurs {count} times among {samples} samples, which is more than this estimator \
        can bear: if it is a fill value, leave those rows out", row + 1)]
    RepeatedRow { row: usize, count: usize, samples: usize },

    #[error("column {} has the same value in {count} of {samples} samples, so a robust fit sees no \
        spread in it: if it is categorical, a flag or clipped, leave it out", column + 1)]
    TiedColumn { column: usize, count: usize, samples: usize },

    #[error(
        "the samples, or most of them, lie in a subspace (some columns are exact combinations \
        of others there), so this estimator's scatter is singular: leave such columns out, or use shrinkage"
    )]
    Subspace,

    #[error(
        "the scatter or a squared distance is beyond the range of 64-bit floats: rescale the data"
    )]
    OutOfRange,

    #[error(
        "no convergence in {iterations} iterations: the residual is {residual:.1e}, above the tolerance of {tolerance:e} \
        (the usual cause is more extreme or tied samples than the estimator bears; MCD bears the most)"
    )]
    NotConverged { iterations: usize, residual: f64, tolerance: f64, last: LastIterate },

    #[error("this processor has no {0} instructions")]
    MissingInstructionSet(InstructionSet),

    #[error("cancelled")]
    Cancelled,
}

impl FitError {
    pub(crate) fn invalid(name: &'static str, requirement: impl Into<String>) -> Self {
        Self::InvalidParameter { name, requirement: requirement.into() }
    }
}

/// Where an unconverged fit stopped.
#[derive(Clone, Debug)]
pub struct LastIterate(pub(crate) Arc<dyn Any + Send + Sync>);
