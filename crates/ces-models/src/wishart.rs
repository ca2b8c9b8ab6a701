//! Sums of outer products, and their law for Gaussian vectors.

use std::f64::consts::PI;

use bytemuck::cast_slice_mut;
use faer::Mat;
use rand::Rng;
use rand::distr::Distribution;
use rand_distr::{Gamma, StandardNormal};

use crate::error::require;
use crate::linalg::{outer_products, row_major};
use crate::special::ln_gamma;
use crate::{Error, Scalar, Scatter};

/// Writes (1/K) Σ zzᴴ over the rows z of `samples` into the row-major m × m `matrix`.
///
/// Of Gaussian cores, this is the SCM that the paper compares M-estimators with.
///
/// # Panics
/// Unless `matrix` is square and not empty, and `samples` holds whole rows of its width.
pub fn second_moment<T: Scalar>(samples: &[T], matrix: &mut [T]) {
    let dim = matrix.len().isqrt();
    assert!(
        dim > 0 && dim * dim == matrix.len() && samples.len().is_multiple_of(dim),
        "the shapes do not match"
    );
    outer_products(matrix, samples, dim as f64 / samples.len() as f64);
}

/// The real or complex Wishart law: that of Σ xxᴴ over K Gaussian vectors of covariance M.
///
/// It is drawn through Bartlett's decomposition, at a cost that does not depend on K.
#[derive(Clone, Debug)]
pub struct Wishart<T> {
    scale: Scatter<T>,
    degrees: f64,
    /// The laws of the squared diagonal of Bartlett's triangle.
    pivots: Vec<Gamma<f64>>,
}

impl<T: Scalar> Wishart<T> {
    /// The law with mean `degrees` × `scale`. The degrees of freedom need not be whole.
    ///
    /// # Errors
    /// Unless `degrees` is finite and above m − 1.
    pub fn new(scale: Scatter<T>, degrees: f64) -> Result<Self, Error> {
        let (name, expected) =
            ("the degrees of freedom", "finite and above the dimension less one");
        require(name, degrees, degrees.is_finite(), expected)?;
        let r = T::FIELD.r();
        let pivots = (0..scale.dim())
            .map(|i| Gamma::new((degrees - i as f64) / r, r))
            .collect::<Result<_, _>>();
        Ok(Self {
            pivots: pivots.map_err(|_| Error::InvalidParameter {
                name,
                value: degrees,
                expected,
            })?,
            scale,
            degrees,
        })
    }

    /// The logarithm of the density at `matrix`.
    ///
    /// # Panics
    /// If `matrix` has another dimension.
    pub fn ln_density(&self, matrix: &Scatter<T>) -> f64 {
        let dim = self.scale.dim();
        assert_eq!(matrix.dim(), dim, "the matrix has another dimension");
        let (m, r, degrees) = (dim as f64, T::FIELD.r(), self.degrees);
        let mut columns = row_major(matrix.factor().transpose());
        let trace: f64 = self.scale.squared_distances(&mut columns).sum();
        let ln_gammas: f64 = (0..dim).map(|i| ln_gamma((degrees - i as f64) / r)).sum();
        let normaliser =
            degrees * (m * r.ln() + self.scale.ln_det()) + 0.5 * m * (m - 1.0) * PI.ln();
        ((degrees - m + 1.0 - r) * matrix.ln_det() - trace - normaliser) / r - ln_gammas
    }
}

impl<T: Scalar> Distribution<Mat<T>> for Wishart<T> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Mat<T> {
        let (dim, deviation) = (self.scale.dim(), (T::FIELD.r() / 2.0).sqrt());
        let mut columns = vec![T::default(); dim * dim];
        for (j, (column, pivot)) in columns.chunks_exact_mut(dim).zip(&self.pivots).enumerate() {
            column[j] = T::from(pivot.sample(rng).sqrt());
            let normal = || deviation * Distribution::<f64>::sample(&StandardNormal, rng);
            cast_slice_mut(&mut column[j + 1..]).fill_with(normal);
        }
        self.scale.colour(&mut columns);
        let mut sum = vec![T::default(); dim * dim];
        outer_products(&mut sum, &columns, 1.0);
        Mat::from_fn(dim, dim, |row, column| sum[row * dim + column])
    }
}
