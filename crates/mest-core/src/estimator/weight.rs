//! The weight functions φ of M-estimators.

use std::fmt::{self, Debug};

use ces_models::Field;
use ces_models::special::gamma_lower_tail;

use super::tuning::gaussian_quantile;

/// The weight φ(t) that an M-estimator gives to a sample at squared distance t.
///
/// The estimate solves M = mean of φ(t)·zzᴴ. It exists and is unique when φ does not increase and
/// ψ(t) = t·φ(t) increases to a limit above the dimension. An estimated location uses φ too.
///
/// ```
/// use mest_core::{Estimator, Weight};
///
/// struct Cauchy { dim: f64 }
///
/// impl Weight for Cauchy {
///     fn weight(&self, t: f64) -> f64 {
///         (self.dim + 1.0) / (t + 1.0)
///     }
/// }
///
/// let estimator = Estimator::custom(Cauchy { dim: 3.0 });
/// let the_same = Estimator::custom(|t: f64| 4.0 / (t + 1.0));
/// ```
pub trait Weight: Send + Sync {
    /// φ(t).
    fn weight(&self, t: f64) -> f64;

    /// φ at each of the squared distances.
    fn weights(&self, squared_distances: &[f64], weights: &mut [f64]) {
        for (weight, &t) in weights.iter_mut().zip(squared_distances) {
            *weight = self.weight(t);
        }
    }

    /// ψ(t) = t·φ(t).
    fn psi(&self, t: f64) -> f64 {
        t * self.weight(t)
    }

    /// ψ′(t). By default a central difference, good to about 1e-10·ψ(t)/t.
    fn psi_derivative(&self, t: f64) -> f64 {
        let step = 1e-5 * t;
        (self.psi(t + step) - self.psi(t - step)) / (2.0 * step)
    }

    /// Where ψ′ jumps.
    fn kinks(&self) -> Vec<f64> {
        Vec::new()
    }
}

impl<F: Fn(f64) -> f64 + Send + Sync> Weight for F {
    fn weight(&self, t: f64) -> f64 {
        self(t)
    }
}

impl Debug for dyn Weight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Weight")
    }
}

/// φ(t) = gain / max(t + shift, floor): the weights of Tyler, Huber and Student.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RationalWeight {
    /// The limit of ψ.
    pub gain: f64,
    /// Student's r·ν/2.
    pub shift: f64,
    /// Huber's p².
    pub floor: f64,
}

impl RationalWeight {
    /// Tyler's weight, m/t.
    pub fn tyler(dim: usize) -> Self {
        Self { gain: dim as f64, shift: 0.0, floor: 0.0 }
    }

    /// Huber's weight, which leaves a share `q` of Gaussian samples unclipped and is consistent
    /// for their covariance.
    pub fn huber(field: Field, dim: usize, q: f64) -> Self {
        let (m, r) = (dim as f64, field.r());
        let floor = gaussian_quantile(field, dim, q);
        let beta = gamma_lower_tail(m / r + 1.0, floor / r) + floor * (1.0 - q) / m;
        Self { gain: floor / beta, shift: 0.0, floor }
    }

    /// The maximum-likelihood weight of Student's law. For infinite `nu` it is 1 within rounding.
    pub fn student(field: Field, dim: usize, nu: f64) -> Self {
        let shift = (field.r() * nu / 2.0).min(1e20);
        Self { gain: dim as f64 + shift, shift, floor: 0.0 }
    }
}

impl Weight for RationalWeight {
    fn weight(&self, t: f64) -> f64 {
        self.gain / (t + self.shift).max(self.floor)
    }

    fn psi(&self, t: f64) -> f64 {
        if t + self.shift < self.floor {
            self.gain * t / self.floor
        } else if self.shift == 0.0 {
            self.gain
        } else {
            self.gain / (1.0 + self.shift / t)
        }
    }

    fn psi_derivative(&self, t: f64) -> f64 {
        let shifted = t + self.shift;
        if shifted < self.floor {
            self.gain / self.floor
        } else {
            self.gain / shifted * (self.shift / shifted)
        }
    }

    fn kinks(&self) -> Vec<f64> {
        if self.floor > self.shift { vec![self.floor - self.shift] } else { Vec::new() }
    }
}

/// The sample covariance's weight.
pub(crate) struct UnitWeight;

impl Weight for UnitWeight {
    fn weight(&self, _: f64) -> f64 {
        1.0
    }

    fn psi_derivative(&self, _: f64) -> f64 {
        1.0
    }
}
