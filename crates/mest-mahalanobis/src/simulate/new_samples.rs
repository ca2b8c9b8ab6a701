//! The law of a new sample's squared distance.
//!
//! A sample is a radius times a direction, and its distance is a quadratic in the radius, so only
//! the fit and the direction are simulated. For an affine-equivariant estimator and a
//! compound-Gaussian law, most of the fit's noise integrates out too. Whiten everything by the
//! sample covariance of the training set's Gaussian cores: the whitened fit is independent of that
//! matrix, and the whitened sample's squared radius is its texture times a beta-prime variable.

use ces_models::{Coupling, Elliptical, Law, Scalar, Scatter, second_moment, squared_norm};
use mest_core::Control;
use mest_core::faer::MatRef;
use mest_sim::Trial;

use crate::law::lookup::TailLookup;
use crate::{Accuracy, Conditional, Conditioned, Error, Setting, TailCurve, simulate_tail};

const DIRECTIONS: std::ops::RangeInclusive<usize> = 6..=128;

pub fn simulate<T: Scalar>(
    setting: &Setting,
    radius: &TailCurve,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    // MCD's starts depend on the axes, enough to bias the shortcut by a tenth on small samples.
    let is_equivariant =
        setting.estimator.is_affine_equivariant() && !setting.estimator.method.searches_subsets();
    let (radius, true_scatter) = if is_equivariant && setting.radial.coupling() == Coupling::Texture
    {
        (&radius_against_cores(setting, radius)?, None)
    } else {
        (radius, Some(setting.distribution::<T>()?.scatter().clone()))
    };
    let directions = Elliptical::new(Law::Gaussian, Scatter::identity(setting.dim()))?;
    let distance = Distance { radius: TailLookup::new(radius), true_scatter, directions };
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
    radius: TailLookup,
    /// What samples are whitened by, unless it is the cores' sample covariance.
    true_scatter: Option<Scatter<T>>,
    directions: Elliptical<T>,
}

/// Along one direction, the squared distance at radius s is (s − `nearest`)²/`width` + `least`.
struct Ray {
    width: f64,
    nearest: f64,
    least: f64,
}

impl<T: Scalar> Conditional<T> for Distance<T> {
    type Draw = Ray;

    fn condition(&self, trial: &mut Trial<'_, T>) -> Option<Conditioned<Ray>> {
        let (fit, dim) = (trial.fit.ellipsoid(), self.directions.dim());
        if fit.rank() < dim {
            return None;
        }
        let count = dim.clamp(*DIRECTIONS.start(), *DIRECTIONS.end());
        let mut scratch = vec![T::default(); (dim + 2 + count) * dim];
        let (axes, rest) = scratch.split_at_mut(dim * dim);
        let (centre, rest) = rest.split_at_mut(dim);
        let (image, directions) = rest.split_at_mut(dim);
        let core_scatter;
        let frame = if let Some(scatter) = &self.true_scatter {
            scatter
        } else {
            second_moment(trial.cores?, axes);
            core_scatter = Scatter::new(MatRef::from_row_major_slice(axes, dim, dim)).ok()?;
            &core_scatter
        };
        for (axis, column) in axes.chunks_exact_mut(dim).zip(frame.factor().col_iter()) {
            image.iter_mut().zip(column.iter()).for_each(|(value, &entry)| *value = entry);
            fit.whiten_direction(image, axis);
        }
        fit.whiten_direction(fit.location(), centre);
        self.directions.fill(trial.rng, directions);
        let offset = squared_norm(centre);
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
        Some(Conditioned { draws, severity: squared_norm(axes) })
    }

    #[inline]
    fn tail(&self, ray: &Ray, x: f64) -> f64 {
        let reach = ((x - ray.least) * ray.width).max(0.0).sqrt();
        let beyond =
            |radius: f64| if radius > 0.0 { self.radius.tail(radius * radius) } else { 1.0 };
        beyond(ray.nearest + reach) + (1.0 - beyond(ray.nearest - reach))
    }
}
