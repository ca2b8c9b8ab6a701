//! Leaves rows with missing values, and fill values, out of a fit.

use std::ops::Range;

use ces_models::Scalar;

use super::repeats::{prominent_repeats, repeats};
use crate::estimator::tuning::gaussian_quantile;
use crate::{Control, Estimator, Fit, FitError, Fitter, Notice, Omission, Problems, Samples};

/// A fit, with the rows that were left out of it. Rows count from 0.
#[derive(Clone, Debug)]
pub struct Screened<T> {
    /// The fit of the other rows. It has a squared distance and a weight for every row.
    pub fit: Fit<T>,
    /// The rows that hold a NaN.
    pub missing: Vec<usize>,
    /// The fill values.
    pub fills: Vec<Fill>,
}

/// One row that is repeated many times, as no-data markers and zero padding are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    /// Where it occurs, in ascending order.
    pub rows: Vec<usize>,
    /// Why it is not taken for data.
    pub reason: FillReason,
}

/// Why a repeated row would distort a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FillReason {
    /// It is an outlier of the other rows.
    Outlying,
    /// Its share of the rows is above 1/(m + 1), where M-estimators break down, or above 1/√K,
    /// where it pulls harder than sampling noise.
    TooFrequent,
}

impl<T: Scalar> Screened<T> {
    /// The rows of all fill values, in ascending order.
    pub fn fill_rows(&self) -> Vec<usize> {
        let mut rows: Vec<usize> = self.fills.iter().flat_map(|fill| &fill.rows).copied().collect();
        rows.sort_unstable();
        rows
    }

    /// The weights that the fit gave to `samples`, before their distances counted.
    pub fn row_weights(&self, samples: &Samples<T>) -> Vec<f64> {
        weights_without(samples, self.missing.iter().chain(&self.fill_rows()))
    }

    /// What was left out, and whether the fit is singular.
    pub fn notices(&self) -> Vec<Notice> {
        let (rank, dim) = (self.fit.rank(), self.fit.location().len());
        let is_constant = |&column: &usize| self.fit.scatter()[(column, column)].re() == 0.0;
        let subspace =
            || Notice::Subspace { rank, dim, constant: (0..dim).filter(is_constant).collect() };
        let fills = self.fills.iter().map(|fill| Notice::left_out(Omission::Fill, &fill.rows));
        let others = [
            Notice::left_out(Omission::Missing, &self.missing),
            Notice::left_out_count(Omission::AtLocation, self.fit.zero_samples()),
            (rank < dim).then(subspace),
        ];
        fills.chain(others).flatten().collect()
    }
}

fn weights_without<'a, T: Scalar>(
    samples: &Samples<T>,
    rows: impl Iterator<Item = &'a usize>,
) -> Vec<f64> {
    let mut weights = samples.weights().map_or_else(|| vec![1.0; samples.len()], <[f64]>::to_vec);
    rows.for_each(|&row| weights[row] = 0.0);
    weights
}

impl Estimator {
    /// Fits a table as it really comes: leaves out the rows that hold a NaN, and the fill values,
    /// and says which they are.
    ///
    /// # Errors
    /// As [`Self::fit`], on the remaining rows.
    pub fn fit_screened<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Screened<T>, FitError> {
        self.validate(T::FIELD, samples.dim())?;
        samples.rows.validate(samples.rows.width)?;
        let mut suspects = prominent_repeats(&samples.rows);
        let fit_without = |missing: &[usize], suspects: &[Vec<usize>]| {
            if missing.is_empty() && suspects.is_empty() {
                return self.fit_with(samples, control);
            }
            let weights = weights_without(samples, missing.iter().chain(suspects.iter().flatten()));
            self.fit_with(&samples.clone().with_weights(&weights), control)
        };
        // The fit notices a NaN at once, which spares clean tables a pass of their own.
        let mut missing = Vec::new();
        let mut result = fit_without(&missing, &suspects);
        if let Err(FitError::NotFinite { .. }) = result {
            samples.rows.for_each_used(|index, row| {
                missing.extend(row.iter().any(|value| value.is_nan()).then_some(index))
            });
            result = fit_without(&missing, &suspects);
        }

        let reasons: Vec<Option<FillReason>> = match &result {
            Err(FitError::Cancelled) => return Err(FitError::Cancelled),
            Ok(rest) => suspects.iter().map(|rows| judge(rows, rest)).collect(),
            // The other rows cannot do without the repeated ones, which are therefore data.
            Err(_) => vec![None; suspects.len()],
        };
        if reasons.contains(&None) {
            let mut verdicts = reasons.iter();
            suspects.retain(|_| verdicts.next().is_some_and(Option::is_some));
            result = fit_without(&missing, &suspects);
        }
        let fills = suspects
            .into_iter()
            .zip(reasons.into_iter().flatten())
            .map(|(rows, reason)| Fill { rows, reason });
        Ok(Screened { fit: result?, missing, fills: fills.collect() })
    }
}

impl<T: Scalar> Fitter<'_, T> {
    /// [`Self::fit_range`] for problems as they really come. One with missing or fill values is
    /// fitted again by [`Estimator::fit_screened`]. `receive` gets each index and result, and whether
    /// rows were left out.
    ///
    /// # Errors
    /// Only if the progress callback cancels.
    pub fn fit_range_screened<P: Problems<T> + ?Sized>(
        &mut self,
        problems: &P,
        range: Range<usize>,
        mut receive: impl FnMut(usize, Result<&Fit<T>, FitError>, bool),
    ) -> Result<(), FitError> {
        let (estimator, control, mut buffer) = (self.estimator, self.control, Vec::new());
        let mut seen = vec![0; (8 * problems.shape().0).min(1 << 16).next_power_of_two()];
        self.fit_range(problems, range, |index, _, result| {
            if result.as_ref().is_ok_and(|fit| !repeats(fit.squared_distances(), index, &mut seen))
            {
                return receive(index, result, false);
            }
            let (samples, _) = problems.gather(index, &mut buffer);
            let has_gaps = matches!(result, Err(FitError::NotFinite { .. }));
            let is_whole = samples.rows.validate(samples.rows.width).is_ok();
            if !(has_gaps || is_whole && !prominent_repeats(&samples.rows).is_empty()) {
                return receive(index, result, false);
            }
            match estimator.fit_screened(&samples, &control) {
                Ok(Screened { fit, missing, fills }) => {
                    receive(index, Ok(&fit), !missing.is_empty() || !fills.is_empty());
                }
                Err(error) => receive(index, Err(error), false),
            }
        })
    }
}

fn judge<T: Scalar>(rows: &[usize], rest: &Fit<T>) -> Option<FillReason> {
    let distance = rest.squared_distances()[rows[0]];
    let others = rest.squared_distances().iter().zip(rest.weights());
    let further = others.filter(|&(&other, &weight)| weight > 0.0 && other >= distance).count();
    let samples = (rest.samples_used() + rows.len()) as f64;
    // The count guards heavy tails, where the Gaussian quantile alone would be too low.
    if distance > gaussian_quantile(T::FIELD, rest.rank(), 0.999)
        && further as f64 <= 0.01 * samples
    {
        Some(FillReason::Outlying)
    } else {
        (rows.len() as f64 * samples.sqrt().max(rest.rank() as f64 + 1.0) > samples)
            .then_some(FillReason::TooFrequent)
    }
}
