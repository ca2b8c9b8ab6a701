//! Fits of tables as they come: with missing or wrong cells, and with spikes.

use std::ops::Range;

use ces_models::Scalar;

use super::repeats::{prominent_repeats, repeats};
use crate::algorithm::relations;
use crate::{
    Amount, CellFit, Control, Estimator, Fit, FitError, Fitter, Notice, Omission, Presence,
    Problems, Samples, Shrinkage, Target,
};

/// A fit, with the rows that were left out of it. Rows count from 0.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Screened<T> {
    /// The fit of the other rows. It has a squared distance and a weight for every row.
    pub fit: Fit<T>,
    /// The rows that were left out for their NaNs.
    pub missing: Vec<usize>,
    /// The row and the column of each cell that [`Estimator::fit_cellwise`] treated as missing.
    pub wrong_cells: Vec<[usize; 2]>,
    /// The spikes that the fit counted once.
    pub fills: Vec<Fill>,
    /// What users should know of all that, and of the fit.
    pub notices: Vec<Notice>,
}

/// A [spike](Samples::spikes): one row that is repeated, as no-data markers and zero padding are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    /// Where it occurs, in ascending order.
    pub rows: Vec<usize>,
}

impl<T: Scalar> Screened<T> {
    /// With a notice of each thing that was left out, and of what makes the fit singular.
    pub fn new(fit: Fit<T>, missing: Vec<usize>, fills: Vec<Fill>) -> Self {
        let (rank, dim) = (fit.rank(), fit.location().len());
        let mut notices = Vec::from_iter(Notice::left_out(Omission::Missing, &missing));
        notices.extend(Notice::repeated(fills.iter().map(|fill| &fill.rows[..]), true));
        notices.extend(Notice::left_out_count(Omission::AtLocation, fit.zero_samples()));
        if rank < dim {
            let constant = Vec::from_iter((0..dim).filter(|&i| fit.scatter()[(i, i)].re() == 0.0));
            notices.push(Notice::Subspace { rank, dim });
            notices.extend(Notice::constant(constant));
            notices.extend(Notice::related(relations::of_singular(fit.ellipsoid())));
        }
        Self { fit, missing, wrong_cells: Vec::new(), fills, notices }
    }

    /// Adds the notices of the `partial` rows of `samples`, which the fit used.
    pub fn with_gaps(mut self, samples: &Samples<T>, partial: Vec<usize>) -> Self {
        if !partial.is_empty() {
            self.notices.push(Notice::Incomplete { rows: partial, are_fitted: true });
            self.notices.extend(samples.never_together());
        }
        self
    }

    /// Whether some rows took part with only some of their cells.
    pub fn has_partial_rows(&self) -> bool {
        let is_partial = |own: &Notice| matches!(own, Notice::Incomplete { are_fitted: true, .. });
        !self.wrong_cells.is_empty() || self.notices.iter().any(is_partial)
    }

    /// The repeats of each spike after its first row, in ascending order.
    pub fn fill_rows(&self) -> Vec<usize> {
        let mut rows = Vec::from_iter(self.fills.iter().flat_map(|fill| &fill.rows[1..]).copied());
        rows.sort_unstable();
        rows
    }

