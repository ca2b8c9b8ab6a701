//! The minimum covariance determinant (MCD), and the S- and MM-estimators that start from it.
//!
//! MCD takes the concentration steps of Rousseeuw and Van Driessen (1999) from deterministic starts,
//! as Hubert, Rousseeuw and Verdonck (2012) do, but the five starts are ours, and then from what
//! `subset_search` proposes. S is Davies's (1987) with the biweight, and MM is that of Tatsuoka and Tyler (2000).

use std::ops::ControlFlow;

use super::subset_search::{Stage, SubsetSearch};
use crate::engine::kernel::matrix::Matrix;
use crate::engine::kernel::quantile::SHARE_ROUNDING;
use crate::engine::kernel::weighting::Weighting;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, vectorized};
use crate::engine::solve::scale::Scale;
use crate::engine::solve::solver::{Goal, Solver};
use crate::engine::{Failure, Plan, Poll};
use crate::estimator::search_effort::SearchEffort;
use crate::estimator::tuning::HighBreakdownTuning;

pub type Tunings = [HighBreakdownTuning; MAX_PROBLEMS];

const MAX_CONCENTRATIONS: usize = 200;

/// The deterministic starts. Each becomes an ellipsoid whose nearer half is then concentrated.
#[derive(Clone, Copy)]
enum Start {
    /// Around the medians, with each variable in units of its median absolute deviation.
    Medians,
    /// This many steps of Tyler's estimator from there. One gives the spatial sign covariance.
    Signs(usize),
    /// The covariance of the samples closest to the medians, which fewer outliers can reach.
    Core,
    /// The sample covariance.
    Classical,
}

const STARTS: [Start; 5] =
    [Start::Medians, Start::Signs(1), Start::Signs(4), Start::Core, Start::Classical];

/// MCD's memory, which is empty unless the method starts from MCD.
pub struct McdScratch<L: Layout> {
    medians: Matrix<L>,
    best: Matrix<L>,
    best_ln_det: L::Entry,
    search: Option<SubsetSearch<L>>,
}

impl<L: Layout> McdScratch<L> {
    pub fn new(plan: &Plan) -> Self {
        let map = || Matrix::zeros(if plan.method.is_high_breakdown() { plan.order() } else { 0 });
        let search = SubsetSearch::of(plan);
        Self { medians: map(), best: map(), best_ln_det: Lanes::zero(), search }
    }

    /// Takes `map` where it is the best so far, or where no other has a subset of full rank either.
    fn offer(&mut self, map: &Matrix<L>, ln_det: L::Entry, offered: Flags<L::Entry>) {
        vectorized!(L, {
            // The margin keeps rounding from choosing between starts that found the same subset.
            let better = Flags::less(self.best_ln_det + L::Entry::splat(1e-9), ln_det);
            let taken = offered & (better | singular(self.best_ln_det));
            self.best.take(taken, map);
            self.best_ln_det = taken.pick(ln_det, self.best_ln_det);
        })
    }
}

#[inline(always)]
fn singular<E: Lanes>(ln_det: E) -> Flags<E> {
    Flags::from_fn(|lane| ln_det.lane(lane).is_infinite())
}

impl<L: Layout> Solver<L> {
    /// Finds the subset of the samples with the smallest covariance determinant. Returns the
    /// logarithm of that, in the data's units.
    pub fn solve_raw_mcd(
        &mut self,
        tunings: &Tunings,
        scratch: &mut McdScratch<L>,
        poll: Poll,
    ) -> ControlFlow<(), L::Entry> {
        let fraction = L::Entry::from_fn(|lane| tunings[lane].mcd_fraction);
        // Large samples tell their starts apart long before the last few swaps are made.
        let coarse =
            L::Entry::from_fn(|lane| (1e-6 * self.data.census[lane].effective as f64).min(1e-2));
        let tied = self.set_median_map();
        let fills_subset = |lane| tied.lane(lane) > fraction.lane(lane) - SHARE_ROUNDING;
        self.fail(Flags::from_fn(fills_subset), &Failure::Degenerate);
        scratch.medians.copy_from(&self.map);
        scratch.best.copy_from(&self.map);
        scratch.best_ln_det = L::Entry::uniform(f64::NEG_INFINITY);
        for start in STARTS {
            self.map.copy_from(&scratch.medians);
            let started = self.take_start(start, tunings);
            let ln_det = self.concentrate(fraction, started, coarse, poll)?;
            scratch.offer(&self.map, ln_det, started);
        }
        self.fail(singular(scratch.best_ln_det), &Failure::Degenerate);
        self.search_subsets(scratch, fraction, coarse, poll)?;

        self.map.copy_from(&scratch.best);
        let fine = L::Entry::from_fn(|lane| coarse.lane(lane) / 100.0);
        let ln_det = self.concentrate(fraction, self.healthy(), fine, poll)?;
        self.fail(singular(ln_det), &Failure::Degenerate);
        ControlFlow::Continue(L::Entry::from_fn(|lane| {
            let scales = self.data.standardiser.scale().iter().map(|scale| scale.lane(lane).ln());
            (scales.sum::<f64>() - ln_det.lane(lane)) * self.plan.field.r()
        }))
    }

