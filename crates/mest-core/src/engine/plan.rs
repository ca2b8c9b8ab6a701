//! An estimator's options, checked against the field and dimension of the data.

use ces_models::Field;

use crate::{Amount, Estimator, FitError, Method};

pub struct Plan {
    pub estimator: Estimator,
    pub field: Field,
    pub dim: usize,
    pub parallel: bool,
    /// The data is known to have full rank, so a nearly singular iterate may go on for longer.
    pub full_rank: bool,
    known_location: Option<Vec<f64>>,
}

impl Plan {
    pub fn new(estimator: &Estimator, field: Field, dim: usize) -> Result<Self, FitError> {
        estimator.validate(field, dim)?;
        let known_location = estimator.location.known_parts(field, dim);
        Ok(Self {
            estimator: estimator.clone(),
            field,
            dim,
            parallel: false,
            full_rank: false,
            known_location,
        })
    }

    /// The number of real variables.
    #[inline(always)]
    pub fn order(&self) -> usize {
        self.dim * self.field.parts()
    }

    #[inline(always)]
    pub fn is_complex(&self) -> bool {
        self.field == Field::Complex
    }

    /// Whether the location is estimated.
    #[inline(always)]
    pub fn located(&self) -> bool {
        self.known_location.is_none()
    }

    /// Empty if the location is estimated.
    pub fn known_location(&self) -> &[f64] {
        self.known_location.as_deref().unwrap_or_default()
    }

    /// Tyler's estimator uses only directions, and a sample at the location has none.
    pub fn drops_zero_samples(&self) -> bool {
        self.estimator.method.has_free_scale() && !self.located()
    }

    /// Whether early sweeps run in `f32`.
    pub fn starts_narrow(&self) -> bool {
        match self.estimator.method {
            Method::Scm | Method::Mcd | Method::Custom(_) => false,
            Method::Tyler
            | Method::Huber { .. }
            | Method::Student { .. }
            | Method::S
            | Method::Mm { .. } => true,
        }
    }

    /// How many directions `samples` can span.
    pub fn directions(&self, samples: usize) -> usize {
        let free = samples.saturating_sub(usize::from(self.located()));
        free * self.estimator.structure.directions_per_sample()
    }

    /// The ν at which the joint Student likelihood collapses onto one of `samples`.
    pub fn collapsing_nu(&self, samples: usize) -> f64 {
        if self.located() { self.order() as f64 / (samples as f64 - 1.0) } else { 0.0 }
    }

    /// Refuses a number of samples for which the estimating equation has no solution.
    pub fn check_size(&self, samples: usize) -> Result<(), FitError> {
        let needed = self.estimator.fewest_samples(self.dim);
        if samples < needed {
            return Err(FitError::TooFewSamples { samples, dim: self.dim, needed });
        }
        let least = 1.0 - self.directions(samples) as f64 / self.dim as f64;
        match self.estimator.shrinkage.as_ref().map(|shrinkage| shrinkage.amount) {
            Some(Amount::Fixed(amount)) if amount <= least + f64::EPSILON => {
                Err(FitError::TooLittleShrinkage { amount, least, samples, dim: self.dim })
            }
            _ => Ok(()),
        }
    }
}
