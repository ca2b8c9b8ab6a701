//! How a scan's preparation comes from its survey.

use ces_models::Scalar;
use ces_models::linalg::AffineMap;
use mest_core::{
    Amount, Control, Ellipsoid, Estimator, Fit, FitError, FormatVersion, Loading, Method, Samples,
    spread_rows,
};
use mest_mahalanobis::{Coverage, Distances, NullLaw, StandIn, Tested};

use super::dead_bands::Filler;
use crate::change::Comparison;
use crate::combined::Combination;
use crate::error::require;
use crate::scene::pixels::{bands_of, is_finite};
use crate::scene::rounding::largest_plain_step;
use crate::signature::target::Whitened;
use crate::{DetectError, Detector, Preparation, Scene, Survey};

/// A combined background is fitted to this many pixels, or to a hundred for each band. More change no
/// distance by a percent.
const COMBINED_PIXELS: usize = 1 << 15;

impl<T: Scalar> Preparation<T> {
    /// One that knows only the scene's no-data borders, which it takes out of the survey's `pixels`.
    pub(crate) fn bare(
        detector: &Detector<T>,
        survey: &Survey,
        (pixels, edge): (&mut Vec<T>, &[T]),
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
            scores_training: false,
            stand_in: None,
            filler: None,
            guide: None,
            labelled: Vec::new(),
            slides: true,
            step: 0.0,
            combination: None,
            comparison: None,
            held_out: Vec::new(),
        };
        prepared.remove_borders(pixels, edge)?;
        Ok(prepared)
    }

    pub(crate) fn new(
        detector: &Detector<T>,
        survey: &Survey,
        (mut pixels, edge): (Vec<T>, &[T]),
        training: Option<&Scene<T>>,
        control: &Control,
    ) -> Result<Self, DetectError> {
        let mut prepared = Self::bare(detector, survey, (&mut pixels, edge))?;
        if let Some(change) = &detector.change {
            require!(training.is_none(), "a test of change takes no clean data");
            let comparison = Comparison::new(change, survey, [&pixels, edge], control)?;
            prepared.samples = comparison.window().most_samples(survey.shape);
            prepared.comparison = Some(comparison);
            return Ok(prepared);
        }
        prepared.scores_training =
            detector.window.is_none() && survey.is_complete() && training.is_none();
        // A survey of some pixels may have missed every dead band.
        let mut may_have_gaps = !survey.is_complete() || !is_finite(bytemuck::cast_slice(&pixels));
        if let Some(training) = training {
            let (bands, own) = (training.bands(), survey.bands);
            require!(
                bands == own,
                "the training scene has {bands} bands, and the tested one {own}"
            );
            let (survey, edge);
            (survey, pixels, edge) = Survey::of(training);
            require!(!pixels.is_empty(), "no clean pixel has data");
            prepared.remove_borders(&mut pixels, &edge)?;
            may_have_gaps |= !survey.is_complete();
        }
        let has_gaps = !is_finite(bytemuck::cast_slice(&pixels));
        may_have_gaps |= has_gaps;
        let combines = detector.can_combine() && training.is_none();
        let takes_gaps = !combines
            && detector.window.is_none()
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
        if combines {
            prepared.combine(&pixels, survey.shape, control)?;
            return Ok(prepared);
        }
        if detector.target.is_none() && detector.policy.law.is_learnt() {
            prepared.step = largest_plain_step(&prepared.samples_of(&pixels)?);
        }
        if let Some(count) = detector.components {
            let projection = prepared.principal_components(count, &pixels, control)?;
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
        if let Some(training) = training.filter(|_| detector.policy.law.is_learnt()) {
            prepared.held_out = prepared.held_out_scores(training, &pixels, control)?;
        }
        Ok(prepared)
    }

    fn principal_components(
        &self,
        count: usize,
        pixels: &[T],
        control: &Control,
    ) -> Result<AffineMap<T>, FitError> {
        let estimator = &self.detector.estimator;
        let moments =
            estimator.is_located().then(|| Ellipsoid::of_moments(pixels, self.coordinates()));
        if let Some(found) = moments.flatten().and_then(|own| own.principal_components(count)) {
            return Ok(found);
        }
        let plain = Estimator::scm().with_location(estimator.location.clone());
        // One huge value leaves the sample covariance singular to rounding.
        let robust = plain.clone().with_method(Method::Tyler);
        let fit = self.fit_by_either([plain, robust], pixels, control)?;
        fit.ellipsoid().principal_components(count).ok_or(FitError::OutOfRange)
    }

    fn combine(
        &mut self,
        pixels: &[T],
        shape: [usize; 2],
        control: &Control,
    ) -> Result<(), DetectError> {
        let (all, most) = (self.samples_of(pixels)?, COMBINED_PIXELS.max(100 * self.bands));
        let pixels = all.gather(&Vec::from_iter(spread_rows(all.len(), most)));
        let components =
            self.principal_components(Combination::<T>::SEARCHED_COMPONENTS, &pixels, control)?;
        let (combination, whole, samples) = Combination::new(
            &self.samples_of(&pixels)?,
            components,
            shape,
            &self.detector.policy,
            control,
        )?;
        (self.combination, self.scene, self.samples) = (Some(combination), Some(whole), samples);
        Ok(())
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
            let model = Distances::new(stand_in, Tested::Training);
            return Ok(policy.null_law(&model, stand_in.samples(), &policy.accuracy(), control)?);
        }
        let each = fit.squared_distances().iter().zip(pixels.chunks_exact(self.bands));
        let scored = each
            .filter(|own| !own.0.is_nan())
            .map(|(&distance, pixel)| (distance, coverage.cells(pixel)));
        Ok(coverage.guide(&Vec::from_iter(scored))?)
    }

    /// A spike that reaches the edge is no data. Any other, such as a saturated target, is scored.
    pub(super) fn remove_borders(
        &mut self,
        pixels: &mut Vec<T>,
        edge: &[T],
    ) -> Result<(), FitError> {
        let bands = self.bands;
        let width = bands / self.dates();
        // Each date may have a border of its own.
        for first in (0..bands).step_by(width) {
            let [own, edge] =
                [&pixels[..], edge].map(|all| bands_of(all, bands, first..first + width));
            let spikes =
                Samples::new(&own, width)?.keeping_repeats(self.detector.keeps_repeats).spikes();
            let spikes = spikes.into_iter().map(|rows| own[rows[0] * width..][..width].to_vec());
            self.fills
                .extend(spikes.filter(|spike| edge.chunks_exact(width).any(|own| own == spike)));
        }
        if !self.fills.is_empty() {
            let kept = pixels.chunks_exact(bands).filter(|pixel| !self.is_fill(pixel));
            *pixels = kept.flatten().copied().collect();
        }
        Ok(())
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
        let is_bank = self.detector.target.as_ref().is_some_and(|own| own.signatures.len() > dim);
        if self.projection.is_some() && estimator.has_equivariant_shape() && !is_bank {
            return Ok(());
        }
        if let Some(loading) = estimator.loading {
            return self.load_alike(loading, pixels, control);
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

    /// Gives all windows the scene's noise floor, which their own few samples would mostly miss.
    fn load_alike(
        &mut self,
        mut loading: Loading,
        pixels: &[T],
        control: &Control,
    ) -> Result<(), DetectError> {
        let rough = self.detector.estimator.rough().with_loading(0.0);
        let mut estimators = [rough.clone(), rough.with_method(Method::Scm)];
        // Too few pixels for robust weights take long to give nearly equal ones.
        if pixels.len() < 2 * self.coordinates().pow(2) {
            estimators.reverse();
        }
        let fit = self.fit_by_either(estimators, pixels, control)?;
        loading.noise = loading.noise.or(Some(fit.loading()));
        self.detector.estimator.loading = Some(loading);
        self.scene = Some(Ellipsoid::new(fit.location(), &fit.unloaded(Loading::new(0.0))?)?);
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
        let (mut whitened, mut width) = (Whitened::default(), dim * target.variants);
        whitened.units.clone_from(&target.signatures);
        if let Some(scene) = &self.scene {
            target.whiten(scene, &mut whitened);
            width = scene.rank() * target.variants;
        }
        for (number, signature) in (1..).zip(whitened.units.chunks_exact(width)) {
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
