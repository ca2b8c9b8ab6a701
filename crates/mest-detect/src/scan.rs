//! The scan in one call.

use ces_models::Scalar;
use mest_core::Control;
use mest_mahalanobis::{Calibration, Findings};

use crate::background::preparation::without_counts;
use crate::{DetectError, Detector, Preparation, Scene, Scores, Survey};

/// All that a scan gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scan<T> {
    /// What was learnt of the whole scene before it was scored.
    pub preparation: Preparation<T>,
    /// The maps of scores.
    pub scores: Scores,
    /// The law of the background's scores.
    pub calibration: Calibration,
    /// The probability that a background pixel scores as high, and NaN where there is no score.
    pub p_value: Vec<f64>,
    /// The flagged pixels, and how far to trust them.
    pub findings: Findings,
}

impl<T: Scalar> Detector<T> {
    /// Prepares, scores and calibrates. Progress counts pixels.
    ///
    /// # Errors
    /// If an option is invalid, nothing can be fitted, or the progress callback cancels.
    pub fn scan(&self, scene: &Scene<T>, control: &Control) -> Result<Scan<T>, DetectError> {
        self.scan_with(scene, None, control)
    }

    /// [`Self::scan`], with conformal p-values if there is a `clean` scene to rank the scores in.
    ///
    /// # Errors
    /// As [`Self::scan`] and [`Preparation::calibrate_on`].
    pub fn scan_with(
        &self,
        scene: &Scene<T>,
        clean: Option<&Scene<T>>,
        control: &Control,
    ) -> Result<Scan<T>, DetectError> {
        let mut preparation = self.prepare(scene, control)?;
        if scene.labels.is_some() {
            (preparation, _) = preparation.by_labels(scene, |label| label.to_string(), control)?;
        }
        let scores = preparation.score(scene, 0..scene.shape()[0], control)?;
        let calibration = match clean {
            None => preparation.calibrate(&scores.score, &scores.samples, control),
            Some(clean) => preparation.calibrate_on(clean, &scores.samples, control),
        };
        let calibration =
            calibration.map_err(|error| error.with_cause(scores.first_failure.as_deref()))?;
        let mut p_value = vec![0.0; scores.score.len()];
        calibration.fill_p_values(&scores.score, &scores.samples, &mut p_value);
        let findings = preparation.findings(&p_value, &calibration);
        Ok(Scan { preparation, scores, calibration, p_value, findings })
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
                None => {
                    return self.prepare_from(
                        &survey,
                        pixels,
                        &survey.take_edge(scene, 0),
                        control,
                    );
                }
            }
        }
    }

    /// [`Self::prepare`], from the `pixels` and the `edge` that `survey` took.
    ///
    /// # Errors
    /// As [`Self::scan`].
    pub fn prepare_from(
        &self,
        survey: &Survey,
        pixels: Vec<T>,
        edge: &[T],
        control: &Control,
    ) -> Result<Preparation<T>, DetectError> {
        self.validate(survey.bands)?;
        without_counts(control, |control| Preparation::new(self, survey, pixels, edge, control))
    }
}
