//! Any detector's threshold, without data.

use ces_models::Field;
use mest_core::{Control, Estimator};
use mest_mahalanobis::{Accuracy, Calibrator, LawChoice, Setting, Source, Tested, require_rate};
use serde::Serialize;

use crate::error::require;
use crate::{DetectError, Statistic};

/// The score that a background cell exceeds at a given rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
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
        require_rate(pfa)?;
        let setting = |law| Setting::new(field, dim, samples, &self.estimator, law);
        let Some(statistic) = self.statistic else {
            let law = law.null_law(setting, tested, &Calibrator::new(accuracy), control)?;
            let (threshold, relative_error) = (law.threshold(pfa), law.relative_error(pfa));
            return Ok(Threshold { threshold, relative_error, source: law.source() });
        };
        require!(tested == Tested::New, "a target's threshold is for a new sample");
        let LawChoice::Known(law) = law else {
            let advice = "such as gaussian or student:3";
            return Err(DetectError::Invalid(format!(
                "{statistic} needs a law {advice}, not {law}"
            )));
        };
        statistic.threshold(&setting(law)?, pfa, &accuracy, control)
    }
}
