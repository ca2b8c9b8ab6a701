//! Fits the problems in flight, one to a lane: load, start, solve, finish.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::high_breakdown::{McdScratch, Tunings};
use super::many_rows::{PILOT_TOLERANCE, RowResults, pilot};
use crate::data::samples::RealRows;
use crate::engine::kernel::weighting::Weighting;
use crate::engine::plan::Plan;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS};
use crate::engine::solve::results::{Results, write_rows};
use crate::engine::solve::scale::Scale;
use crate::engine::solve::solver::Solver;
use crate::engine::solve::step::Equations;
use crate::engine::{Engine, Failure, Output, Poll, Summary};
use crate::estimator::tuning::{HighBreakdownTuning, gaussian_quantile, mm_cutoff};
use crate::estimator::weight::RationalWeight;
use crate::memory::require_memory;
use crate::{CustomWeight, FitError, Method};

pub struct Dispatcher<L: Layout> {
    solver: Solver<L>,
    results: Results<L>,
    recipe: Recipe,
    nu: [Option<f64>; MAX_PROBLEMS],
    /// By sample size.
    tunings: HashMap<usize, HighBreakdownTuning>,
    mcd: McdScratch<L>,
    raw_ln_det: Option<L::Entry>,
    /// Of a problem that was swept in place.
    many: Option<RowResults>,
}

/// A method, with the constants that do not depend on the sample size.
#[derive(Clone)]
enum Recipe {
    Scm,
    Tyler {
        gaussian_median: f64,
    },
    Huber(RationalWeight),
    Student {
        nu: Option<f64>,
    },
    Custom(CustomWeight),
    Mcd,
    /// With MM's cutoff, if that follows.
    S(Option<f64>),
}

impl Recipe {
    /// Of a method that has one set of them.
    fn equations<L: Layout>(&self, solver: &Solver<L>) -> Equations<'_, L::Entry> {
        match *self {
            Self::Scm => solver.cut_equations(L::Entry::uniform(f64::INFINITY)),
            Self::Tyler { .. } => solver.tyler_equations(),
            Self::Huber(weight) => solver.huber_equations(weight),
            Self::Student { nu: Some(nu) } => solver.student_equations(|_| nu),
            Self::Custom(ref weight) => {
                solver.equations(Weighting::Custom(&*weight.0), Scale::MeanPsi)
            }
            Self::Student { nu: None } | Self::Mcd | Self::S(_) => {
                unreachable!("it has several stages")
            }
        }
    }
}

impl<L: Layout> Dispatcher<L> {
    pub fn new(plan: Plan) -> Self {
        let (field, dim) = (plan.field, plan.dim);
        let recipe = match plan.method {
            Method::Tyler => Recipe::Tyler { gaussian_median: gaussian_quantile(field, dim, 0.5) },
            Method::Huber { q } => Recipe::Huber(RationalWeight::huber(field, dim, q)),
            Method::Scm => Recipe::Scm,
            Method::Student { nu } => Recipe::Student { nu },
            Method::Custom(ref weight) => Recipe::Custom(weight.clone()),
            Method::Mcd => Recipe::Mcd,
            Method::S => Recipe::S(None),
            Method::Mm { efficiency } => Recipe::S(Some(mm_cutoff(field, dim, efficiency))),
        };
        let mcd = McdScratch::new(&plan);
        let results = Results::new(plan.order());
        Self {
            solver: Solver::new(plan),
            results,
            recipe,
            nu: [None; MAX_PROBLEMS],
            tunings: HashMap::new(),
            mcd,
            raw_ln_det: None,
            many: None,
        }
    }

