//! The coefficients, from three moments.

use ces_models::{Field, Radial, Scalar, Scatter};
use mest_core::{Method, Weight};
use serde::{Deserialize, Serialize};

use crate::moments::{CentredMoments, shape_variance};
use crate::{Covariance, TheoryError, closed_form, integrals};

/// Every coefficient of one estimator under one law and coupling.
///
/// t₁ is a sample's squared radius, t₂ its Gaussian core's, and r is 1 for complex data and 2 for
/// real. Tyler's are for the scale tr(M⁻¹M̂) = m.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coefficients {
    /// Whether the data is real or complex.
    pub field: Field,
    /// The number of variables, m.
    pub dim: usize,
    /// σ of Eq. (9): σM̂ tends to M.
    pub sigma: f64,
    /// E ψ²(σt₁).
    pub a: f64,
    /// E ψ(σt₁)t₂.
    pub b: f64,
    /// m² + r·E σt₁ψ′(σt₁).
    pub c: f64,
    /// ϑ₁ of Theorem II.1: K times the variance of an off-diagonal entry of σM̂, for M = I.
    pub theta1: f64,
    /// ϑ₂ of Theorem II.1: K times the covariance of two diagonal entries.
    pub theta2: f64,
    /// γ₁ of Eq. (24): as ϑ₁, between σM̂ and the SCM of the cores.
    pub gamma1: f64,
    /// γ₂ of Eq. (24): as ϑ₂, between σM̂ and the SCM of the cores.
    pub gamma2: f64,
    /// σ₁ of Theorem III.1: as ϑ₁, for σM̂ less the SCM of the cores.
    pub sigma1: f64,
    /// σ₂ of Theorem III.1: as ϑ₂, for σM̂ less the SCM of the cores.
    pub sigma2: f64,
    /// φ = rσ₁ + σ₂ of Theorem III.3: K times the variance of the relative difference between the
    /// squared Mahalanobis distances under those two matrices.
    pub phi: f64,
}

impl Coefficients {
    /// The coefficients of `method` under the law and coupling of `radial`: in closed form where
    /// there is one, and by quadrature otherwise.
    ///
    /// # Errors
    /// If the method has no fixed weight, σ has no solution, or a moment does not exist.
    pub fn new(method: &Method, radial: &Radial) -> Result<Self, TheoryError> {
        let weight = method.weight(radial.field(), radial.dim())?;
        closed_form::moments(method, radial).map_or_else(
            || Self::integrate(weight.as_ref(), radial),
            |moments| Ok(Self::from_moments(radial, moments?)),
        )
    }

    /// The coefficients of any weight, by quadrature, to a relative 1e-8.
    ///
    /// A weight that leaves ψ′ to a finite difference has that difference's accuracy. If ψ falls
    /// again after rising, σ is the root at which E ψ(σt₁) rises.
    ///
    /// # Errors
    /// If σ has no solution, or a moment does not exist or converges too slowly to compute.
    pub fn integrate(weight: &dyn Weight, radial: &Radial) -> Result<Self, TheoryError> {
        let m = radial.dim() as f64;
        let is_always = |level: f64| {
            [1e-30, 1.0, 1e30].iter().all(|t| (weight.psi(m * t) / level - 1.0).abs() < 1e-14)
        };
        if is_always(m) {
            Ok(Self::from_moments(radial, closed_form::TYLER))
        } else if is_always(weight.psi(m)) {
            Err(TheoryError::NoSigma { dim: radial.dim() })
        } else {
            Ok(Self::from_moments(radial, integrals::moments(weight, radial)?))
        }
    }

    fn from_moments(radial: &Radial, moments: CentredMoments) -> Self {
        let CentredMoments { sigma, variance, covariance, slope } = moments;
        let (field, dim) = (radial.field(), radial.dim());
        let (m, r) = (dim as f64, field.r());
        let (a, b, c) = (m * m + variance, m * m + covariance, m * m + r * slope);
        // The variance of the estimate's scale, and its covariance with the SCM's. Tyler's is fixed.
        let (scale_variance, scale_covariance) = if slope == 0.0 {
            (0.0, 0.0)
        } else {
            (variance / (slope * slope), covariance / (m * slope))
        };
        let (theta1, gamma1) = (shape_variance(field, dim, variance, slope), b / c);
        // ϑ₁ − 2γ₁ + 1, with the terms in m⁴ cancelled by hand.
        let sigma1 = (r * m.powi(3) + variance * m * (m + r) - 2.0 * covariance * c
            + (r * slope).powi(2))
            / (c * c);
        let sigma2 = scale_variance - 2.0 * scale_covariance + r / m - r * sigma1 / m;
        let (theta2, gamma2) = (scale_variance - r * theta1 / m, scale_covariance - r * gamma1 / m);
        Self {
            field,
            dim,
            sigma,
            a,
            b,
            c,
            theta1,
            theta2,
            gamma1,
            gamma2,
            sigma1,
            sigma2,
            phi: r * sigma1 + sigma2,
        }
    }

    /// The efficiency of the estimated shape against the SCM of Gaussian data: 1/ϑ₁.
    pub fn efficiency(&self) -> f64 {
        self.theta1.recip()
    }

    /// How many samples `other` needs for each of this estimator's, for an equally good shape.
    pub fn relative_efficiency(&self, other: &Self) -> f64 {
        other.theta1 / self.theta1
    }

    /// K/ϑ₁: the degrees of freedom of the Wishart matrix whose shape varies as much.
    pub fn equivalent_samples(&self, samples: usize) -> f64 {
        samples as f64 / self.theta1
    }

    /// The limiting covariance of √K·vec(σM̂ − M), for the true scatter M: σ² times Eq. (10).
    ///
    /// # Panics
    /// If `scatter` has another field or dimension.
    pub fn about_truth<'a, T: Scalar>(&self, scatter: &'a Scatter<T>) -> Covariance<'a, T> {
        self.covariance(self.theta1, self.theta2, scatter)
    }

    /// The limiting covariance of √K·vec(σM̂ − SCM of the cores): Eq. (19).
    ///
    /// # Panics
    /// If `scatter` has another field or dimension.
    pub fn about_core_scm<'a, T: Scalar>(&self, scatter: &'a Scatter<T>) -> Covariance<'a, T> {
        self.covariance(self.sigma1, self.sigma2, scatter)
    }

    fn covariance<'a, T: Scalar>(
        &self,
        first: f64,
        second: f64,
        scatter: &'a Scatter<T>,
    ) -> Covariance<'a, T> {
        assert_eq!(
            (T::FIELD, scatter.dim()),
            (self.field, self.dim),
            "the coefficients are for other data"
        );
        Covariance::new(first, second, scatter)
    }
}
