//! A new sample as a fit sees it: a point on a ray, whose radius has a known law.
//!
//! For an affine-equivariant estimator and a compound-Gaussian law, whiten everything by the sample
//! covariance of the training set's Gaussian cores. The whitened fit is independent of that matrix, has
//! no preferred direction, and is near the identity. So little is left to simulate.

use ces_models::{Scalar, Scatter, second_moment};
use mest_core::Ellipsoid;
use mest_core::faer::MatRef;
use mest_sim::Trial;

use crate::TailCurve;
use crate::law::lookup::TailLookup;

/// Coordinates in which some scatter is the identity, as a fit whitens them.
pub struct Frame<T> {
    /// Each unit vector, one after another.
    pub axes: Vec<T>,
    /// The fit's location.
    pub centre: Vec<T>,
    /// Of the axes' inner products.
    pub ln_det: f64,
}

impl<T: Scalar> Frame<T> {
    /// That of the sample covariance of a `trial`'s cores, unless it or the fit is singular.
    pub fn of_cores(trial: &Trial<'_, T>) -> Option<Self> {
        let fit = trial.fit.ellipsoid();
        let (dim, mut moments) = (fit.dim(), vec![T::default(); fit.dim().pow(2)]);
        second_moment(trial.cores?, &mut moments);
        Self::new(&Scatter::new(MatRef::from_row_major_slice(&moments, dim, dim)).ok()?, fit)
    }

    pub(crate) fn new(scatter: &Scatter<T>, fit: &Ellipsoid<T>) -> Option<Self> {
        let dim = Some(scatter.dim()).filter(|&dim| fit.rank() == dim)?;
        let mut axes = vec![T::default(); dim * dim];
        let (mut centre, mut image) = (vec![T::default(); dim], vec![T::default(); dim]);
        for (axis, column) in axes.chunks_exact_mut(dim).zip(scatter.factor().col_iter()) {
            image.iter_mut().zip(column.iter()).for_each(|(value, &entry)| *value = entry);
            fit.whiten_direction(&image, axis);
        }
        fit.whiten_direction(fit.location(), &mut centre);
        Some(Self { axes, centre, ln_det: scatter.ln_det() - fit.ln_det() })
    }
}

/// At the radius s, a statistic is (s − `nearest`)²/`width` + `least`.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// How slowly it grows.
    pub width: f64,
    /// The radius of its least value, which is negative behind the ray's start.
    pub nearest: f64,
    /// That value.
    pub least: f64,
}

/// The law of the radius along a [`Ray`].
pub struct Radius(TailLookup);

impl Radius {
    /// From the law of its square.
    pub fn new(square: &TailCurve) -> Self {
        Self(TailLookup::new(square))
    }

    /// The probability that the statistic of a `ray` exceeds `x`.
    #[inline]
    pub fn tail(&self, ray: &Ray, x: f64) -> f64 {
        let reach = ((x - ray.least) * ray.width).max(0.0).sqrt();
        let beyond = |radius: f64| if radius > 0.0 { self.0.tail(radius * radius) } else { 1.0 };
        beyond(ray.nearest + reach) + (1.0 - beyond(ray.nearest - reach))
    }
}
