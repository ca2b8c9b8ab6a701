//! Student's estimator with ν at its maximum likelihood.
//!
//! Rounds alternate between the location and scatter at a given ν, and ν together with the
//! scatter's size at a given shape. Shape and ν are orthogonal parameters, so few rounds are needed.
//!
//! That is Liu and Rubin's (1995) ECME, but for fitting the size with ν and for the secant, both ours.

use std::ops::ControlFlow;

use ces_models::special::{digamma, find_root};

use super::m_estimators::COLLAPSE_MARGIN;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, Vector, vectorized};
use crate::engine::solve::solver::{Goal, Solver};
use crate::engine::{Failure, Poll};

const FIRST_GUESS: f64 = 5.0;
const LEAST: f64 = 0.1;
/// A larger estimate is reported as infinite: the Gaussian law.
const GREATEST: f64 = 1000.0;
const MAX_ROUNDS: usize = 200;

impl<L: Layout> Solver<L> {
    pub fn solve_student_with_nu(&mut self, poll: Poll) -> ControlFlow<(), [f64; MAX_PROBLEMS]> {
        let least = self.data.census.map(|census| {
            (COLLAPSE_MARGIN * self.plan.collapsing_nu(census.effective.max(2)))
                .clamp(LEAST, GREATEST)
        });
        let mut nu = least.map(|least| least.max(FIRST_GUESS));
        let final_tolerance = self.plan.tolerance;
        let mut goal =
            Goal { tolerance: L::Entry::uniform(final_tolerance.max(1e-2)), ..self.full_goal() };
        let mut profile =
            Profile::<L> { samples: Vec::new(), half_order: self.plan.order() as f64 / 2.0 };
        let mut secants = [Secant::default(); MAX_PROBLEMS];
        for _ in 0..MAX_ROUNDS {
            self.iterate(&self.student_equations(|lane| nu[lane]), goal, poll)?;
            let mut inflation = L::Entry::uniform(1.0);
            let mut unsettled = [false; MAX_PROBLEMS];
            for lane in (goal.active & self.healthy()).lanes() {
                let tolerance = &mut goal.tolerance.elements_mut()[lane];
                profile.load(self, lane);
                let unit = self.plan.field.r() / 2.0;
                let accuracy = (0.1 * *tolerance).max(1e-12);
                let (best, size) =
                    profile.maximise(nu[lane].min(GREATEST) * unit, least[lane], accuracy);
                let change = (tail_weight(best) - tail_weight(nu[lane])).abs();
                if *tolerance <= final_tolerance && change <= (100.0 * final_tolerance).max(1e-9) {
                    continue;
                }
                unsettled[lane] = true;
                *tolerance = (0.1 * change.min(*tolerance)).max(final_tolerance);
                inflation.elements_mut()[lane] = size.map_or(1.0, |shift| shift / (best * unit));
                nu[lane] = secants[lane].extrapolate(nu[lane], best).max(least[lane]);
            }
            goal.active = Flags::from_fn(|lane| unsettled[lane]);
            if !goal.active.any() {
                return ControlFlow::Continue(nu);
            }
            self.inflate(inflation);
            goal.start_narrow = false;
        }
        self.fail(goal.active, &Failure::Unconverged);
        ControlFlow::Continue(nu)
    }
}

/// 1/(1 + ν) stays finite at the Gaussian limit, and the weights are smooth in it.
fn tail_weight(nu: f64) -> f64 {
    (1.0 + nu).recip()
}

/// Speeds up the rounds on small samples, where shape and ν are not yet orthogonal.
#[derive(Clone, Copy, Default)]
struct Secant {
    /// The last round's tail weight, and the change that it proposed.
    last: Option<(f64, f64)>,
}

impl Secant {
    fn extrapolate(&mut self, nu: f64, proposed: f64) -> f64 {
        let (current, change) = (tail_weight(nu), tail_weight(proposed) - tail_weight(nu));
        let Some((earlier, earlier_change)) = self.last.replace((current, change)) else {
            return proposed;
        };
        // A secant that points backwards means that the rounds are still gathering speed.
        let stretch = (current - earlier) / (earlier_change - change);
        let stretch = if stretch > 0.0 { stretch.clamp(1.0, 30.0) } else { 3.0 };
        let next = current + change.signum() * (stretch * change.abs()).min(change.abs().max(0.1));
        if next > tail_weight(GREATEST) { next.recip() - 1.0 } else { proposed }
    }
}

/// The likelihood of one problem's squared distances t, where t/c ~ BetaPrime(m/r, ν/2).
struct Profile<L: Layout> {
    /// Distances and shares.
    samples: Vec<[Vector<L>; 2]>,
    half_order: f64,
}

impl<L: Layout> Profile<L> {
    fn load(&mut self, solver: &Solver<L>, lane: usize) {
        self.samples.clear();
        let (distances, shares) = (&solver.data.distances, &solver.data.shares);
        if L::PROBLEMS == 1 {
            self.samples.extend(distances.iter().zip(&**shares).map(|(&t, &share)| [t, share]));
            return;
        }
        let runs = distances.chunks(L::PROBLEMS).zip(shares.chunks(L::PROBLEMS));
        let gather = |run: &[Vector<L>]| {
            Vector::<L>::from_fn(|k| run.get(k).map_or(0.0, |value| value.lane(lane)))
        };
        self.samples.extend(runs.map(|(distances, shares)| [gather(distances), gather(shares)]));
    }

    /// The ν for which `c` is the best scale, and the likelihood's slope in ν there, scaled to
    /// stay of order one as ν grows.
    fn at(&self, c: f64) -> (f64, f64) {
        let (inside, outside, logarithm) = vectorized!(L, {
            let (one, inverse_c) = (Vector::<L>::one(), Vector::<L>::splat(1.0 / c));
            let [mut inside, mut outside, mut logarithm] = [Vector::<L>::zero(); 3];
            for &[t, share] in &self.samples {
                let ratio = t * inverse_c;
                let part = share / (one + ratio);
                inside = inside + part;
                outside = outside.add_product(part, ratio);
                logarithm = logarithm.add_product(share, (one + ratio).ln());
            }
            (inside.sum(), outside.sum(), logarithm.sum())
        });
        let half_nu = self.half_order * inside / outside;
        let slope = digamma(self.half_order + half_nu) - digamma(half_nu) - logarithm;
        (2.0 * half_nu, slope * half_nu * half_nu)
    }

    /// Climbs from the scale `c` to the best ν. Also gives its scale, unless ν is at a limit.
    fn maximise(&self, mut c: f64, least: f64, accuracy: f64) -> (f64, Option<f64>) {
        let (mut nu, slope) = self.at(c);
        let mut stride = (1.0 + 100.0 * accuracy).powf(slope.signum());
        while (slope > 0.0 && nu < GREATEST) || (slope < 0.0 && nu > least) {
            let (next_nu, next_slope) = self.at(c * stride);
            if next_slope * slope <= 0.0 {
                let (low, high) = (c.min(c * stride), c.max(c * stride));
                c = find_root(|c| self.at(c).1, low, high, accuracy).unwrap_or(c);
                nu = self.at(c).0;
                break;
            }
            (c, nu, stride) = (c * stride, next_nu, stride.powi(8).clamp(0.25, 4.0));
        }
        if nu >= GREATEST {
            (f64::INFINITY, None)
        } else if nu > least {
            (nu, Some(c))
        } else {
            (least, None)
        }
    }
}
