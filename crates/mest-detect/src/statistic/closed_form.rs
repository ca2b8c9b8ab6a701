//! The target statistics' exact laws, for the sample covariance of Gaussian data.
//!
//! In either field, Kelly's odds t follow BetaPrime(1/r, n/r) with n = K − m + 1, independently of
//! the loss factor ρ ~ Beta((n + 1)/r, (m − 1)/r). The AMF is K·t/ρ, and the ANMF's odds are
//! t/(1 − ρ). Integrating over ρ stays finite where the hypergeometric forms overflow.

use ces_models::Field;
use ces_models::special::{beta_prime_upper_tail, integrate_several};

use super::kelly_samples;
use crate::Statistic;

/// The integral covers the loss factor's density down to this far below its peak, in its logarithm.
const DEPTH: f64 = 120.0;

pub struct ClosedForm {
    statistic: Statistic,
    field: Field,
    /// n/r.
    freedom: f64,
    /// The loss factor's two shapes.
    loss: [f64; 2],
    kelly_samples: f64,
}

impl ClosedForm {
    pub fn new(
        statistic: Statistic,
        field: Field,
        dim: usize,
        samples: usize,
        located: bool,
    ) -> Self {
        let (n, r) = ((samples + 1 - usize::from(located) - dim) as f64, field.r());
        let loss = [(n + 1.0) / r, (dim - 1) as f64 / r];
        Self {
            statistic,
            field,
            freedom: n / r,
            loss,
            kelly_samples: kelly_samples(samples, located),
        }
    }

    /// The probability that the statistic's [odds](Statistic::odds) exceed `odds`, to a relative
    /// `tolerance`.
    pub fn tail(&self, odds: f64, tolerance: f64) -> f64 {
        match self.statistic {
            Statistic::Kelly => self.kelly_tail(odds),
            Statistic::Amf if self.loss[1] == 0.0 => self.kelly_tail(odds / self.kelly_samples),
            Statistic::Amf => self.mean_tail(self.loss, odds / self.kelly_samples, tolerance),
            Statistic::Anmf => self.mean_tail([self.loss[1], self.loss[0]], odds, tolerance),
        }
    }

    fn kelly_tail(&self, odds: f64) -> f64 {
        match self.field {
            Field::Complex => (-self.freedom * odds.ln_1p()).exp(),
            Field::Real => beta_prime_upper_tail(0.5, self.freedom, odds),
        }
    }

    /// The mean of Kelly's tail at `odds`·B, for B ~ Beta(a, b).
    fn mean_tail(&self, [a, b]: [f64; 2], odds: f64, tolerance: f64) -> f64 {
        // In v, B's logit less that of its mode, the density is smooth and has a single peak.
        let mode = a / (a + b);
        let ln_density = |v: f64| {
            // Written around the smaller shape, so that a huge one cancels no digits.
            let (least, v) = if a < b { (a, v) } else { (b, -v) };
            least * v - (a + b) * (least / (a + b) * v.exp_m1()).ln_1p()
        };
        // A high threshold is passed only where B is small, which may be far below the mode.
        let passing = -(odds * mode * self.freedom).ln().max(0.0);
        let mut breaks = vec![0.0];
        for (side, reach) in [(-1.0, passing.max(-600.0)), (1.0, 0.0)] {
            let (mut v, mut step) = (0.0, (1.0 / a + 1.0 / b).sqrt());
            while ln_density(v) > (ln_density(reach) - DEPTH).max(-700.0) && v < 700.0 {
                (v, step) = (v + side * step, (1.5 * step).min(16.0));
                breaks.push(v);
            }
        }
        breaks.sort_unstable_by(f64::total_cmp);
        let integrand = |v: f64| {
            let (density, share) = (ln_density(v).exp(), a / (a + b * (-v).exp()));
            [density, density * self.kelly_tail(odds * share)]
        };
        integrate_several(integrand, &breaks, tolerance)
            .map_or(f64::NAN, |[mass, tail]| tail / mass)
    }
}
