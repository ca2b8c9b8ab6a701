//! What the pipeline needs to know of a statistic.

use ces_models::{Law, Scalar};
use mest_core::Control;

use crate::{Accuracy, Calibrator, Error, LawChoice, NullLaw, Setting, StandIn, Tested};

/// The laws of a score, for clean data of any named law.
pub trait NullModel {
    /// The setting in which the data has this `law`, and the background has this many `samples`.
    ///
    /// # Errors
    /// If the law is invalid, or the samples are too few for the estimator.
    fn setting(&self, law: Law, samples: usize) -> Result<Setting, Error>;

    /// The score's law in a setting, or that of its odds if it [is bounded](Self::is_bounded).
    ///
    /// # Errors
    /// If it cannot be simulated, or the progress callback cancels.
    fn null_law(
        &self,
        setting: &Setting,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<NullLaw, Error>;

    /// The law of an option that is not calibrated, if the score has one.
    ///
    /// # Errors
    /// If it has none.
    fn textbook_law(&self, option: LawChoice, _: &Setting) -> Result<NullLaw, Error> {
        Err(Error::Invalid(format!(
            "a target's statistic needs a law such as gaussian or student:3, not {option}"
        )))
    }

    /// Whether the score is a ratio that ends at 1. Its laws are then those of λ/(1 − λ).
    fn is_bounded(&self) -> bool {
        false
    }

    /// For squared distances of rounded values, that of one step. What steps explain is no gap.
    fn step(&self) -> f64 {
        0.0
    }

    /// For a score with a sign, the share of clean ones that is positive. The laws are of those.
    fn positive_share(&self) -> Option<f64> {
        None
    }
}

/// A score that follows no named law: a law is learnt for it, from a rough one.
#[derive(Clone, Debug)]
pub struct Reference {
    /// About its law in Gaussian data.
    pub law: NullLaw,
    /// The number of variables behind it.
    pub dim: usize,
    /// Whether a dip in the scores' density parts outliers from the rest, as in a table. If not, only
    /// a stretch without any score does: a scene's tail is a patchwork of its materials.
    pub parts_at_dips: bool,
    /// As [`NullModel::step`].
    pub step: f64,
}

impl Reference {
    /// The ratio that an empty stretch must span: the most that a step multiplies a score by, from the
    /// typical one on.
    pub(crate) fn least_gap(&self) -> f64 {
        (1.0 + (self.step / self.law.threshold(0.5)).sqrt()).powi(2).min(std::f64::consts::E)
    }
}

/// The squared distance from a fit.
#[derive(Clone, Copy)]
pub struct Distances<'a, T> {
    stand_in: &'a StandIn<T>,
    /// Whether the rows took part in the fit.
    pub tested: Tested,
    step: f64,
}

impl<'a, T> Distances<'a, T> {
    /// For a fit's problem, and values that are not rounded.
    pub fn new(stand_in: &'a StandIn<T>, tested: Tested) -> Self {
        Self { stand_in, tested, step: 0.0 }
    }

    /// Sets [`NullModel::step`].
    pub fn with_step(self, step: f64) -> Self {
        Self { step, ..self }
    }
}

impl<T: Scalar> NullModel for Distances<'_, T> {
    fn setting(&self, law: Law, samples: usize) -> Result<Setting, Error> {
        self.stand_in.setting(law, samples)
    }

    fn null_law(
        &self,
        setting: &Setting,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<NullLaw, Error> {
        Calibrator::shared(accuracy).null_law(setting, self.tested, control)
    }

    fn textbook_law(&self, option: LawChoice, setting: &Setting) -> Result<NullLaw, Error> {
        match option {
            LawChoice::BetaPrime => NullLaw::beta_prime(setting, self.tested),
            _ => Ok(NullLaw::chi_squared(setting.field(), setting.dim())),
        }
    }

    fn step(&self) -> f64 {
        self.step
    }
}
