//! Diagonal loading of an estimate.

use ces_models::linalg::hermitian_eigen;
use ces_models::{Scalar, Scatter};
use faer::MatRef;

use crate::{Ellipsoid, Fit, FitError, Loading, Samples, median};

/// The noise's power in one of `dim` variables, from the `eigenvalues` that are not zero in the
/// moments of so many `directions`. Fewer of those than variables share all of the noise.
pub fn noise_floor(eigenvalues: &[f64], directions: usize, dim: usize) -> f64 {
    let typical = median(eigenvalues.iter().copied()).unwrap_or_default();
    typical * directions.min(dim) as f64 / dim as f64
}

impl<T: Scalar> Fit<T> {
    /// Of a fit of `samples`, which span so many `directions`.
    pub(crate) fn load(
        &mut self,
        loading: Loading,
        samples: &Samples<T>,
        directions: usize,
    ) -> Result<(), FitError> {
        let own_floor = || {
            let spectrum = hermitian_eigen(self.ellipsoid.scatter_entries(), samples.dim())?;
            Some(noise_floor(&spectrum.0[..self.rank().min(directions)], directions, samples.dim()))
        };
        let level =
            loading.ratio() * loading.noise.or_else(own_floor).ok_or(FitError::OutOfRange)?;
        let scatter = self.with_noise(level).map_err(|_| FitError::Subspace)?;
        let ellipsoid = Ellipsoid::new(self.location(), &scatter)?;
        let distances = ellipsoid.squared_distances(samples)?;
        self.replace(ellipsoid, distances.into_iter().enumerate());
        self.summary.loading = level;
        Ok(())
    }

    /// The scatter that the samples of a fit with this `loading` are likely to have: the estimate
    /// without it, but with the noise of the directions that few samples miss.
    ///
    /// # Errors
    /// If that is too close to singular.
    pub fn unloaded(&self, loading: Loading) -> Result<Scatter<T>, ces_models::Error> {
        let missed = (self.ellipsoid.dim() as f64 / self.samples_used() as f64).min(1.0);
        self.with_noise(self.loading() * (missed / loading.ratio() - 1.0))
    }

    fn with_noise(&self, power: f64) -> Result<Scatter<T>, ces_models::Error> {
        let (mut entries, dim) = (self.ellipsoid.scatter_entries().to_vec(), self.ellipsoid.dim());
        entries.iter_mut().step_by(dim + 1).for_each(|variance| *variance += T::from(power));
        Scatter::new(MatRef::from_row_major_slice(&entries, dim, dim))
    }
}
