//! The law of a new sample's squared distance.
//!
//! A sample is a radius times a direction, and its distance is a quadratic in the radius, so only
//! the fit and the direction are simulated. In the [frame of the cores](super::rays), its squared
//! radius is its texture times a beta-prime variable.

use ces_models::{Elliptical, Law, Scalar, Scatter, squared_norm};
use mest_core::Control;
use mest_sim::Trial;

use super::rays::{Frame, Radius, Ray};
use crate::{Accuracy, Conditional, Conditioned, Error, Setting, TailCurve, simulate_tail};

const DIRECTIONS: std::ops::RangeInclusive<usize> = 6..=128;

pub fn simulate<T: Scalar>(
    setting: &Setting,
    radius: &TailCurve,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    let is_framed = setting.estimator.is_affine_equivariant() && setting.suits_frame_of_cores();
    let (radius, true_scatter) = if is_framed {
        (&radius_against_cores(setting, radius)?, None)
    } else {
        (radius, Some(setting.distribution::<T>()?.scatter().clone()))
    };
    let directions = Elliptical::new(Law::Gaussian, Scatter::identity(setting.dim()))?;
    let distance = Distance { radius: Radius::new(radius), true_scatter, directions };
    simulate_tail(setting, &distance, accuracy, control)
}

/// The law of a squared distance from the sample covariance of K Gaussian cores: the true one
/// times K/r, over a gamma variable of shape (K − m + 1)/r.
pub fn radius_against_cores(setting: &Setting, radius: &TailCurve) -> Result<TailCurve, Error> {
    const DEPTH: f64 = 60.0;
    let (r, samples, dim) = (setting.field().r(), setting.samples as f64, setting.dim() as f64);
    let shape = (samples - dim + 1.0) / r;
    // The trapezoidal rule in the gamma variable's logarithm, taken from its mode.
    let step = 0.6 / (shape + dim / r + DEPTH).sqrt();
    let node = |index: i32| {
        let v = f64::from(index) * step;
        (v.exp() * shape * r / samples, shape * (v - v.exp_m1()))
    };
    let side =
        |sign: i32| (1..).map(move |index| node(sign * index)).take_while(|node| node.1 > -DEPTH);
    let nodes: Vec<(f64, f64)> = side(-1)
        .chain([node(0)])
        .chain(side(1))
        .map(|(factor, ln_weight)| (factor, ln_weight.exp()))
        .collect();
    let total: f64 = nodes.iter().map(|node| node.1).sum();
    TailCurve::tabulate(|x| {
        nodes.iter().map(|(factor, weight)| weight * radius.tail(x * factor)).sum::<f64>() / total
    })
}

struct Distance<T> {
    radius: Radius,
    /// What samples are whitened by, unless it is the cores' sample covariance.
    true_scatter: Option<Scatter<T>>,
    directions: Elliptical<T>,
}

impl<T: Scalar> Conditional<T> for Distance<T> {
    type Draw = Ray;

    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Ray>> {
        let Frame { axes, centre, .. } = match &self.true_scatter {
            Some(scatter) => Frame::new(scatter, trial.fit.ellipsoid()),
            None => Frame::of_cores(trial),
        }?;
        let dim = self.directions.dim();
        let count = dim.clamp(*DIRECTIONS.start(), *DIRECTIONS.end());
        let mut scratch = vec![T::default(); (1 + count) * dim];
        let (image, directions) = scratch.split_at_mut(dim);
        self.directions.fill(trial.rng, directions);
        let offset = squared_norm(&centre);
        let ray = |direction: &[T]| {
            image.fill(T::default());
            for (axis, &step) in axes.chunks_exact(dim).zip(direction) {
                image.iter_mut().zip(axis).for_each(|(value, &entry)| *value += entry * step);
            }
            let along: f64 =
                image.iter().zip(&*centre).map(|(a, b)| a.re() * b.re() + a.im() * b.im()).sum();
            let (length, stretched) = (squared_norm(direction), squared_norm(image).recip());
            Ray {
                width: length * stretched,
                nearest: along * stretched * length.sqrt(),
                least: offset - along * along * stretched,
            }
        };
        let draws = directions.chunks_exact(dim).map(ray).collect();
        Some(Conditioned { draws, severity: squared_norm(&axes) })
    }

    #[inline]
    fn tail(&self, ray: &Ray, x: f64) -> f64 {
        self.radius.tail(ray, x)
    }
}
