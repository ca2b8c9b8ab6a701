//! A functional of the scatter to second order, by central differences.

use ces_models::faer::Mat;
use ces_models::{Error, Field, Scalar, Scatter};

/// How a functional changes from the scatter LLᴴ to L(I + X)Lᴴ, for a small Hermitian X.
#[derive(Clone, Debug)]
pub struct Expansion<T> {
    /// At the scatter itself.
    pub value: f64,
    /// The G for which it changes by tr(GX).
    pub gradient: Mat<T>,
    /// The sum of its second derivatives along an orthonormal basis of the X.
    laplacian: f64,
    /// Its second derivative along the identity.
    along_size: f64,
}

impl<T: Scalar> Expansion<T> {
    /// From about m² calls of a smooth real `functional`, or 2m² for complex data. The `step` is in X.
    ///
    /// # Errors
    /// If the scatter is so nearly singular that a small change to it is not positive definite.
    pub fn new(
        scatter: &Scatter<T>,
        step: f64,
        mut functional: impl FnMut(&Scatter<T>) -> f64,
    ) -> Result<Self, Error> {
        let (m, factor, dim, value) =
            (scatter.matrix(), scatter.factor(), scatter.dim(), functional(scatter));
        let mut derivatives = |direction: &dyn Fn(usize, usize) -> T| -> Result<[f64; 2], Error> {
            let mut at = |step: f64| {
                let moved = Mat::from_fn(dim, dim, |row, column| {
                    m[(row, column)] + direction(row, column) * step
                });
                Scatter::new(moved.as_ref()).map(|moved| functional(&moved))
            };
            let (ahead, behind) = (at(step)?, at(-step)?);
            Ok([
                (ahead - behind) / (2.0 * step),
                ((ahead - value) + (behind - value)) / (step * step),
            ])
        };
        let [_, along_size] = derivatives(&|row, column| m[(row, column)])?;
        let (mut gradient, mut laplacian) = (Mat::from_fn(dim, dim, |_, _| T::default()), 0.0);
        for (i, j) in (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let parts = if i != j && T::FIELD == Field::Complex { 2 } else { 1 };
            for unit in [T::from(1.0), T::from_parts(0.0, 1.0)].into_iter().take(parts) {
                // X is (unit·eᵢeⱼᵀ + conj(unit)·eⱼeᵢᵀ)/2, whose squared norm is 1 or a half.
                let half = |row, column| unit * factor[(row, i)] * factor[(column, j)].conj() * 0.5;
                let [first, second] =
                    derivatives(&|row, column| half(row, column) + half(column, row).conj())?;
                gradient[(i, j)] += unit * first;
                laplacian += if i == j { second } else { 2.0 * second };
            }
            gradient[(j, i)] = gradient[(i, j)].conj();
        }
        Ok(Self { value, gradient, laplacian, along_size })
    }

    /// Its bias at an unbiased estimate whose [covariance](crate::Covariance::new) has these coefficients.
    pub fn bias(&self, first: f64, second: f64) -> f64 {
        0.5 * (T::FIELD.r() * first * self.laplacian + second * self.along_size)
    }
}
