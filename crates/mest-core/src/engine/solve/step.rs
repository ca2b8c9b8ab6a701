//! From the sums of a sweep to the residual of the estimating equations and the next iterate.
//!
//! The plain step is the usual fixed point, as one Cholesky factorisation of the whitened moments.
//! Lengthening it by what theory predicts, in [`Stepper::lead`], is ours.

use super::constraint::Constraint;
use super::scale::{self, Scale};
use crate::data::samples::RealRows;
use crate::engine::kernel::matrix::{Matrix, Part};
use crate::engine::kernel::sweep::Sums;
use crate::engine::kernel::weighting::Weighting;
use crate::engine::kernel::working_copy::WorkingCopy;
use crate::engine::plan::Plan;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector, vectorized};

/// The share of the predicted lag that a step makes up for. The lag is uneven, unless the rows are so
/// many that they are swept in place.
const LEAD: f64 = 0.8;

/// A set of estimating equations.
#[derive(Clone, Copy)]
pub struct Equations<'a, E> {
    pub weighting: Weighting<'a, E>,
    pub scale: Scale<E>,
    /// Flags the problems whose location is an unknown.
    pub located: Flags<E>,
    /// Rows to sweep where they lie, in place of the working copy.
    pub rows: Option<&'a RealRows<'a>>,
}

pub struct Stepper<L: Layout> {
    /// The plain step's whitening map.
    pub next: Matrix<L>,
    /// The residual of every equation, scaled so that plain sums of squares give its norm.
    pub residual: Vec<Vector<L>>,
    /// What the weights must be divided by, for the weighted moments to be the scatter.
    pub weight_unit: L::Entry,
    pub constraint: Option<Constraint<L>>,
    /// The next map is this many times the one that whitens the weighted moments.
    shrink: L::Entry,
    /// See [`Self::lead`].
    lead: L::Entry,
    /// The location moves by this many plain steps.
    stride: L::Entry,
    column: Vec<L::Entry>,
}

impl<L: Layout> Stepper<L> {
    pub fn new(plan: &Plan) -> Self {
        let order = plan.order();
        let next = Matrix::zeros(order);
        let triangle: usize = (0..order)
            .step_by(plan.field.parts())
            .map(|row| next.span(row, Part::Upper).len())
            .sum();
        Self {
            next,
            residual: vec![Lanes::zero(); order.div_ceil(L::SPAN) + triangle],
            weight_unit: Lanes::zero(),
            constraint: Constraint::of(plan),
            shrink: Lanes::zero(),
            lead: Lanes::zero(),
            stride: Lanes::zero(),
            column: vec![Lanes::zero(); order],
        }
    }

