//! The calls into faer. The scalar type is resolved here, so that faer's generic code is compiled
//! once rather than in every crate that fits something.

use bytemuck::{cast_slice, cast_slice_mut};
use ces_models::{Complex64, Field, Scalar};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::default;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// Sets `product` to `left · rightᵀ`. All are row-major, and both factors have `inner` columns.
pub fn multiply_transposed<T: Scalar>(product: &mut [T], left: &[T], right: &[T], inner: usize) {
    fn typed<T: Scalar>(product: &mut [T], left: &[T], right: &[T], inner: usize) {
        let (rows, columns) = (left.len() / inner, right.len() / inner);
        faer::linalg::matmul::matmul(
            MatMut::from_column_major_slice_mut(product, columns, rows),
            Accum::Replace,
            MatRef::from_row_major_slice(right, columns, inner),
            MatRef::from_column_major_slice(left, inner, rows),
            T::from(1.0),
            Par::Seq,
        );
    }
    #[inline(never)]
    fn in_field(field: Field, product: &mut [f64], left: &[f64], right: &[f64], inner: usize) {
        match field {
            Field::Real => typed(product, left, right, inner),
            Field::Complex => typed::<Complex64>(
                cast_slice_mut(product),
                cast_slice(left),
                cast_slice(right),
                inner,
            ),
        }
    }
    in_field(T::FIELD, cast_slice_mut(product), cast_slice(left), cast_slice(right), inner);
}

/// With `moments` = CCᵀ, multiplies `map` by C⁻¹, or fills it with NaN if there is no such C.
///
/// Both have `order` padded rows. The moments are an upper triangle, which is destroyed, and the map
/// is a lower one with one more column.
#[inline(never)]
pub fn whiten_triangle(map: &mut [f64], moments: &mut [f64], order: usize) {
    const PANEL: usize = 64;
    let stride = map.len() / order;
    let mut factor = MatMut::from_column_major_slice_with_stride_mut(moments, order, order, stride);
    let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(order, Par::Seq, default()));
    if cholesky_in_place(
        factor.as_mut(),
        default(),
        Par::Seq,
        MemStack::new(&mut memory),
        default(),
    )
    .is_err()
    {
        return map.fill(f64::NAN);
    }
    let mut map = MatMut::from_column_major_slice_with_stride_mut(map, order + 1, order, stride)
        .transpose_mut();
    // Panels skip the zeros above the diagonal.
    for first in (0..order).step_by(PANEL) {
        let panel = map.as_mut().get_mut(first.., first..order.min(first + PANEL));
        solve_lower_triangular_in_place(factor.as_ref().get(first.., first..), panel, Par::Seq);
    }
    solve_lower_triangular_in_place(factor.as_ref(), map.get_mut(.., order..), Par::Seq);
}

/// Replaces row-major rows by the triangle R of their QR decomposition, which has the same Gram
/// matrix. Complex numbers are pairs.
#[inline(never)]
pub fn compress_rows(field: Field, rows: &mut Vec<f64>, dim: usize) {
    fn typed<T: Scalar>(rows: &mut Vec<f64>, dim: usize) {
        let values: &[T] = cast_slice(rows);
        let decomposition = MatRef::from_row_major_slice(values, values.len() / dim, dim).qr();
        *rows = cast_slice(&row_major(decomposition.thin_R())).to_vec();
    }
    match field {
        Field::Real => typed::<f64>(rows, dim),
        Field::Complex => typed::<Complex64>(rows, dim),
    }
}

/// For the row-major square matrix U·S·Vᴴ, the singular values, the largest first, and the rows
/// of Vᴴ. Complex numbers are pairs.
#[inline(never)]
pub fn right_singular_vectors(
    field: Field,
    matrix: &[f64],
    dim: usize,
) -> Option<(Vec<f64>, Vec<f64>)> {
    fn typed<T: Scalar>(matrix: &[T], dim: usize) -> Option<(Vec<f64>, Vec<f64>)> {
        let decomposition = MatRef::from_row_major_slice(matrix, dim, dim).svd().ok()?;
        let values = decomposition.S().column_vector().iter().map(|value| value.re()).collect();
        let rows: Vec<T> =
            row_major(decomposition.V().transpose()).into_iter().map(Scalar::conj).collect();
        Some((values, cast_slice(&rows).to_vec()))
    }
    match field {
        Field::Real => typed(matrix, dim),
        Field::Complex => typed::<Complex64>(cast_slice(matrix), dim),
    }
}

/// A symmetric matrix's eigenvalues, the largest first, with their vectors as columns.
#[inline(never)]
pub fn leading_eigenpairs(matrix: MatRef<f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let decomposition =
        matrix.is_all_finite().then(|| matrix.self_adjoint_eigen(Side::Lower))?.ok()?;
    let values = decomposition.S().column_vector().iter().rev().copied().collect();
    Some((values, decomposition.U().reverse_cols().to_owned()))
}

/// The transpose of a row-major matrix with this many columns.
pub fn transpose<T: Scalar>(matrix: &[T], columns: usize) -> Vec<T> {
    row_major(MatRef::from_column_major_slice(matrix, columns, matrix.len() / columns))
}

pub fn row_major<T: Scalar>(matrix: MatRef<T>) -> Vec<T> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

/// Makes a product that is Hermitian but for rounding exactly so.
pub fn make_hermitian<T: Scalar>(matrix: &mut [T], dim: usize) {
    for i in 0..dim {
        matrix[i * dim + i] = T::from(matrix[i * dim + i].re());
        for j in 0..i {
            matrix[j * dim + i] = matrix[i * dim + j].conj();
        }
    }
}
