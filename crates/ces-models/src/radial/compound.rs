//! The compound-Gaussian families with closed forms: Gaussian and Student.

use std::sync::Arc;

use rand::Rng;

use super::family::{Family, breaks_around};
use crate::special::{beta_ln_peak, beta_prime_tails, gamma_ln_peak, gamma_tails};
use crate::variates::Variates;

/// The law of ln(X / shape), for X ~ Gamma(shape).
#[derive(Clone, Copy, Debug)]
pub struct LogGamma {
    pub shape: f64,
    ln_peak: f64,
}

impl LogGamma {
    pub fn new(shape: f64) -> Self {
        Self { shape, ln_peak: gamma_ln_peak(shape) }
    }

    pub fn ln_density(self, w: f64) -> f64 {
        self.ln_peak - self.shape * (w.exp_m1() - w)
    }

    pub fn tails(self, w: f64) -> (f64, f64) {
        gamma_tails(self.shape, self.shape * w.exp())
    }

    pub fn breaks(self) -> Vec<f64> {
        breaks_around(0.0, self.shape.sqrt().recip(), |w| self.ln_density(w))
    }
}

/// A constant texture: the Gaussian law, scaled.
#[derive(Debug)]
pub struct Constant {
    core: LogGamma,
    texture: f64,
    ln_texture: f64,
}

impl Constant {
    pub fn new(core: f64, texture: f64) -> Self {
        Self { core: LogGamma::new(core), texture, ln_texture: texture.ln() }
    }
}

impl Family for Constant {
    fn ln_density(&self, w: f64) -> f64 {
        self.core.ln_density(w - self.ln_texture)
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        self.core.tails(w - self.ln_texture)
    }

    fn breaks(&self) -> Vec<f64> {
        self.core.breaks().into_iter().map(|w| w + self.ln_texture).collect()
    }

    fn draw(&self, _: &mut Variates, _: &mut dyn Rng, out: &mut [f64]) {
        out.fill(self.texture);
    }

    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(shape, self.texture)))
    }
}

/// An inverse-gamma texture, under which t₁ / m has the F law.
#[derive(Debug)]
pub struct Student {
    core: f64,
    half_nu: f64,
    ln_peak: f64,
}

impl Student {
    pub fn new(core: f64, nu: f64) -> Self {
        Self { core, half_nu: nu / 2.0, ln_peak: beta_ln_peak(core, nu / 2.0) }
    }
}

impl Family for Student {
    fn ln_density(&self, w: f64) -> f64 {
        // The density is symmetric in (core, w) and (ν/2, −w). The smaller shape in front cancels least.
        let (small, w) =
            if self.core <= self.half_nu { (self.core, w) } else { (self.half_nu, -w) };
        let sum = self.core + self.half_nu;
        let share = small / sum;
        let ln_denominator = if w < 100.0 { (share * w.exp_m1()).ln_1p() } else { w + share.ln() };
        self.ln_peak + small * w - sum * ln_denominator
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        let tails = beta_prime_tails(self.core, self.half_nu, w.exp() * (self.core / self.half_nu));
        (tails.lower, tails.upper)
    }

    fn breaks(&self) -> Vec<f64> {
        breaks_around(0.0, (self.core.recip() + self.half_nu.recip()).sqrt(), |w| {
            self.ln_density(w)
        })
    }

    fn draw(&self, variates: &mut Variates, _: &mut dyn Rng, out: &mut [f64]) {
        variates.gamma(self.half_nu, out);
        out.iter_mut().for_each(|value| *value = self.half_nu / *value);
    }

    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(shape, 2.0 * self.half_nu)))
    }
}
