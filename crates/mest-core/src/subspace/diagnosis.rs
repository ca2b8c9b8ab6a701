//! Turns the engine's failures into errors that name their cause in the data.

use std::sync::Arc;

use ces_models::Scalar;

use crate::data::repeats::most_repeated;
use crate::data::samples::RealRows;
use crate::engine::{DEFAULT_MAX_ITERATIONS, Failure, Plan};
use crate::{Fit, FitError, LastIterate, Samples};

#[cold]
pub fn explain<T: Scalar>(
    failure: Failure,
    plan: &Plan,
    samples: &Samples<T>,
    last: &Fit<T>,
) -> FitError {
    let (rows, parts) = (&samples.rows, T::FIELD.parts());
    match failure {
        Failure::Refused(error) => error,
        Failure::OutOfRange => first_not_finite(rows, parts).unwrap_or(FitError::OutOfRange),
        Failure::Degenerate => ties(rows, parts, plan).unwrap_or(FitError::Subspace),
        Failure::Unconverged => {
            // A fit that has no solution can also wander without end.
            let exhausted = plan.max_iterations >= DEFAULT_MAX_ITERATIONS && last.residual() > 1e-6;
            exhausted.then(|| ties(rows, parts, plan)).flatten().unwrap_or_else(|| {
                FitError::NotConverged {
                    iterations: last.iterations(),
                    residual: last.residual(),
                    tolerance: plan.tolerance,
                    last: LastIterate(Arc::new(last.clone())),
                }
            })
        }
    }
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

/// A row that repeats past an M-estimator's breakdown point, or else a column that is mostly one value.
fn ties(rows: &RealRows, parts: usize, plan: &Plan) -> Option<FitError> {
    let dim = rows.width / parts;
    let samples = (0..rows.count).filter(|&row| rows.weight(row) > 0.0).count();
    let repeated = most_repeated(rows)
        .filter(|repeats| repeats.len() * (dim + 1) > samples || repeats.len() == samples);
    let as_row_error = |repeats: Vec<usize>| match repeats.len() {
        count if count == samples => FitError::Constant,
        count => FitError::RepeatedRow { row: repeats[0], count, samples },
    };

    // Boyer and Moore's majority vote, for every column at once.
    let mut votes = vec![([0.0; 2], 0_usize); dim];
    rows.for_each_used(|_, row| {
        for ((leader, lead), value) in votes.iter_mut().zip(row.chunks(parts)) {
            if *lead == 0 {
                leader[..parts].copy_from_slice(value);
            }
            *lead = if leader[..parts] == *value { *lead + 1 } else { *lead - 1 };
        }
    });
    let mut counts = vec![0; dim];
    rows.for_each_used(|_, row| {
        for ((count, (leader, _)), value) in counts.iter_mut().zip(&votes).zip(row.chunks(parts)) {
            *count += usize::from(leader[..parts] == *value);
        }
    });
    // A constant column is no obstacle where the fit can move to the data's subspace.
    let obstacles = counts
        .into_iter()
        .enumerate()
        .filter(|&(_, count)| count < samples || !plan.has_equivariant_shape);
    let tied = obstacles.filter(|&(_, count)| 2 * count > samples).max_by_key(|&(_, count)| count);
    match (repeated, tied) {
        (Some(repeats), Some((_, count))) if 10 * repeats.len() >= 9 * count => {
            Some(as_row_error(repeats))
        }
        (_, Some((column, count))) => Some(FitError::TiedColumn { column, count, samples }),
        (repeated, None) => repeated.map(as_row_error),
    }
}