    fn admit(&self, lane: usize) -> Result<(), Failure> {
        let (plan, census) = (&self.solver.plan, self.solver.data.census[lane]);
        if !census.finite {
            return Err(Failure::OutOfRange);
        }
        if plan.drops_constant_columns() && self.solver.data.standardiser.has_constant[lane] {
            return Err(Failure::Degenerate);
        }
        plan.check_size(census.used.min(census.effective)).map_err(Failure::Refused)?;
        let least = plan.collapsing_nu(census.effective);
        if let Recipe::Student { nu: Some(nu) } = self.recipe
            && nu <= least
        {
            return Err(Failure::Refused(FitError::NuTooSmall { nu, least, samples: census.used }));
        }
        Ok(())
    }

    fn tunings(&mut self) -> Tunings {
        let Solver { plan, data, .. } = &self.solver;
        data.census.map(|census| {
            let samples = census.effective.max(plan.dim + 2);
            *self.tunings.entry(samples).or_insert_with(|| {
                let tuning = HighBreakdownTuning::new(
                    plan.field,
                    plan.dim,
                    samples,
                    plan.located(),
                    plan.support_fraction,
                );
                plan.support_fraction
                    .filter(|_| plan.stops_at_subset)
                    .map_or(tuning, |share| tuning.of_subset(share))
            })
        })
    }

    /// Returns the factor that the scatters still need.
    fn solve(&mut self, warm: Flags<L::Entry>, poll: Poll) -> ControlFlow<(), L::Entry> {
        let goal = self.solver.full_goal();
        match self.recipe.clone() {
            Recipe::Tyler { gaussian_median } => {
                self.solver.solve_tyler(warm, poll)?;
                let median = self.solver.data.distance_quantile(L::Entry::uniform(0.5));
                return ControlFlow::Continue(L::Entry::from_fn(|lane| {
                    median.lane(lane) / gaussian_median
                }));
            }
            recipe @ (Recipe::Huber(_)
            | Recipe::Student { nu: Some(_) }
            | Recipe::Custom(_)
            | Recipe::Scm) => {
                if let Recipe::Student { nu } = recipe {
                    self.nu.fill(nu);
                }
                self.solver.iterate(&recipe.equations(&self.solver), goal, poll)?;
            }
            Recipe::Student { nu: None } => {
                self.nu = self.solver.solve_student_with_nu(poll)?.map(Some)
            }
            Recipe::Mcd => {
                let tunings = self.tunings();
                self.raw_ln_det = Some(self.solver.solve_raw_mcd(&tunings, &mut self.mcd, poll)?);
                self.solver.reweight(&tunings);
            }
            Recipe::S(mm_cutoff) => {
                let tunings = self.tunings();
                self.solver.solve_raw_mcd(&tunings, &mut self.mcd, poll)?;
                self.solver.solve_s(&tunings, poll)?;
                if let Some(cutoff) = mm_cutoff {
                    self.solver.solve_mm(&tunings, cutoff, poll)?;
                }
            }
        }
        ControlFlow::Continue(L::Entry::uniform(1.0))
    }

    /// Takes a problem for each lane into the working copy.
    fn load(&mut self, lanes: &[&RealRows]) {
        self.solver.data.load(lanes, &self.solver.plan);
        self.solver.set_condition_limit();
        self.solver.set_identity_map();
        for (lane, rows) in lanes.iter().enumerate() {
            self.solver.failures[lane] = self.admit(lane).err();
            if let Some(start) = rows.start {
                let Solver { map, data, plan, .. } = &mut self.solver;
                data.standardiser.set_map(map, lane, start, plan);
            }
        }
        (self.solver.iterations, self.solver.residual) = (Lanes::zero(), Lanes::zero());
    }

    fn solve_many(&mut self, rows: &RealRows, poll: Poll) -> ControlFlow<(), L::Entry> {
        let (values, weights) = pilot(rows, self.solver.plan.pilot_size());
        let mut few = RealRows::of_slice(&values, rows.width);
        (few.weights, few.start) = (weights.as_deref(), rows.start);
        self.load(&[&few]);
        if self.solver.plan.drops_constant_columns()
            && self.solver.data.standardiser.has_constant[0]
        {
            return ControlFlow::Continue(Lanes::one());
        }
        let tolerance = std::mem::replace(&mut self.solver.plan.tolerance, PILOT_TOLERANCE);
        let started = self.solve(Flags::all(rows.start.is_some()), poll);
        self.solver.plan.tolerance = tolerance;
        started?;
        let Self { solver, recipe, many, .. } = self;
        let median = solver.solve_many(
            rows,
            |solver| recipe.equations(solver),
            many.insert(RowResults::default()),
            poll,
        )?;
        ControlFlow::Continue(L::Entry::uniform(match recipe {
            Recipe::Tyler { gaussian_median } => median / *gaussian_median,
            _ => 1.0,
        }))
    }

