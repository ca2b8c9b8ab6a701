//! The simulated problem that stands for a real fit.

use ces_models::{Law, Scalar, Scatter};
use mest_core::{Estimator, Fit};

use crate::{Error, Setting};

/// A [`Setting`] but for its law.
pub struct Design<'a, T> {
    estimator: &'a Estimator,
    dim: usize,
    samples: usize,
    /// An estimator that is not affine equivariant is calibrated at the fitted scatter.
    scatter: Option<Scatter<T>>,
}

impl<'a, T: Scalar> Design<'a, T> {
    /// `distances` are NaN for the rows that were left out.
    pub fn new(
        estimator: &'a Estimator,
        fit: &Fit<T>,
        weights: Option<&[f64]>,
        distances: &[f64],
    ) -> Result<Self, Error> {
        let samples = weights.map_or(fit.samples_used(), |weights| {
            let used = weights.iter().zip(distances).filter(|(_, distance)| !distance.is_nan());
            let size = equivalent_size(used.map(|(&weight, _)| weight));
            size.max(estimator.fewest_samples(fit.rank()) + 1).min(fit.samples_used())
        });
        let scatter =
            (!estimator.is_unconstrained()).then(|| Scatter::new(fit.scatter())).transpose()?;
        Ok(Self { estimator, dim: fit.rank(), samples, scatter })
    }

    pub fn setting(&self, law: Law) -> Result<Setting, Error> {
        let setting = Setting::new(T::FIELD, self.dim, self.samples, self.estimator, law)?;
        self.scatter.iter().try_fold(setting, Setting::at_scatter)
    }
}

/// Kish's number of equal weights that give a mean as steady as these do.
fn equivalent_size(weights: impl Iterator<Item = f64> + Clone) -> usize {
    let largest = weights.clone().fold(0.0, f64::max);
    let shares = weights.map(|weight| weight / largest);
    let sum: f64 = shares.clone().sum();
    (sum * sum / shares.map(|share| share * share).sum::<f64>()).round() as usize
}