    /// Concentrates each of the search's proposals. One that turns singular is the optimum.
    fn search_subsets(
        &mut self,
        scratch: &mut McdScratch<L>,
        fraction: L::Entry,
        tolerance: L::Entry,
        poll: Poll,
    ) -> ControlFlow<()> {
        let efforts = self.data.census[..L::PROBLEMS].iter().map(|census| {
            SearchEffort::new(self.plan.dim, self.plan.field.parts(), census.effective)
        });
        let (rounds, refines) = efforts.fold((0, false), |(rounds, refines), effort| {
            (effort.rounds.max(rounds), effort.refines || refines)
        });
        for round in 0..rounds + usize::from(refines) {
            let Some(search) = &mut scratch.search else { break };
            let stage = if round < rounds {
                Stage::Round(round)
            } else {
                self.map.copy_from(&scratch.best);
                self.measure_distances();
                Stage::Refinement { edge: self.data.distance_quantile(fraction) }
            };
            let (task, problems) = ((stage, self.healthy()), (&self.data, &self.plan));
            let proposed = search.propose(task, problems, fraction, &scratch.best, &mut self.map);
            if proposed.any() {
                let ln_det = self.concentrate(fraction, proposed, tolerance, poll)?;
                scratch.offer(&self.map, ln_det, proposed);
                vectorized!(L, {
                    let exact = proposed & singular(ln_det);
                    scratch.best.take(exact, &self.map);
                    self.fail(exact, &Failure::Degenerate);
                });
            }
        }
        ControlFlow::Continue(())
    }

    /// Replaces the raw MCD by the covariance of all samples that it does not reject.
    pub fn reweight(&mut self, tunings: &Tunings) {
        self.measure_distances();
        let edge = self.subset_edge(L::Entry::from_fn(|lane| tunings[lane].mcd_fraction));
        let limit = L::Entry::from_fn(|lane| edge.lane(lane) * tunings[lane].reweighting_reach);
        let stepped = self.step(&self.cut_equations(limit), self.healthy());
        self.fail(!stepped, &Failure::Degenerate);
        let consistency = L::Entry::from_fn(|lane| {
            tunings[lane].reweighting_consistency * tunings[lane].small_sample_factor
        });
        self.inflate(consistency);
        self.weight_unit =
            L::Entry::from_fn(|lane| self.kept_share().lane(lane) / consistency.lane(lane));
        self.measure_distances();
    }

    /// Midway between the distances half a sample within the subset and beyond it. The quantile itself jumps
    /// to either as soon as weights differ, and reweighting would then take back fewer rows of a small table.
    fn subset_edge(&mut self, fraction: L::Entry) -> L::Entry {
        if self.plan.stops_at_subset {
            return self.data.distance_quantile(fraction);
        }
        let half = L::Entry::from_fn(|lane| 0.5 / self.data.census[lane].effective.max(1) as f64);
        let [within, beyond] = [-1.0, 1.0].map(|side| {
            self.data.distance_quantile(L::Entry::from_fn(|lane| {
                fraction.lane(lane) + side * half.lane(lane)
            }))
        });
        L::Entry::from_fn(|lane| 0.5 * (within.lane(lane) + beyond.lane(lane)))
    }

