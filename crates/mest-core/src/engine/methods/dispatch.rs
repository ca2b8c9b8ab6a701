//! Fits the problems in flight, one to a lane: load, start, solve, finish.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::high_breakdown::{McdScratch, Tunings};
use crate::data::samples::RealRows;
use crate::engine::kernel::weighting::Weighting;
use crate::engine::plan::Plan;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS};
use crate::engine::solve::results::Results;
use crate::engine::solve::scale::Scale;
use crate::engine::solve::solver::Solver;
use crate::engine::{Engine, Failure, Output, Poll, Summary};
use crate::estimator::tuning::{HighBreakdownTuning, gaussian_quantile, mm_cutoff};
use crate::estimator::weight::RationalWeight;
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
                HighBreakdownTuning::new(
                    plan.field,
                    plan.dim,
                    samples,
                    plan.located(),
                    plan.support_fraction,
                )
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
            Recipe::Huber(weight) => {
                self.solver.iterate(&self.solver.huber_equations(weight), goal, poll)?
            }
            Recipe::Student { nu: Some(nu) } => {
                self.nu.fill(Some(nu));
                self.solver.iterate(&self.solver.student_equations(|_| nu), goal, poll)?;
            }
            Recipe::Student { nu: None } => {
                self.nu = self.solver.solve_student_with_nu(poll)?.map(Some)
            }
            Recipe::Custom(weight) => {
                self.solver.iterate(
                    &self.solver.equations(Weighting::Custom(&*weight.0), Scale::MeanPsi),
                    goal,
                    poll,
                )?;
            }
            Recipe::Scm => {
                let everything = self.solver.cut_equations(L::Entry::uniform(f64::INFINITY));
                self.solver.iterate(&everything, goal, poll)?;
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
}

impl<L: Layout> Engine for Dispatcher<L> {
    fn capacity(&self) -> usize {
        L::PROBLEMS
    }

    fn fit(&mut self, problems: &[&RealRows], poll: Poll) -> ControlFlow<()> {
        // Spare lanes repeat the last problem, which needs no special case and no extra sweep.
        let lanes: [&RealRows; MAX_PROBLEMS] =
            std::array::from_fn(|lane| problems[lane.min(problems.len() - 1)]);
        let lanes = &lanes[..L::PROBLEMS];
        self.solver.data.standardiser.estimate(lanes, &self.solver.plan);
        self.solver.data.load(lanes, &self.solver.plan);
        self.solver.set_condition_limit();
        self.solver.map.clear();
        for i in 0..self.solver.plan.order() {
            self.solver.map[(i, i)] = L::Entry::uniform(1.0);
        }
        for (lane, rows) in lanes.iter().enumerate() {
            self.solver.failures[lane] = self.admit(lane).err();
            if let Some(start) = rows.start {
                let Solver { map, data, plan, .. } = &mut self.solver;
                data.standardiser.set_map(map, lane, start, plan);
            }
        }
        (self.solver.iterations, self.solver.residual) = (Lanes::zero(), Lanes::zero());
        if self.solver.healthy().any() {
            let inflation = self.solve(Flags::from_fn(|lane| lanes[lane].start.is_some()), poll)?;
            let out_of_range = self.results.prepare(&mut self.solver, inflation);
            self.solver
                .fail(Flags::from_fn(|lane| inflation.lane(lane) == 0.0), &Failure::Degenerate);
            self.solver.fail(out_of_range, &Failure::OutOfRange);
        }
        ControlFlow::Continue(())
    }

    fn result(&mut self, lane: usize, output: &mut Output) -> Result<(), Failure> {
        let failure = self.solver.failures[lane].take();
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
        } else if matches!(failure, Some(Failure::Degenerate)) {
            let distances = L::entries(&self.solver.data.distances);
            for (own, distance) in output.squared_distances.iter_mut().zip(distances) {
                *own = distance.lane(lane);
            }
        }
        failure.map_or(Ok(()), Err)
    }
}
