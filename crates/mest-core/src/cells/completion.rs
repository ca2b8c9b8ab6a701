//! The expectation step: rows with their gaps predicted, and the doubt that is left in those.

use ces_models::Scalar;

use super::predictor::Predictor;
use crate::{Control, Ellipsoid, FitError, run_tasks};

/// Rows that a thread takes at a time. Their sums are added in order, whatever the threads.
pub fn rows_in_task(dim: usize) -> usize {
    (8 * dim).max(1 << 12)
}

#[derive(Default)]
pub struct Completion<T> {
    pub values: Vec<T>,
    /// Each row's squared distance, in the cells that it has.
    pub distances: Vec<f64>,
    /// The weighted sum of the covariances of the rows' gaps.
    pub doubt: Vec<T>,
}

impl<T: Scalar> Completion<T> {
    /// Of the same `rows` at each call.
    pub fn update(
        &mut self,
        ellipsoid: &Ellipsoid<T>,
        rows: &[T],
        weights: &[f64],
        control: &Control,
    ) -> Result<(), FitError> {
        let (predictor, dim) = (Predictor::new(ellipsoid)?, ellipsoid.dim());
        if self.values.is_empty() {
            (self.values, self.distances) = (rows.to_vec(), vec![0.0; weights.len()]);
        }
        let size = rows_in_task(dim);
        let outputs = self.values.chunks_mut(size * dim).zip(self.distances.chunks_mut(size));
        let tasks = rows.chunks(size * dim).zip(weights.chunks(size)).zip(outputs);
        let doubts = run_tasks(
            tasks,
            control,
            |_| Ok(()),
            |(), ((rows, weights), (values, distances))| {
                let mut sum = vec![T::default(); dim * dim];
                predictor.predict(rows, |index, row| {
                    distances[index] = row.distance;
                    for (&i, doubts) in row.gaps.iter().zip(row.doubt.chunks(row.gaps.len().max(1)))
                    {
                        values[index * dim + i] = predictor.value(i, row.deviations[i]);
                        for (&j, &doubt) in row.gaps.iter().zip(doubts) {
                            sum[i * dim + j] += doubt * weights[index];
                        }
                    }
                });
                control.report(0).continue_value().map(|()| sum).ok_or(FitError::Cancelled)
            },
        )?;
        let spreads = predictor.spreads();
        let entry = |at: usize| {
            doubts.iter().map(|sum| sum[at]).sum::<T>() * spreads[at / dim] * spreads[at % dim]
        };
        self.doubt = (0..dim * dim).map(entry).collect();
        Ok(())
    }
}
