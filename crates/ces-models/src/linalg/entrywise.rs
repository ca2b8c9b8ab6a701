//! What takes one pass over a vector or a matrix.

use faer::MatRef;

use crate::Scalar;

/// The sum of the values' squared magnitudes.
#[inline]
pub fn squared_norm<T: Scalar>(vector: &[T]) -> f64 {
    vector.iter().map(|value| value.norm_sqr()).sum()
}

/// leftᴴ·right.
#[inline]
pub fn inner_product<T: Scalar>(left: &[T], right: &[T]) -> T {
    left.iter().zip(right).map(|(&left, &right)| left.conj() * right).sum()
}

/// Scales to unit length. A zero vector stays as it is.
#[inline]
pub fn normalise<T: Scalar>(vector: &mut [T]) {
    let factor = squared_norm(vector).sqrt().recip();
    if factor.is_finite() {
        vector.iter_mut().for_each(|value| *value *= factor);
    }
}

/// Takes `origin` from each of the `rows`.
#[inline]
pub fn subtract<T: Scalar>(rows: &mut [T], origin: &[T]) {
    for row in rows.chunks_exact_mut(origin.len()) {
        row.iter_mut().zip(origin).for_each(|(value, &centre)| *value -= centre);
    }
}

/// The complex conjugate of each value.
pub fn conjugate<T: Scalar>(values: &[T]) -> Vec<T> {
    values.iter().map(|value| value.conj()).collect()
}

/// The entries of a matrix of any strides, row by row.
pub fn row_major<T: Scalar>(matrix: MatRef<T>) -> Vec<T> {
    let mut entries = Vec::with_capacity(matrix.nrows() * matrix.ncols());
    matrix.row_iter().for_each(|row| entries.extend(row.iter()));
    entries
}

/// The transpose of a matrix with this many columns.
pub fn transpose<T: Scalar>(matrix: &[T], columns: usize) -> Vec<T> {
    row_major(MatRef::from_column_major_slice(matrix, columns, matrix.len() / columns))
}

/// The conjugate transpose of a matrix with this many columns.
pub fn adjoint<T: Scalar>(matrix: &[T], columns: usize) -> Vec<T> {
    conjugate(&transpose(matrix, columns))
}

/// Makes a matrix that is Hermitian but for rounding exactly so, from its lower triangle.
pub fn make_hermitian<T: Scalar>(matrix: &mut [T], dim: usize) {
    for i in 0..dim {
        matrix[i * dim + i] = T::from(matrix[i * dim + i].re());
        for j in 0..i {
            matrix[j * dim + i] = matrix[i * dim + j].conj();
        }
    }
}