    /// From the raw MCD to the S-estimator.
    pub fn solve_s(&mut self, tunings: &Tunings, poll: Poll) -> ControlFlow<()> {
        let weighting =
            Weighting::Biweight { cutoff: L::Entry::from_fn(|lane| tunings[lane].s_cutoff) };
        let level = Scale::Level(L::Entry::from_fn(|lane| tunings[lane].s_level));
        // A scale that lags behind can cut off so many samples that the rest are singular.
        let goal = Goal { start_narrow: false, exact_scale: true, ..self.full_goal() };
        self.iterate(&self.equations(weighting, level), goal, poll)
    }

    /// From the S-estimator to a more efficient location and shape of the same determinant.
    pub fn solve_mm(&mut self, tunings: &Tunings, cutoff: f64, poll: Poll) -> ControlFlow<()> {
        let weighting = Weighting::Biweight {
            cutoff: L::Entry::from_fn(|lane| cutoff.max(tunings[lane].s_cutoff)),
        };
        self.iterate(
            &self.equations(weighting, Scale::LnDet(self.map.ln_det())),
            self.full_goal(),
            poll,
        )
    }

    /// Centres each variable on its median, and scales it by its median absolute deviation.
    /// Returns the largest share of the samples that have one value, where that is most of them.
    pub fn set_median_map(&mut self) -> L::Entry {
        let (order, parts) = (self.plan.order(), self.plan.field.parts());
        let map = &mut self.map;
        map.clear();
        let mut tied = L::Entry::zero();
        for first in (0..order).step_by(parts) {
            let (mut centres, mut deviations) = ([L::Entry::zero(); 2], [L::Entry::zero(); 2]);
            for part in 0..parts {
                if self.plan.located() {
                    centres[part] = self.data.median(first + part, None);
                }
                deviations[part] = self.data.median(first + part, Some(centres[part]));
            }
            vectorized!(L, {
                // Where ties make the deviation zero, the standardiser's scale stays.
                let deviation = deviations[0] + deviations[1];
                let slope =
                    deviation.if_positive(L::Entry::splat(2.0 / 3.0) / deviation, Lanes::one());
                for (j, &centre) in (first..first + parts).zip(&centres) {
                    (map[(j, j)], map[(j, order)]) = (slope, L::Entry::zero() - slope * centre);
                }
                if (!Flags::less(Lanes::zero(), deviation)).any() {
                    tied = tied.max(self.data.share_at(first, &centres[..parts]));
                }
            });
        }
        tied
    }

    /// Says which problems have this start.
    fn take_start(&mut self, start: Start, tunings: &Tunings) -> Flags<L::Entry> {
        let healthy = self.healthy();
        match start {
            Start::Medians => healthy,
            Start::Signs(steps) => {
                (0..steps).fold(healthy, |active, _| self.step(&self.tyler_equations(), active))
            }
            Start::Core => {
                self.step_to_nearest(L::Entry::from_fn(|lane| tunings[lane].core_fraction), healthy)
            }
            Start::Classical => {
                self.step(&self.cut_equations(L::Entry::uniform(f64::INFINITY)), healthy)
            }
        }
    }

    fn step_to_nearest(&mut self, fraction: L::Entry, active: Flags<L::Entry>) -> Flags<L::Entry> {
        self.measure_distances();
        let limit = self.data.distance_quantile(fraction);
        self.step(&self.cut_equations(limit), active)
    }

    /// Rousseeuw and Van Driessen's concentration steps, each of which lowers the determinant,
    /// until one gains less than `tolerance` for each variable. Returns the map's log-determinant,
    /// or minus infinity where the half is singular.
    fn concentrate(
        &mut self,
        fraction: L::Entry,
        mut active: Flags<L::Entry>,
        tolerance: L::Entry,
        poll: Poll,
    ) -> ControlFlow<(), L::Entry> {
        let mut reached = L::Entry::uniform(f64::NEG_INFINITY);
        for _ in 0..MAX_CONCENTRATIONS {
            if !active.any() {
                break;
            }
            poll()?;
            let stepped = self.step_to_nearest(fraction, active);
            let ln_det = self.map.ln_det();
            vectorized!(L, {
                let ln_det = stepped.pick(ln_det, L::Entry::splat(f64::NEG_INFINITY));
                let gain = (ln_det - reached) * L::Entry::splat(2.0 / self.plan.order() as f64);
                reached = active.pick(ln_det, reached);
                active = stepped & Flags::less(tolerance, gain);
            });
        }
        ControlFlow::Continue(reached)
    }
}
