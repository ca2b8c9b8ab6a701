//! How much a fit varies, from its own distances: sample means stand for the theory's integrals.

use std::borrow::Cow;

use ces_models::{Field, Scalar};
use mest_core::{
    Ellipsoid, Estimator, Fit, Method, RationalWeight, Samples, Screened, Structure, TylerScale,
};
use mest_theory::shape_variance;

use crate::error::require;
use crate::rows::{FittedRows, Row, mean};
use crate::{InferenceError, SinrLoss, scale};

/// A fit, with the two coefficients that give its covariance. Rows must be independent and elliptical.
#[derive(Clone, Debug)]
pub struct Inference<'a, T: Clone> {
    pub(crate) ellipsoid: Cow<'a, Ellipsoid<T>>,
    /// K, less one for an estimated location.
    pub(crate) freedom: f64,
    pub(crate) is_located: bool,
    theta1: f64,
    /// K times the variance of the logarithm of the scatter's size.
    pub(crate) scale_variance: f64,
    /// The convention that fixes that size, for Tyler's estimator.
    pub(crate) convention: Option<TylerScale>,
}

impl<'a, T: Scalar> Inference<'a, T> {
    /// For the `estimator`'s `fit` of whole rows without weights.
    ///
    /// # Errors
    /// If the estimator has no theory.
    pub fn new(estimator: &Estimator, fit: &'a Fit<T>) -> Result<Self, InferenceError> {
        Self::from_parts(estimator, fit.ellipsoid(), FittedRows::of(fit, None))
    }

    /// For its `screened` fit of `samples`, which may have weights.
    ///
    /// # Errors
    /// If the estimator has no theory, or the fit used rows with gaps.
    pub fn of_screened(
        estimator: &Estimator,
        screened: &'a Screened<T>,
        samples: &Samples<T>,
    ) -> Result<Self, InferenceError> {
        if screened.has_partial_rows() {
            return Err(InferenceError::PartialRows);
        }
        let fit = &screened.fit;
        Self::from_parts(estimator, fit.ellipsoid(), FittedRows::of(fit, samples.weights()))
    }

    /// For a fit that is kept in parts.
    ///
    /// # Errors
    /// If the estimator has no theory, or the rows are too few or not one fit's.
    pub fn from_parts(
        estimator: &Estimator,
        ellipsoid: &'a Ellipsoid<T>,
        fitted: FittedRows,
    ) -> Result<Self, InferenceError> {
        check_theory(estimator)?;
        let (field, dim, method) = (T::FIELD, ellipsoid.rank(), &estimator.method);
        mest_core::require_memory(fitted.weights.len().saturating_mul(3 * size_of::<Row>()))?;
        let (rows, samples) = fitted.used()?;
        let freedom = samples - f64::from(estimator.is_located());
        require(freedom > dim as f64, || {
            format!("the rows count as {samples}, which is too few to judge {dim} variables")
        })?;
        let [variance, slope] = match (method, fitted.nu) {
            (Method::Tyler, _) => tyler_moments(&rows, dim),
            (Method::Student { .. }, Some(nu)) => {
                moments(&rows, dim, &RationalWeight::student(field, dim, nu))
            }
            _ => moments(&rows, dim, method.weight(field, dim)?.as_ref()),
        };
        let scale_variance = match fitted.nu {
            _ if !estimator.has_data_units() => 0.0,
            _ if method.has_free_scale() => scale::of_median(&rows, samples),
            Some(nu) if method.estimates_nu() => scale::with_nu(&rows, samples, field, dim, nu),
            _ => variance / (slope * slope),
        };
        Ok(Self {
            ellipsoid: Cow::Borrowed(ellipsoid),
            freedom,
            is_located: estimator.is_located(),
            theta1: shape_variance(field, dim, variance, slope),
            scale_variance,
            convention: method.has_free_scale().then_some(estimator.tyler_scale),
        })
    }

    /// With a copy of the fit's ellipsoid.
    pub fn into_owned(self) -> Inference<'static, T> {
        let Self { freedom, is_located, theta1, scale_variance, convention, .. } = self;
        let ellipsoid = Cow::Owned(self.ellipsoid.into_owned());
        Inference { ellipsoid, freedom, is_located, theta1, scale_variance, convention }
    }

    /// The fit's location and scatter.
    pub fn ellipsoid(&self) -> &Ellipsoid<T> {
        &self.ellipsoid
    }

    /// ϑ₁: K times the variance of an off-diagonal entry, were the scatter the identity.
    pub fn theta1(&self) -> f64 {
        self.theta1
    }

    /// ϑ₂: K times the covariance of two diagonal entries there. It includes the variance of Tyler's
    /// median scale, and that which an estimated ν adds.
    pub fn theta2(&self) -> f64 {
        self.scale_variance - T::FIELD.r() * self.theta1 / self.ellipsoid.rank() as f64
    }

    /// K/ϑ₁, with K − 1 for an estimated location: the Gaussian samples that the shape is worth.
    pub fn equivalent_samples(&self) -> f64 {
        self.freedom / self.theta1
    }

    /// The law of the loss of a filter with the fit's [weights](Ellipsoid::adaptive_weights).
    ///
    /// # Errors
    /// As [`SinrLoss::new`].
    pub fn sinr_loss(&self) -> Result<SinrLoss, InferenceError> {
        SinrLoss::new(T::FIELD, self.ellipsoid.rank(), self.equivalent_samples())
    }
}

fn check_theory(estimator: &Estimator) -> Result<(), InferenceError> {
    let without = match estimator {
        own if own.method.is_high_breakdown() => own.method.to_string(),
        own if own.shrinkage.is_some() => "a shrunk fit".into(),
        own if own.loading.is_some() => "a loaded fit".into(),
        own if own.structure != Structure::Free => "a structured fit".into(),
        _ => return Ok(()),
    };
    Err(InferenceError::NoTheory(without))
}

/// The variance of ψ, and its mean slope against ln t.
fn moments(rows: &[Row], dim: usize, weight: &dyn mest_core::Weight) -> [f64; 2] {
    let slope = |t: f64| if t > 0.0 { t * weight.psi_derivative(t) } else { 0.0 };
    [
        mean(rows, |row| (weight.psi(row.distance) - dim as f64).powi(2)),
        mean(rows, |row| slope(row.distance)),
    ]
}

/// Tyler's ψ is constant, but for the rows under the floor that an estimated location needs. There it
/// is proportional to t.
fn tyler_moments(rows: &[Row], dim: usize) -> [f64; 2] {
    /// Of the weights of a fit that stopped early.
    const SLACK: f64 = 1e-3;
    let (m, level) = (dim as f64, rows.iter().map(|row| row.pull).fold(0.0, f64::max));
    let unit = m / mean(rows, |row| row.pull);
    let under_floor = |row: &Row| if row.pull < (1.0 - SLACK) * level { row.pull } else { 0.0 };
    [mean(rows, |row| (unit * row.pull - m).powi(2)), unit * mean(rows, under_floor)]
}

/// The free parameters of a shape.
pub(crate) fn shape_parameters(field: Field, dim: usize) -> usize {
    dim - 1 + field.parts() * dim * (dim - 1) / 2
}
