//! Structure and shrinkage, imposed on the weighted moments of each sweep.
//!
//! Both are stated in the data's own coordinates, while the moments are whitened.
//!
//! Shrinkage is the regularised fixed point of Chen, Wiesel and Hero (2011). Putting the target on
//! the data's scale and choosing the amount within each sweep are ours. A structure replaces the
//! moments by the Gaussian maximum-likelihood matrix of that form.

use ces_models::Field;
use ces_models::linalg::hermitian_eigen;

use crate::engine::kernel::matrix::{Matrix, Part};
use crate::engine::kernel::working_copy::WorkingCopy;
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, vectorized};
use crate::{Amount, Shrinkage, Structure, Target};

pub struct Constraint<L: Layout> {
    /// The amount of shrinkage in the last sweep.
    pub amount: L::Entry,
    /// The residual that the way to the data's coordinates and back leaves by rounding alone.
    pub rounding: L::Entry,
    whitener: Matrix<L>,
    factor: Matrix<L>,
    /// The moments in the data's coordinates.
    coloured: Matrix<L>,
    scratch: [Matrix<L>; 2],
    /// The diagonal of the target.
    target: Vec<L::Entry>,
}

impl<L: Layout> Constraint<L> {
    pub fn of(plan: &Plan) -> Option<Self> {
        let matrix = || Matrix::zeros(plan.order());
        (plan.shrinkage.is_some() || plan.structure != Structure::Free).then(|| Self {
            amount: Lanes::zero(),
            rounding: Lanes::zero(),
            whitener: matrix(),
            factor: matrix(),
            coloured: matrix(),
            scratch: [matrix(), matrix()],
            target: vec![Lanes::zero(); plan.order()],
        })
    }

    pub fn apply(
        &mut self,
        moments: &mut Matrix<L>,
        map: &Matrix<L>,
        data: &WorkingCopy<L>,
        plan: &Plan,
    ) {
        let (structure, shrinkage) = (plan.structure, plan.shrinkage.as_ref());
        if plan.is_complex() {
            vectorized!(L, moments.complete_complex_rows(Part::Upper));
        }
        self.set_whitener(map, data);
        let blind = matches!(
            shrinkage,
            Some(Shrinkage { amount: Amount::Fixed(_), target: Target::Identity })
        );
        if structure != Structure::Free || !blind {
            self.factor.set_inverse(&self.whitener);
            self.coloured.copy_from(moments);
            self.coloured.transform(&self.factor, &mut self.scratch);
        }
        if structure != Structure::Free {
            match structure {
                Structure::LowRank { rank } => self.keep_leading(rank * plan.field.parts()),
                Structure::Persymmetric => self.average_with_reflection(plan.field.parts()),
                Structure::Free => {}
            }
            moments.copy_from(&self.coloured);
            moments.transform(&self.whitener, &mut self.scratch);
            self.estimate_rounding();
        }
        if let Some(shrinkage) = shrinkage {
            self.shrink(moments, shrinkage, data, plan);
        }
    }

    /// The map's linear part on unstandardised samples, but for a factor that avoids overflow.
    fn set_whitener(&mut self, map: &Matrix<L>, data: &WorkingCopy<L>) {
        vectorized!(L, {
            let mut widest = L::Entry::zero();
            for &scale in data.standardiser.scale() {
                widest = widest.max(scale);
            }
            for i in 0..map.order() {
                for (j, &inverse_scale) in
                    data.standardiser.inverse_scale()[..=i].iter().enumerate()
                {
                    self.whitener[(i, j)] = map[(i, j)] * (inverse_scale * widest);
                }
            }
        })
    }

    fn estimate_rounding(&mut self) {
        vectorized!(L, {
            let mut condition = L::Entry::zero();
            for i in 0..self.whitener.order() {
                for j in 0..=i {
                    condition = condition.add_product(
                        self.whitener[(i, j)] * self.coloured[(j, j)],
                        self.whitener[(i, j)],
                    );
                }
            }
            self.rounding = condition * L::Entry::splat(4.0 * f64::EPSILON);
        })
    }

    /// M ← (M + J M̄ J) / 2.
    fn average_with_reflection(&mut self, parts: usize) {
        vectorized!(L, {
            let order = self.coloured.order();
            let reflect = |index: usize| order - parts + 2 * (index & (parts - 1)) - index;
            for i in 0..order {
                for j in (0..order).filter(|&j| (i, j) <= (reflect(i), reflect(j))) {
                    let image = (reflect(i), reflect(j));
                    let sign = L::Entry::splat(if (i ^ j) & (parts - 1) == 0 { 1.0 } else { -1.0 });
                    let mean = self.coloured[(i, j)].add_product(sign, self.coloured[image])
                        * L::Entry::splat(0.5);
                    (self.coloured[(i, j)], self.coloured[image]) = (mean, sign * mean);
                }
            }
        })
    }

