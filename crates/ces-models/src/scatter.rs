//! A positive definite matrix with its Cholesky factor.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::MatRef;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::require;
use crate::linalg::{cholesky, conjugate, multiply, row_major, solve_lower, squared_norm};
use crate::{Error, Scalar};

/// How far mirrored entries may differ, as a correlation. Single-precision input stays within it.
const ASYMMETRY: f64 = 1e-6;

/// Fewer samples than this are quicker in a plain loop than through faer.
const FEW_SAMPLES: usize = 4;

/// How many real numbers are coloured at a time, through a buffer on the stack.
const BLOCK: usize = 2048;

/// A scatter matrix M: Hermitian, positive definite, and checked once, when it is built.
///
/// Entry (i, j) is proportional to E\[zᵢ conj(zⱼ)\]. It holds the lower triangular L with M = LLᴴ.
/// No check depends on the columns' units. Samples are the rows of a row-major slice, and the matrix
/// serialises as a list of rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Scatter<T> {
    dim: usize,
    /// Row-major.
    matrix: Vec<T>,
    /// Column-major, with zeros above the diagonal.
    factor: Vec<T>,
    is_identity: bool,
}

impl<T: Scalar> Scatter<T> {
    /// Checks and factorises `matrix`. Asymmetry from rounding is averaged away.
    ///
    /// # Errors
    /// If it is empty, not square, not finite, not Hermitian, or singular to working precision.
    pub fn new(matrix: MatRef<'_, T>) -> Result<Self, Error> {
        let matrix = hermitian_entries(matrix)?;
        let dim = matrix.len().isqrt();
        let mut factor = conjugate(&matrix);
        cholesky(&mut factor, dim).map_err(|column| Error::NotPositiveDefinite { column })?;
        for (column, entries) in factor.chunks_exact_mut(dim).enumerate() {
            entries[..column].fill(T::default());
            let unexplained =
                (entries[column].re() / matrix[column * (dim + 1)].re().sqrt()).powi(2);
            if unexplained <= 4.0 * dim as f64 * f64::EPSILON {
                return Err(Error::NotPositiveDefinite { column });
            }
        }
        let is_identity =
            matrix.iter().enumerate().all(|(at, &entry)| entry == identity_entry(at, dim));
        Ok(Self { dim, matrix, factor, is_identity })
    }

    /// [`Scatter::new`] for a list of rows.
    ///
    /// # Errors
    /// As [`Scatter::new`].
    pub fn from_rows(rows: &[impl AsRef<[T]>]) -> Result<Self, Error> {
        let dim = rows.len();
        if let Some(row) = rows.iter().find(|row| row.as_ref().len() != dim) {
            return Err(Error::NotSquare { rows: dim, columns: row.as_ref().len() });
        }
        let entries: Vec<T> = rows.iter().flat_map(AsRef::as_ref).copied().collect();
        Self::new(MatRef::from_row_major_slice(&entries, dim, dim))
    }

    /// The identity matrix.
    ///
    /// # Panics
    /// If `dim` is 0.
    pub fn identity(dim: usize) -> Self {
        assert!(dim > 0, "a scatter matrix has at least one row");
        let matrix: Vec<T> = (0..dim * dim).map(|at| identity_entry(at, dim)).collect();
        Self { dim, factor: matrix.clone(), matrix, is_identity: true }
    }

    /// The Toeplitz matrix with ρ^(i−j) on and below the diagonal, and its conjugate above.
    ///
    /// # Errors
    /// Unless `dim` > 0 and |ρ| < 1.
    pub fn toeplitz(dim: usize, rho: T) -> Result<Self, Error> {
        let modulus = rho.norm_sqr().sqrt();
        require("the modulus of the correlation rho", modulus, modulus < 1.0, "below 1")?;
        let powers: Vec<T> = std::iter::successors(Some(T::from(1.0)), |&power| Some(power * rho))
            .take(dim)
            .collect();
        let entry = |i: usize, j: usize| if i >= j { powers[i - j] } else { powers[j - i].conj() };
        let entries: Vec<T> = (0..dim * dim).map(|at| entry(at / dim, at % dim)).collect();
        Self::new(MatRef::from_row_major_slice(&entries, dim, dim))
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The matrix M.
    pub fn matrix(&self) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(&self.matrix, self.dim, self.dim)
    }

    /// The entries of M, row by row.
    pub fn as_slice(&self) -> &[T] {
        &self.matrix
    }

    /// The lower Cholesky factor L, with zeros above its diagonal.
    pub fn factor(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice(&self.factor, self.dim, self.dim)
    }

    /// Whether M is exactly the identity.
    pub fn is_identity(&self) -> bool {
        self.is_identity
    }

    /// The logarithm of the determinant of M.
    pub fn ln_det(&self) -> f64 {
        2.0 * self.factor.iter().step_by(self.dim + 1).map(|pivot| pivot.re().ln()).sum::<f64>()
    }

