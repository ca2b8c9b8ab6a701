//! One signature's tail, in the [frame of the cores](Frame). The method is ours.
//!
//! In that frame the cell is √τ·(√(t·(K + D))·a + √D·b), where a is the signature and b is
//! orthogonal to it. Kelly's odds t and the rest D have beta-prime laws, and τ is the texture. Every
//! statistic is a quadratic in √t, so t is integrated exactly, and only D and τ are drawn. The fit has
//! no preferred direction, so any two of the frame's axes serve as a and b.

use std::f64::consts::{GOLDEN_RATIO, SQRT_2};

use ces_models::linalg::{apply, conjugate};
use ces_models::special::{beta_prime_upper_tail, gamma_lower_tail, gamma_upper_tail};
use ces_models::{Law, Scalar, squared_norm};
use mest_core::Control;
use mest_mahalanobis::{
    Accuracy, Conditional, Conditioned, Error, Frame, Radius, Ray, Setting, TailCurve,
    simulate_tail,
};
use mest_sim::Trial;
use rand::RngExt;

use super::rule::Rule;
use super::tilts::{POWERS, tilted_radii};
use crate::Statistic;

/// A draw costs about a third of these operations, so that all cost less than their fit.
const DRAW_OPERATIONS: f64 = 6e4;
/// Each pair of axes is used with both signs.
const DRAWS_STEP: usize = 16;

pub struct AgainstCores {
    rule: Rule,
    samples: f64,
    draws: usize,
    /// Of √t.
    along: Radius,
    /// Equally likely values of √D and of √τ, with their weights.
    rests: Vec<(f64, f64)>,
    textures: Vec<(f64, f64)>,
}

impl AgainstCores {
    /// Unless the estimator or the law does not allow it.
    pub fn new(rule: Rule, setting: &Setting) -> Option<Self> {
        let (is_angle, estimator) = (rule.statistic == Statistic::Anmf, setting.estimator());
        let is_invariant = is_angle || estimator.is_affine_equivariant();
        if !(is_invariant && setting.suits_frame_of_cores() && setting.dim() > 1)
            || rule.is_one_sided
        {
            return None;
        }
        let powers = if is_angle { &POWERS[..1] } else { &POWERS };
        let tilted = |tail: &dyn Fn(f64) -> f64, powers| {
            Some(tilted_radii(&TailCurve::tabulate(tail).ok()?, powers))
        };
        let textures = match setting.radial().law() {
            _ if is_angle && !estimator.is_located() => vec![(1.0, 1.0)],
            Some(Law::Gaussian) => vec![(1.0, 1.0)],
            Some(Law::Student { nu }) => {
                tilted(&|x| gamma_lower_tail(0.5 * nu, 0.5 * nu / x), powers)?
            }
            Some(Law::K { nu }) => tilted(&|x| gamma_upper_tail(nu, nu * x), powers)?,
            _ => return None,
        };
        let (samples, dim, r) =
            (setting.samples() as f64, setting.dim() as f64, setting.field().r());
        let (across, spare) = ((dim - 1.0) / r, (samples - dim + 2.0) / r);
        // The AMF is large where the rest is, and the ratios where it is small.
        let rests = match rule.statistic {
            Statistic::Amf => {
                tilted(&|x| beta_prime_upper_tail(across, spare, x / samples), &POWERS)?
            }
            Statistic::Anmf | Statistic::Kelly => {
                let inverses =
                    tilted(&|x| beta_prime_upper_tail(spare, across, x * samples), &POWERS)?;
                inverses.into_iter().map(|(inverse, weight)| (inverse.recip(), weight)).collect()
            }
        };
        let along =
            TailCurve::tabulate(|t| beta_prime_upper_tail(1.0 / r, spare - 1.0 / r, t)).ok()?;
        Some(Self { rule, samples, draws: 0, along: Radius::new(&along), rests, textures })
    }

    /// The law of the odds.
    pub fn simulate<T: Scalar>(
        self,
        setting: &Setting,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<TailCurve, Error> {
        let (draws, accuracy) = accuracy.share_with_draws(setting, DRAW_OPERATIONS, DRAWS_STEP);
        simulate_tail::<T, _>(setting, &Self { draws, ..self }, &accuracy, control)
    }
}

impl<T: Scalar> Conditional<T> for AgainstCores {
    /// With its weight.
    type Draw = (Ray, f64);

    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Self::Draw>> {
        let Frame { axes, centre, ln_det } = Frame::of_cores(trial)?;
        let (dim, filters, offset) = (centre.len(), conjugate(&axes), squared_norm(&centre));
        let (products, pulls) = (apply(&filters, &axes, dim), apply(&filters, &centre, dim));
        let starts: [f64; 2] = trial.rng.random();
        let pick =
            |table: &[(f64, f64)], place: f64| table[(place.fract() * table.len() as f64) as usize];
        let draw = |index: usize| {
            // Multiples of these two numbers cover both tables evenly.
            let (rest, rest_weight) = pick(&self.rests, starts[0] + index as f64 * GOLDEN_RATIO);
            let (texture, weight) = pick(&self.textures, starts[1] + index as f64 * SQRT_2);
            let (pair, sign) = (index / 2, if index.is_multiple_of(2) { 1.0 } else { -1.0 });
            let (a, b) = (pair % dim, (pair + 1 + pair / dim % (dim - 1)) % dim);
            let (stretch, aside) = (products[a * (dim + 1)].re(), texture * rest);
            // The cell at t = 0: its part along the signature, and the square of all others.
            let part = (products[b * dim + a] * aside - pulls[a]) / stretch.sqrt();
            let whole =
                aside * (aside * products[b * (dim + 1)].re() - 2.0 * pulls[b].re()) + offset;
            let others = (whole - part.norm_sqr()).max(f64::EPSILON * whole.abs());
            let divisor = match self.rule.statistic {
                Statistic::Amf => 1.0,
                Statistic::Anmf => others,
                Statistic::Kelly => self.rule.kelly_samples + others,
            };
            let gain = texture * texture * (self.samples + rest * rest) * stretch;
            let (nearest, least) =
                (sign * part.re() / gain.sqrt(), part.im() * part.im() / divisor);
            (Ray { width: divisor / gain, nearest, least }, rest_weight * weight)
        };
        let size =
            if self.rule.statistic == Statistic::Anmf { (ln_det / dim as f64).exp() } else { 1.0 };
        Some(Conditioned {
            draws: (0..self.draws).map(draw).collect(),
            severity: squared_norm(&axes) / size,
        })
    }

    #[inline]
    fn tail(&self, (ray, weight): &Self::Draw, x: f64) -> f64 {
        weight * self.along.tail(ray, x)
    }
}
