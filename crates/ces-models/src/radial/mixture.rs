//! A finite mixture of compound-Gaussian families.

use std::sync::Arc;

use rand::Rng;

use super::family::{Family, sorted};
use crate::variates::{BLOCK, Variates};

#[derive(Debug)]
pub struct Mixture {
    /// Positive probabilities that add up to 1, each with its logarithm and its family.
    parts: Vec<(f64, f64, Arc<dyn Family>)>,
}

impl Mixture {
    pub fn new(parts: Vec<(f64, Arc<dyn Family>)>) -> Self {
        let possible = parts.into_iter().filter(|part| part.0 > 0.0);
        Self { parts: possible.map(|(share, family)| (share, share.ln(), family)).collect() }
    }
}

impl Family for Mixture {
    fn ln_density(&self, w: f64) -> f64 {
        let terms = self.parts.iter().map(|(_, ln_share, family)| ln_share + family.ln_density(w));
        terms.reduce(ln_sum).unwrap_or(f64::NEG_INFINITY)
    }

    fn tails(&self, w: f64) -> (f64, f64) {
        self.parts.iter().fold((0.0, 0.0), |sum, (share, _, family)| {
            let (lower, upper) = family.tails(w);
            ((sum.0 + share * lower).min(1.0), (sum.1 + share * upper).min(1.0))
        })
    }

    fn breaks(&self) -> Vec<f64> {
        sorted(self.parts.iter().flat_map(|(.., family)| family.breaks()).collect())
    }

    fn draw(&self, variates: &mut Variates, rng: &mut dyn Rng, out: &mut [f64]) {
        let (mut picks, mut draws) = ([0.0; BLOCK], [0.0; BLOCK]);
        let picks = &mut picks[..out.len()];
        variates.uniform(picks);
        let mut low = 0.0;
        for (index, (share, _, family)) in self.parts.iter().enumerate() {
            let chosen = low..if index + 1 == self.parts.len() { 1.0 } else { low + share };
            let draws = &mut draws[..picks.iter().filter(|pick| chosen.contains(pick)).count()];
            family.draw(variates, rng, draws);
            let slots = out.iter_mut().zip(&*picks).filter(|(_, pick)| chosen.contains(pick));
            slots.zip(draws).for_each(|((slot, _), draw)| *slot = *draw);
            low = chosen.end;
        }
    }

    fn on_core(&self, shape: f64) -> Option<Arc<dyn Family>> {
        let parts =
            self.parts.iter().map(|(share, _, family)| Some((*share, family.on_core(shape)?)));
        Some(Arc::new(Self::new(parts.collect::<Option<_>>()?)))
    }
}

/// ln(eᵃ + eᵇ)
pub(crate) fn ln_sum(a: f64, b: f64) -> f64 {
    let (high, low) = if a > b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}
