//! The complex normal law that need not be circular.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::MatRef;
use rand::Rng;
use rand::distr::Distribution;

use crate::error::require_dim;
use crate::{Complex64, Elliptical, Error, Law, Scatter};

/// CN(μ, C, P) of Eq. (1), with covariance C = E\[zzᴴ\] and pseudo-covariance P = E\[zzᵀ\] about μ.
#[derive(Clone, Debug)]
pub struct NoncircularNormal {
    /// The real Gaussian law of (Re z₁, Im z₁, Re z₂, …).
    parts: Elliptical<f64>,
}

impl NoncircularNormal {
    /// The law with this mean, covariance and pseudo-covariance.
    ///
    /// # Errors
    /// If the sizes differ, the mean is not finite, or P is not symmetric or is too large for C.
    pub fn new(
        mean: &[Complex64],
        covariance: &Scatter<Complex64>,
        pseudo_covariance: MatRef<'_, Complex64>,
    ) -> Result<Self, Error> {
        let dim = covariance.dim();
        require_dim("the mean", mean.len(), dim)?;
        require_dim("the pseudo-covariance", pseudo_covariance.nrows(), dim)?;
        require_dim("the pseudo-covariance", pseudo_covariance.ncols(), dim)?;
        let entry = |row: usize, column: usize| {
            let at = (row / 2, column / 2);
            let (c, p) = (covariance.matrix()[at], pseudo_covariance[at]);
            0.5 * [[c.re + p.re, p.im - c.im], [c.im + p.im, c.re - p.re]][row % 2][column % 2]
        };
        let rows: Vec<Vec<f64>> = (0..2 * dim)
            .map(|row| (0..2 * dim).map(|column| entry(row, column)).collect())
            .collect();
        let scatter = Scatter::from_rows(&rows).map_err(|_| Error::InvalidPseudoCovariance)?;
        Ok(Self {
            parts: Elliptical::new(Law::Gaussian, scatter)?
                .with_location(cast_slice(mean).to_vec())?,
        })
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.parts.dim() / 2
    }

    /// The logarithm of the density at `sample`.
    ///
    /// # Panics
    /// If `sample` does not have m values.
    pub fn ln_density(&self, sample: &[Complex64]) -> f64 {
        self.parts.ln_density(cast_slice(sample))
    }

    /// Fills the rows of `samples`.
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn fill<R: Rng + ?Sized>(&self, rng: &mut R, samples: &mut [Complex64]) {
        self.parts.fill(rng, cast_slice_mut(samples));
    }
}

impl Distribution<Vec<Complex64>> for NoncircularNormal {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Vec<Complex64> {
        cast_slice(&self.parts.sample(rng)).to_vec()
    }
}
