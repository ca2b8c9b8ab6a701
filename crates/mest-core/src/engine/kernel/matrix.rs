//! The small matrices of the solver, one for each problem in flight.
//!
//! All are real. A complex number a + ib is the block [[a, −b], [b, a]], so a complex problem of
//! dimension m is a real one of order 2m whose matrices keep that pattern.
//!
//! A matrix of order n has one more column, which holds a vector: an affine map's offset, or the
//! mean that goes with second moments. Rows are padded with zeros to whole vectors, by at least one entry.

use std::ops::{Index, IndexMut, Range};

use bytemuck::cast_slice_mut;
use ces_models::linalg::{Panel, whiten_triangle};
use rayon::prelude::*;

use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector, vectorized};

/// From this dimension on, blocked factorisation is faster than elimination row by row.
const LEAST_ORDER_FOR_FAER: usize = 128;

pub struct Matrix<L: Layout> {
    vectors: Vec<Vector<L>>,
    order: usize,
    stride: usize,
}

/// The part of a matrix that may be non-zero, or that is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Lower,
    Upper,
    Full,
}

type Pairs<L> = [[<L as Layout>::Entry; 2]];

impl<L: Layout> Index<(usize, usize)> for Matrix<L> {
    type Output = L::Entry;

    #[inline(always)]
    fn index(&self, (row, column): (usize, usize)) -> &L::Entry {
        &L::entries(&self.vectors)[row * self.stride * L::SPAN + column]
    }
}

impl<L: Layout> IndexMut<(usize, usize)> for Matrix<L> {
    #[inline(always)]
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut L::Entry {
        &mut L::entries_mut(&mut self.vectors)[row * self.stride * L::SPAN + column]
    }
}

impl<L: Layout> Matrix<L> {
    pub fn zeros(order: usize) -> Self {
        let stride = (order + 2).div_ceil(L::SPAN);
        Self { vectors: vec![Lanes::zero(); order * stride], order, stride }
    }

