//! A target statistic's tail, from [tilted](super::tilts) cells against simulated fits.

use ces_models::linalg::{adjoint, apply, normalise, subtract};
use ces_models::{Scalar, squared_norm};
use mest_mahalanobis::{Conditional, Conditioned, Error, TailCurve, Tested};
use mest_sim::Trial;

use super::rule::Rule;
use super::tilts::Tilts;
use crate::Statistic;

/// A statistic's [odds](Statistic::odds) for cells that hold no target.
pub struct ImportanceSampler<T> {
    rule: Rule,
    /// Unit vectors, in the coordinates where the true scatter is the identity.
    pub signatures: Vec<T>,
    pub background: Background<T>,
    pub tilts: Tilts<T>,
}

/// What cells are scored against.
pub enum Background<T> {
    /// Each trial's fit. Its own samples are scored as they come, without a tilt.
    Fitted {
        /// The columns of the true scatter's factor, unless it is the identity.
        factor: Option<Vec<T>>,
        tested: Tested,
    },
    /// The true location and scatter.
    Known,
}

impl<T: Scalar> ImportanceSampler<T> {
    /// `radius` is the law of a cell's true squared distance.
    pub fn new(
        rule: Rule,
        (signatures, dim): (&[T], usize),
        radius: &TailCurve,
    ) -> Result<Self, Error> {
        // The ANMF hardly depends on the radius.
        let tilts = Tilts::new(dim, radius, rule.statistic != Statistic::Anmf)?;
        Ok(Self { rule, signatures: signatures.to_vec(), background: Background::Known, tilts })
    }

    /// The signatures and the cells are whitened.
    fn scored(
        &self,
        signatures: &[T],
        cells: &[T],
        weights: Vec<f64>,
        severity: f64,
    ) -> Conditioned<Vec<(f64, f64)>> {
        let mut odds = Vec::with_capacity(weights.len());
        let Rule { statistic, .. } = self.rule;
        self.rule
            .score(signatures, cells, self.tilts.dim, |own| odds.push(statistic.odds(own.score)));
        let each = odds.chunks_exact(odds.len() / weights.len()).zip(weights);
        let draw = each.flat_map(|(odds, weight)| odds.iter().map(move |&odds| (odds, weight)));
        Conditioned { draws: vec![draw.collect()], severity }
    }
}

/// Returns the largest squared length that they had.
fn normalise_each<T: Scalar>(vectors: &mut [T], dim: usize) -> f64 {
    let largest = vectors.chunks_exact(dim).map(squared_norm).fold(0.0, f64::max);
    vectors.chunks_exact_mut(dim).for_each(normalise);
    largest
}

impl<T: Scalar> Conditional<T> for ImportanceSampler<T> {
    /// Cells' odds and weights.
    type Draw = Vec<(f64, f64)>;

    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Self::Draw>> {
        let (dim, fit) = (self.tilts.dim, trial.fit.ellipsoid());
        let Background::Fitted { factor, tested } = &self.background else {
            let (cells, weights) = self.tilts.cells(&self.signatures, trial.rng);
            return Some(self.scored(&self.signatures, &cells, weights, 1.0));
        };
        if fit.rank() < dim {
            return None;
        }
        // For vectors in the coordinates where the true scatter is the identity.
        let whitener = factor.as_ref().map(|columns| apply(columns, fit.whitener_entries(), dim));
        let whitener = whitener.as_deref().unwrap_or(fit.whitener_entries());
        let mut signatures = apply(whitener, &self.signatures, dim);
        let stretch = normalise_each(&mut signatures, dim);
        let mut filters = apply(&adjoint(whitener, dim), &signatures, dim);
        let gain = normalise_each(&mut filters, dim);

        let (mut cells, weights, severity) = if *tested == Tested::Training {
            let cells = apply(fit.whitener_entries(), trial.samples, dim);
            (cells, vec![1.0; trial.samples.len() / dim], 1.0)
        } else {
            let severity = match self.rule.statistic {
                Statistic::Amf => gain,
                Statistic::Kelly => stretch,
                Statistic::Anmf => {
                    // As it nears 1, only cells along the signature itself pass.
                    filters.extend(&self.signatures);
                    stretch / squared_norm(whitener)
                }
            };
            let (cells, weights) = self.tilts.cells(&filters, trial.rng);
            (apply(whitener, &cells, dim), weights, severity)
        };
        subtract(&mut cells, &apply(fit.whitener_entries(), fit.location(), dim));
        Some(self.scored(&signatures, &cells, weights, severity))
    }

    fn tail(&self, cells: &Self::Draw, x: f64) -> f64 {
        cells.iter().map(|&(odds, weight)| if odds > x { weight } else { 0.0 }).sum::<f64>()
            / cells.len() as f64
    }
}
