//! The K law: a product of two gamma variables.
//!
//! Its density is a Bessel function, and its tail has no closed form. Both are convolutions of
//! analytic, log-concave functions, on which the trapezoidal rule converges exponentially.

use std::sync::Arc;

use rand::Rng;

use super::compound::LogGamma;
use super::family::{Family, breaks_around};
use crate::variates::Variates;

const NEGLIGIBLE: f64 = 1e-16;

/// Past this curvature the integrand is Gaussian to working precision.
const SHARP: f64 = 1e15;

#[derive(Debug)]
pub struct K {
    nu: f64,
    /// Of the core and the texture, the one with the larger shape. The sums run over it.
    narrow: LogGamma,
    wide: LogGamma,
}

/// The peak of narrow(v) · wide(w − v).
struct Saddle {
    at: f64,
    /// The two gamma variables there. Their sum is the curvature.
    values: [f64; 2],
    /// A step that leaves the rule an error of e⁻³⁶.
    step: f64,
}

impl K {
    pub fn new(core: f64, nu: f64) -> Self {
        Self { nu, narrow: LogGamma::new(core.max(nu)), wide: LogGamma::new(core.min(nu)) }
    }

    fn saddle(&self, w: f64) -> Saddle {
        let (large, small) = (self.narrow.shape, self.wide.shape);
        let root_product = (large * small).sqrt() * (0.5 * w).exp();
        let curvature = (large - small).hypot(2.0 * root_product);
        let first = 0.5 * (curvature + (large - small));
        Saddle {
            at: (first / large).ln(),
            values: [first, root_product * (root_product / first)],
            step: (16.0 + 2.0 * curvature.max(large + small)).sqrt().recip(),
        }
    }
}

/// The sum of terms that rise at most once and then fall away.
fn sum_until_negligible(peak: f64, terms: impl Iterator<Item = f64>) -> f64 {
    terms.take_while(|&term| term > NEGLIGIBLE * peak).sum()
}

impl Family for K {
    fn ln_density(&self, w: f64) -> f64 {
        let Saddle { at, values: [first, second], step } = self.saddle(w);
        let ln_peak = self.narrow.ln_density(at) + self.wide.ln_density(w - at);
        if first > SHARP {
            return ln_peak + 0.5 * (std::f64::consts::TAU / (first + second)).ln();
        }
        let growth = step.exp_m1();
        let side = |rising: f64, falling: f64| {
            // `up` is exp(x) − 1 at x = step, 2·step, …, and `down` is exp(−x) − 1.
            let ups = std::iter::successors(Some(growth), |up| Some(up + growth * (1.0 + up)));
            let terms = ups.zip(1..).map(|(up, index)| {
                let (x, down) = (f64::from(index) * step, -up / (1.0 + up));
                (-rising * (up - x) - falling * (down + x)).exp()
            });
            sum_until_negligible(1.0, terms)
        };
        ln_peak + (step * (1.0 + side(first, second) + side(second, first))).ln()
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        let Saddle { at, step, .. } = self.saddle(w);
        let term = |index: i32| {
            let v = at + f64::from(index) * step;
            let (lower, upper) = self.wide.tails(w - v);
            self.narrow.ln_density(v).exp() * if w < 0.0 { lower } else { upper }
        };
        let peak = term(0);
        let sides = sum_until_negligible(peak, (1..).map(term))
            + sum_until_negligible(peak, (1..).map(|i| term(-i)));
        let tail = step * (peak + sides);
        if w < 0.0 { (tail, 1.0 - tail) } else { (1.0 - tail, tail) }
    }

    fn breaks(&self) -> Vec<f64> {
        breaks_around(0.0, (self.narrow.shape.recip() + self.wide.shape.recip()).sqrt(), |w| {
            self.ln_density(w)
        })
    }

    fn draw(&self, variates: &mut Variates, _: &mut dyn Rng, out: &mut [f64]) {
        variates.gamma(self.nu, out);
        out.iter_mut().for_each(|value| *value /= self.nu);
    }

    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(shape, self.nu)))
    }
}