    #[inline(always)]
    pub fn order(&self) -> usize {
        self.order
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Vector<L>] {
        &self.vectors[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [Vector<L>] {
        &mut self.vectors[row * self.stride..][..self.stride]
    }

    /// The vectors of `row` that hold some of `part`, apart from the extra column.
    #[inline(always)]
    pub fn span(&self, row: usize, part: Part) -> Range<usize> {
        let start = if part == Part::Upper { row / L::SPAN } else { 0 };
        let last = if part == Part::Lower { row } else { self.order - 1 };
        start..last / L::SPAN + 1
    }

    #[inline(always)]
    pub fn vectors(&self) -> &[Vector<L>] {
        &self.vectors
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self) -> &mut [Vector<L>] {
        &mut self.vectors
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.vectors.fill(Lanes::zero());
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.vectors.copy_from_slice(&other.vectors);
    }

    /// Clears the upper triangle and the extra column.
    #[inline(always)]
    pub fn clear_upper(&mut self) {
        // An opaque zero keeps these short runs from becoming calls to `memset`.
        let zero = std::hint::black_box(Lanes::zero());
        for i in 0..self.order {
            for vector in &mut self.row_mut(i)[i / L::SPAN..] {
                *vector = zero;
            }
        }
    }

    /// Over the real or complex numbers, which have this many `parts`.
    #[inline(always)]
    pub fn trace(&self, parts: usize) -> L::Entry {
        let mut trace = L::Entry::zero();
        for i in (0..self.order).step_by(parts) {
            trace = trace + self[(i, i)];
        }
        trace
    }

    /// Multiplies every entry, the extra column too.
    #[inline(always)]
    pub fn scale(&mut self, factor: L::Entry) {
        let factor = L::spread(factor);
        for vector in &mut self.vectors {
            *vector = *vector * factor;
        }
    }

    /// Takes the problems flagged in `chosen` from `other`.
    #[inline(always)]
    pub fn take(&mut self, chosen: Flags<L::Entry>, other: &Self) {
        let chosen = L::spread(chosen.count());
        for (own, &other) in self.vectors.iter_mut().zip(&other.vectors) {
            *own = chosen.if_positive(other, *own);
        }
    }

    /// The logarithm of a triangular matrix's absolute determinant.
    pub fn ln_det(&self) -> L::Entry {
        vectorized!(L, {
            // Entries of a standardised problem are moderate, so eight of them cannot overflow.
            let (mut sum, mut product) = (L::Entry::zero(), L::Entry::one());
            for i in 0..self.order {
                product = product * self[(i, i)].abs();
                if i % 8 == 7 || i + 1 == self.order {
                    sum = sum + L::Entry::from_fn(|lane| product.lane(lane).ln());
                    product = L::Entry::one();
                }
            }
            sum
        })
    }

    /// Copies the upper triangle onto the lower one.
    #[inline(always)]
    pub fn mirror_upper(&mut self) {
        for i in 0..self.order {
            for j in 0..i {
                self[(i, j)] = self[(j, i)];
            }
        }
    }

    #[inline(always)]
    pub fn set_transpose(&mut self, other: &Self) {
        for i in 0..self.order {
            for j in 0..self.order {
                self[(i, j)] = other[(j, i)];
            }
        }
    }

    /// Turns the upper triangle of the real and imaginary parts' moments into the even rows of the
    /// complex moments.
    #[inline(always)]
    pub fn fold_complex_moments(&mut self) {
        for i in (0..self.order).step_by(2) {
            let (even, odd) = self.row_pair(i, i..self.order);
            (even[0][0], even[0][1]) = (even[0][0] + odd[0][1], Lanes::zero());
            for (even, odd) in even.iter_mut().zip(odd).skip(1) {
                *even = [even[0] + odd[1], even[1] - odd[0]];
            }
        }
    }

    /// Fills in the odd row that follows a complex matrix's even `row`.
    #[inline(always)]
    fn complete_complex_row(&mut self, row: usize, columns: Range<usize>) {
        let (even, odd) = self.row_pair(row, columns);
        for (&mut [re, negated_im], odd) in even.iter_mut().zip(odd) {
            *odd = [L::Entry::zero() - negated_im, re];
        }
    }

    #[inline(always)]
    pub fn complete_complex_rows(&mut self, part: Part) {
        for row in (0..self.order).step_by(2) {
            self.complete_complex_row(
                row,
                if part == Part::Upper { row..self.order } else { 0..row + 2 },
            );
        }
    }

    #[inline(always)]
    fn row_pair(&mut self, row: usize, columns: Range<usize>) -> (&mut Pairs<L>, &mut Pairs<L>) {
        let (even, odd) = self.vectors[row * self.stride..].split_at_mut(self.stride);
        (
            L::entries_mut(even)[columns.clone()].as_chunks_mut().0,
            L::entries_mut(odd)[columns].as_chunks_mut().0,
        )
    }

    /// With `moments` = CCᵀ, becomes C⁻¹ times: `factor`·`map`, and as the extra column that of
    /// `moments` if it has `offsets`. The moments are an upper triangle, of which a complex matrix needs
    /// only the even rows, and are destroyed. A pivot that is not positive gives NaN or infinity.
    #[inline(always)]
    pub fn set_whitened(
        &mut self,
        (map, factor): (&Self, L::Entry),
        (moments, offsets): (&mut Self, bool),
        complex: bool,
        (column, parallel): (&mut [L::Entry], bool),
    ) {
        let (n, stride, parts) = (self.order, self.stride, 1 + usize::from(complex));
        if L::PROBLEMS == 1 && n >= parts * LEAST_ORDER_FOR_FAER {
            return self.set_whitened_by_faer((map, factor), moments, complex, parallel);
        }
        let width = if offsets { n + parts } else { n };
        for i in (0..n).step_by(parts) {
            let column = &mut column[..i];
            let mut pivot = moments[(i, i)];
            for (j, coefficient) in column.iter_mut().enumerate() {
                *coefficient = moments[(j, i)];
                pivot = pivot.sub_product(*coefficient, *coefficient);
            }
            let inverse_pivot = pivot.sqrt().recip();

            if complex && offsets {
                // Continues the complex pattern into the two extra columns.
                moments[(i, n + 1)] = L::Entry::zero() - moments[(i + 1, n)];
            }
            let span = (i + parts) / L::SPAN..width.div_ceil(L::SPAN);
            let (above, row) = moments.vectors.split_at_mut(i * stride);
            eliminate::<L>(
                row,
                span,
                RealRows { vectors: above, stride, part: Part::Full },
                column,
                inverse_pivot,
            );

            let span = self.span(i, Part::Lower);
            let (above, row) = self.vectors.split_at_mut(i * stride);
            for (own, &entries) in row[span.clone()].iter_mut().zip(map.row(i)) {
                *own = entries * L::spread(factor);
            }
            eliminate::<L>(
                row,
                span,
                RealRows { vectors: above, stride, part: Part::Lower },
                column,
                inverse_pivot,
            );

            if complex {
                moments.complete_complex_row(i, i + 2..width);
                self.complete_complex_row(i, 0..i + 2);
            }
        }
        if offsets {
            for i in 0..n {
                self[(i, n)] = moments[(i, n)];
            }
        }
    }

    fn set_whitened_by_faer(
        &mut self,
        (map, factor): (&Self, L::Entry),
        moments: &mut Self,
        complex: bool,
        parallel: bool,
    ) {
        vectorized!(L, {
            if complex {
                moments.complete_complex_rows(Part::Upper);
            }
            for (own, &entries) in self.vectors.iter_mut().zip(&map.vectors) {
                *own = entries * L::spread(factor);
            }
            for i in 0..map.order {
                self[(i, map.order)] = moments[(i, map.order)];
            }
        });
        let panels = whiten_triangle(
            cast_slice_mut(&mut self.vectors),
            cast_slice_mut(&mut moments.vectors),
            self.order,
        );
        match parallel {
            true => panels.into_par_iter().with_max_len(1).for_each(Panel::solve),
            false => panels.into_iter().for_each(Panel::solve),
        }
    }

    /// Becomes the inverse of the lower triangle of `lower`.
    pub fn set_inverse(&mut self, lower: &Self) {
        vectorized!(L, {
            self.clear();
            for i in 0..self.order {
                self[(i, i)] = Lanes::one();
                let (span, stride) = (self.span(i, Part::Lower), self.stride);
                let (above, row) = self.vectors.split_at_mut(i * stride);
                let above = RealRows { vectors: above, stride, part: Part::Lower };
                eliminate::<L>(
                    row,
                    span,
                    above,
                    &L::entries(lower.row(i))[..i],
                    lower[(i, i)].recip(),
                );
            }
        })
    }

    /// Becomes `wanted` of `lower · right`, where `right` is zero outside `right_part`. The rest
    /// of the matrix is unspecified.
    pub fn set_product(&mut self, wanted: Part, lower: &Self, right: &Self, right_part: Part) {
        vectorized!(L, {
            self.clear();
            let right =
                RealRows { vectors: &right.vectors[..], stride: right.stride, part: right_part };
            for i in 0..self.order {
                let span = self.span(i, wanted);
                eliminate::<L>(
                    self.row_mut(i),
                    span,
                    right,
                    &L::entries(lower.row(i))[..=i],
                    L::Entry::splat(-1.0),
                );
            }
        })
    }

    /// Replaces the symmetric matrix S, of which only the upper triangle counts, by T·S·Tᵀ, in
    /// both triangles. The extra column stays.
    pub fn transform(&mut self, lower: &Self, [left, right]: &mut [Self; 2]) {
        self.mirror_upper();
        left.set_product(Part::Lower, lower, self, Part::Full);
        right.set_transpose(left);
        left.set_product(Part::Upper, lower, right, Part::Full);
        for i in 0..self.order {
            for j in i..self.order {
                self[(i, j)] = left[(i, j)];
            }
        }
        self.mirror_upper();
    }
}

/// Rows of a matrix that is zero outside `part`.
#[derive(Clone, Copy)]
struct RealRows<'a, V> {
    vectors: &'a [V],
    stride: usize,
    part: Part,
}

/// row ← (row − Σⱼ coefficients[j]·rows[j])·factor over `span`: the step that factorising, inverting
/// and multiplying all consist of.
#[inline(always)]
fn eliminate<L: Layout>(
    row: &mut [Vector<L>],
    Range { mut start, end }: Range<usize>,
    rows: RealRows<Vector<L>>,
    coefficients: &[L::Entry],
    factor: L::Entry,
) {
    while start < end {
        start += match end - start {
            1 => eliminate_tile::<L, 1>(row, start, rows, coefficients, factor),
            2 => eliminate_tile::<L, 2>(row, start, rows, coefficients, factor),
            3 => eliminate_tile::<L, 3>(row, start, rows, coefficients, factor),
            4..8 => eliminate_tile::<L, 4>(row, start, rows, coefficients, factor),
            _ => eliminate_tile::<L, 8>(row, start, rows, coefficients, factor),
        };
    }
}

#[inline(always)]
fn eliminate_tile<L: Layout, const WIDTH: usize>(
    row: &mut [Vector<L>],
    start: usize,
    rows: RealRows<Vector<L>>,
    coefficients: &[L::Entry],
    factor: L::Entry,
) -> usize {
    let non_zero = match rows.part {
        Part::Lower => coefficients.len().min(start * L::SPAN)..coefficients.len(),
        Part::Upper => 0..coefficients.len().min((start + WIDTH) * L::SPAN),
        Part::Full => 0..coefficients.len(),
    };
    let row = &mut row[start..][..WIDTH];
    let mut tile = [Vector::<L>::zero(); WIDTH];
    tile.copy_from_slice(row);
    let mut position = non_zero.start * rows.stride + start;
    for &coefficient in &coefficients[non_zero] {
        for (sum, &entries) in tile.iter_mut().zip(&rows.vectors[position..position + WIDTH]) {
            *sum = sum.sub_product(L::spread(coefficient), entries);
        }
        position += rows.stride;
    }
    for (entries, sum) in row.iter_mut().zip(tile) {
        *entries = sum * L::spread(factor);
    }
    WIDTH
}
