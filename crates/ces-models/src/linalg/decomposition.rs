//! Cholesky, QR, singular values and eigenvalues, all by faer.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::default;
use faer::reborrow::IntoConst;
use faer::{MatMut, MatRef, Par, Side};

use super::{conjugate, row_major};
use crate::Scalar;

/// Values, the largest first, and a row for each.
type Spectrum<T> = Option<(Vec<f64>, Vec<T>)>;

fn recast<A: Scalar, B: Scalar>(spectrum: Spectrum<A>) -> Spectrum<B> {
    spectrum.map(|(values, rows)| (values, cast_slice(&rows).to_vec()))
}

fn factorise<T: Scalar>(matrix: MatMut<T>) -> Result<(), usize> {
    let needed = cholesky_in_place_scratch::<T>(matrix.nrows(), Par::Seq, default());
    let mut scratch = MemBuffer::new(needed);
    cholesky_in_place(matrix, default(), Par::Seq, MemStack::new(&mut scratch), default())
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| index)
}

/// Replaces a column-major lower triangle by its factor, or gives the column of the failing pivot.
pub(crate) fn cholesky<T: Scalar>(matrix: &mut [T], dim: usize) -> Result<(), usize> {
    fn typed<T: Scalar>(matrix: &mut [f64], dim: usize) -> Result<(), usize> {
        factorise::<T>(MatMut::from_column_major_slice_mut(cast_slice_mut(matrix), dim, dim))
    }
    let matrix = cast_slice_mut(matrix);
    compiled_once!(typed(matrix: &mut [f64], dim: usize) -> Result<(), usize>)
}

/// The m-th root of the determinant of a positive definite matrix, which is destroyed, or else NaN.
#[inline]
pub fn determinant_root<T: Scalar>(matrix: &mut [T], dim: usize) -> f64 {
    /// Up to here a call into faer costs more than the elimination, and pivots do not overflow.
    const SMALL: usize = 8;
    if dim > SMALL {
        let ln_det = cholesky(matrix, dim).map_or(f64::NAN, |()| {
            matrix.iter().step_by(dim + 1).map(|root| 2.0 * root.re().ln()).sum()
        });
        return (ln_det / dim as f64).exp();
    }
    let (unit, mut product) = (matrix[0].re(), 1.0);
    for k in 0..dim {
        let (above, below) = matrix.split_at_mut((k + 1) * dim);
        let (upper, pivot) = (&above[k * dim..], above[k * dim + k].re());
        product *= if pivot > 0.0 { pivot / unit } else { f64::NAN };
        for (i, row) in (k + 1..).zip(below.chunks_exact_mut(dim)) {
            let factor = upper[i].conj() / pivot;
            (i..dim).for_each(|j| row[j] -= factor * upper[j]);
        }
    }
    unit * product.powf(1.0 / dim as f64)
}

/// Replaces each of the `rows` z by L⁻¹z, for a column-major lower triangle L.
pub(crate) fn solve_lower<T: Scalar>(lower: &[T], rows: &mut [T], dim: usize) {
    fn typed<T: Scalar>(lower: &[f64], rows: &mut [f64], dim: usize) {
        let lower = MatRef::<T>::from_column_major_slice(cast_slice(lower), dim, dim);
        let count = rows.len() / T::FIELD.parts() / dim;
        let columns = MatMut::from_column_major_slice_mut(cast_slice_mut(rows), dim, count);
        solve_lower_triangular_in_place(lower, columns, Par::Seq);
    }
    let (lower, rows) = (cast_slice(lower), cast_slice_mut(rows));
    compiled_once!(typed(lower: &[f64], rows: &mut [f64], dim: usize) -> ())
}

/// Some columns of a map, which any thread can whiten.
pub struct Panel<'a> {
    factor: MatRef<'a, f64>,
    columns: MatMut<'a, f64>,
}

impl Panel<'_> {
    /// Multiplies them by the factor's inverse.
    #[inline(never)]
    pub fn solve(self) {
        solve_lower_triangular_in_place(self.factor, self.columns, Par::Seq);
    }
}

