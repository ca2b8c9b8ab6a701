//! Any detector's threshold, without data.

use ces_models::{Complex64, Field, Scalar};
use mest_core::{Control, Estimator};
use mest_mahalanobis::{Accuracy, Distances, LawChoice, Policy, Setting, Source, StandIn, Tested};
use serde::Serialize;

use crate::error::require;
use crate::{DetectError, Statistic};

/// The score that a background cell exceeds at a given rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// That score.
    pub threshold: f64,
    /// The standard error that simulation leaves in the true rate, relative to the one asked for.
    pub relative_error: f64,
    /// How it was found.
    pub source: Source,
}

/// All that a threshold depends on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ThresholdQuery {
    /// Whether the samples are real or complex.
    pub field: Field,
    /// The number of variables, m.
    pub dim: usize,
    /// The number of training samples, K.
    pub samples: usize,
    /// What is fitted to them.
    pub estimator: Estimator,
    /// Their law, and the tested sample's.
    pub law: LawChoice,
    /// A target's statistic, or else the squared distance.
    pub statistic: Option<Statistic>,
    /// Which samples are tested.
    pub tested: Tested,
    /// The false-alarm rate.
    pub pfa: f64,
}

impl ThresholdQuery {
    /// # Errors
    /// If an option is invalid, the estimator fails on such data, or the callback cancels.
    pub fn answer(&self, accuracy: Accuracy, control: &Control) -> Result<Threshold, DetectError> {
        let Self { field, dim, samples, law, tested, pfa, .. } = *self;
        let Some(statistic) = self.statistic else {
            return match field {
                Field::Real => self.for_distances::<f64>(&accuracy, control),
                Field::Complex => self.for_distances::<Complex64>(&accuracy, control),
            };
        };
        require!(tested == Tested::New, "a target's threshold is for a new sample");
        let LawChoice::Known(law) = law else {
            let advice = "such as gaussian or student:3";
            return Err(DetectError::Invalid(format!(
                "{statistic} needs a law {advice}, not {law}"
            )));
        };
        let setting = Setting::new(field, dim, samples, &self.estimator, law)?;
        statistic.threshold(&setting, pfa, &accuracy, control)
    }

    fn for_distances<T: Scalar>(
        &self,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Threshold, DetectError> {
        let Self { dim, samples, tested, pfa, .. } = *self;
        let mut policy = Policy::at_rate(pfa)?;
        policy.law = self.law;
        let stand_in = &StandIn::<T>::new(&self.estimator, dim, samples, None);
        let law = policy.null_law(&Distances { stand_in, tested }, samples, accuracy, control)?;
        let (threshold, relative_error) = (law.threshold(pfa), law.relative_error(pfa));
        Ok(Threshold { threshold, relative_error, source: law.source() })
    }
}