    /// The residual at `map`, whose sweep gave `sums`: the root mean square, over the variables,
    /// of the whitened errors in the scatter and in the location.
    pub fn measure(
        &mut self,
        Sums { moments, totals }: &mut Sums<L>,
        map: &Matrix<L>,
        equations: &Equations<L::Entry>,
        data: &WorkingCopy<L>,
        plan: &Plan,
    ) -> L::Entry {
        vectorized!(L, {
            let (order, parts) = (map.order(), plan.field.parts());
            let (zero, one) = (L::Entry::zero(), L::Entry::one());
            let inverse_dim = L::Entry::splat(1.0 / plan.dim as f64);
            let (shift, triangle) = self.residual.split_at_mut(order.div_ceil(L::SPAN));

            let mut squared_shift = zero;
            if plan.located() {
                let total = totals.location_weight;
                let inverse_total = equations.located.pick(total.recip(), zero);
                for (i, shift) in L::entries_mut(shift)[..order].iter_mut().enumerate() {
                    *shift = std::mem::replace(&mut moments[(i, order)], zero) * inverse_total;
                    squared_shift = squared_shift.add_product(*shift, *shift);
                }
                // Moves the moments to the new location: exactly if it has the scatter's weights,
                // and otherwise as far as keeps them positive definite.
                let mass = if equations.weighting.takes_root() { total * total } else { total };
                for i in 0..order {
                    let (span, pull) =
                        (moments.span(i, Part::Upper), L::spread(mass * L::entries(shift)[i]));
                    for (moment, &shift) in
                        moments.row_mut(i)[span.clone()].iter_mut().zip(&shift[span])
                    {
                        *moment = moment.sub_product(pull, shift);
                    }
                }
            }
            if plan.is_complex() {
                moments.fold_complex_moments();
            }

            let size = moments.trace(parts) * inverse_dim;
            let (gap, elasticity) = match equations.scale {
                Scale::Free => (zero, one),
                Scale::WeightedMean => (size / totals.level - one, one),
                Scale::MeanPsi => (size - one, totals.slope * inverse_dim),
                Scale::Level(level) => (totals.level / level - one, totals.slope / level),
                Scale::LnDet(ln_det) => {
                    ((map.ln_det() - ln_det) * L::Entry::splat(2.0 / order as f64), one)
                }
            };
            let factor = if matches!(equations.scale, Scale::Free) {
                one
            } else {
                scale::step(gap, elasticity)
            };
            (self.weight_unit, self.stride) = (size, one);

            let inverse_size = match &mut self.constraint {
                Some(constraint) => {
                    constraint.apply(moments, map, data, plan);
                    (moments.trace(parts) * inverse_dim).recip()
                }
                None => size.recip(),
            };
            self.shrink = (factor * inverse_size).sqrt().recip();

            let root_half = L::Entry::splat(std::f64::consts::FRAC_1_SQRT_2);
            let mut squares = Vector::<L>::zero();
            let mut rest = triangle;
            for i in (0..order).step_by(parts) {
                let span = moments.span(i, Part::Upper);
                let row;
                (row, rest) = rest.split_at_mut(span.len());
                // Counts each entry of the triangle as two, so the diagonal ones as halves.
                let (below, diagonal) = (L::step_pattern(i), L::unit_pattern(i));
                let mut moments = moments.row(i)[span].iter();
                let mut row = row.iter_mut();
                if let (Some(residual), Some(&moment)) = (row.next(), moments.next()) {
                    let error = moment * L::spread(inverse_size) - diagonal;
                    let error = below.if_positive(
                        Lanes::zero(),
                        diagonal.if_positive(error * L::spread(root_half), error),
                    );
                    squares = squares.add_product(error, error);
                    *residual = error.add_product(diagonal, L::spread((factor - one) * root_half));
                }
                for (residual, &moment) in row.zip(moments) {
                    *residual = moment * L::spread(inverse_size);
                    squares = squares.add_product(*residual, *residual);
                }
            }
            let squares = L::fold(squares + squares);
            let lag = match equations.weighting {
                _ if self.constraint.is_some() => zero,
                Weighting::Tyler { .. } | Weighting::JointTyler { .. } => one,
                Weighting::Huber { .. } | Weighting::Student { .. } => one - elasticity,
                _ => zero,
            } * L::Entry::splat(plan.field.r() / (plan.dim as f64 + plan.field.r()));
            // No eigenvalue is below 1 − √squares, so the moments stay positive definite.
            let share = if equations.rows.is_some() { 1.0 } else { LEAD };
            let most = (one - squares.sqrt()) * L::Entry::splat(LEAD);
            self.lead = (lag * L::Entry::splat(share)).min(most).max(zero);
            (squares * inverse_dim + gap * gap + squared_shift * inverse_dim).sqrt()
        })
    }

    /// After [`Self::measure`], lengthens the `chosen` problems' next step.
    ///
    /// The weights follow an error in the shape, so a plain step leaves a share of it that theory
    /// predicts: r/(m + r) for Tyler. Taking that much of the identity off the moments removes it.
    #[inline(always)]
    pub fn lead(&mut self, moments: &mut Matrix<L>, chosen: Flags<L::Entry>, plan: &Plan) {
        let (lead, order) = (chosen.pick(self.lead, Lanes::zero()), plan.order());
        for i in (0..order).step_by(plan.field.parts()) {
            moments[(i, i)] = moments[(i, i)].sub_product(lead, self.weight_unit);
        }
        self.shrink = self.shrink * (L::Entry::one() - lead).sqrt();
        self.stride = (L::Entry::one() - lead).recip();
    }

    /// After [`Self::measure`], takes the plain step. Returns the sum of the new map's squared
    /// entries, which is large or NaN when the scatter is close to singular.
    pub fn advance(&mut self, moments: &mut Matrix<L>, map: &Matrix<L>, plan: &Plan) -> L::Entry {
        vectorized!(L, {
            let order = map.order();
            if plan.located() {
                for (i, &shift) in L::entries(&self.residual)[..order].iter().enumerate() {
                    moments[(i, order)] =
                        map[(i, order)].sub_product(shift, self.stride) * self.shrink;
                }
            }
            self.next.set_whitened(
                (map, self.shrink),
                (moments, plan.located()),
                plan.is_complex(),
                (&mut self.column, plan.parallel),
            );
            let mut squares = Vector::<L>::zero();
            for i in (0..order).step_by(plan.field.parts()) {
                let mut row = Vector::<L>::zero();
                for &entries in &self.next.row(i)[self.next.span(i, Part::Lower)] {
                    row = row.add_product(entries, entries);
                }
                squares = squares + row;
            }
            L::fold(squares)
        })
    }
}
