//! The equations of each M-estimator, and the order in which they are solved.
//!
//! Huber's and Student's are M-estimators in the sense of Maronna (1976). Tyler's (1987) has the joint
//! location of Hettmansperger and Randles (2002), with a floor under the distances that is ours.

use std::ops::ControlFlow;

use crate::engine::Poll;
use crate::engine::kernel::weighting::Weighting;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::Layout;
use crate::engine::solve::scale::Scale;
use crate::engine::solve::solver::{Goal, Solver};
use crate::engine::solve::step::Equations;
use crate::estimator::weight::RationalWeight;

/// Student's weight with this shift has a unique joint solution whenever K > m + 1.
const UNIQUE_SHIFT: f64 = 1.0;
/// A ν of our choosing stays this many times above the value at which the likelihood collapses.
pub const COLLAPSE_MARGIN: f64 = 2.0;
/// Only keeps a sample exactly at the location from dividing by zero.
const NO_FLOOR: f64 = 1e-18;
const TIGHT_TOLERANCE: f64 = 1e-6;

impl<L: Layout> Solver<L> {
    /// The estimator's own tolerance, for all problems, from a cold start.
    pub fn full_goal(&self) -> Goal<L::Entry> {
        Goal {
            active: self.healthy(),
            tolerance: L::Entry::uniform(self.plan.tolerance),
            start_narrow: self.data.suits_narrow,
            exact_scale: false,
        }
    }

    /// With the location estimated wherever the plan says so.
    pub fn equations<'a>(
        &self,
        weighting: Weighting<'a, L::Entry>,
        scale: Scale<L::Entry>,
    ) -> Equations<'a, L::Entry> {
        Equations { weighting, scale, located: Flags::all(true), rows: None }
    }

    /// The mean and covariance of the samples within a squared distance.
    pub fn cut_equations(&self, limit: L::Entry) -> Equations<'static, L::Entry> {
        self.equations(Weighting::Cut { limit }, Scale::WeightedMean)
    }

    pub fn huber_equations(
        &self,
        RationalWeight { gain, floor, .. }: RationalWeight,
    ) -> Equations<'static, L::Entry> {
        let [gain, floor] = [gain, floor].map(L::Entry::uniform);
        self.equations(Weighting::Huber { gain, floor }, Scale::MeanPsi)
    }

    pub fn student_equations(&self, nu: impl Fn(usize) -> f64) -> Equations<'static, L::Entry> {
        let weight = |lane| RationalWeight::student(self.plan.field, self.plan.dim, nu(lane));
        let (gain, shift) = (
            L::Entry::from_fn(|lane| weight(lane).gain),
            L::Entry::from_fn(|lane| weight(lane).shift),
        );
        self.equations(Weighting::Student { gain, shift }, Scale::MeanPsi)
    }

    pub fn tyler_equations(&self) -> Equations<'static, L::Entry> {
        let dim = L::Entry::uniform(self.plan.dim as f64);
        if !self.plan.located() {
            return self.equations(Weighting::Tyler { dim }, Scale::Free);
        }
        let floor = L::Entry::from_fn(|lane| {
            self.plan.dim as f64
                * floor_fraction(self.plan.order(), self.data.census[lane].effective)
        });
        self.equations(Weighting::JointTyler { dim, floor }, Scale::Level(dim))
    }

    pub fn solve_tyler(&mut self, warm: Flags<L::Entry>, poll: Poll) -> ControlFlow<()> {
        let mut equations = self.tyler_equations();
        let univariate = self.plan.order() == 1;
        let unconstrained = self.plan.shrinkage.is_none();
        let enough = fewest_for_joint_tyler(self.plan.dim);
        // The problems whose location is found first, in a way that has one answer.
        let apart = Flags::<L::Entry>::from_fn(|lane| {
            univariate || (unconstrained && self.data.census[lane].effective < enough)
        });
        if let Weighting::JointTyler { floor, .. } = &mut equations.weighting
            && apart.any()
        {
            *floor =
                L::Entry::from_fn(|lane| if apart.get(lane) { NO_FLOOR } else { floor.lane(lane) });
            equations.located = !apart;
            if univariate {
                self.set_median_map();
            } else {
                let student = self.student_equations(|lane| {
                    let safe =
                        COLLAPSE_MARGIN * self.plan.collapsing_nu(self.data.census[lane].effective);
                    safe.max(2.0 * UNIQUE_SHIFT / self.plan.field.r())
                });
                self.iterate(&student, Goal { active: apart, ..self.full_goal() }, poll)?;
            }
        }
        // A fit has another scale than the iterate's, which only a loose goal finds in passing.
        if warm.any() && self.plan.located() && self.plan.tolerance < TIGHT_TOLERANCE {
            self.settle_scale(&equations, warm);
        }
        self.iterate(&equations, self.full_goal(), poll)
    }
}

/// With fewer samples Tyler's joint equations can have several solutions, as about one real problem
/// in a hundred has at 2 × 6. The margin that is needed grows more slowly than the dimension.
fn fewest_for_joint_tyler(dim: usize) -> usize {
    (3 * dim).min(2 * dim + 16).max(20)
}

/// The floor under joint Tyler's squared distances, as a fraction of the typical one.
///
/// Without it the location can land on a sample, whose direction is then undefined. It falls with
/// the sample size so that it seldom reaches a sample that has not captured the location, and the
/// equations are then exactly those of Hettmansperger and Randles.
fn floor_fraction(order: usize, samples: usize) -> f64 {
    const LARGEST: f64 = 0.01;
    const EXPECTED_SAMPLES_BELOW: f64 = 0.1;
    let share = EXPECTED_SAMPLES_BELOW / samples as f64;
    match order {
        2 => share.min(LARGEST),
        3..=8 if share < 0.1_f64.powi(order as i32) => share.powf(2.0 / order as f64),
        _ => LARGEST,
    }
}
