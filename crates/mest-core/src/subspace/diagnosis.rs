//! Turns the engine's failures into errors that name their cause in the data.

use std::sync::Arc;

use ces_models::Scalar;

use super::rank::spanned_frame;
use super::ties::Ties;
use crate::data::repeats::most_repeated;
use crate::data::samples::RealRows;
use crate::data::spread::equivalent_size;
use crate::engine::{DEFAULT_MAX_ITERATIONS, Failure, Plan};
use crate::{Fit, FitError, LastIterate, Samples, Tie};

/// A column is part of a relation if a move by its spread breaks that by this many times the noise.
const TAKES_PART: f64 = 10.0;

#[cold]
pub fn explain<T: Scalar>(
    failure: Failure,
    plan: &Plan,
    samples: &Samples<T>,
    last: &Fit<T>,
) -> FitError {
    let (rows, parts) = (&samples.rows, T::FIELD.parts());
    let tied = |choose: fn(&Ties) -> Vec<Tie>| {
        let ties = Ties::find(rows, plan);
        repeats_or(&choose(&ties), rows, plan, ties.samples)
    };
    let cause = || {
        tied(|ties| ties.singular())
            .or_else(|| related_columns(plan, samples, last.squared_distances()))
            .or_else(|| tied(|ties| ties.all()))
    };
    match failure {
        Failure::Refused(error) => error,
        Failure::OutOfRange => first_not_finite(rows, parts).unwrap_or(FitError::OutOfRange),
        Failure::Degenerate => cause().unwrap_or(FitError::Subspace),
        Failure::Unconverged => {
            // A fit that has no solution can also wander without end.
            let exhausted = plan.max_iterations >= DEFAULT_MAX_ITERATIONS && last.residual() > 1e-6;
            exhausted.then(cause).flatten().unwrap_or_else(|| FitError::NotConverged {
                iterations: last.iterations(),
                residual: last.residual(),
                tolerance: plan.tolerance,
                last: LastIterate(Arc::new(last.clone())),
            })
        }
    }
}

/// Uneven weights are to blame if they leave too few rows, or give one row more than the share that a
/// robust fit bears. Tyler's equations then have no solution, although they may seem to converge.
pub fn too_uneven<T: Scalar>(
    plan: &Plan,
    samples: &Samples<T>,
    rank: Result<usize, &Failure>,
) -> Option<FitError> {
    let weights = samples.weights()?;
    let (largest, total) =
        weights.iter().fold((0.0, 0.0), |(most, sum), &own| (own.max(most), sum + own));
    if weights.iter().all(|&weight| weight == largest || weight == 0.0) {
        return None;
    }
    let outweighs =
        |rank: usize| plan.has_equivariant_shape && largest * (rank + 1) as f64 >= total;
    let is_to_blame = match rank {
        Ok(rank) => plan.method.has_free_scale() && outweighs(rank),
        Err(Failure::Refused(FitError::TooFewSamples { .. })) => true,
        Err(Failure::Degenerate | Failure::Unconverged) => {
            outweighs(plan.dim)
                || plan.method.is_high_breakdown() && equivalent_size(weights) < 2 * plan.dim
        }
        Err(Failure::Refused(_) | Failure::OutOfRange) => false,
    };
    is_to_blame.then(|| FitError::uneven_weights(weights, plan.dim))
}

fn first_not_finite(rows: &RealRows, parts: usize) -> Option<FitError> {
    let mut first = None;
    rows.for_each_used(|row, values| {
        if first.is_none() {
            let position = values.iter().position(|value| !value.is_finite());
            first =
                position.map(|j| FitError::NotFinite { row, column: j / parts, value: values[j] });
        }
    });
    first
}

/// A row that repeats past an M-estimator's breakdown point, or else the `tied` columns.
fn repeats_or(tied: &[Tie], rows: &RealRows, plan: &Plan, samples: usize) -> Option<FitError> {
    let repeated = most_repeated(rows)
        .filter(|repeats| repeats.len() * (plan.dim + 1) > samples || repeats.len() == samples);
    let explains_ties =
        |repeats: &Vec<usize>| tied.first().is_none_or(|tie| 10 * repeats.len() >= 9 * tie.count);
    match (repeated.filter(explains_ties), tied) {
        (Some(repeats), _) if repeats.len() == samples => Some(FitError::Constant),
        (Some(repeats), _) => {
            Some(FitError::RepeatedRow { row: repeats[0], count: repeats.len(), samples })
        }
        (None, &[Tie { column, count }, ref others @ ..]) => {
            Some(FitError::TiedColumn { column, count, samples, others: others.to_vec() })
        }
        (None, []) => None,
    }
}

/// The columns of the relations that the half of the samples nearest to a collapsing fit keeps, if
/// there are more of those than all samples keep.
fn related_columns<T: Scalar>(
    plan: &Plan,
    samples: &Samples<T>,
    distances: &[f64],
) -> Option<FitError> {
    distances.first()?;
    let mut used: Vec<usize> =
        (0..distances.len()).filter(|&row| samples.rows.weight(row) > 0.0).collect();
    used.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
    let mut weights = vec![0.0; samples.len()];
    used.get(..(used.len() + plan.dim).div_ceil(2))?.iter().for_each(|&row| weights[row] = 1.0);
    let frame = |samples| spanned_frame(plan.known_location.as_deref(), None, samples).ok();
    let nearest = samples.clone().with_weights(&weights);
    let (whole, half) = (frame(samples)?, frame(&nearest)?);
    let takes_part = |&column: &usize| {
        let mut entries = half.normals.iter().skip(column).step_by(plan.dim);
        entries.any(|&entry| (entry * whole.spreads[column]).norm_sqr() > TAKES_PART.powi(2))
    };
    let columns: Vec<usize> = (0..plan.dim).filter(takes_part).collect();
    (half.normals.len() > whole.normals.len() && columns.len() > 1)
        .then_some(FitError::RelatedColumns { columns })
}
