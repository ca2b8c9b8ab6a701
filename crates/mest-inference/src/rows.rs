//! The rows of a fit, as its uncertainty is estimated from them.

use ces_models::Scalar;
use mest_core::{Fit, equivalent_size};

use crate::InferenceError;
use crate::error::require;

/// What a fit made of its rows, with an entry for each in every slice.
#[derive(Clone, Copy, Debug)]
pub struct FittedRows<'a> {
    /// As [`Fit::squared_distances`].
    pub squared_distances: &'a [f64],
    /// As [`Fit::weights`].
    pub weights: &'a [f64],
    /// Those that the samples came with. Whole numbers are repetitions, and others count as Kish's
    /// equivalent number of equal ones.
    pub sample_weights: Option<&'a [f64]>,
    /// As [`Fit::nu`].
    pub nu: Option<f64>,
}

/// A row that took part.
pub(crate) struct Row {
    pub distance: f64,
    /// Its part of the sample weights, which add up to 1.
    pub share: f64,
    /// Its weight times its distance, in any units.
    pub pull: f64,
}

impl<'a> FittedRows<'a> {
    pub(crate) fn of<T: Scalar>(fit: &'a Fit<T>, sample_weights: Option<&'a [f64]>) -> Self {
        let (squared_distances, weights) = (fit.squared_distances(), fit.weights());
        Self { squared_distances, weights, sample_weights, nu: fit.nu() }
    }

    /// The rows that took part, and the number that they count as.
    pub(crate) fn used(&self) -> Result<(Vec<Row>, f64), InferenceError> {
        let lengths = [Some(self.weights), self.sample_weights];
        require(
            lengths.iter().flatten().all(|own| own.len() == self.squared_distances.len()),
            || "the fit's distances and weights differ in number".into(),
        )?;
        let each = self.squared_distances.iter().zip(self.weights).enumerate();
        let rows = each.map(|(row, (&distance, weight))| {
            let share = self.sample_weights.map_or(1.0, |own| own[row]);
            Row { distance, share, pull: weight * distance / share }
        });
        let took_part = |row: &(Row, &f64)| *row.1 > 0.0 && row.0.pull.is_finite();
        let mut rows = Vec::from_iter(rows.zip(self.weights).filter(took_part).map(|own| own.0));
        let shares = Vec::from_iter(rows.iter().map(|row| row.share));
        let total: f64 = shares.iter().sum();
        rows.iter_mut().for_each(|row| row.share /= total);
        let are_repetitions = shares.iter().all(|share| share.fract() == 0.0);
        Ok((rows, if are_repetitions { total } else { equivalent_size(&shares) as f64 }))
    }
}

pub(crate) fn mean(rows: &[Row], of: impl Fn(&Row) -> f64) -> f64 {
    rows.iter().map(|row| row.share * of(row)).sum()
}
