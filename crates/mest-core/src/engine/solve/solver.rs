//! The iteration: sweeps, acceleration and stopping, for all problems in flight.
//!
//! Every decision is made for one problem from its own numbers. A problem that is done, or that
//! waits for its neighbours, keeps its iterate, so its result does not depend on them.
//!
//! Early sweeps run in `f32`, on data standardised by the medians of 15 samples. Only a sweep in `f64`
//! can end an iteration.

use std::ops::ControlFlow;

use super::anderson::Anderson;
use super::safeguard::{Moves, Safeguard};
use super::scale::{self, Scale};
use super::step::{Equations, Stepper};
use crate::Structure;
use crate::data::samples::RealRows;
use crate::engine::kernel::in_place::{self, Kept, Swept};
use crate::engine::kernel::matrix::{Matrix, Part};
use crate::engine::kernel::sweep::{Pass, Sweeper};
use crate::engine::kernel::working_copy::WorkingCopy;
use crate::engine::plan::Plan;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, vectorized};
use crate::engine::{Failure, Poll};

/// The residual that `f32` leaves on a well-conditioned problem with as many samples as variables.
/// Rounding errors average out over more samples.
const NARROW_FLOOR: f64 = 3e-7;
/// Those in the map and the weights' constants do not.
const LEAST_NARROW_FLOOR: f64 = 2e-8;
/// Where a sweep leaves less than this share of the residual, `f32` iterates only add their noise
/// to an extrapolation in `f64`.
const SWIFT: f64 = 0.05;
const MAX_NARROW_SWEEPS: usize = 40;

// Limits on a map's sum of squares, which is about the standardised scatter's condition number.
const NARROW_CONDITION_LIMIT: f64 = 1e7;
/// Past this, rounding in the data may be all that keeps it from being singular.
const DOUBTFUL_CONDITION: f64 = 1e8;
const STRUCTURED_CONDITION_LIMIT: f64 = 1e13;
const FULL_RANK_CONDITION_LIMIT: f64 = 1e18;
/// The offset, in units of the spread, from which it dominates the rounding of `f32` data.
const ROUNDING_OFFSET: f64 = 40.0;

pub struct Solver<L: Layout> {
    pub plan: Plan,
    pub data: WorkingCopy<L>,
    /// The iterate: the affine map, lower triangular, that whitens the standardised samples.
    pub map: Matrix<L>,
    pub stepper: Stepper<L>,
    pub failures: [Option<Failure>; MAX_PROBLEMS],
    pub iterations: L::Entry,
    pub residual: L::Entry,
    /// Of the sweep that ended the last iteration.
    pub weight_unit: L::Entry,
    condition_limit: L::Entry,
    sweeper: Sweeper<L>,
    anderson: Anderson<L>,
    /// The vectors of the map that can change.
    unknowns: Vec<u32>,
}

/// How far one call iterates.
#[derive(Clone, Copy)]
pub struct Goal<E> {
    pub active: Flags<E>,
    pub tolerance: E,
    /// Whether the iterate is far enough off for `f32` to be of use.
    pub start_narrow: bool,
    /// See [`Safeguard::exact_scale`].
    pub exact_scale: bool,
}

impl<L: Layout> Solver<L> {
    pub fn new(plan: Plan) -> Self {
        let order = plan.order();
        let map = Matrix::<L>::zeros(order);
        let stride = map.row(0).len();
        let mut unknowns = Vec::with_capacity(map.vectors().len());
        for row in 0..order {
            // A complex map's odd rows follow from its even ones, but for their offsets.
            let span =
                if row % plan.field.parts() == 0 { map.span(row, Part::Lower) } else { 0..0 };
            let offset =
                Some(order / L::SPAN).filter(|&offset| plan.located() && offset >= span.end);
            unknowns.extend(span.chain(offset).map(|vector| (row * stride + vector) as u32));
        }
        let stepper = Stepper::new(&plan);
        Self {
            data: WorkingCopy::new(order),
            anderson: Anderson::new(stepper.residual.len(), unknowns.len()),
            sweeper: Sweeper::new(order),
            failures: Default::default(),
            iterations: Lanes::zero(),
            residual: Lanes::zero(),
            weight_unit: Lanes::zero(),
            condition_limit: Lanes::zero(),
            plan,
            map,
            stepper,
            unknowns,
        }
    }

    /// Sets the limit past which the loaded problems count as degenerate.
    pub fn set_condition_limit(&mut self) {
        self.condition_limit = vectorized!(L, {
            if self.plan.shrinks_to_diagonal() {
                // Such a target follows a variance that collapses.
                L::Entry::splat(FULL_RANK_CONDITION_LIMIT)
            } else if self.plan.shrinkage.is_some() {
                L::Entry::splat(f64::MAX)
            } else if self.plan.structure != Structure::Free {
                L::Entry::splat(STRUCTURED_CONDITION_LIMIT)
            } else if self.plan.full_rank {
                L::Entry::splat(FULL_RANK_CONDITION_LIMIT)
            } else {
                let mut noise = L::Entry::one();
                for (&centre, &inverse) in self
                    .data
                    .standardiser
                    .centre()
                    .iter()
                    .zip(self.data.standardiser.inverse_scale())
                {
                    noise =
                        noise.max(centre.abs() * inverse * L::Entry::splat(1.0 / ROUNDING_OFFSET));
                }
                L::Entry::splat(DOUBTFUL_CONDITION) / (noise * noise)
            }
        });
    }

