//! Vectors and matrices, row by row. The calls into faer resolve the scalar type here, so that its
//! generic code is compiled once.

use bytemuck::{cast_slice, cast_slice_mut};
use ces_models::faer::{self, Accum, MatMut, MatRef, Par, Side};
use ces_models::{Complex64, Field, Scalar, squared_norm};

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

#[inline]
pub fn subtract<T: Scalar>(vectors: &mut [T], origin: &[T]) {
    for vector in vectors.chunks_exact_mut(origin.len()) {
        vector.iter_mut().zip(origin).for_each(|(value, &centre)| *value -= centre);
    }
}

/// `matrix` times each of the `vectors`, which have `dim` values.
pub fn apply<T: Scalar>(matrix: &[T], vectors: &[T], dim: usize) -> Vec<T> {
    fn typed<T: Scalar>(matrix: &[T], vectors: &[T], dim: usize, images: &mut [T]) {
        let matrix = MatRef::from_row_major_slice(matrix, matrix.len() / dim, dim);
        let vectors = MatRef::from_column_major_slice(vectors, dim, vectors.len() / dim);
        let images = MatMut::from_column_major_slice_mut(images, matrix.nrows(), vectors.ncols());
        faer::linalg::matmul::matmul(images, Accum::Replace, matrix, vectors, 1.0.into(), Par::Seq);
    }
    #[inline(never)]
    fn in_field(field: Field, [matrix, vectors]: [&[f64]; 2], dim: usize, images: &mut [f64]) {
        match field {
            Field::Real => typed(matrix, vectors, dim, images),
            Field::Complex => typed::<Complex64>(
                cast_slice(matrix),
                cast_slice(vectors),
                dim,
                cast_slice_mut(images),
            ),
        }
    }
    let mut images = vec![T::default(); matrix.len() / dim * (vectors.len() / dim)];
    in_field(T::FIELD, [matrix, vectors].map(cast_slice), dim, cast_slice_mut(&mut images));
    images
}

/// The conjugate transpose of a matrix with this many columns.
pub fn adjoint<T: Scalar>(matrix: &[T], columns: usize) -> Vec<T> {
    let column = |first| matrix[first..].iter().step_by(columns).map(|entry: &T| entry.conj());
    (0..columns).flat_map(column).collect()
}

/// The rows of Uᴴ, where U holds the `count` leading eigenvectors of a Hermitian matrix.
pub fn principal_axes<T: Scalar>(matrix: &[T], dim: usize, count: usize) -> Option<Vec<T>> {
    fn typed<T: Scalar>(matrix: &[T], dim: usize, count: usize) -> Option<Vec<f64>> {
        let matrix = MatRef::from_row_major_slice(matrix, dim, dim);
        let decomposition = matrix.self_adjoint_eigen(Side::Lower).ok()?;
        let leading = decomposition.U().reverse_cols().col_iter().take(count);
        let axes: Vec<T> = leading.flat_map(|axis| axis.iter().map(|entry| entry.conj())).collect();
        Some(cast_slice(&axes).to_vec())
    }
    #[inline(never)]
    fn in_field(field: Field, matrix: &[f64], dim: usize, count: usize) -> Option<Vec<f64>> {
        match field {
            Field::Real => typed(matrix, dim, count),
            Field::Complex => typed::<Complex64>(cast_slice(matrix), dim, count),
        }
    }
    in_field(T::FIELD, cast_slice(matrix), dim, count).map(|axes| cast_slice(&axes).to_vec())
}
