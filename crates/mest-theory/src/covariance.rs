//! Σ and Ω, kept as two coefficients and a scatter matrix.

use ces_models::faer::{Mat, MatRef};
use ces_models::linalg::hermitian_eigen;
use ces_models::{Error, Field, Scalar, Scatter};

use crate::Expansion;

/// Of a functional's central differences, in whitened coordinates.
const STEP: f64 = 1e-5;

/// The covariance Σ of vec(X), for a random Hermitian matrix X, or its pseudo-covariance Ω.
///
/// For complex data Σ = first·Mᵀ ⊗ M + second·vec(M)vec(M)ᴴ, and for real data
/// Σ = first·(I + K)(M ⊗ M) + second·vec(M)vec(M)ᵀ, with K the commutation matrix. Ω = ΣK.
/// vec stacks the columns, so entry (i, j) of X is element i + m·j.
#[derive(Clone, Copy, Debug)]
pub struct Covariance<'a, T> {
    first: f64,
    second: f64,
    scatter: &'a Scatter<T>,
    is_pseudo: bool,
}

impl<'a, T: Scalar> Covariance<'a, T> {
    /// Σ with these coefficients. The SCM of Gaussian data has 1 and 0 (Eq. 7).
    pub fn new(first: f64, second: f64, scatter: &'a Scatter<T>) -> Self {
        Self { first, second, scatter, is_pseudo: false }
    }

    /// Ω = E\[vec(X)vec(X)ᵀ\]. For real data it equals Σ.
    pub fn pseudo(self) -> Self {
        Self { is_pseudo: true, ..self }
    }

    /// d₁, d₂ and d₃ of Remark III.1. For M = I they are the variance of a diagonal entry, that of an
    /// off-diagonal entry, and the covariance of two diagonal entries.
    pub fn distinct_entries(&self) -> [f64; 3] {
        [T::FIELD.r() * self.first + self.second, self.first, self.second]
    }

    /// E\[Xᵢⱼ conj(Xₖₗ)\] for Σ, or E\[Xᵢⱼ Xₖₗ\] for Ω.
    ///
    /// # Panics
    /// If an index is m or more.
    pub fn entry(&self, (i, j): (usize, usize), (k, l): (usize, usize)) -> T {
        let (k, l) = if self.is_pseudo { (l, k) } else { (k, l) };
        let m = self.scatter.matrix();
        let mut kronecker = m[(i, k)] * m[(l, j)];
        if T::FIELD == Field::Real {
            kronecker += m[(i, l)] * m[(k, j)];
        }
        kronecker * self.first + m[(i, j)] * m[(l, k)] * self.second
    }

    /// The whole m² × m² matrix.
    pub fn to_matrix(&self) -> Mat<T> {
        let dim = self.scatter.dim();
        Mat::from_fn(dim * dim, dim * dim, |row, column| {
            self.entry((row % dim, row / dim), (column % dim, column / dim))
        })
    }

    /// The product with vec(`matrix`), as an m × m matrix again, in O(m³) operations.
    ///
    /// # Panics
    /// If `matrix` is not m × m.
    pub fn apply(&self, matrix: MatRef<'_, T>) -> Mat<T> {
        let (m, dim) = (self.scatter.matrix(), self.scatter.dim());
        assert_eq!(matrix.shape(), (dim, dim), "the matrix has another dimension");
        let x = if self.is_pseudo { matrix.transpose() } else { matrix };
        let product = |left: MatRef<'_, T>, right: MatRef<'_, T>| {
            Mat::<T>::from_fn(dim, dim, |i, j| (0..dim).map(|k| left[(i, k)] * right[(k, j)]).sum())
        };
        let half = product(m, x);
        let (trace, sandwich) =
            ((0..dim).map(|i| half[(i, i)]).sum::<T>(), product(half.as_ref(), m));
        Mat::from_fn(dim, dim, |i, j| {
            let mirrored = if T::FIELD == Field::Real { sandwich[(j, i)] } else { T::default() };
            (sandwich[(i, j)] + mirrored) * self.first + m[(i, j)] * trace * self.second
        })
    }

    /// The variance of tr(GX), for a Hermitian G: the delta method, for a functional with gradient G.
    ///
    /// # Panics
    /// If `gradient` is not m × m.
    pub fn variance_along(&self, gradient: MatRef<'_, T>) -> f64 {
        let (image, dim) = (Self { is_pseudo: false, ..*self }.apply(gradient), self.scatter.dim());
        (0..dim * dim)
            .map(|at| (at % dim, at / dim))
            .map(|at| (gradient[at].conj() * image[at]).re())
            .sum()
    }

    /// The delta method for any smooth real `functional` of the scatter: K times its variance.
    ///
    /// The gradient comes from about 2m² calls, and is good to about 1e-9 in any units.
    ///
    /// # Errors
    /// If the scatter is so nearly singular that a small change to it is not positive definite.
    pub fn variance_of(&self, functional: impl FnMut(&Scatter<T>) -> f64) -> Result<f64, Error> {
        let gradient = Expansion::new(self.scatter, STEP, functional)?.gradient;
        let white = Scatter::identity(self.scatter.dim());
        Ok(Covariance::new(self.first, self.second, &white).variance_along(gradient.as_ref()))
    }

    /// The covariances of the eigenvalues, the largest first, if they are distinct:
    /// λᵢλⱼ(r·first·δᵢⱼ + second).
    pub fn of_eigenvalues(&self) -> Mat<f64> {
        let (values, [own, _, common]) = (self.eigenvalues(), self.distinct_entries());
        Mat::from_fn(values.len(), values.len(), |i, j| {
            values[i] * values[j] * if i == j { own } else { common }
        })
    }

    /// The mean squared sine of the angle by which each eigenvector turns: first·Σₖ λⱼλₖ/(λⱼ − λₖ)².
    pub fn of_directions(&self) -> Vec<f64> {
        let values = self.eigenvalues();
        let turn = |(j, own): (usize, &f64)| {
            let others = values.iter().enumerate().filter(|other| other.0 != j);
            self.first * others.map(|(_, other)| own * other / (own - other).powi(2)).sum::<f64>()
        };
        values.iter().enumerate().map(turn).collect()
    }

    fn eigenvalues(&self) -> Vec<f64> {
        hermitian_eigen(self.scatter.as_slice(), self.scatter.dim()).expect("a scatter is finite").0
    }
}
