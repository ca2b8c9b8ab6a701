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

    #[error("column {} has {count} values, and this estimator needs {needed}: leave it out{}", column + 1,
        if *count >= 3 { ", or use shrinkage" } else { "" })]
    SparseColumn { column: usize, count: usize, needed: usize },

    #[error("under these weights the effective number of rows is {effective}, and the heaviest has {:.1}% \
        of all weight: that is too few for this estimator in {dim} variables, so weigh the rows more \
        evenly or use shrinkage", 100.0 * heaviest)]
    UnevenWeights { effective: usize, heaviest: f64, dim: usize },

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

    /// `column` has the most ties, and `others` are the other columns at fault.
    #[error("{}", describe_ties(Tie { column: *column, count: *count }, others, *samples))]
    TiedColumn { column: usize, count: usize, samples: usize, others: Vec<Tie> },

    #[error(
        "in most samples, columns {} are exact combinations of each other, so this estimator's \
        scatter is singular: leave one of each combination out, or use shrinkage",
        listed(columns.iter().map(|column| column + 1))
    )]
    RelatedColumns { columns: Vec<usize> },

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

    #[error("there is no memory for {} MB more", bytes.div_ceil(1_000_000))]
    OutOfMemory { bytes: usize },

    #[error("this processor has no {0} instructions")]
    MissingInstructionSet(InstructionSet),

    #[error("cancelled")]
    Cancelled,
}

impl FitError {
    /// For `weights` that leave too few rows of `dim` variables.
    pub fn uneven_weights(weights: &[f64], dim: usize) -> Self {
        let heaviest = weights.iter().copied().fold(0.0, f64::max) / weights.iter().sum::<f64>();
        Self::UnevenWeights { effective: crate::equivalent_size(weights), heaviest, dim }
    }

    pub(crate) fn invalid(name: &'static str, requirement: impl Into<String>) -> Self {
        Self::InvalidParameter { name, requirement: requirement.into() }
    }
}

/// A column in which most samples have one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tie {
    /// Counted from 0.
    pub column: usize,
    /// How many samples have that value.
    pub count: usize,
}

fn describe_ties(first: Tie, others: &[Tie], samples: usize) -> String {
    let ties = || [&first].into_iter().chain(others);
    let (columns, counts) =
        (listed(ties().map(|tie| tie.column + 1)), listed(ties().map(|tie| tie.count)));
    if others.is_empty() {
        format!(
            "column {columns} has the same value in {counts} of {samples} samples, so a robust fit \
            sees no spread in it: if it is categorical, a flag or clipped, leave it out"
        )
    } else {
        format!(
            "columns {columns} have the same value in {counts} of {samples} samples, so a robust \
            fit sees no spread in them: if they are categorical, flags or clipped, leave them out"
        )
    }
}

fn listed(numbers: impl Iterator<Item = usize>) -> String {
    let texts: Vec<String> = numbers.map(|number| number.to_string()).collect();
    match &texts[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => texts.concat(),
    }
}

/// Where an unconverged fit stopped.
#[derive(Clone, Debug)]
pub struct LastIterate(pub(crate) Arc<dyn Any + Send + Sync>);
