//! Draws background cells that raise false alarms, and weighs them by how rare they are.
//!
//! A cell is a direction times a radius. The direction is tilted towards a signature, or towards
//! the filter that a fit makes of it, and the radius towards its upper tail. Each tilt raises a
//! uniform variable to a power, so that the same draws cover every rate from 1 to 1e-15.

use ces_models::linalg::{inner_product, normalise};
use ces_models::special::ln_beta;
use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_mahalanobis::{Error, TailCurve};
use mest_sim::TrialRng;
use rand::RngExt;
use rand_distr::{Beta, Distribution};

/// The first is no tilt, which bounds every weight.
pub const POWERS: [f64; 3] = [1.0, 4.0, 16.0];
/// The tilted radii are tabulated at this many points.
const RADII: usize = 1 << 10;

/// A multiple of the number of tilts, which take turns.
pub const DRAWS_STEP: usize = 48;

/// In the coordinates where the true scatter is the identity.
pub struct Tilts<T> {
    pub dim: usize,
    /// For each trial.
    pub draws: usize,
    normal: Elliptical<T>,
    /// For each power, the law of a direction's squared sine with its axis; and the factor and the
    /// exponent of that sine in its density, relative to an untilted direction's.
    angles: Vec<(Beta<f64>, f64, f64)>,
    /// Equally likely radii, with their weights.
    radii: Vec<(f64, f64)>,
}

impl<T: Scalar> Tilts<T> {
    /// `radius` is the law of a cell's true squared distance, which is tilted if it `matters`.
    pub fn new(dim: usize, radius: &TailCurve, matters: bool) -> Result<Self, Error> {
        let r = T::FIELD.r();
        let (along, across) = (1.0 / r, (dim - 1) as f64 / r);
        let angle = |power: f64| {
            let factor = (ln_beta(across, along) - ln_beta(across / power, along)).exp();
            Some((Beta::new(across / power, along).ok()?, factor, across / power - across))
        };
        Ok(Self {
            dim,
            draws: 256,
            normal: Elliptical::new(Law::Gaussian, Scatter::identity(dim))?,
            angles: POWERS.into_iter().filter_map(angle).collect(),
            radii: tilted_radii(radius, if matters { &POWERS } else { &POWERS[..1] }),
        })
    }

    /// About the floating-point operations that a cell takes to draw and to score.
    pub fn operations(&self, signatures: usize) -> f64 {
        let order = (self.dim * T::FIELD.parts()) as f64;
        15e3 + 1e3 * order + 2.0 * order * order + signatures as f64 * (4e3 + 300.0 * order)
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

    /// Cells tilted towards `axes`, and their weights.
    pub fn cells(&self, axes: &[T], rng: &mut TrialRng) -> (Vec<T>, Vec<f64>) {
        let (mut cells, mut weights) = self.directions(axes, rng);
        for (cell, weight) in cells.chunks_exact_mut(self.dim).zip(&mut weights) {
            let (radius, radius_weight) = self.radii[rng.random_range(0..self.radii.len())];
            cell.iter_mut().for_each(|value| *value *= radius);
            *weight *= radius_weight;
        }
        (cells, weights)
    }
}

/// Cuts the law into slices, ever thinner towards its tail, and gives each one's middle radius and
/// its probability over that of being drawn.
pub fn tilted_radii(radius: &TailCurve, powers: &[f64]) -> Vec<(f64, f64)> {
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
