//! A scan's options, and the scan in one call.

use ces_models::{Law, Scalar};
use mest_core::{Control, Estimator};
use mest_mahalanobis::require_rate;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Calibration, DetectError, Preparation, Scene, Scores, Survey, Target, Window};

/// The tolerance of [`Detector::default`]. Scores are then within about 0.1% of their limits.
pub const SCAN_TOLERANCE: f64 = 1e-4;

/// What to look for, and against which background. It holds no data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Detector<T> {
    /// Fits each background.
    pub estimator: Estimator,
    /// Each pixel's background. Without one, it is the whole scene.
    pub window: Option<Window>,
    /// The number of the scene's leading principal components to work in.
    pub components: Option<usize>,
    /// Without one, the score is the squared distance from the background: the RX anomaly detector.
    pub target: Option<Target<T>>,
    /// The background's law. Without one it is learnt from the scores, taking targets to be rare.
    pub law: Option<Law>,
    /// The false-alarm rate that will be used. Simulations run until p-values this small are good
    /// to about 2%.
    pub pfa: f64,
    /// For the simulations that calibrate the p-values.
    pub seed: u64,
}

/// All that a scan gives.
#[derive(Clone, Debug)]
pub struct Scan<T> {
    /// What was learnt of the whole scene before it was scored.
    pub preparation: Preparation<T>,
    /// The maps of scores.
    pub scores: Scores,
    /// The law of the background's scores.
    pub calibration: Calibration,
    /// The probability that a background pixel scores as high, and NaN where there is no score.
    pub p_value: Vec<f64>,
}

impl<T: Scalar> Default for Detector<T> {
    /// Anomalies against the whole scene, by Tyler's estimator at [`SCAN_TOLERANCE`].
    fn default() -> Self {
        Self::new(Estimator::tyler().with_tolerance(SCAN_TOLERANCE))
    }
}

impl<T: Scalar> Detector<T> {
    /// Anomalies against the whole scene, in all bands, with a learnt law, for a rate of 1%.
    pub fn new(estimator: Estimator) -> Self {
        Self {
            estimator,
            window: None,
            components: None,
            target: None,
            law: None,
            pfa: 0.01,
            seed: 0,
        }
    }

    /// Sets [`Self::window`].
    pub fn with_window(self, window: Window) -> Self {
        Self { window: Some(window), ..self }
    }

    /// Sets [`Self::components`].
    pub fn with_components(self, components: usize) -> Self {
        Self { components: Some(components), ..self }
    }

    /// Sets [`Self::target`].
    pub fn with_target(self, target: Target<T>) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Sets [`Self::law`].
    pub fn with_law(self, law: Law) -> Self {
        Self { law: Some(law), ..self }
    }

    /// Sets [`Self::pfa`].
    pub fn with_pfa(self, pfa: f64) -> Self {
        Self { pfa, ..self }
    }

    /// Prepares, scores and calibrates. Progress counts pixels.
    ///
    /// # Errors
    /// If an option is invalid, nothing can be fitted, or the progress callback cancels.
    pub fn scan(&self, scene: &Scene<T>, control: &Control) -> Result<Scan<T>, DetectError> {
        let preparation = self.prepare(scene, control)?;
        let scores = preparation.score(scene, 0..scene.shape()[0], control)?;
        let calibration = preparation
            .calibrate(&scores.score, &scores.samples, control)
            .map_err(|error| error.with_cause(scores.first_failure.as_deref()))?;
        let mut p_value = vec![0.0; scores.score.len()];
        calibration.fill_p_values(&scores.score, &scores.samples, &mut p_value);
        Ok(Scan { preparation, scores, calibration, p_value })
    }

    /// Learns what scoring needs to know of the whole scene.
    ///
    /// # Errors
    /// As [`Self::scan`].
    pub fn prepare(
        &self,
        scene: &Scene<T>,
        control: &Control,
    ) -> Result<Preparation<T>, DetectError> {
        self.validate(scene.bands())?;
        let mut survey = Survey::new::<T>(scene.shape(), scene.bands());
        loop {
            let pixels = survey.take(scene, 0);
            match survey.denser(pixels.len() / scene.bands()) {
                Some(denser) => survey = denser,
                None => return self.prepare_from(&survey, pixels, control),
            }
        }
    }

    /// [`Self::prepare`], from the `pixels` that `survey` took.
    ///
    /// # Errors
    /// As [`Self::scan`].
    pub fn prepare_from(
        &self,
        survey: &Survey,
        pixels: Vec<T>,
        control: &Control,
    ) -> Result<Preparation<T>, DetectError> {
        self.validate(survey.bands)?;
        without_counts(control, |control| Preparation::new(self, survey, pixels, control))
    }

    /// Checks the options for a scene of this many bands.
    ///
    /// # Errors
    /// Names the first that is invalid.
    pub fn validate(&self, bands: usize) -> Result<(), DetectError> {
        self.estimator.validate(T::FIELD, bands)?;
        require!(
            self.estimator.has_data_units(),
            "scores need Tyler's scatter in the data's units, so its scale must be the median"
        );
        self.window.as_ref().map(Window::validate).transpose()?;
        self.target.as_ref().map(|target| target.validate(bands)).transpose()?;
        require_rate(self.pfa)?;
        self.law.map(Law::validate).transpose()?;
        if let Some(components) = self.components {
            require!(
                (1..=bands).contains(&components),
                "the number of components must be from 1 to the {bands} bands, not {components}"
            );
            require!(
                !self.estimator.structure.depends_on_axes(),
                "principal components are not persymmetric: use one or the other"
            );
        }
        Ok(())
    }
}

/// Runs work that can be cancelled, but whose fits are not the pixels that progress counts.
pub(crate) fn without_counts<R>(control: &Control, work: impl FnOnce(&Control) -> R) -> R {
    work(&Control { progress: Some(&|_| control.report(0)), ..*control })
}