    /// Replaces each sample z by L⁻¹z, whose scatter is the identity.
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn whiten(&self, samples: &mut [T]) {
        let count = self.count(samples);
        if self.is_identity {
            return;
        }
        if count >= FEW_SAMPLES {
            return solve_lower(&self.factor, samples, self.dim);
        }
        for sample in samples.chunks_exact_mut(self.dim) {
            for (j, column) in self.factor.chunks_exact(self.dim).enumerate() {
                let white = sample[j] / column[j].re();
                sample[j] = white;
                add_multiple(&mut sample[j + 1..], &column[j + 1..], -white);
            }
        }
    }

    /// Replaces the Hermitian, row-major `matrix` A by L⁻¹AL⁻ᴴ.
    ///
    /// # Panics
    /// If it is not m × m.
    pub fn whiten_matrix(&self, matrix: &mut [T]) {
        assert_eq!(matrix.len(), self.matrix.len(), "the matrix has another dimension");
        if self.is_identity {
            return;
        }
        // Whitening the rows multiplies by L⁻ᵀ on the right. Between conjugates, that is L⁻ᴴ.
        let conjugate =
            |matrix: &mut [T]| matrix.iter_mut().for_each(|entry| *entry = entry.conj());
        conjugate(matrix);
        self.whiten(matrix);
        for row in 0..self.dim {
            (0..row)
                .for_each(|column| matrix.swap(row * self.dim + column, column * self.dim + row));
        }
        conjugate(matrix);
        self.whiten(matrix);
        conjugate(matrix);
    }

    /// Replaces each sample n by Ln: the inverse of [`Scatter::whiten`].
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn colour(&self, samples: &mut [T]) {
        let count = self.count(samples);
        if self.is_identity {
            return;
        }
        let width = self.dim * T::FIELD.parts();
        if count.min(BLOCK / width) >= FEW_SAMPLES {
            let mut white = [0.0; BLOCK];
            for block in cast_slice_mut::<T, f64>(samples).chunks_mut(BLOCK / width * width) {
                let white = &mut white[..block.len()];
                white.copy_from_slice(block);
                multiply(cast_slice_mut(block), cast_slice(white), &self.factor, self.dim);
            }
            return;
        }
        for sample in samples.chunks_exact_mut(self.dim) {
            for (j, column) in self.factor.chunks_exact(self.dim).enumerate().rev() {
                let white = std::mem::take(&mut sample[j]);
                add_multiple(&mut sample[j..], &column[j..], white);
            }
        }
    }

    /// The squared Mahalanobis distance zᴴM⁻¹z of one centred sample.
    ///
    /// # Panics
    /// If `sample` does not have m values.
    pub fn squared_distance(&self, sample: &[T]) -> f64 {
        assert_eq!(sample.len(), self.dim, "the sample's length is not the dimension");
        let mut white = sample.to_vec();
        self.whiten(&mut white);
        squared_norm(&white)
    }

    /// The squared distance of each of the centred `samples`, which are left whitened.
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn squared_distances<'a>(
        &self,
        samples: &'a mut [T],
    ) -> impl Iterator<Item = f64> + use<'a, T> {
        self.whiten(samples);
        samples.chunks_exact(self.dim).map(squared_norm)
    }

    pub(crate) fn count(&self, samples: &[T]) -> usize {
        assert!(
            samples.len().is_multiple_of(self.dim),
            "the samples do not make whole rows of {}",
            self.dim
        );
        samples.len() / self.dim
    }
}

fn identity_entry<T: Scalar>(at: usize, dim: usize) -> T {
    T::from(f64::from(at.is_multiple_of(dim + 1)))
}

fn add_multiple<T: Scalar>(sum: &mut [T], column: &[T], multiple: T) {
    for (sum, &entry) in sum.iter_mut().zip(column) {
        *sum += entry * multiple;
    }
}

/// The row-major entries of a matrix that is Hermitian but for rounding, made exactly so.
fn hermitian_entries<T: Scalar>(matrix: MatRef<'_, T>) -> Result<Vec<T>, Error> {
    let (dim, columns) = matrix.shape();
    if dim != columns || dim == 0 {
        return Err(Error::NotSquare { rows: dim, columns });
    }
    let mut entries = row_major(matrix);
    if let Some(at) = entries.iter().position(|&entry| !Scalar::is_finite(entry)) {
        return Err(Error::NotFinite { row: at / dim, column: at % dim });
    }
    let deviations: Vec<f64> =
        entries.iter().step_by(dim + 1).map(|variance| variance.re().abs().sqrt()).collect();
    for row in 0..dim {
        for column in 0..=row {
            let (below, above) = (row * dim + column, column * dim + row);
            let gap = entries[above].conj() - entries[below];
            if gap.re().abs().max(gap.im().abs()) > ASYMMETRY * deviations[row] * deviations[column]
            {
                return Err(Error::NotHermitian { row, column });
            }
            let mean = entries[below] + gap * 0.5;
            entries[above] = mean.conj();
            entries[below] = mean;
        }
    }
    Ok(entries)
}

impl<T: Scalar> Serialize for Scatter<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.matrix.chunks_exact(self.dim))
    }
}

impl<'de, T: Scalar> Deserialize<'de> for Scatter<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_rows(&Vec::<Vec<T>>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
