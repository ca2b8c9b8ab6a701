//! The fits of a series' windows, side by side in arrays.

use ces_models::Scalar;

use crate::{Control, Estimator, FitError, Notice, Samples, Windows, is_missing};

/// Each list has an entry, or a run of m or m² entries, for each window. A window that could not be
/// fitted has NaN.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rolled<T> {
    /// The last row of each.
    pub last_rows: Vec<usize>,
    /// The locations, with NaN for a column that has no value in the window.
    pub locations: Vec<T>,
    /// The scatter matrices, row by row.
    pub scatters: Vec<T>,
    /// See [`Estimator::covariance_factor`]. NaN where there is no covariance.
    pub covariance_factors: Vec<f64>,
    /// The windows that could not be fitted, each with the cause.
    pub errors: Vec<(usize, FitError)>,
    /// What users should know of them.
    pub notices: Vec<Notice>,
}

impl Estimator {
    /// [`Self::roll`], keeping each window's estimate.
    ///
    /// # Errors
    /// As [`Self::roll`], or the first window's if none can be fitted.
    pub fn rolling<T: Scalar>(
        &self,
        samples: &Samples<T>,
        windows: &Windows,
        control: &Control,
    ) -> Result<Rolled<T>, FitError> {
        // Each window's fit is held twice while they are put together.
        let each = (samples.dim() + 1).saturating_pow(2).saturating_mul(2 * size_of::<T>()) + 64;
        crate::memory::require_memory(windows.count(samples.len()).saturating_mul(each))?;
        let fits = self.roll(samples, windows, control, |window| {
            let fit = window.fit.map(|fit| {
                let factor = self.covariance_factor(fit, window.samples, &[]).unwrap_or(f64::NAN);
                let mut location = fit.location().to_vec();
                for &column in window.stale.iter().filter(|&&own| is_unseen(window.samples, own)) {
                    location[column] = T::from(f64::NAN);
                }
                (location, fit.ellipsoid().scatter_entries().to_vec(), factor)
            });
            (window.rows.end - 1, fit, window.stale.to_vec())
        })?;
        let (dim, mut rolled, mut stale) = (samples.dim(), Rolled::default(), Vec::new());
        let (blank, mut stale_windows) = (T::from(f64::NAN), 0);
        rolled.scatters.reserve(fits.len() * dim * dim);
        for (index, (last_row, fit, columns)) in fits.into_iter().enumerate() {
            let (location, scatter, factor) = fit.unwrap_or_else(|error| {
                rolled.errors.push((index, error));
                (vec![blank; dim], vec![blank; dim * dim], f64::NAN)
            });
            rolled.last_rows.push(last_row);
            rolled.locations.extend(location);
            rolled.scatters.extend(scatter);
            rolled.covariance_factors.push(factor);
            stale_windows += usize::from(!columns.is_empty());
            stale.extend(columns);
        }
        if rolled.errors.len() == rolled.last_rows.len() {
            return Err(rolled.errors.swap_remove(0).1);
        }
        stale.sort_unstable();
        stale.dedup();
        rolled.notices.extend(
            (stale_windows > 0).then_some(Notice::Stale { columns: stale, windows: stale_windows }),
        );
        if let Some((_, first)) = rolled.errors.first() {
            let rows = Vec::from_iter(rolled.errors.iter().map(|error| rolled.last_rows[error.0]));
            rolled
                .notices
                .extend(Notice::left_out(crate::Omission::Unfitted(first.to_string()), &rows));
        }
        Ok(rolled)
    }
}

fn is_unseen<T: Scalar>(samples: &Samples<T>, column: usize) -> bool {
    samples
        .columns(&[column])
        .read(0..samples.len(), &mut Vec::new())
        .iter()
        .all(|&own| is_missing(own))
}