    /// The problems that have not failed.
    pub fn healthy(&self) -> Flags<L::Entry> {
        Flags::from_fn(|lane| self.failures[lane].is_none())
    }

    /// A problem keeps its first failure.
    pub fn fail(&mut self, problems: Flags<L::Entry>, failure: &Failure) {
        for lane in problems.lanes() {
            self.failures[lane].get_or_insert_with(|| failure.clone());
        }
    }

    /// Stores the squared distances at the current iterate.
    pub fn measure_distances(&mut self) {
        self.sweeper.run(
            &mut self.data,
            Pass { map: &self.map, weighting: None, located: false, narrow: false },
        );
    }

    pub fn set_identity_map(&mut self) {
        self.map.clear();
        for i in 0..self.plan.order() {
            self.map[(i, i)] = L::Entry::uniform(1.0);
        }
    }

    /// Multiplies the scatter.
    pub fn inflate(&mut self, factor: L::Entry) {
        vectorized!(L, self.map.scale(factor.sqrt().recip()));
    }

    fn sweep(&mut self, equations: &Equations<L::Entry>, narrow: bool) -> L::Entry {
        if let Some(rows) = equations.rows {
            return self.sweep_in_place(rows, equations, Kept::default()).0;
        }
        let (weighting, located) = (Some(&equations.weighting), self.plan.located());
        self.sweeper.run(&mut self.data, Pass { map: &self.map, weighting, located, narrow });
        self.stepper.measure(self.sweeper.sums(), &self.map, equations, &self.data, &self.plan)
    }

    /// The residual on these `rows`, and what was `kept` of them.
    pub fn sweep_in_place(
        &mut self,
        rows: &RealRows,
        equations: &Equations<L::Entry>,
        kept: Kept,
    ) -> (L::Entry, Swept<L>) {
        let (weighting, located) = (Some(&equations.weighting), self.plan.located());
        let pass = Pass { map: &self.map, weighting, located, narrow: false };
        let mut swept = in_place::sweep(rows, (&self.data.standardiser, &self.plan), pass, kept);
        self.sweeper.exchange(&mut swept.sums);
        (
            self.stepper.measure(self.sweeper.sums(), &self.map, equations, &self.data, &self.plan),
            swept,
        )
    }

    fn plain_step(&mut self) -> L::Entry {
        self.stepper.advance(&mut self.sweeper.sums().moments, &self.map, &self.plan)
    }

    /// Takes one plain step in the `active` problems, and says where that was possible.
    pub fn step(
        &mut self,
        equations: &Equations<L::Entry>,
        active: Flags<L::Entry>,
    ) -> Flags<L::Entry> {
        self.sweep(equations, false);
        self.take_step(active)
    }

    /// The same from the sweep that has just been made.
    pub fn take_step(&mut self, active: Flags<L::Entry>) -> Flags<L::Entry> {
        let condition = self.plain_step();
        vectorized!(L, {
            self.iterations = self.iterations + active.count();
            let taken = active & Flags::less(condition, self.condition_limit);
            self.map.take(taken, &self.stepper.next);
            taken
        })
    }

    /// Lengthens the step that follows the sweep that has just been made.
    pub fn lead(&mut self) {
        vectorized!(
            L,
            self.stepper.lead(&mut self.sweeper.sums().moments, Flags::all(true), &self.plan)
        );
    }

    /// The share of the samples that the last cut kept.
    pub fn kept_share(&mut self) -> L::Entry {
        self.sweeper.sums().totals.level
    }

    /// Iterates until each problem meets the goal or fails.
    pub fn iterate(
        &mut self,
        equations: &Equations<L::Entry>,
        goal: Goal<L::Entry>,
        poll: Poll,
    ) -> ControlFlow<()> {
        vectorized!(L, {
            self.anderson.forget();
            let mut safeguard = Safeguard::new(goal.exact_scale);
            let last_sweep = self.iterations + L::Entry::splat(self.plan.max_iterations as f64);
            if goal.start_narrow {
                self.approach(equations, goal, &mut safeguard, poll)?;
            }
            let mut moving = goal.active & self.healthy();
            while moving.any() {
                poll()?;
                let residual = self.sweep_moving(equations, moving, &safeguard, false);
                self.residual = moving.pick(residual, self.residual);
                let rounding = self
                    .stepper
                    .constraint
                    .as_ref()
                    .map_or(Lanes::zero(), |constraint| constraint.rounding);
                moving = moving & !Flags::less(residual, goal.tolerance.max(rounding));
                if !moving.any() {
                    break;
                }
                let sound = self.try_step(residual, self.condition_limit, &safeguard).0;
                let degenerate = moving & !sound & !safeguard.is_extrapolated();
                let exhausted = moving & !Flags::less(self.iterations, last_sweep);
                if (degenerate | exhausted).any() {
                    self.fail(degenerate, &Failure::Degenerate);
                    self.fail(exhausted, &Failure::Unconverged);
                    moving = moving & !degenerate & !exhausted;
                }
                self.make_moves(safeguard.choose(moving, residual, sound), Flags::all(false));
            }
            self.weight_unit = self.stepper.weight_unit;
            ControlFlow::Continue(())
        })
    }

