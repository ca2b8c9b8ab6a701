//! A scan as the pipeline sees it: scores whose stratum is the size of their background.

use ces_models::{Law, Scalar, Scatter};
use mest_core::Control;
use mest_mahalanobis::{
    Accuracy, Calibration, Distances, Error, Findings, NullLaw, NullModel, Setting, StandIn, Tested,
};

use super::preparation::without_counts;
use crate::error::require;
use crate::{DetectError, Preparation, Scene, Statistic, Target};

/// With more pixels than this for each variable, a pixel no longer turns its own scene's fit.
const LARGE_SCENE: usize = 20;
/// Drawing cells costs more than fitting, and gains little past this budget.
const TARGET_BUDGET: f64 = 1.0;

impl<T: Scalar> Preparation<T> {
    /// Finds the law of the background's scores, given the whole scene's maps of
    /// [`Scores::score`](crate::Scores::score) and [`Scores::samples`](crate::Scores::samples).
    ///
    /// # Errors
    /// If there is no score, the law cannot be simulated, or the progress callback cancels.
    pub fn calibrate(
        &self,
        score: &[f64],
        samples: &[u32],
        control: &Control,
    ) -> Result<Calibration, DetectError> {
        require!(score.len() == samples.len(), "the maps of scores and of samples differ in size");
        self.with_model(samples, control, |model, control| {
            let scored = score.iter().copied().zip(samples.iter().copied());
            self.detector.policy.calibrate(model, scored, control)
        })
    }

    /// [`Self::calibrate`] for conformal p-values: ranks among the scores of a `clean` scene.
    ///
    /// # Errors
    /// As [`Self::calibrate`], or if `clean` has other bands or too few pixels for the rate.
    pub fn calibrate_on(
        &self,
        clean: &Scene<T>,
        samples: &[u32],
        control: &Control,
    ) -> Result<Calibration, DetectError> {
        let clean =
            without_counts(control, |control| self.score(clean, 0..clean.shape()[0], control))?;
        require!(clean.samples.iter().any(|&size| size > 0), "no calibration pixel has a score");
        self.with_model(samples, control, |model, control| {
            let scored = clean.score.iter().copied().zip(clean.samples.iter().copied());
            let strata = samples.iter().copied().filter(|&size| size > 0);
            self.detector.policy.calibrate_conformally(model, scored, strata, control)
        })
    }

    /// What the `p_values` that `calibration` gave show, under the detector's policy.
    pub fn findings(&self, p_values: &[f64], calibration: &Calibration) -> Findings {
        Findings::new(p_values, calibration, &self.detector.policy)
    }

    fn with_model(
        &self,
        samples: &[u32],
        control: &Control,
        calibrate: impl FnOnce(&dyn NullModel, &Control) -> Result<Calibration, Error>,
    ) -> Result<Calibration, DetectError> {
        self.check_stored()?;
        if samples.iter().all(|&size| size == 0) {
            return Err(DetectError::NothingScored(None));
        }
        let stand_in = self.stand_in.clone().unwrap_or_else(|| {
            let full = self.scene.as_ref().filter(|scene| scene.rank() == scene.dim());
            let scatter = full.and_then(|scene| Scatter::new(scene.scatter()).ok());
            StandIn::new(&self.detector.estimator, self.dim(), self.samples, scatter)
        });
        let tested = if self.scores_training { Tested::Training } else { Tested::New };
        let distances = Distances { stand_in: &stand_in, tested };
        Ok(without_counts(control, |control| match &self.detector.target {
            None => calibrate(&distances, control),
            Some(target) => calibrate(&Matches { preparation: self, target, distances }, control),
        })?)
    }
}

/// A target's statistic.
struct Matches<'a, T> {
    preparation: &'a Preparation<T>,
    target: &'a Target<T>,
    distances: Distances<'a, T>,
}

impl<T: Scalar> NullModel for Matches<'_, T> {
    fn setting(&self, law: Law, samples: usize) -> Result<Setting, Error> {
        self.distances.setting(law, samples)
    }

    fn null_law(
        &self,
        setting: &Setting,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<NullLaw, Error> {
        let Self { preparation: prepared, target, distances } = self;
        let accuracy = &accuracy.with_budget(accuracy.budget.min(TARGET_BUDGET));
        let mut signatures = vec![T::from(1.0); prepared.dim()];
        prepared.scene.iter().for_each(|scene| target.whiten(scene, &mut signatures));
        let is_white = prepared.detector.window.is_none()
            && prepared.detector.estimator.has_equivariant_shape()
            && setting.samples() > LARGE_SCENE * prepared.dim();
        let curve = if is_white {
            let radius = || distances.null_law(setting, accuracy, control)?.tabulated();
            target.statistic.law_in_scene(setting, &signatures, radius, accuracy, control)
        } else {
            setting.distribution::<T>()?.scatter().colour(&mut signatures);
            target.statistic.law_against_fits(
                setting,
                distances.tested,
                &signatures,
                accuracy,
                control,
            )
        };
        curve.map(NullLaw::simulated)
    }

    fn is_bounded(&self) -> bool {
        self.target.statistic != Statistic::Amf
    }
}
