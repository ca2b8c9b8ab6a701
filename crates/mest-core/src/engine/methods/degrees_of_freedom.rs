//! Student's estimator with ν at its maximum likelihood.
//!
//! Rounds alternate between the location and scatter at a given ν, and ν together with the
//! scatter's size at a given shape. Shape and ν are orthogonal parameters, so few rounds are needed.
//!
//! That is Liu and Rubin's (1995) ECME, but for fitting the size with ν and for the secant, both ours.
//!
//! A row's pull on the scatter is bounded, but its pull on ν grows with the logarithm of its distance.
//! So rows that even the fitted law cannot explain get no weight, and the others are fitted again.

use std::ops::ControlFlow;

use ces_models::special::{beta_prime_upper_quantile, beta_prime_upper_tail, digamma, find_root};

use super::m_estimators::COLLAPSE_MARGIN;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, Vector, vectorized};
use crate::engine::solve::solver::{Goal, Solver};
use crate::engine::{Failure, Poll};

pub const FIRST_GUESS: f64 = 5.0;
pub const LEAST: f64 = 0.1;
/// A larger estimate is reported as infinite: the Gaussian law.
pub const GREATEST: f64 = 1000.0;
const MAX_ROUNDS: usize = 200;
/// The farthest rows are gross if the fitted law expects less than this share of them so far out.
/// It is Benjamini and Hochberg's rule, so it touches at most this share of the fits to a t law.
pub const GROSS_SHARE: f64 = 1e-3;
/// Each refit can show rows that farther ones hid.
pub const MAX_REFITS: usize = 4;

impl<L: Layout> Solver<L> {
    pub fn solve_student_with_nu(&mut self, poll: Poll) -> ControlFlow<(), [f64; MAX_PROBLEMS]> {
        let (mut nu, mut goal) = ([FIRST_GUESS; MAX_PROBLEMS], self.full_goal());
        self.maximise_likelihood(&mut nu, goal, poll)?;
        for _ in 0..MAX_REFITS {
            let fitted = goal.active;
            goal.active = Flags::from_fn(|lane| {
                fitted.get(lane) && self.failures[lane].is_none() && self.drop_gross(lane, nu[lane])
            });
            if !goal.active.any() {
                break;
            }
            // The shares in `f32` still hold the gross rows.
            self.maximise_likelihood(&mut nu, Goal { start_narrow: false, ..goal }, poll)?;
        }
        ControlFlow::Continue(nu)
    }

    /// Takes the shares of one problem's gross rows away, and says whether it has any.
    fn drop_gross(&mut self, lane: usize, nu: f64) -> bool {
        let (a, b) = (self.plan.order() as f64 / 2.0, nu / 2.0);
        let (scale, distances) = (b * self.plan.field.r(), L::entries(&self.data.distances));
        let rows = || {
            let rows = distances.iter().zip(L::entries(&self.data.shares));
            rows.map(|(t, share)| (t.lane(lane), share.lane(lane))).filter(|row| row.1 > 0.0)
        };
        let farthest = rows().fold(0.0, |farthest, (t, _)| t.max(farthest));
        if nu.is_infinite() {
            return false;
        }
        let (least_tail, mut gross) = (beta_prime_upper_tail(a, b, farthest / scale), 0.5);
        while least_tail < GROSS_SHARE * gross {
            let limit = scale * beta_prime_upper_quantile(a, b, GROSS_SHARE * gross);
            let beyond: f64 = rows().filter(|&(t, _)| t > limit).map(|(_, share)| share).sum();
            if beyond >= gross {
                for (share, t) in L::entries_mut(&mut self.data.shares).iter_mut().zip(distances) {
                    let kept = f64::from(t.lane(lane) <= limit);
                    share.elements_mut()[lane] *= kept / (1.0 - beyond);
                }
                return true;
            }
            gross = beyond;
        }
        false
    }

    /// Sets `nu` in the goal's problems.
    fn maximise_likelihood(
        &mut self,
        nu: &mut [f64; MAX_PROBLEMS],
        mut goal: Goal<L::Entry>,
        poll: Poll,
    ) -> ControlFlow<()> {
        let least = self.data.census.map(|census| {
            (COLLAPSE_MARGIN * self.plan.collapsing_nu(census.effective.max(2)))
                .clamp(LEAST, GREATEST)
        });
        goal.active.lanes().for_each(|lane| nu[lane] = least[lane].max(FIRST_GUESS));
        let final_tolerance = self.plan.tolerance;
        goal.tolerance = L::Entry::uniform(final_tolerance.max(1e-2));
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
                return ControlFlow::Continue(());
            }
            self.inflate(inflation);
            goal.start_narrow = false;
        }
        self.fail(goal.active, &Failure::Unconverged);
        ControlFlow::Continue(())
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
