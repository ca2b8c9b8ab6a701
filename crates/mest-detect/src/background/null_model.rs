//! A scan as the pipeline sees it: scores whose stratum is the size of their background.

use ces_models::{Law, Scalar, Scatter};
use mest_core::{Control, FitError, run_tasks};
use mest_mahalanobis::{
    Accuracy, Calibration, Distances, Error, Findings, NullLaw, NullModel, Setting, StandIn, Tested,
};

use super::preparation::without_counts;
use crate::error::require;
use crate::signature::target::Whitened;
use crate::{DetectError, Preparation, Scene, Statistic, Survey, Target};

/// With more pixels than this for each variable, a pixel no longer turns its own scene's fit.
const LARGE_SCENE: usize = 20;
/// Drawing cells costs more than fitting, and gains little past this budget.
const TARGET_BUDGET: f64 = 1.0;
/// The p-values that a thread takes at a time.
const PIXELS_IN_TASK: usize = 1 << 16;

/// A whole scene's [`Scores`](crate::Scores), and room for their p-values.
pub struct WholeMaps<'a> {
    /// A combined score may be raised.
    pub score: &'a mut [f64],
    /// One for each score.
    pub strata: &'a [u32],
    /// One for each score, or none.
    pub whole: &'a [f64],
    /// One for each score.
    pub p_value: &'a mut [f64],
}

impl<T: Scalar> Preparation<T> {
    /// Calibrates, on any `clean` scene, and sets the p-values.
    ///
    /// # Errors
    /// As [`Self::calibrate`] and [`Self::calibrate_on`].
    pub fn conclude(
        &self,
        WholeMaps { score, strata, whole, p_value }: WholeMaps,
        clean: Option<&Scene<T>>,
        control: &Control,
    ) -> Result<(Calibration, Findings), DetectError> {
        let sizes =
            [strata.len(), p_value.len(), if whole.is_empty() { score.len() } else { whole.len() }];
        require!(sizes == [score.len(); 3], "the maps differ in size");
        if let Some(combination) = self.combination.as_ref().filter(|_| !whole.is_empty()) {
            combination.raise(score, strata, whole, self.dim(), &self.detector.policy)?;
        }
        let calibration = match clean {
            None => self.calibrate(score, strata, control),
            Some(clean) => self.calibrate_on(clean, strata, control),
        }?;
        let inputs = score.chunks(PIXELS_IN_TASK).zip(strata.chunks(PIXELS_IN_TASK));
        run_tasks(
            inputs.zip(p_value.chunks_mut(PIXELS_IN_TASK)),
            control,
            |_| Ok::<_, FitError>(()),
            |(), ((score, strata), p_value)| {
                calibration.fill_p_values(score, strata, p_value);
                Ok(())
            },
        )?;
        let findings = Findings::new(p_value, &calibration, &self.detector.policy);
        Ok((calibration, findings))
    }

    /// Finds the law of the background's scores, given the whole scene's maps of
    /// [`Scores::score`](crate::Scores::score) and [`Scores::strata`](crate::Scores::strata).
    ///
    /// # Errors
    /// If there is no score, the law cannot be simulated, or the progress callback cancels.
    pub fn calibrate(
        &self,
        score: &[f64],
        strata: &[u32],
        control: &Control,
    ) -> Result<Calibration, DetectError> {
        require!(score.len() == strata.len(), "the maps of scores and of strata differ in size");
        let (policy, scored) =
            (&self.detector.policy, score.iter().copied().zip(strata.iter().copied()));
        if let Some(comparison) = &self.comparison {
            with_scores(strata).next().ok_or(DetectError::NothingScored(None))?;
            return comparison.calibrate(policy, self.samples, scored);
        }
        if let Some(combination) = &self.combination {
            return Ok(policy.learn(&combination.reference(self.dim(), policy), scored)?);
        }
        self.with_model(strata, control, |model, control| match &self.held_out[..] {
            [] => policy.calibrate(model, scored, control),
            clean => {
                policy.calibrate_on(model, clean.iter().copied(), with_scores(strata), control)
            }
        })
    }

