//! A distribution with outliers from another.

use rand::distr::Distribution;
use rand::{Rng, RngExt};

use crate::error::{require_dim, require_probability};
use crate::radial::ln_sum;
use crate::{Elliptical, Error, Scalar};

/// A mixture whose outliers have their own law, scatter and location.
///
/// The mixture need not be elliptical. [`Law::Contaminated`](crate::Law::Contaminated) is the case
/// that is, and has a theory.
#[derive(Clone, Debug)]
pub struct Contaminated<T> {
    clean: Elliptical<T>,
    outliers: Elliptical<T>,
    epsilon: f64,
}

impl<T: Scalar> Contaminated<T> {
    /// Each sample comes from `outliers` with probability `epsilon`, and from `clean` otherwise.
    ///
    /// # Errors
    /// If the dimensions differ, or `epsilon` is not a probability.
    pub fn new(clean: Elliptical<T>, outliers: Elliptical<T>, epsilon: f64) -> Result<Self, Error> {
        require_dim("the outliers' distribution", outliers.dim(), clean.dim())?;
        Ok(Self { clean, outliers, epsilon: require_probability("the outliers' share", epsilon)? })
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.clean.dim()
    }

    /// The logarithm of the density at `sample`.
    ///
    /// # Panics
    /// If `sample` does not have m values.
    pub fn ln_density(&self, sample: &[T]) -> f64 {
        ln_sum(
            (-self.epsilon).ln_1p() + self.clean.ln_density(sample),
            self.epsilon.ln() + self.outliers.ln_density(sample),
        )
    }

    /// Fills the rows of `samples`, and returns the indices of those that are outliers.
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn fill<R: Rng + ?Sized>(&self, rng: &mut R, samples: &mut [T]) -> Vec<usize> {
        self.clean.fill(rng, samples);
        let mut replaced = Vec::new();
        for (index, row) in samples.chunks_exact_mut(self.clean.dim()).enumerate() {
            if rng.random_bool(self.epsilon) {
                self.outliers.fill(rng, row);
                replaced.push(index);
            }
        }
        replaced
    }
}

impl<T: Scalar> Distribution<Vec<T>> for Contaminated<T> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Vec<T> {
        if rng.random_bool(self.epsilon) { &self.outliers } else { &self.clean }.sample(rng)
    }
}