    /// The weights that the fit gave to `samples`, before their distances counted.
    pub fn row_weights(&self, samples: &Samples<T>) -> Vec<f64> {
        weights_without(samples, self.missing.iter().chain(&self.fill_rows()))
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
    /// Fits a table as it really comes. Rows with a NaN count with their other cells if the
    /// estimator [uses cells](Self::uses_cells), and are otherwise left out. A robust estimator
    /// counts each [spike](Samples::spikes) once, and the sample covariance counts everything.
    ///
    /// # Errors
    /// As [`Self::fit`], on the remaining rows.
    pub fn fit_screened<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Screened<T>, FitError> {
        self.validate(T::FIELD, samples.dim())?;
        samples.validate()?;
        let fit_without = |gaps: &Presence, spikes: &[Vec<usize>]| {
            if gaps.left_out.is_empty() && gaps.partial.is_empty() && spikes.is_empty() {
                return self.fit_with(samples, control);
            }
            let repeats = spikes.iter().flat_map(|rows| &rows[1..]);
            let weights = weights_without(samples, gaps.left_out.iter().chain(repeats));
            if gaps.partial.is_empty() {
                return self.fit_with(&samples.clone().with_weights(&weights), control);
            }
            samples.require_room(2, 4)?;
            let rows =
                Vec::from_iter(gaps.usable.iter().copied().filter(|&row| weights[row] > 0.0));
            let mut fit = self.fit_cells(samples, &rows, control)?;
            if let Some(Shrinkage { amount: Amount::Nonlinear, target }) = &self.shrinkage {
                fit.shrink_eigenvalues(samples, self.is_located(), *target == Target::Diagonal)?;
            }
            fit.score_unused(&samples.clone().with_weights(&weights));
            if self.method.has_free_scale() {
                fit.rescale(self.tyler_scale);
            }
            Ok(fit)
        };
        let (mut once, mut counted) = (samples.spikes(), Vec::new());
        if !self.method.is_robust() {
            counted.append(&mut once);
        }
        // The fit notices a NaN at once, which spares clean tables a pass of their own.
        let mut gaps = Presence::default();
        let mut result = fit_without(&gaps, &once);
        if let Err(FitError::NotFinite { .. }) = result {
            // For the rows' numbers and weights.
            samples.require_room(0, 2)?;
            gaps = if self.uses_cells() { samples.presence() } else { samples.whole_rows() };
            result = fit_without(&gaps, &once);
        }
        // Only whole rows show a subspace exactly, or what makes a fit singular.
        if matches!(result, Err(FitError::Subspace)) && !gaps.partial.is_empty() {
            gaps = samples.whole_rows();
            result = match fit_without(&gaps, &once) {
                Err(FitError::TooFewSamples { .. } | FitError::Shape(_)) => result,
                of_whole_rows => of_whole_rows,
            };
        }
        // The other rows cannot do without the repeats, which are therefore data.
        if matches!(result, Err(FitError::TooFewSamples { .. })) && !once.is_empty() {
            counted.append(&mut once);
            result = fit_without(&gaps, &[]);
        }
        let fills = once.into_iter().map(|rows| Fill { rows }).collect();
        let mut screened = Screened::new(result?, gaps.left_out, fills);
        screened.notices.extend(Notice::repeated(counted.iter().map(Vec::as_slice), false));
        Ok(screened.with_gaps(samples, gaps.partial))
    }

    /// [`Self::fit_screened`] for a table in which single cells are wrong: those that the rest of
    /// their row does not explain are treated as missing. Then most rows may hold one.
    ///
    /// # Errors
    /// Unless the estimator [uses cells](Self::uses_cells), and as [`Self::fit_screened`].
    pub fn fit_cellwise<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Screened<T>, FitError> {
        self.validate(T::FIELD, samples.dim())?;
        samples.validate()?;
        if !self.uses_cells() {
            let requirement =
                "works with SCM, Tyler, Huber and Student, without a structure, loading or a rank";
            return Err(FitError::invalid("a cellwise fit", requirement));
        }
        samples.require_room(4, 8)?;
        let (dim, gaps) = (samples.dim(), samples.presence());
        let needed = self.fewest_samples(dim);
        if gaps.usable.len() < needed {
            return Err(FitError::TooFewSamples { samples: gaps.usable.len(), dim, needed });
        }
        let mut values = samples.read(0..samples.len(), &mut Vec::new()).to_vec();
        let weights = weights_without(samples, gaps.left_out.iter());
        let mut wrong = CellFit::new(samples, &gaps.usable)?.model()?.wrong_cells(&values);
        wrong.retain(|cell| weights[cell / dim] > 0.0);
        wrong.iter().for_each(|&cell| values[cell] = T::from(f64::NAN));
        let cleaned = samples.alike(&values).with_missing(crate::Missing::Use);
        let Screened { fit, fills, .. } =
            self.fit_screened(&cleaned.with_weights(&weights), control)?;
        let mut screened =
            Screened::new(fit, gaps.left_out, fills).with_gaps(samples, gaps.partial);
        screened.wrong_cells = wrong.iter().map(|cell| [cell / dim, cell % dim]).collect();
        Ok(screened)
    }
}

impl<T: Scalar> Fitter<'_, T> {
    /// [`Self::fit_range`] for problems as they really come. One with missing values or a spike is
    /// fitted again by [`Estimator::fit_screened`]. `receive` gets each index and result, and whether
    /// it had either.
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
                Ok(Screened { fit, fills, .. }) => {
                    receive(index, Ok(&fit), has_gaps || !fills.is_empty())
                }
                Err(error) => receive(index, Err(error), false),
            }
        })
    }
}