    fn finish(&mut self, inflation: L::Entry) {
        let mut out_of_range = self.results.prepare(&mut self.solver, inflation);
        if let Some(many) = &mut self.many {
            let unit = self.solver.weight_unit.lane(0) / self.solver.data.census[0].used as f64;
            out_of_range = out_of_range | Flags::all(!many.finish(inflation.lane(0), unit));
        }
        self.solver.fail(Flags::from_fn(|lane| inflation.lane(lane) == 0.0), &Failure::Degenerate);
        self.solver.fail(out_of_range, &Failure::OutOfRange);
    }
}

impl<L: Layout> Engine for Dispatcher<L> {
    fn capacity(&self) -> usize {
        L::PROBLEMS
    }

    fn fit(&mut self, problems: &[&RealRows], poll: Poll) -> ControlFlow<()> {
        // Spare lanes repeat the last problem, which needs no special case and no extra sweep.
        let lanes: [&RealRows; MAX_PROBLEMS] =
            std::array::from_fn(|lane| problems[lane.min(problems.len() - 1)]);
        let (lanes, plan) = (&lanes[..L::PROBLEMS], &self.solver.plan);
        self.many = None;
        if L::PROBLEMS == 1
            && let Err(error) = require_memory(plan.memory_for(lanes[0]))
        {
            self.solver.failures[0] = Some(Failure::Refused(error));
            return ControlFlow::Continue(());
        }
        self.solver.data.standardiser.estimate(lanes, plan);
        let inflation = if L::PROBLEMS == 1 && plan.sweeps_in_place(lanes[0].count) {
            self.solve_many(lanes[0], poll)?
        } else {
            self.load(lanes);
            if !self.solver.healthy().any() {
                return ControlFlow::Continue(());
            }
            self.solve(Flags::from_fn(|lane| lanes[lane].start.is_some()), poll)?
        };
        self.finish(inflation);
        ControlFlow::Continue(())
    }

    fn result(&mut self, lane: usize, rows: usize, output: &mut Output) -> Result<(), Failure> {
        let failure = self.solver.failures[lane].take();
        let (targets, data) = ([&mut *output.squared_distances, output.weights], &self.solver.data);
        match (&failure, self.many.take()) {
            (Some(Failure::Refused(_) | Failure::OutOfRange), _) => {}
            (_, Some(many)) => {
                targets.into_iter().zip(many.values).for_each(|(target, own)| *target = own)
            }
            _ => {
                let each = targets.into_iter().zip([&data.distances, &data.weights]);
                each.for_each(|(target, own)| write_rows::<L>(own, lane, rows, target));
            }
        }
        if matches!(failure, None | Some(Failure::Unconverged)) {
            self.results.write(&self.solver, lane, output);
            let census = self.solver.data.census[lane];
            let constraint = self.solver.stepper.constraint.as_ref();
            *output.summary = Summary {
                iterations: self.solver.iterations.lane(lane) as usize,
                residual: self.solver.residual.lane(lane),
                samples_used: census.used,
                zero_samples: census.zero_samples,
                nu: self.nu[lane],
                raw_ln_det: self.raw_ln_det.map(|ln_det| ln_det.lane(lane)),
                shrinkage: constraint.map_or(0.0, |constraint| constraint.amount.lane(lane)),
                loading: 0.0,
            };
        }
        failure.map_or(Ok(()), Err)
    }
}
