//! The generalised Gaussian law: a power of a gamma variable.

use std::sync::Arc;

use rand::Rng;

use super::compound::LogGamma;
use super::family::{Family, breaks_around};
use crate::special::ln_gamma;
use crate::variates::{BLOCK, Variates};

/// w = centre + ln(X / shape) / exponent, for X ~ Gamma(shape = core / exponent).
#[derive(Debug)]
pub struct GeneralisedGaussian {
    base: LogGamma,
    exponent: f64,
    /// Set so that t₁ has mean m.
    centre: f64,
}

impl GeneralisedGaussian {
    pub fn new(core: f64, exponent: f64) -> Self {
        let shape = core / exponent;
        let centre = shape.ln() / exponent + ln_gamma(shape) - ln_gamma(shape + exponent.recip());
        Self { base: LogGamma::new(shape), exponent, centre }
    }

    fn to_base(&self, w: f64) -> f64 {
        self.exponent * (w - self.centre)
    }
}

impl Family for GeneralisedGaussian {
    fn ln_density(&self, w: f64) -> f64 {
        self.base.ln_density(self.to_base(w)) + self.exponent.ln()
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        let (v, shape) = (self.to_base(w), self.base.shape);
        if v > -100.0 {
            return self.base.tails(v);
        }
        // With a small shape, X underflows long before its lower tail does.
        let lower = self.base.ln_density(v).exp() / shape;
        (lower, 1.0 - lower)
    }

    fn breaks(&self) -> Vec<f64> {
        let width = self.base.shape.max(1.0).sqrt().recip() / self.exponent;
        breaks_around(self.centre, width, |w| self.ln_density(w))
    }

    fn draw(&self, variates: &mut Variates, _: &mut dyn Rng, out: &mut [f64]) {
        // X = Gamma(shape + 1) · U^(1/shape), taken in logarithms for the same reason.
        let (shape, mut uniforms) = (self.base.shape, [0.0; BLOCK]);
        variates.gamma(shape + 1.0, out);
        variates.uniform(&mut uniforms[..out.len()]);
        for (value, uniform) in out.iter_mut().zip(uniforms) {
            *value = (self.centre + ((*value / shape).ln() + uniform.ln() / shape) / self.exponent)
                .exp();
        }
    }

    fn on_core(&self, _: f64) -> Option<Arc<dyn Family>> {
        None
    }
}
