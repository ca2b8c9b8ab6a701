//! What follows from a scatter matrix: its eigen-decomposition, its correlations and its filters.

use ces_models::linalg::{AffineMap, adjoint, apply, conjugate, hermitian_eigen};
use ces_models::{Scalar, squared_norm};

use crate::{Ellipsoid, FitError};

/// A scatter matrix as Σ λ·vvᴴ.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigen<T> {
    /// The largest first. Those past the rank are zero.
    pub values: Vec<f64>,
    /// A row of unit length for each. Its largest entry is real and positive.
    pub vectors: Vec<T>,
}

impl<T: Scalar> Ellipsoid<T> {
    /// The eigenvalues and the principal directions of M.
    ///
    /// # Errors
    /// If M is not finite.
    pub fn eigen(&self) -> Result<Eigen<T>, FitError> {
        let (mut values, mut vectors) =
            hermitian_eigen(&self.scatter, self.dim()).ok_or(FitError::OutOfRange)?;
        values.iter_mut().for_each(|value| *value = value.max(0.0));
        values[self.rank()..].fill(0.0);
        for vector in vectors.chunks_exact_mut(self.dim()) {
            let larger = |a: T, b: T| if b.norm_sqr() > a.norm_sqr() { b } else { a };
            let largest = vector.iter().copied().fold(T::default(), larger);
            let size = largest.norm_sqr().sqrt();
            vector.iter_mut().for_each(|entry| *entry = *entry * largest.conj() / size);
        }
        Ok(Eigen { values, vectors })
    }

    /// The coordinates along the `count` leading eigenvectors of M, or as many as its rank. `None`
    /// if M is not finite.
    pub fn principal_components(&self, count: usize) -> Option<AffineMap<T>> {
        let (_, vectors) = hermitian_eigen(&self.scatter, self.dim())?;
        let axes = conjugate(&vectors[..count.min(self.rank()) * self.dim()]);
        Some(AffineMap { origin: self.location.clone(), axes })
    }

    /// Mᵢⱼ/√(Mᵢᵢ·Mⱼⱼ), row by row. A constant column's are NaN.
    pub fn correlation_entries(&self) -> Vec<T> {
        let dim = self.dim();
        let spreads = Vec::from_iter(self.scatter.iter().step_by(dim + 1).map(|v| v.re().sqrt()));
        let correlation = |(at, &entry): (usize, &T)| match (at / dim, at % dim) {
            (i, j) if i == j && spreads[i] > 0.0 => T::from(1.0),
            (i, j) => (entry / spreads[i] / spreads[j]).within(1.0),
        };
        self.scatter.iter().enumerate().map(correlation).collect()
    }

    /// Capon's minimum-variance weights w = M⁻¹p/(pᴴM⁻¹p), a row for each `steering` vector p. The
    /// filter's output is wᴴz, and it passes p unchanged.
    ///
    /// # Errors
    /// Unless each vector has m finite values, and a part in which the data varies.
    pub fn adaptive_weights(&self, steering: &[T]) -> Result<Vec<T>, FitError> {
        let (dim, rank) = (self.dim(), self.rank());
        let invalid = || {
            let requirement = format!("must have {dim} finite values, not all of them zero");
            FitError::invalid("a steering vector", requirement)
        };
        if steering.is_empty() || !steering.len().is_multiple_of(dim) {
            return Err(invalid());
        }
        let mut whitened = apply(&self.whitener, steering, dim);
        for vector in whitened.chunks_exact_mut(rank) {
            let gain = Some(squared_norm(vector)).filter(|own| own.is_normal());
            let gain = gain.ok_or_else(invalid)?;
            vector.iter_mut().for_each(|value| *value = *value / gain);
        }
        Ok(apply(&adjoint(&self.whitener, dim), &whitened, rank))
    }
}