    /// Replaces all but the `kept` largest eigenvalues by their mean.
    fn keep_leading(&mut self, kept: usize) {
        let order = self.coloured.order();
        for lane in 0..L::PROBLEMS {
            let entry = |at| self.coloured[(at / order, at % order)].lane(lane);
            let matrix: Vec<f64> = (0..order * order).map(entry).collect();
            // What is not finite stays so, and fails as degenerate.
            let Some((values, vectors)) = hermitian_eigen(&matrix, order) else { continue };
            let noise = values[kept..].iter().sum::<f64>() / (order - kept) as f64;
            for i in 0..order {
                for j in 0..order {
                    let signal: f64 = (0..kept)
                        .map(|k| {
                            (values[k] - noise) * vectors[k * order + i] * vectors[k * order + j]
                        })
                        .sum();
                    self.coloured[(i, j)].elements_mut()[lane] =
                        if i == j { signal + noise } else { signal };
                }
            }
        }
    }

    /// Mixes the moments with the target, each scaled to the same whitened trace.
    fn shrink(
        &mut self,
        moments: &mut Matrix<L>,
        shrinkage: &Shrinkage,
        data: &WorkingCopy<L>,
        plan: &Plan,
    ) {
        vectorized!(L, {
            let (order, one) = (moments.order(), L::Entry::one());
            let [transposed, whitened_target] = &mut self.scratch;
            transposed.clear();
            for j in 0..order {
                self.target[j] =
                    if shrinkage.target == Target::Diagonal { self.coloured[(j, j)] } else { one };
                for i in j..order {
                    transposed[(j, i)] = self.target[j] * self.whitener[(i, j)];
                }
            }
            whitened_target.set_product(Part::Upper, &self.whitener, transposed, Part::Upper);
            let (own_trace, target_trace) = (moments.trace(1), whitened_target.trace(1));
            self.amount = match shrinkage.amount {
                Amount::Fixed(amount) => L::Entry::splat(amount),
                Amount::Auto | Amount::Nonlinear => {
                    let samples = L::Entry::from_fn(|lane| {
                        plan.directions(data.census[lane].effective) as f64
                    });
                    let (share, size) =
                        best_linear_share(&self.coloured, &self.target, samples, plan);
                    let pull = share * size * target_trace;
                    pull / pull.add_product(one - share, own_trace)
                }
            };
            let (own, pull) =
                (L::spread((one - self.amount) / own_trace), L::spread(self.amount / target_trace));
            for i in 0..order {
                let span = moments.span(i, Part::Upper);
                for (moment, &target) in
                    moments.row_mut(i)[span.clone()].iter_mut().zip(&whitened_target.row(i)[span])
                {
                    *moment = (*moment * own).add_product(pull, target);
                }
            }
        })
    }
}

/// The share α that minimises the mean squared error of (1 − α)·S + α·s·T, and the size s of S
/// relative to T.
///
/// The weighted moments behave like the sample covariance of the Gaussian cores, whose error is
/// known from the sphericity γ = m·tr(Σ²)/tr(Σ)² of Σ = T⁻¹M.
#[inline(always)]
fn best_linear_share<L: Layout>(
    moments: &Matrix<L>,
    target: &[L::Entry],
    samples: L::Entry,
    plan: &Plan,
) -> (L::Entry, L::Entry) {
    let (mut trace, mut squares) = (L::Entry::zero(), L::Entry::zero());
    for (i, &own) in target.iter().enumerate() {
        let mut row = L::Entry::zero();
        for (j, &other) in target[..i].iter().enumerate() {
            row = row.add_product(moments[(i, j)] / other, moments[(i, j)]);
        }
        let diagonal = moments[(i, i)] / own;
        trace = trace + diagonal;
        squares = squares.add_product(diagonal, diagonal) + (row + row) / own;
    }
    let order = L::Entry::splat(target.len() as f64);
    let seen = order * squares / (trace * trace);
    (share_for_sphericity(seen, samples, plan.field, plan.dim), trace / order)
}

/// That share, from the sphericity that is `seen` in so many `samples`.
#[inline(always)]
pub fn share_for_sphericity<V: Lanes>(seen: V, samples: V, field: Field, dim: usize) -> V {
    let (one, dim, real) = (V::one(), V::splat(dim as f64), V::splat(field.r() - 1.0));
    let sphericity = ((seen * samples - dim) / (samples + real)).max(one);
    let error = dim.add_product(real, sphericity) / samples;
    error / (error + sphericity - one)
}
