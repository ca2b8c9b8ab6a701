//! What a scan learns of the whole scene before it scores any of it.

use ces_models::Scalar;
use ces_models::linalg::AffineMap;
use mest_core::{Control, Ellipsoid, FitError, FormatVersion, Notice, Omission, Samples};
use mest_mahalanobis::{NullLaw, StandIn};
use serde::{Deserialize, Serialize};

use super::dead_bands::Filler;
use crate::change::Comparison;
use crate::combined::Combination;
use crate::error::require;
use crate::{Change, DetectError, Detector, Layers, Scene, Status};

/// A detector that is ready for one scene. It serialises with a format version, so that any process
/// can score any rows with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Preparation<T> {
    /// Version 1 lacks only fields that have a default, so it needs no upgrade.
    pub(super) format_version: FormatVersion<2>,
    /// In the working coordinates.
    pub(crate) detector: Detector<T>,
    pub(crate) bands: usize,
    /// The pixels of no-data borders, on one date.
    pub(crate) fills: Vec<Vec<T>>,
    pub(crate) projection: Option<AffineMap<T>>,
    /// The whole scene's fit, in the working coordinates. Windows can do without it.
    pub(crate) scene: Option<Ellipsoid<T>>,
    /// The subspace that the projection confines the pixels to, if some could lie off it.
    pub(crate) subspace: Option<Ellipsoid<T>>,
    /// The most samples in a background.
    pub(crate) samples: usize,
    /// Whether the pixels that are scored took part in their background's fit.
    pub(crate) scores_training: bool,
    /// For the whole scene's fit, where that is the background.
    pub(crate) stand_in: Option<StandIn<T>>,
    /// For dead bands, where whole pixels are needed.
    pub(crate) filler: Option<Filler<T>>,
    /// Where they are not: a law of whole pixels' distances, which puts the others on their scale.
    pub(crate) guide: Option<NullLaw>,
    /// In ascending order of the labels.
    #[serde(default = "Vec::new")]
    pub(crate) labelled: Vec<LabelBackground<T>>,
    /// Whether windows slide at the borders. Those of version 1 are clipped.
    #[serde(default)]
    pub(crate) slides: bool,
    /// About the squared distance of one rounding step, for anomalies against a single background.
    #[serde(default)]
    pub(crate) step: f64,
    /// The backgrounds that are combined with the whole scene's.
    pub(crate) combination: Option<Combination<T>>,
    /// How the dates of a change are compared.
    pub(crate) comparison: Option<Comparison<T>>,
    /// Clean pixels' scores from fits that did not see them, with their strata.
    #[serde(default)]
    pub(crate) held_out: Vec<(f64, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub(crate) struct LabelBackground<T> {
    pub label: u32,
    /// In the working coordinates.
    pub ellipsoid: Ellipsoid<T>,
    pub samples: usize,
}

impl<T: Scalar> Preparation<T> {
    /// The number of variables that are fitted: the components, or the bands less those that are
    /// constant or combinations of others.
    pub fn dim(&self) -> usize {
        match &self.comparison {
            Some(comparison) => comparison.dim(),
            None => self.scene.as_ref().map_or(self.coordinates(), Ellipsoid::rank),
        }
    }

    /// The number of samples in a whole window, or in the whole scene's background.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// How many rows above and below a block its scores depend on.
    pub fn halo(&self) -> usize {
        let of_dates = self.comparison.as_ref().map(Comparison::window);
        match (of_dates.or(self.detector.window), &self.combination) {
            (Some(window), _) => window.halo(),
            (None, combination) => combination.as_ref().map_or(0, Combination::halo),
        }
    }

    /// If it [combines](Detector::combines) backgrounds: the windows, and the number of their components.
    pub fn combined(&self) -> Option<(&[crate::Window], usize)> {
        self.combination.as_ref().map(|own| (own.windows(), own.components()))
    }

    /// For a change: its options, with the sensor and the window that were settled.
    pub fn change(&self) -> Option<Change> {
        self.comparison.as_ref().map(Comparison::options)
    }

    /// The maps that scoring gives.
    pub fn layers(&self) -> Layers {
        let scores_each = self.detector.target.as_ref().is_some_and(|target| target.scores_each);
        Layers {
            depth: if scores_each { self.signatures() } else { 1 },
            has_signature: !scores_each && self.signatures() > 1,
            has_amplitude: self.signatures() > 0,
            has_date: self.comparison.is_some(),
            has_whole: self.combined().is_some_and(|(windows, _)| !windows.is_empty()),
        }
    }

    /// The number of signatures, which is zero for the anomaly detector.
    pub fn signatures(&self) -> usize {
        self.detector.target.as_ref().map_or(0, |target| target.count(self.coordinates()))
    }

    /// What users should know of a scan, given the `count` of pixels with each status and
    /// [`Scores::first_failure`](crate::Scores::first_failure).
    pub fn notices(
        &self,
        count: impl Fn(Status) -> usize,
        first_failure: Option<&str>,
    ) -> Vec<Notice> {
        let omissions = [
            (Status::Missing, Omission::Missing),
            (Status::Fill, Omission::Border),
            (Status::Unfitted, Omission::Unfitted(first_failure.unwrap_or_default().into())),
        ];
        let left_out =
            omissions.map(|(status, reason)| Notice::left_out_count(reason, count(status)));
        let (rank, dim) = (self.dim(), self.bands / self.dates());
        let is_flat = rank < self.detector.components.unwrap_or(dim);
        let subspace = is_flat.then_some(Notice::Subspace { rank, dim });
        let crowd = self.combination.as_ref().and_then(Combination::notice);
        left_out.into_iter().chain([subspace, crowd]).flatten().collect()
    }

    pub(crate) fn coordinates(&self) -> usize {
        self.projection.as_ref().map_or(self.bands, AffineMap::dim)
    }

    /// What a strip keeps of each pixel.
    pub(crate) fn kept_values(&self) -> usize {
        match (&self.comparison, &self.combination) {
            (Some(comparison), _) => comparison.kept_values(),
            (None, Some(combination)) => 1 + combination.components(),
            (None, None) => self.coordinates(),
        }
    }

    /// The dates whose bands make up the scene's.
    pub(crate) fn dates(&self) -> usize {
        self.detector.change.map_or(1, |change| change.dates.max(1))
    }

    /// Whether a scene can be scored.
    pub(crate) fn check_scene(&self, scene: &Scene<T>) -> Result<(), DetectError> {
        self.check_stored()?;
        let bands = scene.bands();
        require!(
            bands == self.bands,
            "the scene has {bands} bands, not the {} prepared",
            self.bands
        );
        require!(
            self.labelled.is_empty() || scene.labels.is_some(),
            "the backgrounds are by label, but the scene has none"
        );
        Ok(())
    }

    /// A stored value has not been through the constructor.
    pub(crate) fn check_stored(&self) -> Result<(), DetectError> {
        require!(
            self.bands > 0
                && self.projection.as_ref().is_none_or(|projection| projection.suits(self.bands))
                && self.subspace.as_ref().is_none_or(|subspace| subspace.dim() == self.bands)
                && self.filler.as_ref().is_none_or(|filler| filler.suits(self.bands))
                && self.labelled.iter().all(|own| own.ellipsoid.dim() == self.coordinates())
                && self.fills.iter().all(|fill| !fill.is_empty())
                && self.comparison.as_ref().is_none_or(|own| own.suits(self.bands))
                && self.combination.as_ref().is_none_or(|own| own.suits(self.bands))
                && self
                    .detector
                    .target
                    .as_ref()
                    .is_none_or(|own| own.validate(self.coordinates()).is_ok())
                && match &self.scene {
                    Some(scene) => scene.dim() == self.coordinates(),
                    None => self.detector.window.is_some() || self.comparison.is_some(),
                },
            "the sizes of the preparation's parts do not match"
        );
        Ok(())
    }

    pub(crate) fn samples_of<'a>(&self, pixels: &'a [T]) -> Result<Samples<'a, T>, FitError> {
        Ok(Samples::new(pixels, self.coordinates())?.keeping_repeats(self.detector.keeps_repeats))
    }

    #[inline]
    pub(crate) fn is_fill(&self, pixel: &[T]) -> bool {
        self.fills.iter().any(|fill| pixel.chunks_exact(fill.len()).any(|date| date == fill))
    }
}

/// Runs work that can be cancelled, but whose fits are not the pixels that progress counts.
pub(crate) fn without_counts<R>(control: &Control, work: impl FnOnce(&Control) -> R) -> R {
    work(&Control { progress: Some(&|_| control.report(0)), ..*control })
}