    /// Iterates in `f32` for as long as that helps. Nothing fails or converges here.
    #[inline(always)]
    fn approach(
        &mut self,
        equations: &Equations<L::Entry>,
        goal: Goal<L::Entry>,
        safeguard: &mut Safeguard<L::Entry>,
        poll: Poll,
    ) -> ControlFlow<()> {
        let condition_limit = self.condition_limit.min(L::Entry::splat(NARROW_CONDITION_LIMIT));
        let samples = L::Entry::from_fn(|lane| self.data.census[lane].used as f64);
        let noise =
            L::Entry::splat(NARROW_FLOOR * NARROW_FLOOR * self.plan.field.parts() as f64) / samples;
        let mut moving = goal.active & self.healthy();
        for sweep in 0..MAX_NARROW_SWEEPS.min(self.plan.max_iterations - 1) {
            if !moving.any() {
                break;
            }
            poll()?;
            let residual = self.sweep_moving(equations, moving, safeguard, true);
            let (sound, condition) = self.try_step(residual, condition_limit, safeguard);
            let floor = (noise * condition.max(L::Entry::splat(self.plan.dim as f64)))
                .sqrt()
                .max(L::Entry::splat(LEAST_NARROW_FLOOR));
            let swift = Flags::less(residual, safeguard.previous * L::Entry::splat(SWIFT));
            let useful = if sweep == 0 {
                // A start that is already this good would only pick up rounding noise.
                moving = moving & Flags::less(floor.max(L::Entry::splat(NARROW_FLOOR)), residual);
                Flags::less(goal.tolerance, residual)
            } else {
                let expected = residual * (residual / safeguard.previous).min(Lanes::one());
                let stalled = Flags::less(safeguard.previous, residual)
                    & Flags::less(residual, floor * L::Entry::splat(100.0));
                Flags::less(floor.max(goal.tolerance), expected) & !stalled
            };
            let moves = safeguard.choose(moving, residual, sound);
            safeguard.forget(moves.step & swift & !useful);
            moving = moving & sound & useful;
            // Rounding would move a location that is meant to stay.
            self.make_moves(moves, moving & equations.located);
        }
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn sweep_moving(
        &mut self,
        equations: &Equations<L::Entry>,
        moving: Flags<L::Entry>,
        safeguard: &Safeguard<L::Entry>,
        narrow: bool,
    ) -> L::Entry {
        if equations.rows.is_none() && (moving & safeguard.exact_scale).any() {
            self.settle_scale(equations, moving & safeguard.exact_scale);
        }
        self.iterations = self.iterations + moving.count();
        self.sweep(equations, narrow)
    }

    /// Solves the scale equation exactly.
    pub fn settle_scale(&mut self, equations: &Equations<L::Entry>, wanted: Flags<L::Entry>) {
        let target = match equations.scale {
            Scale::MeanPsi => L::Entry::uniform(self.plan.dim as f64),
            Scale::Level(level) => level,
            _ => return,
        };
        self.measure_distances();
        self.inflate(scale::solve(&self.data, &equations.weighting, target, wanted));
    }

    /// Works out the step before extrapolation, and says where it can be used, and its condition.
    #[inline(always)]
    fn try_step(
        &mut self,
        residual: L::Entry,
        condition_limit: L::Entry,
        safeguard: &Safeguard<L::Entry>,
    ) -> (Flags<L::Entry>, L::Entry) {
        self.stepper.lead(&mut self.sweeper.sums().moments, !safeguard.exact_scale, &self.plan);
        let condition = self.plain_step();
        (
            Flags::less(residual, L::Entry::splat(f64::INFINITY))
                & Flags::less(condition, condition_limit),
            condition,
        )
    }

    #[inline(always)]
    fn make_moves(&mut self, moves: Moves<L::Entry>, rounded: Flags<L::Entry>) {
        let Stepper { next, residual, .. } = &self.stepper;
        self.anderson.update(
            (self.map.vectors_mut(), &self.unknowns),
            (residual, next.vectors()),
            moves,
            rounded,
        );
        if self.plan.is_complex() {
            self.map.complete_complex_rows(Part::Lower);
        }
    }
}