/// With `moments` = CCᵀ, the panels that multiply `map` by C⁻¹. If there is no such C, it is filled with NaN.
///
/// Both have `order` padded rows. The moments are an upper triangle, which is destroyed, and the map
/// is a lower one with one more column.
#[inline(never)]
pub fn whiten_triangle<'a>(
    map: &'a mut [f64],
    moments: &'a mut [f64],
    order: usize,
) -> Vec<Panel<'a>> {
    const WIDTH: usize = 64;
    let stride = map.len() / order;
    let mut factor = MatMut::from_column_major_slice_with_stride_mut(moments, order, order, stride);
    if factorise(factor.as_mut()).is_err() {
        map.fill(f64::NAN);
        return Vec::new();
    }
    let map = MatMut::from_column_major_slice_with_stride_mut(map, order + 1, order, stride);
    let (factor, (mut rest, offsets)) =
        (factor.into_const(), map.transpose_mut().split_at_col_mut(order));
    let mut panels = vec![Panel { factor, columns: offsets }];
    // Panels skip the zeros above the diagonal.
    for first in (0..order).step_by(WIDTH) {
        let columns;
        (columns, rest) = rest.split_at_col_mut(WIDTH.min(order - first));
        panels.push(Panel {
            factor: factor.get(first.., first..),
            columns: columns.get_mut(first.., ..),
        });
    }
    panels
}

/// The triangle R of the QR decomposition of `rows`, which has the same Gram matrix.
pub fn compress_rows<T: Scalar>(rows: &[T], dim: usize) -> Vec<T> {
    fn typed<T: Scalar>(rows: &[f64], dim: usize) -> Vec<f64> {
        let rows: &[T] = cast_slice(rows);
        let decomposition = MatRef::from_row_major_slice(rows, rows.len() / dim, dim).qr();
        cast_slice(&row_major(decomposition.thin_R())).to_vec()
    }
    let rows = cast_slice(rows);
    cast_slice(&compiled_once!(typed(rows: &[f64], dim: usize) -> Vec<f64>)).to_vec()
}

/// For the square matrix U·S·Vᴴ, the singular values, the largest first, and the rows of Vᴴ.
/// `None` if it is not finite.
pub fn right_singular_vectors<T: Scalar>(matrix: &[T], dim: usize) -> Option<(Vec<f64>, Vec<T>)> {
    fn typed<T: Scalar>(matrix: &[f64], dim: usize) -> Spectrum<f64> {
        let svd = finite_square::<T>(matrix, dim)?.svd().ok()?;
        let values = svd.S().column_vector().iter().map(|value| value.re()).collect();
        recast(Some((values, conjugate(&row_major(svd.V().transpose())))))
    }
    let matrix = cast_slice(matrix);
    recast(compiled_once!(typed(matrix: &[f64], dim: usize) -> Spectrum<f64>))
}

/// A Hermitian matrix's eigenvalues λ, the largest first, and a row v of unit length for each, so
/// that it is Σ λ·vvᴴ. The lower triangle is used. `None` if the matrix is not finite.
pub fn hermitian_eigen<T: Scalar>(matrix: &[T], dim: usize) -> Option<(Vec<f64>, Vec<T>)> {
    fn typed<T: Scalar>(matrix: &[f64], dim: usize) -> Spectrum<f64> {
        let eigen = finite_square::<T>(matrix, dim)?.self_adjoint_eigen(Side::Lower).ok()?;
        let values = eigen.S().column_vector().iter().rev().map(|value| value.re()).collect();
        recast(Some((values, row_major(eigen.U().reverse_cols().transpose()))))
    }
    let matrix = cast_slice(matrix);
    recast(compiled_once!(typed(matrix: &[f64], dim: usize) -> Spectrum<f64>))
}

fn finite_square<T: Scalar>(parts: &[f64], dim: usize) -> Option<MatRef<'_, T>> {
    let is_finite = parts.iter().all(|part| part.is_finite());
    is_finite.then(|| MatRef::from_row_major_slice(cast_slice(parts), dim, dim))
}
