//! The fixed-point driver: sweeps, acceleration and stopping, for all problems in flight.
//!
//! Every decision is made for one problem from its own numbers. A problem that is done, or that
//! waits for its neighbours, keeps its iterate, so its result does not depend on them.

use std::ops::ControlFlow;

use super::anderson::Anderson;
use super::course::{Course, Move};
use super::layout::{Layout, MAX_PROBLEMS};
use super::matrix::{Matrix, Part};
use super::plan::Plan;
use super::rule::Rule;
use super::scale::{self, Scale};
use super::simd::{Lanes, vectorized};
use super::step::{Equations, Stepper};
use super::sweep::{Pass, Sweeper};
use super::working_copy::WorkingCopy;
use super::{Failure, Poll};
use crate::Structure;

/// The residual that `f32` can reach on a well-conditioned problem.
const NARROW_FLOOR: f64 = 4e-7;
const MAX_NARROW_SWEEPS: usize = 30;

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
    pub progress: [Progress; MAX_PROBLEMS],
    /// Of the sweep that ended the last iteration.
    pub weight_unit: L::Entry,
    condition_limit: L::Entry,
    sweeper: Sweeper<L>,
    anderson: Anderson<L>,
    /// The vectors of the map that can change.
    unknowns: Vec<u32>,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub failure: Option<Failure>,
    pub iterations: usize,
    pub residual: f64,
}

/// How far one call iterates.
#[derive(Clone, Copy)]
pub struct Goal<E> {
    /// Flags the problems that take part.
    pub active: E,
    pub tolerance: E,
    /// Whether the iterate is far enough off for `f32` to be of use.
    pub start_narrow: bool,
    /// See [`Course::exact_scale`].
    pub exact_scale: bool,
}

impl<L: Layout> Solver<L> {
    pub fn new(plan: Plan) -> Self {
        let order = plan.order();
        let map = Matrix::<L>::zeros(order);
        let stride = map.row(0).len();
        let mut unknowns = Vec::with_capacity(map.vectors().len());
        for row in 0..order {
            let span = map.span(row, Part::Lower);
            let offset = (plan.located() && span.end < stride).then_some(stride - 1);
            unknowns.extend(span.chain(offset).map(|vector| (row * stride + vector) as u32));
        }
        let stepper = Stepper::new(&plan);
        Self {
            data: WorkingCopy::new(order),
            anderson: Anderson::new(stepper.residual.len(), unknowns.len()),
            sweeper: Sweeper::new(order),
            progress: Default::default(),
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
        let estimator = &self.plan.estimator;
        self.condition_limit = vectorized!(L, {
            if estimator.shrinkage.is_some() {
                L::Entry::splat(f64::MAX)
            } else if estimator.structure != Structure::Free {
                L::Entry::splat(STRUCTURED_CONDITION_LIMIT)
            } else if self.plan.full_rank {
                L::Entry::splat(FULL_RANK_CONDITION_LIMIT)
            } else {
                let mut noise = L::Entry::one();
                for (&centre, &inverse) in
                    self.data.pilot.centre().iter().zip(self.data.pilot.inverse_scale())
                {
                    noise =
                        noise.max(centre.abs() * inverse * L::Entry::splat(1.0 / ROUNDING_OFFSET));
                }
                L::Entry::splat(DOUBTFUL_CONDITION) / (noise * noise)
            }
        });
    }

    /// Flags the problems that have not failed.
    pub fn healthy(&self) -> L::Entry {
        L::Entry::flags(|lane| self.progress[lane].failure.is_none())
    }

    /// Stores the squared distances at the current iterate.
    pub fn measure_distances(&mut self) {
        self.sweeper.run(
            &mut self.data,
            Pass { map: &self.map, rule: None, located: false, narrow: false },
        );
    }

    /// Multiplies the scatter.
    pub fn inflate(&mut self, factor: L::Entry) {
        vectorized!(L, self.map.scale(factor.sqrt().recip()));
    }

    fn sweep(&mut self, equations: &Equations<L::Entry>, narrow: bool) -> L::Entry {
        let rule: &Rule<_> = &equations.rule;
        let pass = Pass { map: &self.map, rule: Some(rule), located: self.plan.located(), narrow };
        self.sweeper.run(&mut self.data, pass);
        self.stepper.measure(self.sweeper.sums(), &self.map, equations, &self.data, &self.plan)
    }

    fn plain_step(&mut self) -> L::Entry {
        self.stepper.advance(&mut self.sweeper.sums().moments, &self.map, &self.plan)
    }

    /// Takes one plain step in the `active` problems, and flags those where that was possible.
    pub fn step(&mut self, equations: &Equations<L::Entry>, active: L::Entry) -> L::Entry {
        self.sweep(equations, false);
        let condition = self.plain_step();
        for (lane, progress) in self.progress[..L::PROBLEMS].iter_mut().enumerate() {
            progress.iterations += active.lane(lane) as usize;
        }
        vectorized!(L, {
            let taken = condition.if_less(self.condition_limit, active, Lanes::zero());
            self.map.take(taken, &self.stepper.next);
            taken
        })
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
        vectorized!(L, self.anderson.forget());
        let mut courses = [Course::new(goal.exact_scale); MAX_PROBLEMS];
        let courses = &mut courses[..L::PROBLEMS];
        for narrow in [true, false].into_iter().skip(usize::from(!goal.start_narrow)) {
            for (lane, course) in courses.iter_mut().enumerate() {
                course.moving =
                    goal.active.lane(lane) > 0.0 && self.progress[lane].failure.is_none();
            }
            while courses.iter().any(|course| course.moving) {
                poll()?;
                if courses.iter().any(|course| course.moving && course.exact_scale) {
                    self.settle_scale(
                        equations,
                        L::Entry::flags(|lane| courses[lane].moving && courses[lane].exact_scale),
                    );
                }
                let residual = self.sweep(equations, narrow);
                self.count_sweep(courses, residual, (!narrow).then_some(goal.tolerance));
                if courses.iter().any(|course| course.moving) {
                    self.update(courses, residual, narrow.then_some(goal.tolerance));
                }
            }
        }
        self.weight_unit = self.stepper.weight_unit;
        ControlFlow::Continue(())
    }

    fn settle_scale(&mut self, equations: &Equations<L::Entry>, wanted: L::Entry) {
        let target = match equations.scale {
            Scale::MeanPsi => L::Entry::from_fn(|_| self.plan.dim as f64),
            Scale::Level(level) => level,
            _ => return,
        };
        self.measure_distances();
        self.inflate(scale::solve(&self.data, &equations.rule, target, wanted));
    }

    /// Stops the problems within the `tolerance`, which only a sweep in `f64` is held to.
    #[inline]
    fn count_sweep(
        &mut self,
        courses: &mut [Course],
        residual: L::Entry,
        tolerance: Option<L::Entry>,
    ) {
        let rounding = self
            .stepper
            .constraint
            .as_ref()
            .map_or(Lanes::zero(), |constraint| constraint.rounding);
        for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.moving) {
            let progress = &mut self.progress[lane];
            progress.iterations += 1;
            progress.residual = residual.lane(lane);
            course.sweeps += 1;
            course.moving = !tolerance.is_some_and(|tolerance| {
                progress.residual <= tolerance.lane(lane).max(rounding.lane(lane))
            });
        }
    }

