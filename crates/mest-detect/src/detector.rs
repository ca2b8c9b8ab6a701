//! A scan's options.

use ces_models::Scalar;
use mest_core::Estimator;
use mest_mahalanobis::{LawChoice, Policy};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Change, DetectError, Survey, Target, Window};

/// The tolerance of [`Detector::default`]. Scores are then within about 0.1% of their limits.
pub const SCAN_TOLERANCE: f64 = 1e-4;

/// Tyler's. Windows stop at [`SCAN_TOLERANCE`], and one fit of the whole scene where a table's does.
pub fn default_estimator(has_windows: bool) -> Estimator {
    let tyler = Estimator::tyler();
    if has_windows { tyler.with_tolerance(SCAN_TOLERANCE) } else { tyler }
}

/// What to look for, and against which background. It holds no data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
#[non_exhaustive]
pub struct Detector<T> {
    /// Fits each background.
    pub estimator: Estimator,
    /// Each pixel's background. Without one, it is the whole scene.
    pub window: Option<Window>,
    /// The number of the scene's leading principal components to work in.
    pub components: Option<usize>,
    /// Without one, the score is the squared distance from the background: the RX anomaly detector.
    pub target: Option<Target<T>>,
    /// Whether anomalies are sought against the whole scene and a few windows at once. That holds only
    /// without a window, components, a target, a named law, labels or clean data, and takes no estimator.
    #[serde(default)]
    pub combines: bool,
    /// With this, the scene's bands are those of several dates, which are compared. The estimator, the
    /// window, the components and the target play no part.
    #[serde(default)]
    pub change: Option<Change>,
    /// Whether a pixel that repeats is data like any other, even as a border.
    #[serde(default)]
    pub keeps_repeats: bool,
    /// The law, the rate, the correction and the seed.
    #[serde(flatten)]
    pub policy: Policy,
}

impl<T: Scalar> Default for Detector<T> {
    /// Anomalies against the whole scene, by Tyler's estimator at [`SCAN_TOLERANCE`].
    fn default() -> Self {
        Self::new(default_estimator(true))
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
            combines: false,
            change: None,
            keeps_repeats: false,
            policy: Policy::default(),
        }
    }

    /// What a scan with no options does: [`Self::default`], which [combines](Self::combines) backgrounds.
    pub fn combined() -> Self {
        Self { combines: true, ..Self::default() }
    }

    /// Seeks this `change`, in a scene that is a [stack of dates](crate::Scene::of_dates).
    pub fn of_change(change: Change) -> Self {
        Self { change: Some(change), ..Self::default() }
    }

    /// The survey that it starts with, in a scene of this `shape`.
    pub fn first_survey(&self, shape: [usize; 2], bands: usize) -> Survey {
        let survey = Survey::new::<T>(shape, bands);
        if self.change.is_some() { survey.smaller() } else { survey }
    }

    pub(crate) fn can_combine(&self) -> bool {
        let is_named = self.window.is_some() || self.components.is_some() || self.target.is_some();
        self.combines && !is_named && self.policy.law.is_learnt()
    }

    /// Sets [`Self::window`].
    pub fn with_window(self, window: impl Into<Option<Window>>) -> Self {
        Self { window: window.into(), ..self }
    }

    /// Sets [`Self::components`].
    pub fn with_components(self, components: usize) -> Self {
        Self { components: Some(components), ..self }
    }

    /// Sets [`Self::target`].
    pub fn with_target(self, target: impl Into<Option<Target<T>>>) -> Self {
        Self { target: target.into(), ..self }
    }

    /// Sets [`Policy::law`].
    pub fn with_law(mut self, law: impl Into<LawChoice>) -> Self {
        self.policy.law = law.into();
        self
    }

    /// Sets [`Policy::pfa`].
    pub fn with_pfa(mut self, pfa: f64) -> Self {
        self.policy.pfa = pfa;
        self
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
        self.policy.validate()?;
        self.change.iter().try_for_each(|change| change.validate::<T>(bands, &self.policy))?;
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
