//! From the solver's standardised iterate to each problem's fit, in the data's units.

use super::solver::Solver;
use crate::engine::Output;
use crate::engine::kernel::matrix::{Matrix, Part};
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector, vectorized};
use crate::memory::set_length;

pub struct Results<L: Layout> {
    whitener: Matrix<L>,
    factor: Matrix<L>,
    transposed_factor: Matrix<L>,
    /// Its lower triangle, with the location in the extra column.
    scatter: Matrix<L>,
}

impl<L: Layout> Results<L> {
    pub fn new(order: usize) -> Self {
        let matrix = || Matrix::zeros(order);
        Self {
            whitener: matrix(),
            factor: matrix(),
            transposed_factor: matrix(),
            scatter: matrix(),
        }
    }

    /// Finishes all problems, with their scatters multiplied by `inflation`. Says where a number
    /// left the range of `f64`.
    pub fn prepare(&mut self, solver: &mut Solver<L>, inflation: L::Entry) -> Flags<L::Entry> {
        let Solver { map, data, weight_unit, .. } = solver;
        self.factor.set_inverse(map);
        vectorized!(L, {
            let (order, zero) = (map.order(), L::Entry::zero());
            let (widening, deflation) = (inflation.sqrt(), inflation.recip());
            let narrowing = widening * deflation;
            let (centre, scale, inverse_scale) = (
                data.standardiser.centre(),
                data.standardiser.scale(),
                data.standardiser.inverse_scale(),
            );
            for i in 0..order {
                let mut shift = zero;
                for j in 0..=i {
                    shift = shift.sub_product(self.factor[(i, j)], map[(j, order)]);
                    self.factor[(i, j)] = self.factor[(i, j)] * (scale[i] * widening);
                    self.transposed_factor[(j, i)] = self.factor[(i, j)];
                    self.whitener[(i, j)] = map[(i, j)] * (inverse_scale[j] * narrowing);
                }
                self.whitener[(i, order)] = centre[i].add_product(shift, scale[i]);
            }
            self.scatter.set_product(
                Part::Lower,
                &self.factor,
                &self.transposed_factor,
                Part::Upper,
            );
            let (infinity, mut in_range) = (L::Entry::splat(f64::INFINITY), Flags::all(true));
            for i in 0..order {
                self.scatter[(i, order)] = self.whitener[(i, order)];
                let variance = self.scatter[(i, i)];
                in_range = in_range
                    & Flags::less(L::Entry::splat(f64::MIN_POSITIVE), variance)
                    & Flags::less(variance, infinity);
            }

            let used = L::Entry::from_fn(|lane| data.census[lane].used as f64);
            let weight_factor = L::spread(used * inflation / *weight_unit);
            let mut farthest = L::spread(zero);
            for (distance, weight) in data.distances.iter_mut().zip(&mut *data.weights) {
                *distance = *distance * L::spread(deflation);
                *weight = *weight * weight_factor;
                farthest = farthest.max(*distance);
            }
            !(in_range & Flags::less(L::fold(farthest), infinity))
        })
    }

    pub fn write(&self, solver: &Solver<L>, lane: usize, output: &mut Output) {
        let (dim, parts, order) = (solver.plan.dim, solver.plan.field.parts(), solver.plan.order());
        output.whitener.fill(0.0);
        for i in 0..dim {
            for part in 0..parts {
                let row = i * parts + part;
                let (scatter, whitener) =
                    (L::entries(self.scatter.row(row)), L::entries(self.whitener.row(row)));
                output.location[row] = scatter[order].lane(lane);
                let conjugation = if part == 0 { 1.0 } else { -1.0 };
                // The diagonal has no imaginary part.
                output.scatter[i * order + row] = 0.0;
                for j in 0..i + 1 - part {
                    let value = scatter[j * parts].lane(lane);
                    output.scatter[i * order + j * parts + part] = value;
                    output.scatter[j * order + row] = conjugation * value;
                    output.whitener[i * order + j * parts + part] = whitener[j * parts].lane(lane);
                }
            }
        }
    }
}

/// Sets `target` to one problem's values for so many `rows`.
pub fn write_rows<L: Layout>(
    source: &[Vector<L>],
    lane: usize,
    rows: usize,
    target: &mut Vec<f64>,
) {
    set_length(target, rows);
    for (target, source) in target.iter_mut().zip(L::entries(source)) {
        *target = source.lane(lane);
    }
}
