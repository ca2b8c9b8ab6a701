//! Draws background cells that raise false alarms, and weighs them by how rare they are.
//!
//! A cell is a direction times a radius. The direction is tilted towards a signature, or towards
//! the filter that a fit makes of it, and the radius towards its upper tail. Each tilt raises a
//! uniform variable to a power, so that the same draws cover every rate from 1 to 1e-15.

use ces_models::linalg::{adjoint, apply, inner_product, normalise, subtract};
use ces_models::special::ln_beta;
use ces_models::{Elliptical, Law, Scalar, Scatter, squared_norm};
use mest_mahalanobis::{Conditional, Conditioned, Error, TailCurve, Tested};
use mest_sim::{Trial, TrialRng};
use rand::RngExt;
use rand_distr::{Beta, Distribution};

use crate::Statistic;

/// The first is no tilt, which bounds every weight.
const POWERS: [f64; 3] = [1.0, 4.0, 16.0];
/// The tilted radii are tabulated at this many points.
const RADII: usize = 1 << 10;

/// A statistic's [odds](Statistic::odds) for cells that hold no target.
pub struct ImportanceSampler<T> {
    statistic: Statistic,
    kelly_samples: f64,
    pub dim: usize,
    /// Unit vectors, in the coordinates where the true scatter is the identity.
    signatures: Vec<T>,
    pub background: Background<T>,
    /// For each trial.
    pub draws: usize,
    normal: Elliptical<T>,
    /// For each power, the law of a direction's squared sine with its axis; and the factor and the
    /// exponent of that sine in its density, relative to an untilted direction's.
    angles: Vec<(Beta<f64>, f64, f64)>,
    /// Equally likely radii, with their weights.
    radii: Vec<(f64, f64)>,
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
        statistic: Statistic,
        kelly_samples: f64,
        (signatures, dim): (&[T], usize),
        radius: &TailCurve,
    ) -> Result<Self, Error> {
        let r = T::FIELD.r();
        let (along, across) = (1.0 / r, (dim - 1) as f64 / r);
        let angle = |power: f64| {
            let factor = (ln_beta(across, along) - ln_beta(across / power, along)).exp();
            Some((Beta::new(across / power, along).ok()?, factor, across / power - across))
        };
        // The ANMF hardly depends on the radius.
        let powers = if statistic == Statistic::Anmf { &POWERS[..1] } else { &POWERS };
        Ok(Self {
            statistic,
            kelly_samples,
            dim,
            signatures: signatures.to_vec(),
            background: Background::Known,
            draws: 256,
            normal: Elliptical::new(Law::Gaussian, Scatter::identity(dim))?,
            angles: POWERS.into_iter().filter_map(angle).collect(),
            radii: tilted_radii(radius, powers),
        })
    }

    /// Unit vectors tilted towards `axes`, and their weights.
    fn directions(&self, axes: &[T], rng: &mut TrialRng) -> (Vec<T>, Vec<f64>) {
        let mut directions = vec![T::default(); self.draws * self.dim];
        self.normal.fill(rng, &mut directions);
        let (axes, count) = (axes.chunks_exact(self.dim), axes.len() / self.dim);
        let tilt = |(draw, direction): (usize, &mut [T])| {
            normalise(direction);
            // With a single variable there is no angle.
            let Some((law, ..)) = self.angles.get(draw % POWERS.len()) else { return 1.0 };
            let chosen = rng.random_range(0..count);
            let axis = axes.clone().nth(chosen).unwrap_or_default();
            let (along, sine) = (inner_product(axis, direction), law.sample(rng));
            let across = (sine / (1.0 - along.norm_sqr())).sqrt();
            let shift = along * (((1.0 - sine) / along.norm_sqr()).sqrt() - across);
            for (value, &entry) in direction.iter_mut().zip(axis) {
                *value = *value * across + entry * shift;
            }
            let density = |(index, axis): (usize, &[T])| -> f64 {
                let sine = if index == chosen {
                    sine
                } else {
                    1.0 - inner_product(axis, direction).norm_sqr()
                };
                let ln_sine = sine.max(f64::MIN_POSITIVE).ln();
                1.0 + self.angles[1..]
                    .iter()
                    .map(|(_, factor, exponent)| factor * (exponent * ln_sine).exp())
                    .sum::<f64>()
            };
            (count * POWERS.len()) as f64 / axes.clone().enumerate().map(density).sum::<f64>()
        };
        let weights = directions.chunks_exact_mut(self.dim).enumerate().map(tilt).collect();
        (directions, weights)
    }

    fn cells(&self, axes: &[T], rng: &mut TrialRng) -> (Vec<T>, Vec<f64>) {
        let (mut cells, mut weights) = self.directions(axes, rng);
        for (cell, weight) in cells.chunks_exact_mut(self.dim).zip(&mut weights) {
            let (radius, radius_weight) = self.radii[rng.random_range(0..self.radii.len())];
            cell.iter_mut().for_each(|value| *value *= radius);
            *weight *= radius_weight;
        }
        (cells, weights)
    }

    /// The signatures and the cells are whitened.
    fn scored(
        &self,
        signatures: &[T],
        cells: &[T],
        weights: Vec<f64>,
        severity: f64,
    ) -> Conditioned<Vec<(f64, f64)>> {
        let odds = |cell: &[T]| {
            self.statistic.odds(self.statistic.best(signatures, cell, self.kelly_samples).1)
        };
        let draw = cells.chunks_exact(self.dim).map(odds).zip(weights).collect();
        Conditioned { draws: vec![draw], severity }
    }
}

/// Returns the largest squared length that they had.
fn normalise_each<T: Scalar>(vectors: &mut [T], dim: usize) -> f64 {
    let largest = vectors.chunks_exact(dim).map(squared_norm).fold(0.0, f64::max);
    vectors.chunks_exact_mut(dim).for_each(normalise);
    largest
}

/// Cuts the law into slices, ever thinner towards its tail, and gives each one's middle radius and
/// its probability over that of being drawn.
fn tilted_radii(radius: &TailCurve, powers: &[f64]) -> Vec<(f64, f64)> {
    let each = RADII / powers.len();
    let mut edges: Vec<f64> = powers
        .iter()
        .flat_map(|&power| (1..each).map(move |step| (step as f64 / each as f64).powf(power)))
        .chain([0.0, 1.0])
        .collect();
    edges.sort_unstable_by(f64::total_cmp);
    let slices = (edges.len() - 1) as f64;
    let slice = |ends: &[f64]| {
        let radius = radius.quantile(ends[0].midpoint(ends[1])).min(1e200).sqrt();
        (radius, (ends[1] - ends[0]) * slices)
    };
    edges.windows(2).map(slice).collect()
}

impl<T: Scalar> Conditional<T> for ImportanceSampler<T> {
    /// Cells' odds and weights.
    type Draw = Vec<(f64, f64)>;

    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Self::Draw>> {
        let (dim, fit) = (self.dim, trial.fit.ellipsoid());
        let Background::Fitted { factor, tested } = &self.background else {
            let (cells, weights) = self.cells(&self.signatures, trial.rng);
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
            let severity = match self.statistic {
                Statistic::Amf => gain,
                Statistic::Kelly => stretch,
                Statistic::Anmf => {
                    // As it nears 1, only cells along the signature itself pass.
                    filters.extend(&self.signatures);
                    stretch / squared_norm(whitener)
                }
            };
            let (cells, weights) = self.cells(&filters, trial.rng);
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
