//! The calls into faer, behind functions that are compiled once, in this crate.
//!
//! Matrices are column-major slices of real parts. A row-major block of samples is the same memory
//! as a column-major matrix with one sample a column.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};

use crate::{Complex64, Field, Scalar};

fn view<T: Scalar>(parts: &[f64], dim: usize) -> MatRef<'_, T> {
    let values: &[T] = bytemuck::cast_slice(parts);
    MatRef::from_column_major_slice(values, dim, values.len() / dim)
}

fn view_mut<T: Scalar>(parts: &mut [f64], dim: usize) -> MatMut<'_, T> {
    let values: &mut [T] = bytemuck::cast_slice_mut(parts);
    let columns = values.len() / dim;
    MatMut::from_column_major_slice_mut(values, dim, columns)
}

/// Replaces the lower triangle by its Cholesky factor, or gives the column of the failing pivot.
pub(crate) fn factorise(field: Field, dim: usize, matrix: &mut [f64]) -> Result<(), usize> {
    fn typed<T: Scalar>(matrix: MatMut<'_, T>) -> Result<(), usize> {
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(
            matrix.nrows(),
            Par::Seq,
            Default::default(),
        ));
        cholesky_in_place(
            matrix,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| index)
    }
    match field {
        Field::Real => typed::<f64>(view_mut(matrix, dim)),
        Field::Complex => typed::<Complex64>(view_mut(matrix, dim)),
    }
}

/// samples ← lower⁻¹ · samples
pub(crate) fn solve(field: Field, dim: usize, lower: &[f64], samples: &mut [f64]) {
    fn typed<T: Scalar>(dim: usize, lower: &[f64], samples: &mut [f64]) {
        solve_lower_triangular_in_place(view::<T>(lower, dim), view_mut(samples, dim), Par::Seq);
    }
    match field {
        Field::Real => typed::<f64>(dim, lower, samples),
        Field::Complex => typed::<Complex64>(dim, lower, samples),
    }
}

/// product ← matrix · samples
pub(crate) fn multiply(
    field: Field,
    dim: usize,
    matrix: &[f64],
    samples: &[f64],
    product: &mut [f64],
) {
    fn typed<T: Scalar>(dim: usize, matrix: &[f64], samples: &[f64], product: &mut [f64]) {
        let (matrix, samples) = (view::<T>(matrix, dim), view::<T>(samples, dim));
        matmul(
            view_mut::<T>(product, dim),
            Accum::Replace,
            matrix,
            samples,
            T::from(1.0),
            Par::Seq,
        );
    }
    match field {
        Field::Real => typed::<f64>(dim, matrix, samples, product),
        Field::Complex => typed::<Complex64>(dim, matrix, samples, product),
    }
}

/// product ← weight · Σ zzᴴ over the samples z, row-major.
pub(crate) fn outer_products(
    field: Field,
    dim: usize,
    weight: f64,
    samples: &[f64],
    product: &mut [f64],
) {
    fn typed<T: Scalar>(dim: usize, weight: f64, samples: &[f64], product: &mut [f64]) {
        let samples = view::<T>(samples, dim);
        matmul(
            view_mut::<T>(product, dim),
            Accum::Replace,
            samples,
            samples.adjoint(),
            T::from(weight),
            Par::Seq,
        );
        // Column-major and row-major differ by a conjugate. Mirroring also makes it exactly Hermitian.
        let product: &mut [T] = bytemuck::cast_slice_mut(product);
        for row in 0..dim {
            for column in 0..row {
                product[column * dim + row] = product[row * dim + column];
                product[row * dim + column] = product[row * dim + column].conj();
            }
            product[row * (dim + 1)] = T::from(product[row * (dim + 1)].re());
        }
    }
    match field {
        Field::Real => typed::<f64>(dim, weight, samples, product),
        Field::Complex => typed::<Complex64>(dim, weight, samples, product),
    }
}
