//! Hands each problem's rows to the `climber`, and its best subset back as a map.
//!
//! The search only proposes: the solver's concentration steps on all rows judge what it finds.

use super::climber::{Climber, uniform};
use crate::engine::kernel::exchange::{RIDGE, Subsets};
use crate::engine::kernel::matrix::Matrix;
use crate::engine::kernel::working_copy::WorkingCopy;
use crate::engine::plan::Plan;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, vectorized};
use crate::estimator::search_effort::{LARGEST_ORDER, SearchEffort};

/// Rows beyond this squared distance for each variable would cost the updates their digits.
const REACH: f64 = 1e6;

/// One part of the search, after which the solver judges its proposals.
#[derive(Clone, Copy)]
pub enum Stage<E> {
    /// A round of starts on a subsample, or all rounds if there is no need for one.
    Round(usize),
    /// Exchanges from the best subset so far, which ends at this squared distance.
    Refinement { edge: E },
}

pub struct SubsetSearch<L: Layout> {
    climber: Climber<L::Isa>,
    /// One problem's map, row by row.
    map: Vec<f64>,
    sample: Vec<f64>,
    row: Vec<f64>,
    products: Vec<f64>,
    moments: Matrix<L>,
    column: Vec<L::Entry>,
}

impl<L: Layout> SubsetSearch<L> {
    /// `None` if the plan has no search.
    pub fn of(plan: &Plan) -> Option<Self> {
        let order = plan.order();
        let width = order + usize::from(plan.located()) * plan.field.parts();
        (plan.method.is_high_breakdown() && order <= LARGEST_ORDER).then(|| Self {
            climber: Climber::new(Subsets::new(width, plan.is_complex())),
            map: vec![0.0; order * (order + 1)],
            sample: vec![1.0; order + 1],
            row: (0..width).map(|j| f64::from(j == order)).collect(),
            products: vec![0.0; width * width],
            moments: Matrix::zeros(order),
            column: vec![Lanes::zero(); order],
        })
    }

    /// Sets `proposal` to the map of the best subset that a stage finds, in the `active` problems
    /// that have such a stage, and says which they are. It works in the coordinates of `best`.
    pub fn propose(
        &mut self,
        (stage, active): (Stage<L::Entry>, Flags<L::Entry>),
        (data, plan): (&WorkingCopy<L>, &Plan),
        fraction: L::Entry,
        best: &Matrix<L>,
        proposal: &mut Matrix<L>,
    ) -> Flags<L::Entry> {
        self.moments.clear();
        let proposed = Flags::from_fn(|lane| {
            let samples = data.census[lane].effective;
            let effort = SearchEffort::new(plan.dim, plan.field.parts(), samples);
            let (rows, seed, rounds) = match stage {
                Stage::Round(0) if effort.rows == samples => (samples, 0, 0..effort.rounds),
                Stage::Round(round) if effort.rows < samples && round < effort.rounds => {
                    (effort.rows, round, round..round + 1)
                }
                Stage::Refinement { .. } if effort.refines => (samples, 0, 0..0),
                _ => return false,
            };
            if !active.get(lane) {
                return false;
            }
            self.gather(data, lane, best, rows, seed);
            let elemental = plan.dim + usize::from(plan.located());
            let size = ((fraction.lane(lane) * rows as f64).round() as usize).max(elemental);
            if size >= self.climber.subsets.len() {
                return false;
            }
            match stage {
                Stage::Round(_) => self.climber.run_rounds(rounds, elemental, size),
                Stage::Refinement { edge } => self.climber.refine(
                    edge.lane(lane) + f64::from(plan.located()),
                    elemental,
                    size,
                ),
            }
            self.add_moments(lane, best, plan)
        });
        if proposed.any() {
            vectorized!(L, {
                if plan.is_complex() {
                    self.moments.fold_complex_moments();
                }
                proposal.set_whitened(
                    (best, Lanes::one()),
                    (&mut self.moments, plan.located()),
                    plan.is_complex(),
                    (&mut self.column, plan.parallel),
                );
            });
        }
        proposed
    }

    /// Whitens one random row from each of `count` equal shares of a problem. With as many shares as
    /// rows that is every row, and whole weights become repetitions.
    fn gather(
        &mut self,
        data: &WorkingCopy<L>,
        lane: usize,
        map: &Matrix<L>,
        count: usize,
        seed: usize,
    ) {
        let order = map.order();
        for (j, column) in self.map.chunks_exact_mut(order).enumerate() {
            column.iter_mut().enumerate().for_each(|(i, entry)| *entry = map[(i, j)].lane(lane));
        }
        self.climber.clear(count);
        // Away from a share's ends, where rounding could pick the neighbour.
        let position = |at: usize| (at as f64 + 0.01 + 0.98 * uniform(!seed, at)) / count as f64;
        let (values, mut taken, mut passed) = (L::entries(&data.values), 0, 0.0);
        let mut wanted = position(0);
        for (index, share) in L::entries(&data.shares).iter().enumerate() {
            passed += share.lane(lane);
            while taken < count && wanted < passed {
                taken += 1;
                wanted = position(taken);
                let first = index / L::SPAN * order * L::SPAN + index % L::SPAN;
                for (j, value) in self.sample[..order].iter_mut().enumerate() {
                    *value = values[first + j * L::SPAN].lane(lane);
                }
                let white = &mut self.row[..order];
                white.fill(0.0);
                for (column, &value) in self.map.chunks_exact(order).zip(&self.sample) {
                    white.iter_mut().zip(column).for_each(|(sum, entry)| *sum += entry * value);
                }
                if white.iter().map(|value| value * value).sum::<f64>() < REACH * order as f64 {
                    self.climber.subsets.push(&self.row);
                }
            }
        }
    }

    /// Puts the best subset's covariance and offset into a lane of the moments, if there is one.
    fn add_moments(&mut self, lane: usize, map: &Matrix<L>, plan: &Plan) -> bool {
        let (order, width, Climber { subsets, best, .. }) =
            (plan.order(), self.row.len(), &self.climber);
        self.products.fill(0.0);
        for row in best.iter().map(|&row| subsets.row(row)) {
            for (sums, &own) in self.products.chunks_exact_mut(width).zip(&row[..order]) {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += own * value);
            }
        }
        let moment = |i: usize, j: usize| self.products[i * width + j] / best.len() as f64;
        let mean = |i: usize| if plan.located() { moment(i, order) } else { 0.0 };
        for i in 0..order {
            for j in i..order {
                let ridge = if i == j { RIDGE / best.len() as f64 } else { 0.0 };
                self.moments[(i, j)].elements_mut()[lane] =
                    moment(i, j) - mean(i) * mean(j) + ridge;
            }
            self.moments[(i, order)].elements_mut()[lane] = map[(i, order)].lane(lane) - mean(i);
        }
        !best.is_empty()
    }
}
