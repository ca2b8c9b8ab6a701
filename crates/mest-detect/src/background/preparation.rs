//! What a scan learns of the whole scene before it scores any of it.

use ces_models::Scalar;
use ces_models::linalg::AffineMap;
use mest_core::{
    Amount, Control, Ellipsoid, Estimator, Fit, FitError, FormatVersion, Method, Notice, Omission,
    Samples,
};
use mest_mahalanobis::{Coverage, Distances, NullLaw, StandIn, Tested};
use serde::{Deserialize, Serialize};

use super::dead_bands::Filler;
use crate::error::require;
use crate::scene::pixels::is_finite;
use crate::{DetectError, Detector, Scene, Status, Survey};

/// A detector that is ready for one scene. It serialises with a format version, so that any process
/// can score any rows with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Preparation<T> {
    /// Version 1 lacks only fields that have a default, so it needs no upgrade.
    format_version: FormatVersion<2>,
    /// In the working coordinates.
    pub(crate) detector: Detector<T>,
    pub(crate) bands: usize,
    /// The pixels of no-data borders.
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
    pub(crate) fn new(
        detector: &Detector<T>,
        survey: &Survey,
        mut pixels: Vec<T>,
        edge: &[T],
        control: &Control,
    ) -> Result<Self, DetectError> {
        if pixels.is_empty() {
            return Err(DetectError::NoData);
        }
        let mut prepared = Self {
            format_version: FormatVersion::default(),
            detector: detector.clone(),
            bands: survey.bands,
            fills: Vec::new(),
            projection: None,
            scene: None,
            subspace: None,
            samples: 0,
            scores_training: detector.window.is_none() && survey.is_complete(),
            stand_in: None,
            filler: None,
            guide: None,
            labelled: Vec::new(),
        };
        prepared.remove_borders(&mut pixels, edge)?;
        // A survey of some pixels may have missed every dead band.
        let has_gaps = !is_finite(bytemuck::cast_slice(&pixels));
        let may_have_gaps = has_gaps || !survey.is_complete();
        let takes_gaps = detector.window.is_none()
            && detector.components.is_none()
            && detector.target.is_none()
            && detector.estimator.uses_cells();
        if may_have_gaps && !takes_gaps {
            let filler = Filler::new(&prepared.samples_of(&pixels)?, control)?;
            if has_gaps {
                filler.fill(&mut pixels, detector.policy.seed);
            }
            prepared.filler = Some(filler);
        }
        if let Some(count) = detector.components {
            let plain = Estimator::scm().with_location(detector.estimator.location.clone());
            // One huge value leaves the sample covariance singular to rounding.
            let robust = plain.clone().with_method(Method::Tyler);
            let fit = prepared.fit_by_either([plain, robust], &pixels, control)?;
            let projection =
                fit.ellipsoid().principal_components(count).ok_or(FitError::OutOfRange)?;
            pixels = projection.of_points(pixels);
            prepared.work_in(projection);
        }
        match detector.window {
            None => {
                let estimator = prepared.detector.estimator.clone();
                let samples = prepared.samples_of(&pixels)?;
                let screened = estimator.fit_screened(&samples, control)?;
                prepared.stand_in =
                    Some(StandIn::of_fit(&estimator, &screened, &samples, control)?);
                prepared.samples = screened.fit.samples_used();
                if may_have_gaps && takes_gaps {
                    prepared.guide = Some(prepared.guide_for(&screened.fit, &pixels, control)?);
                }
                prepared.scene = Some(screened.fit.ellipsoid().clone());
            }
            Some(window) => {
                prepared.samples = window.most_samples(survey.shape);
                prepared.prepare_windows(&pixels, control)?;
            }
        }
        prepared.check_working_options()?;
        Ok(prepared)
    }

    /// The number of variables that are fitted: the components, or the bands less those that are
    /// constant or combinations of others.
    pub fn dim(&self) -> usize {
        self.scene.as_ref().map_or(self.coordinates(), Ellipsoid::rank)
    }

    /// The number of samples in a whole window, or in the whole scene's background.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// How many rows above and below a block its scores depend on.
    pub fn halo(&self) -> usize {
        self.detector.window.map_or(0, |window| window.halo())
    }

    /// The number of signatures, which is zero for the anomaly detector.
    pub fn signatures(&self) -> usize {
        self.detector
            .target
            .as_ref()
            .map_or(0, |target| target.signatures.len() / self.coordinates())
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
        let (rank, dim) = (self.dim(), self.bands);
        let is_flat = rank < self.detector.components.unwrap_or(dim);
        let subspace = is_flat.then_some(Notice::Subspace { rank, dim });
        left_out.into_iter().chain([subspace]).flatten().collect()
    }

    pub(crate) fn coordinates(&self) -> usize {
        self.projection.as_ref().map_or(self.bands, AffineMap::dim)
    }

    /// As for a table.
    fn guide_for(
        &self,
        fit: &Fit<T>,
        pixels: &[T],
        control: &Control,
    ) -> Result<NullLaw, DetectError> {
        let (policy, coverage) = (&self.detector.policy, Coverage::of(fit.ellipsoid()));
        if let Some(stand_in) = self.stand_in.as_ref().filter(|_| !policy.law.is_learnt()) {
            let model = Distances { stand_in, tested: Tested::Training };
            return Ok(policy.null_law(&model, stand_in.samples(), &policy.accuracy(), control)?);
        }
        let each = fit.squared_distances().iter().zip(pixels.chunks_exact(self.bands));
        let scored = each
            .filter(|own| !own.0.is_nan())
            .map(|(&distance, pixel)| (distance, coverage.cells(pixel)));
        Ok(coverage.guide(&Vec::from_iter(scored))?)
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
                && match &self.scene {
                    Some(scene) => scene.dim() == self.coordinates(),
                    None => self.detector.window.is_some(),
                },
            "the sizes of the preparation's parts do not match"
        );
        Ok(())
    }

    /// A spike that reaches the edge is no data. Any other, such as a saturated target, is scored.
    fn remove_borders(&mut self, pixels: &mut Vec<T>, edge: &[T]) -> Result<(), FitError> {
        let bands = self.bands;
        let spikes = self.samples_of(pixels)?.spikes().into_iter();
        let spikes = spikes.map(|rows| pixels[rows[0] * bands..][..bands].to_vec());
        self.fills =
            spikes.filter(|spike| edge.chunks_exact(bands).any(|pixel| pixel == spike)).collect();
        if !self.fills.is_empty() {
            let kept = pixels.chunks_exact(bands).filter(|pixel| !self.is_fill(pixel));
            *pixels = kept.flatten().copied().collect();
        }
        Ok(())
    }

    pub(crate) fn samples_of<'a>(&self, pixels: &'a [T]) -> Result<Samples<'a, T>, FitError> {
        Ok(Samples::new(pixels, self.coordinates())?.keeping_repeats(self.detector.keeps_repeats))
    }

    /// The survey's fit by the first estimator that succeeds.
    fn fit_by_either(
        &self,
        estimators: [Estimator; 2],
        pixels: &[T],
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        let samples = self.samples_of(pixels)?;
        let [first, second] =
            estimators.map(|one| able_to_fit(one, pixels.len(), self.coordinates()));
        let screened = match first.fit_screened(&samples, control) {
            Err(FitError::Cancelled) => Err(FitError::Cancelled),
            result => result.or_else(|_| second.fit_screened(&samples, control)),
        };
        screened.map(|screened| screened.fit)
    }

    #[inline]
    pub(crate) fn is_fill(&self, pixel: &[T]) -> bool {
        self.fills.iter().any(|fill| fill == pixel)
    }

    fn work_in(&mut self, projection: AffineMap<T>) {
        let Detector { estimator, target, .. } = &mut self.detector;
        *estimator = estimator.clone().at_origin();
        *target = target.as_ref().map(|target| target.projected(&projection));
        self.projection = Some(projection);
    }

    /// Whitens the scene where that changes no score. It keeps the windows well conditioned, and
    /// removes redundant bands once rather than in every window.
    fn prepare_windows(&mut self, pixels: &[T], control: &Control) -> Result<(), DetectError> {
        let (estimator, dim) = (self.detector.estimator.clone(), self.coordinates());
        if self.projection.is_some() && estimator.has_equivariant_shape() && self.signatures() < 2 {
            return Ok(());
        }
        let rough = estimator.rough();
        // Tyler's estimator fails on a scene that is mostly flat, whose other windows may be sound.
        let plain = rough.clone().with_method(Method::Scm);
        let fit = self.fit_by_either([rough, plain], pixels, control)?;
        let scene = fit.ellipsoid();
        if self.projection.is_some() || !estimator.has_equivariant_shape() {
            // Windows are fitted in all these coordinates, also in those where nothing varies.
            self.scene = Some(if scene.rank() < dim {
                Ellipsoid::new(scene.location(), &scene.definite_scatter()?)?
            } else {
                scene.clone()
            });
            return Ok(());
        }
        self.work_in(scene.whitening());
        let white = ces_models::Scatter::identity(scene.rank());
        self.scene = Some(Ellipsoid::new(&vec![T::default(); scene.rank()], &white)?);
        self.subspace = (scene.rank() < dim && self.signatures() == 0).then(|| scene.clone());
        Ok(())
    }

    fn check_working_options(&self) -> Result<(), DetectError> {
        let (Detector { estimator, window, target, .. }, dim) =
            (&self.detector, self.coordinates());
        estimator.validate(T::FIELD, dim)?;
        let needed = estimator.fewest_samples(dim);
        if window.is_some() && self.samples < needed {
            return Err(DetectError::WindowTooSmall { samples: self.samples, dim, needed });
        }
        let Some(target) = target else { return Ok(()) };
        target.validate(dim)?;
        target.statistic.check_dim(self.dim())?;
        let mut signatures = target.signatures.clone();
        self.scene.iter().for_each(|scene| target.whiten(scene, &mut signatures));
        let width = signatures.len() / self.signatures();
        for (number, signature) in (1..).zip(signatures.chunks_exact(width)) {
            require!(
                signature.iter().any(|&value| value != T::default()),
                "signature {number} is zero in the bands or components in which the scene varies"
            );
        }
        Ok(())
    }
}

/// The estimator, or a shrunk one if the scene has fewer pixels than that needs.
fn able_to_fit(estimator: Estimator, values: usize, dim: usize) -> Estimator {
    if values / dim >= estimator.fewest_samples(dim) {
        return estimator;
    }
    estimator.with_method(Method::Tyler).with_shrinkage(Amount::Auto, mest_core::Target::Diagonal)
}

/// Runs work that can be cancelled, but whose fits are not the pixels that progress counts.
pub(crate) fn without_counts<R>(control: &Control, work: impl FnOnce(&Control) -> R) -> R {
    work(&Control { progress: Some(&|_| control.report(0)), ..*control })
}
