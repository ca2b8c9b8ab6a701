//! All that the null law of a distance depends on.

use ces_models::{Complex64, Coupling, Elliptical, Field, Law, Radial, Scalar, Scatter};
use mest_core::faer::MatRef;
use mest_core::{Estimator, FitError};
use serde::{Deserialize, Serialize};

use crate::Error;

/// Which samples are tested. The two have different laws, since a sample pulls its own fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tested {
    /// Samples of the same law that took no part in the fit.
    New,
    /// The samples that were fitted.
    Training,
}

/// An estimator, fitted to K independent samples of an elliptical law.
#[derive(Clone, Debug)]
pub struct Setting {
    pub(crate) radial: Radial,
    pub(crate) samples: usize,
    pub(crate) estimator: Estimator,
    /// Row by row. Without it, it is the identity.
    scatter: Option<Vec<Complex64>>,
}

impl Setting {
    /// For a built-in law. For rank-deficient data, `dim` is the rank.
    ///
    /// # Errors
    /// If an option is invalid, or the samples are too few for the estimator.
    pub fn new(
        field: Field,
        dim: usize,
        samples: usize,
        estimator: &Estimator,
        law: Law,
    ) -> Result<Self, Error> {
        Self::from_radial(Radial::new(law, field, dim)?, samples, estimator)
    }

    /// For any radial law.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn from_radial(
        radial: Radial,
        samples: usize,
        estimator: &Estimator,
    ) -> Result<Self, Error> {
        // Such an error in a fit is far below its sampling noise.
        let tolerance = if samples < 4 * radial.dim() { 1e-5 } else { 1e-4 };
        let estimator = estimator.clone().with_tolerance(tolerance).at_origin();
        estimator.validate_for_full_rank(radial.field(), radial.dim())?;
        Self { radial, samples, estimator, scatter: None }.with_samples(samples)
    }

    /// Sets the true scatter matrix, in place of the identity. It matters to an estimator or a
    /// statistic that is not affine equivariant.
    ///
    /// # Errors
    /// If the matrix has another field or dimension.
    pub fn at_scatter<T: Scalar>(mut self, scatter: &Scatter<T>) -> Result<Self, Error> {
        if (T::FIELD, scatter.dim()) != (self.field(), self.dim()) {
            let (field, dim) = (self.field(), self.dim());
            return Err(Error::Invalid(format!("the scatter must be {field} and {dim} × {dim}")));
        }
        let entries = scatter.as_slice().iter().map(|entry| Complex64::new(entry.re(), entry.im()));
        self.scatter = (!scatter.is_identity()).then(|| entries.collect());
        Ok(self)
    }

    /// The same with another K.
    ///
    /// # Errors
    /// If the samples are too few for the estimator.
    pub fn with_samples(&self, samples: usize) -> Result<Self, Error> {
        let (dim, needed) = (self.dim(), self.estimator.fewest_samples(self.dim()));
        if samples < needed {
            return Err(FitError::TooFewSamples { samples, dim, needed }.into());
        }
        Ok(Self { samples, ..self.clone() })
    }

    /// Whether the samples are real or complex.
    pub fn field(&self) -> Field {
        self.radial.field()
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.radial.dim()
    }

    /// The number of training samples, K.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The law of a sample's true squared distance.
    pub fn radial(&self) -> &Radial {
        &self.radial
    }

    /// The estimator as it is simulated: with a loose tolerance, and a known location at zero.
    pub fn estimator(&self) -> &Estimator {
        &self.estimator
    }

    /// The distribution that simulated samples come from, centred at zero.
    ///
    /// # Errors
    /// If `T` is of the other field.
    pub fn distribution<T: Scalar>(&self) -> Result<Elliptical<T>, Error> {
        let dim = self.dim();
        let scatter = match &self.scatter {
            None => Scatter::identity(dim),
            Some(entries) => {
                let entries: Vec<T> = entries.iter().map(|z| T::from_parts(z.re, z.im)).collect();
                Scatter::new(MatRef::from_row_major_slice(&entries, dim, dim))?
            }
        };
        Ok(Elliptical::from_radial(self.radial.clone(), scatter)?)
    }

    /// Whether the fit's shape is independent of the cores' sample covariance, as a [`Frame`](crate::Frame) needs.
    pub fn suits_frame_of_cores(&self) -> bool {
        // MCD's starts depend on the axes, enough to bias a small sample's law by a tenth.
        self.estimator.has_equivariant_shape()
            && !self.estimator.method.searches_subsets()
            && self.radial.coupling() == Coupling::Texture
    }

    /// Without a scatter that changes no squared distance.
    pub(crate) fn for_distances(&self) -> Self {
        let matters = !self.estimator.is_affine_equivariant();
        Self { scatter: self.scatter.clone().filter(|_| matters), ..self.clone() }
    }

    pub(crate) fn has_scatter(&self) -> bool {
        self.scatter.is_some()
    }

    /// Users' own radial laws cannot be compared, so they are never the same.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let key = |setting: &Self| {
            (setting.field(), setting.dim(), setting.samples, setting.radial.law())
        };
        self.radial.law().is_some()
            && key(self) == key(other)
            && self.estimator == other.estimator
            && self.scatter == other.scatter
    }

    /// The real numbers in one trial's samples.
    pub(crate) fn trial_size(&self) -> usize {
        self.samples.saturating_mul(self.dim() * self.field().parts())
    }

    /// What a budget counts for one trial.
    pub(crate) fn trial_operations(&self) -> f64 {
        self.estimator.typical_operations(self.field(), self.dim(), self.samples)
    }
}