    /// [`Self::calibrate`] for conformal p-values: ranks among the scores of a `clean` scene.
    ///
    /// # Errors
    /// As [`Self::calibrate`], or if `clean` has other bands or too few pixels for the rate.
    pub fn calibrate_on(
        &self,
        clean: &Scene<T>,
        strata: &[u32],
        control: &Control,
    ) -> Result<Calibration, DetectError> {
        require!(
            self.combination.is_none() && self.comparison.is_none(),
            "conformal p-values need a single background"
        );
        self.check_scene(clean)?;
        let (mut for_clean, (_, mut pixels, edge)) = (self.clone(), Survey::of(clean));
        for_clean.remove_borders(&mut pixels, &edge)?;
        let clean = without_counts(control, |control| {
            for_clean.score(clean, 0..clean.shape()[0], control)
        })?;
        require!(with_scores(&clean.strata).next().is_some(), "no calibration pixel has a score");
        self.with_model(strata, control, |model, control| {
            let scored = clean.score.iter().copied().zip(clean.strata.iter().copied());
            self.detector.policy.calibrate_conformally(model, scored, with_scores(strata), control)
        })
    }

    fn with_model(
        &self,
        strata: &[u32],
        control: &Control,
        calibrate: impl FnOnce(&dyn NullModel, &Control) -> Result<Calibration, Error>,
    ) -> Result<Calibration, DetectError> {
        self.check_stored()?;
        if with_scores(strata).next().is_none() {
            return Err(DetectError::NothingScored(None));
        }
        let stand_in = self.stand_in.clone().unwrap_or_else(|| {
            let full = self.scene.as_ref().filter(|scene| scene.rank() == scene.dim());
            let scatter = full.and_then(|scene| Scatter::new(scene.scatter()).ok());
            StandIn::new(&self.detector.estimator, self.dim(), self.samples, scatter)
        });
        let tested = if self.scores_training { Tested::Training } else { Tested::New };
        let distances = Distances::new(&stand_in, tested).with_step(self.step);
        Ok(without_counts(control, |control| match &self.detector.target {
            None => calibrate(&distances, control),
            Some(target) => calibrate(&Matches { preparation: self, target, distances }, control),
        })?)
    }
}

fn with_scores(strata: &[u32]) -> impl Iterator<Item = u32> {
    strata.iter().copied().filter(|&stratum| stratum > 0)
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
        let mut whitened = Whitened::default();
        whitened.units = vec![T::from(1.0); prepared.dim()];
        prepared.scene.iter().for_each(|scene| target.whiten(scene, &mut whitened));
        let mut signatures = whitened.units;
        let mut rule = target.rule(setting.samples(), setting.estimator().is_located());
        // One signature's positive scores have the law of all of their sizes.
        rule.is_one_sided &= self.is_best_of_several();
        let is_white = prepared.detector.window.is_none()
            && prepared.detector.estimator.has_equivariant_shape()
            && setting.samples() > LARGE_SCENE * prepared.dim();
        let curve = if is_white {
            let radius = || distances.null_law(setting, accuracy, control)?.tabulated();
            rule.law_in_scene(setting, &signatures, radius, accuracy, control)
        } else {
            setting.distribution::<T>()?.scatter().colour(&mut signatures);
            rule.law_against_fits(setting, distances.tested, &signatures, accuracy, control)
        };
        curve.map(NullLaw::simulated)
    }

    fn is_bounded(&self) -> bool {
        self.target.statistic != Statistic::Amf
    }

    /// The best of several signatures is nearly always positive, and its law allows for the rest.
    fn positive_share(&self) -> Option<f64> {
        self.target.is_one_sided.then_some(if self.is_best_of_several() { 1.0 } else { 0.5 })
    }
}

impl<T: Scalar> Matches<'_, T> {
    fn is_best_of_several(&self) -> bool {
        self.preparation.layers().has_signature || self.target.variants > 1
    }
}
