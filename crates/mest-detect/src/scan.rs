//! The scan in one call.

use ces_models::Scalar;
use mest_core::Control;
use mest_mahalanobis::{Calibration, Findings};

use crate::background::preparation::without_counts;
use crate::error::require;
use crate::{DetectError, Detector, Preparation, Scene, Scores, Survey, WholeMaps};

/// Other scenes with the same bands, which hold no target.
#[derive(Clone, Default)]
pub struct Clean<'a, T> {
    /// What the background is fitted to. A learnt law comes from its held-out parts. Windows stay in
    /// the tested scene, and take only their components and their law from this one.
    pub training: Option<Scene<'a, T>>,
    /// Among whose scores a pixel's is ranked, for conformal p-values.
    pub calibration: Option<Scene<'a, T>>,
}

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
        self.scan_with(scene, &Clean::default(), control)
    }

    /// [`Self::scan`], with `clean` data to fit or to calibrate on.
    ///
    /// # Errors
    /// As [`Self::scan`] and [`Preparation::calibrate_on`].
    pub fn scan_with(
        &self,
        scene: &Scene<T>,
        clean: &Clean<T>,
        control: &Control,
    ) -> Result<Scan<T>, DetectError> {
        let mut preparation = self.prepare_with(scene, clean, control)?;
        if scene.labels.is_some() {
            (preparation, _) = preparation.by_labels(scene, |label| label.to_string(), control)?;
        }
        let mut scores = preparation.score(scene, 0..scene.shape()[0], control)?;
        let mut p_value = vec![0.0; scores.score.len()];
        let Scores { score, strata, whole, first_failure, .. } = &mut scores;
        let maps = WholeMaps { score, strata, whole, p_value: &mut p_value };
        let concluded = preparation.conclude(maps, clean.calibration.as_ref(), control);
        let (calibration, findings) =
            concluded.map_err(|error| error.with_cause(first_failure.as_deref()))?;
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
        self.prepare_with(scene, &Clean::default(), control)
    }

    /// [`Self::prepare`], with `clean` data.
    ///
    /// # Errors
    /// As [`Self::scan`], or if clean data has other bands, or comes with labels or a background.
    pub fn prepare_with(
        &self,
        scene: &Scene<T>,
        clean: &Clean<T>,
        control: &Control,
    ) -> Result<Preparation<T>, DetectError> {
        self.validate(scene.bands())?;
        let own = scene.background_only();
        require!(
            [own.is_some(), clean.training.is_some(), scene.labels.is_some()]
                .iter()
                .filter(|&&own| own)
                .count()
                < 2,
            "a background comes from a training scene, a mask or labels: give only one"
        );
        let combines = self.combines && clean.calibration.is_none() && scene.labels.is_none();
        require!(
            self.change.is_none() || clean.calibration.is_none() && scene.labels.is_none(),
            "a test of change takes no labels and no clean scene"
        );
        let (survey, pixels, edge) =
            self.first_survey(scene.shape(), scene.bands()).of_whole(scene);
        let training = own.as_ref().or(clean.training.as_ref());
        Self { combines, ..self.clone() }.prepare_from(&survey, pixels, &edge, training, control)
    }

    /// [`Self::prepare`], from the `pixels` and the `edge` that `survey` took, and any
    /// [training scene](Clean::training).
    ///
    /// # Errors
    /// As [`Self::scan`].
    pub fn prepare_from(
        &self,
        survey: &Survey,
        pixels: Vec<T>,
        edge: &[T],
        training: Option<&Scene<T>>,
        control: &Control,
    ) -> Result<Preparation<T>, DetectError> {
        self.validate(survey.bands)?;
        without_counts(control, |control| {
            Preparation::new(self, survey, (pixels, edge), training, control)
        })
    }
}