    /// Moves each problem on from the last sweep. If that was in `f32`, the problem's
    /// `narrow_tolerance` is given.
    fn update(
        &mut self,
        courses: &mut [Course],
        residual: L::Entry,
        narrow_tolerance: Option<L::Entry>,
    ) {
        let condition = self.plain_step();
        let mut moves = [Move::Stay; MAX_PROBLEMS];
        for (lane, course) in courses.iter_mut().enumerate().filter(|(_, course)| course.moving) {
            let (residual, condition) = (residual.lane(lane), condition.lane(lane));
            let sound = residual.is_finite() && condition < self.condition_limit.lane(lane);
            moves[lane] = match narrow_tolerance {
                Some(tolerance) => {
                    self.choose_narrow(course, residual, condition, sound, tolerance.lane(lane))
                }
                None => self.choose(lane, course, residual, sound),
            };
        }
        vectorized!(L, {
            let Stepper { next, residual, .. } = &self.stepper;
            self.anderson.update(
                self.map.vectors_mut(),
                &self.unknowns,
                residual,
                next.vectors(),
                &moves,
            );
            if self.plan.is_complex() {
                self.map.restore_complex_pattern();
            }
        });
    }

    #[inline]
    fn choose(&mut self, lane: usize, course: &mut Course, residual: f64, sound: bool) -> Move {
        let failure = if !sound && !course.is_extrapolated() {
            Failure::Degenerate
        } else if course.sweeps >= self.plan.estimator.max_iterations {
            Failure::Unconverged
        } else {
            return course.choose(residual, sound);
        };
        self.progress[lane].failure = Some(failure);
        course.moving = false;
        Move::Stay
    }

    /// Nothing fails in `f32`: a problem that it can take no further waits for `f64`.
    #[inline]
    fn choose_narrow(
        &self,
        course: &mut Course,
        residual: f64,
        condition: f64,
        sound: bool,
        tolerance: f64,
    ) -> Move {
        let floor = NARROW_FLOOR * (condition / self.plan.order() as f64).sqrt().max(1.0);
        let sound = sound && condition < NARROW_CONDITION_LIMIT;
        if sound && course.sweeps == 1 && residual < floor {
            // A start this good would only pick up rounding noise.
            course.moving = false;
            return Move::Stay;
        }
        let rate = if course.sweeps > 1 { (residual / course.previous).min(1.0) } else { 1.0 };
        let stalled = course.sweeps > 1 && rate == 1.0 && residual < 100.0 * floor;
        let budget = MAX_NARROW_SWEEPS.min(self.plan.estimator.max_iterations - 1);
        course.moving =
            sound && !stalled && residual * rate > floor.max(tolerance) && course.sweeps < budget;
        course.choose(residual, sound)
    }
}
