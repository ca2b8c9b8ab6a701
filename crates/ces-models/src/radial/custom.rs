//! Users' own textures and modular variates.

use std::fmt::Debug;
use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::compound::LogGamma;
use super::family::{Family, LARGEST_LOG, breaks_around, sorted};
use crate::Error;
use crate::special::{integrate, integrate_several};
use crate::variates::Variates;

const TOLERANCE: f64 = 1e-12;

/// How many draws are made to find where a law has its mass.
const LOCATING_DRAWS: usize = 257;

/// A continuous law on (0, ∞), to serve as a texture or as a modular variate.
///
/// Tails, quantiles and theory follow from the density by quadrature.
pub trait PositiveLaw: Debug + Send + Sync {
    /// One draw.
    fn sample(&self, rng: &mut dyn Rng) -> f64;

    /// The logarithm of the normalised density at `x` > 0, and −∞ outside the support.
    fn ln_density(&self, x: f64) -> f64;

    /// Where the density jumps or has a corner, such as the ends of a bounded support.
    fn kinks(&self) -> Vec<f64> {
        Vec::new()
    }
}

/// The law of ln(X / unit), with break points that are known to cover its mass.
#[derive(Clone, Debug)]
pub struct Located {
    law: Arc<dyn PositiveLaw>,
    unit: f64,
    breaks: Vec<f64>,
}

impl Located {
    pub fn new(law: impl PositiveLaw + 'static, unit: f64) -> Result<Self, Error> {
        let log = |x: f64| (x / unit).ln().clamp(-LARGEST_LOG, LARGEST_LOG);
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut logs: Vec<f64> = (0..LOCATING_DRAWS).map(|_| log(law.sample(&mut rng))).collect();
        logs.sort_by(f64::total_cmp);
        let quartiles: [f64; 5] = std::array::from_fn(|i| logs[i * (LOCATING_DRAWS - 1) / 4]);
        let mut breaks: Vec<f64> =
            law.kinks().into_iter().filter(|&kink| kink > 0.0).map(log).collect();

        let mut located = Self { law: Arc::new(law), unit, breaks: Vec::new() };
        let width = (quartiles[3] - quartiles[1]).max(1e-12);
        breaks.extend(breaks_around(quartiles[2], width, |w| located.ln_density(w)));
        breaks.extend([quartiles[0], quartiles[4]]);
        // A second bump may lie past a gap, and then its tails need break points of their own.
        for (end, direction) in [(quartiles[0], -1.0), (quartiles[4], 1.0)] {
            if breaks.iter().all(|w| (w - end) * direction <= 0.0) {
                breaks.extend(breaks_around(end, width, |w| located.ln_density(w)));
            }
        }
        located.breaks = sorted(breaks);
        let mass = integrate(|w| located.ln_density(w).exp(), &located.breaks, TOLERANCE)
            .unwrap_or(f64::NAN);
        if (mass - 1.0).abs() < 1e-8 { Ok(located) } else { Err(Error::NotNormalised(mass)) }
    }

    fn ln_density(&self, w: f64) -> f64 {
        let x = self.unit * w.exp();
        if x.is_normal() { self.law.ln_density(x) + x.ln() } else { f64::NEG_INFINITY }
    }

    /// The break points with `more`, and one more at each end for tails that start far out.
    fn breaks_with(&self, more: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut breaks = sorted(self.breaks.iter().copied().chain(more).collect());
        let (low, high) = (breaks[0], breaks[breaks.len() - 1]);
        let centre = self.breaks[self.breaks.len() / 2];
        breaks.insert(0, low - (centre - low));
        breaks.push(high + (high - centre));
        breaks
    }

    fn draw(&self, rng: &mut dyn Rng, out: &mut [f64]) {
        out.fill_with(|| self.law.sample(rng) / self.unit);
    }
}

#[derive(Debug)]
pub struct CustomModular(pub Located);

impl Family for CustomModular {
    fn ln_density(&self, w: f64) -> f64 {
        self.0.ln_density(w)
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        let split = |v: f64| {
            let density = self.0.ln_density(v).exp();
            if v <= w { [density, 0.0] } else { [0.0, density] }
        };
        as_tails(integrate_several(split, &self.0.breaks_with([w]), TOLERANCE))
    }

    fn breaks(&self) -> Vec<f64> {
        self.0.breaks.clone()
    }

    fn draw(&self, _: &mut Variates, rng: &mut dyn Rng, out: &mut [f64]) {
        self.0.draw(rng, out);
    }

    fn on_core(&self, _: f64) -> Option<Arc<dyn Family>> {
        None
    }
}

fn as_tails(masses: Option<[f64; 2]>) -> (f64, f64) {
    let [lower, upper] = masses.unwrap_or([f64::NAN; 2]);
    (lower / (lower + upper), upper / (lower + upper))
}

#[derive(Debug)]
pub struct CustomTexture {
    core: LogGamma,
    core_breaks: Vec<f64>,
    texture: Located,
}

impl CustomTexture {
    pub fn new(core: f64, texture: Located) -> Self {
        let core = LogGamma::new(core);
        Self { core, core_breaks: core.breaks(), texture }
    }

    /// Break points in ln τ for the texture's density times a function of the core at w − ln τ.
    fn joint_breaks(&self, w: f64) -> Vec<f64> {
        self.texture.breaks_with(self.core_breaks.iter().map(|core| w - core))
    }
}

impl Family for CustomTexture {
    fn ln_density(&self, w: f64) -> f64 {
        let joint = |v: f64| (self.texture.ln_density(v) + self.core.ln_density(w - v)).exp();
        integrate(joint, &self.joint_breaks(w), TOLERANCE).map_or(f64::NAN, f64::ln)
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        let joint = |v: f64| {
            <[f64; 2]>::from(self.core.tails(w - v))
                .map(|tail| tail * self.texture.ln_density(v).exp())
        };
        as_tails(integrate_several(joint, &self.joint_breaks(w), TOLERANCE))
    }

    fn breaks(&self) -> Vec<f64> {
        let (texture, core) = (&self.texture.breaks, &self.core_breaks);
        let from_low_end = core.iter().filter(|&&w| w < 0.0).map(|w| w + texture[0]);
        let from_high_end =
            core.iter().filter(|&&w| w > 0.0).map(|w| w + texture[texture.len() - 1]);
        sorted(texture.iter().copied().chain(from_low_end).chain(from_high_end).collect())
    }

    fn draw(&self, _: &mut Variates, rng: &mut dyn Rng, out: &mut [f64]) {
        self.texture.draw(rng, out);
    }

    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>> {
        Some(Arc::new(Self::new(shape, self.texture.clone())))
    }
}
