//! The small matrices of the solver, one for each problem in flight.
//!
//! All are real. A complex number a + ib is the block [[a, −b], [b, a]], so a complex problem of
//! dimension m is a real one of order 2m whose matrices keep that pattern.
//!
//! A matrix of order n has one more column, which holds a vector: an affine map's offset, or the
//! mean that goes with second moments. Rows are padded with zeros to whole vectors.

use std::ops::{Index, IndexMut, Range};

use super::layout::{Layout, Vector};
use super::simd::{Lanes, vectorized};

#[derive(Clone)]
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
        let stride = (order + 1).div_ceil(L::SPAN);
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

    #[inline(always)]
    pub fn trace(&self) -> L::Entry {
        let mut trace = L::Entry::zero();
        for i in 0..self.order {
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
    pub fn take(&mut self, chosen: L::Entry, other: &Self) {
        let chosen = L::spread(chosen);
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

    /// Turns the upper triangle of the real and imaginary parts' moments into the complex moments.
    #[inline(always)]
    pub fn fold_complex_moments(&mut self) {
        for i in (0..self.order).step_by(2) {
            for j in (i..self.order).step_by(2) {
                let re = self[(i, j)] + self[(i + 1, j + 1)];
                (self[(i, j)], self[(i + 1, j + 1)]) = (re, re);
                if i == j {
                    self[(i, j + 1)] = Lanes::zero();
                } else {
                    let (upper, lower) = (self[(i, j + 1)], self[(i + 1, j)]);
                    (self[(i, j + 1)], self[(i + 1, j)]) = (upper - lower, lower - upper);
                }
            }
        }
    }

    /// Rewrites a lower triangle's even rows from its odd ones. The iteration does not correct
    /// rounding errors that break the complex pattern, and extrapolation would amplify them.
    #[inline(always)]
    pub fn restore_complex_pattern(&mut self) {
        for i in (0..self.order).step_by(2) {
            for j in (0..i).step_by(2) {
                self[(i, j)] = self[(i + 1, j + 1)];
                self[(i, j + 1)] = L::Entry::zero() - self[(i + 1, j)];
            }
            self[(i, i)] = self[(i + 1, i + 1)];
            self[(i + 1, i)] = Lanes::zero();
        }
    }

    /// `start − Σⱼ coefficient(j) · self[j]` over `rows`, for the vector at `column`.
    #[inline(always)]
    fn eliminated(
        &self,
        start: Vector<L>,
        column: usize,
        rows: Range<usize>,
        coefficients: &[L::Entry],
    ) -> Vector<L> {
        let mut sum = start;
        let mut position = rows.start * self.stride + column;
        for &coefficient in &coefficients[rows] {
            sum = sum.sub_product(L::spread(coefficient), self.vectors[position]);
            position += self.stride;
        }
        sum
    }

    /// With `moments` = CCᵀ, given as an upper triangle and destroyed, replaces this lower
    /// triangle and its extra column by C⁻¹ times them. A pivot that is not positive gives NaN or
    /// infinity.
    #[inline(always)]
    pub fn whiten_by(&mut self, moments: &mut Self, column: &mut [L::Entry]) {
        let n = self.order;
        for i in 0..n {
            let mut offset = self[(i, n)];
            for (j, coefficient) in column[..i].iter_mut().enumerate() {
                *coefficient = moments[(j, i)];
                offset = offset.sub_product(*coefficient, self[(j, n)]);
            }
            let upper = moments.span(i, Part::Upper);
            for v in upper.clone() {
                moments.row_mut(i)[v] = moments.eliminated(moments.row(i)[v], v, 0..i, column);
            }
            let inverse_pivot = moments[(i, i)].sqrt().recip();
            for vector in &mut moments.row_mut(i)[upper] {
                *vector = *vector * L::spread(inverse_pivot);
            }
            for v in self.span(i, Part::Lower) {
                let row = self.eliminated(self.row(i)[v], v, v * L::SPAN..i, column);
                self.row_mut(i)[v] = row * L::spread(inverse_pivot);
            }
            self[(i, n)] = offset * inverse_pivot;
        }
    }

    /// Becomes the inverse of the lower triangle of `lower`.
    pub fn set_inverse(&mut self, lower: &Self) {
        vectorized!(L, {
            self.clear();
            for i in 0..self.order {
                self[(i, i)] = Lanes::one();
                let inverse_pivot = L::spread(lower[(i, i)].recip());
                let coefficients = L::entries(lower.row(i));
                for v in self.span(i, Part::Lower) {
                    let row = self.eliminated(self.row(i)[v], v, v * L::SPAN..i, coefficients);
                    self.row_mut(i)[v] = row * inverse_pivot;
                }
            }
        })
    }

    /// Becomes `wanted` of `lower · right`, where `right` is zero outside `right_part`. The rest
    /// of the matrix is unspecified.
    pub fn set_product(&mut self, wanted: Part, lower: &Self, right: &Self, right_part: Part) {
        vectorized!(L, {
            for i in 0..self.order {
                let coefficients = L::entries(lower.row(i));
                for v in self.span(i, wanted) {
                    let last = if right_part == Part::Upper { (v + 1) * L::SPAN - 1 } else { i };
                    let negated =
                        right.eliminated(Lanes::zero(), v, 0..last.min(i) + 1, coefficients);
                    self.row_mut(i)[v] = Vector::<L>::zero() - negated;
                }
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
