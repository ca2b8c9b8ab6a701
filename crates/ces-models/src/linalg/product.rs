//! Matrix products. faer sees each row-major matrix as its column-major transpose.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::linalg::matmul::matmul_with_conj;
use faer::{Accum, Conj, MatMut, MatRef, Par};

use super::make_hermitian;
use crate::Scalar;

#[derive(Clone, Copy)]
enum Form {
    Plain,
    RightTransposed,
    /// weight · leftᴴ·right.
    LeftAdjoint(f64),
}

fn product_in<T: Scalar>(form: Form, product: &mut [T], factors: [&[T]; 2], inner: usize) {
    fn typed<T: Scalar>(form: Form, product: &mut [f64], factors: [&[f64]; 2], inner: usize) {
        let [left, right]: [&[T]; 2] = factors.map(cast_slice);
        let (rows, columns) = (left.len() / inner, right.len() / inner);
        let right = match form {
            Form::RightTransposed => MatRef::from_row_major_slice(right, columns, inner),
            _ => MatRef::from_column_major_slice(right, columns, inner),
        };
        let (left, conjugation, weight) = match form {
            Form::LeftAdjoint(weight) => {
                (MatRef::from_row_major_slice(left, inner, rows), Conj::Yes, weight)
            }
            _ => (MatRef::from_column_major_slice(left, inner, rows), Conj::No, 1.0),
        };
        let product = MatMut::from_column_major_slice_mut(cast_slice_mut(product), columns, rows);
        let (replace, weight) = (Accum::Replace, T::from(weight));
        matmul_with_conj(product, replace, right, Conj::No, left, conjugation, weight, Par::Seq);
    }
    let (product, factors) = (cast_slice_mut(product), factors.map(cast_slice));
    compiled_once!(typed(form: Form, product: &mut [f64], factors: [&[f64]; 2], inner: usize) -> ())
}

/// Sets `product` to left·right, where `left` has `inner` columns.
pub fn multiply<T: Scalar>(product: &mut [T], left: &[T], right: &[T], inner: usize) {
    product_in(Form::Plain, product, [left, right], inner);
}

/// Sets `product` to left·rightᵀ, where both have `inner` columns.
pub fn multiply_transposed<T: Scalar>(product: &mut [T], left: &[T], right: &[T], inner: usize) {
    product_in(Form::RightTransposed, product, [left, right], inner);
}

/// `matrix` times each of the `vectors`, which have `dim` values.
pub fn apply<T: Scalar>(matrix: &[T], vectors: &[T], dim: usize) -> Vec<T> {
    let mut images = vec![T::default(); matrix.len() / dim * (vectors.len() / dim)];
    multiply_transposed(&mut images, vectors, matrix, dim);
    images
}

/// Sets the square matrix `sum` to weight · Σ zzᴴ over the `rows` z. It is exactly Hermitian.
pub fn outer_products<T: Scalar>(sum: &mut [T], rows: &[T], weight: f64) {
    let dim = sum.len().isqrt();
    if rows.is_empty() {
        return sum.fill(T::default());
    }
    product_in(Form::LeftAdjoint(weight), sum, [rows, rows], rows.len() / dim);
    sum.iter_mut().for_each(|entry| *entry = entry.conj());
    make_hermitian(sum, dim);
}

/// [`outer_products`] with a weight for each row, none of them negative.
pub fn weighted_outer_products<T: Scalar>(sum: &mut [T], rows: &[T], weights: &[f64]) {
    let (dim, mut scaled) = (sum.len().isqrt(), rows.to_vec());
    assert_eq!(rows.len(), weights.len() * dim, "each row needs one weight");
    for (row, root) in scaled.chunks_exact_mut(dim).zip(weights.iter().map(|weight| weight.sqrt()))
    {
        row.iter_mut().for_each(|value| *value *= root);
    }
    outer_products(sum, &scaled, 1.0);
}
