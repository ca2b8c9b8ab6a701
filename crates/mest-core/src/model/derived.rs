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
        let (mut values, mut vectors) = self.graded_eigen().ok_or(FitError::OutOfRange)?;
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

    /// With the largest variances first, small eigenvalues keep their digits whatever the columns' units.
    fn graded_eigen(&self) -> Option<(Vec<f64>, Vec<T>)> {
        let (dim, mut order) = (self.dim(), Vec::from_iter(0..self.dim()));
        let entry = |row: usize, column: usize| self.scatter[row * dim + column];
        order.sort_by(|&a, &b| entry(b, b).re().total_cmp(&entry(a, a).re()));
        let graded =
            Vec::from_iter((0..dim * dim).map(|at| entry(order[at / dim], order[at % dim])));
        let ((values, found), mut vectors) = (hermitian_eigen(&graded, dim)?, graded);
        for (at, value) in found.into_iter().enumerate() {
            vectors[at - at % dim + order[at % dim]] = value;
        }
        Some((values, vectors))
    }

    /// The coordinates along the `count` leading eigenvectors of M, or as many as its rank. `None`
    /// if M is not finite.
    pub fn principal_components(&self, count: usize) -> Option<AffineMap<T>> {
        let (_, vectors) = self.graded_eigen()?;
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
            let requirement =
                format!("must have {dim} finite values, and a part in which the data varies");
            FitError::invalid("a steering vector", requirement)
        };
        if steering.is_empty() || !steering.len().is_multiple_of(dim) {
            return Err(invalid());
        }
        let mut whitened = apply(&self.whitener, steering, dim);
        let sizes = |values: &[T]| Vec::from_iter(values.iter().map(|own| own.norm_sqr()));
        let terms = apply(&sizes(&self.whitener), &sizes(steering), dim);
        for (vector, terms) in whitened.chunks_exact_mut(rank).zip(terms.chunks_exact(rank)) {
            // What is left where the terms cancel is rounding.
            let least = f64::EPSILON * terms.iter().sum::<f64>();
            let gain = Some(squared_norm(vector)).filter(|&own| own.is_normal() && own > least);
            let gain = gain.ok_or_else(invalid)?;
            vector.iter_mut().for_each(|value| *value = *value / gain);
        }
        Ok(apply(&adjoint(&self.whitener, dim), &whitened, rank))
    }
}
