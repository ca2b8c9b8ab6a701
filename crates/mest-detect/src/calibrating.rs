//! Finds the law of a scan's scores: a model's, or one that is learnt from them.

use ces_models::{Law, Scalar, Scatter};
use mest_core::Control;
use mest_mahalanobis::{Accuracy, Calibrator, NullLaw, Setting, TailCurve, Tested, across_sizes};

use crate::calibration::{Basis, odds};
use crate::detector::without_counts;
use crate::error::require;
use crate::learnt_tail::learn;
use crate::{Calibration, DetectError, Preparation, Statistic};

/// The most scores that a law is learnt from.
const MOST_SCORES: usize = 1 << 20;
/// With more pixels than this for each variable, a pixel no longer turns its own scene's fit.
const LARGE_SCENE: usize = 20;
/// The budget for each simulated background size.
const BUDGET: f64 = 1.0;
/// Enough to see whether the scene is Gaussian at all, and how its scores depend on K.
const ROUGH: Accuracy = Accuracy::for_rate(0.01).with_relative_error(0.06).with_budget(0.2);
/// A model must put the right share of the p-values between each two of these. Targets lie below.
const BANDS: [f64; 5] = [0.004, 0.02, 0.06, 0.2, 0.5];
/// By how many standard errors a band's count may be off, besides the model's own error.
const STANDARD_ERRORS: f64 = 3.5;

impl<T: Scalar> Preparation<T> {
    /// Finds the law of the background's scores, given the whole scene's maps of
    /// [`Scores::score`](crate::Scores::score) and [`Scores::samples`](crate::Scores::samples).
    ///
    /// Unless the detector names a law, it is the Gaussian if the scores below the top 0.4% agree
    /// with that, and otherwise a tail that is learnt from them.
    ///
    /// # Errors
    /// If there is no score, the law cannot be simulated, or the progress callback cancels.
    pub fn calibrate(
        &self,
        score: &[f64],
        samples: &[u32],
        control: &Control,
    ) -> Result<Calibration, DetectError> {
        self.check_stored()?;
        require!(score.len() == samples.len(), "the maps of scores and of samples differ in size");
        let sizes = distinct_sizes(samples);
        if sizes.is_empty() {
            return Err(DetectError::NothingScored(None));
        }
        let (detector, statistic) =
            (&self.detector, self.detector.target.as_ref().map(|target| target.statistic));
        let model = |law, accuracy: Accuracy| {
            without_counts(control, |control| {
                self.model(law, &sizes, &accuracy.with_seed(detector.seed), control)
            })
        };
        let accurate = Accuracy::for_rate(detector.pfa).with_budget(BUDGET);
        let calibration = |basis, laws: Vec<NullLaw>| Calibration {
            statistic,
            basis,
            laws: sizes.iter().map(|&size| size as u32).zip(laws).collect(),
        };
        if let Some(law) = detector.law {
            return Ok(calibration(Basis::Model(law), model(law, accurate)?));
        }

        let scores = some_scores(score, samples, &sizes, statistic);
        let mut gaussian = model(Law::Gaussian, ROUGH)?;
        if agrees(&scores, &gaussian, ROUGH.relative_error) {
            gaussian = model(Law::Gaussian, accurate)?;
            if agrees(&scores, &gaussian, accurate.relative_error) {
                return Ok(calibration(Basis::Model(Law::Gaussian), gaussian));
            }
        }
        let variables = if statistic.is_some() { 1 } else { self.dim() };
        let (laws, power) = learn(&scores, &gaussian, variables as f64 / T::FIELD.r())?;
        Ok(calibration(Basis::Learnt { power }, laws))
    }

    /// The laws for each size, if the background's pixels are independent and follow `law`.
    fn model(
        &self,
        law: Law,
        sizes: &[usize],
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Vec<NullLaw>, DetectError> {
        let detector = &self.detector;
        let scatter = self
            .scene
            .as_ref()
            .filter(|scene| scene.rank() == scene.dim())
            .and_then(|scene| Scatter::new(scene.scatter()).ok());
        let mut setting =
            Setting::new(T::FIELD, self.dim(), sizes[sizes.len() - 1], &detector.estimator, law)?;
        if let Some(scatter) = &scatter {
            setting = setting.at_scatter(scatter)?;
        }
        let calibrator = Calibrator::new(*accuracy);
        let tested = if self.scores_training { Tested::Training } else { Tested::New };
        let Some(target) = &detector.target else {
            return Ok(across_sizes(&setting, sizes, |setting| {
                calibrator.null_law(setting, tested, control)
            })?);
        };

        let mut signatures = vec![T::from(1.0); self.dim()];
        self.scene.iter().for_each(|scene| target.whiten(scene, &mut signatures));
        let is_white = detector.window.is_none()
            && detector.estimator.has_equivariant_shape()
            && self.samples > LARGE_SCENE * self.dim();
        if !is_white {
            setting.distribution::<T>()?.scatter().colour(&mut signatures);
        }
        let statistic = target.statistic;
        let law = |setting: &Setting| {
            if !is_white {
                return statistic.law_against_fits(setting, tested, &signatures, accuracy, control);
            }
            let radius = || {
                let distances = calibrator.null_law(setting, tested, control)?;
                TailCurve::tabulate(|t| distances.p_value(t))
            };
            statistic.law_in_scene(setting, &signatures, radius, accuracy, control)
        };
        Ok(across_sizes(&setting, sizes, |setting| law(setting).map(NullLaw::simulated))?)
    }
}

fn distinct_sizes(samples: &[u32]) -> Vec<usize> {
    let runs = samples.chunk_by(u32::eq).map(|run| run[0] as usize).filter(|&size| size > 0);
    let mut sizes = std::collections::BTreeSet::new();
    sizes.extend(runs);
    sizes.into_iter().collect()
}

/// The odds of evenly spread pixels, each with the index of its size.
fn some_scores(
    score: &[f64],
    samples: &[u32],
    sizes: &[usize],
    statistic: Option<Statistic>,
) -> Vec<(f64, usize)> {
    let scored = || score.iter().zip(samples).filter(|&(score, &size)| size > 0 && !score.is_nan());
    // An odd step keeps to no columns of an image whose width is a power of two.
    let step = scored().count().div_ceil(MOST_SCORES) | 1;
    let entry = |(&score, &size): (&f64, &u32)| {
        (
            odds(statistic, score).clamp(1e-100, 1e100),
            sizes.partition_point(|&known| known < size as usize),
        )
    };
    scored().step_by(step).map(entry).collect()
}

/// Whether the scores fall into each band of p-values as often as the `laws` say.
fn agrees(scores: &[(f64, usize)], laws: &[NullLaw], relative_error: f64) -> bool {
    let edges: Vec<_> = laws.iter().map(|law| BANDS.map(|p| law.threshold(p))).collect();
    let mut counts = [0.0; BANDS.len() + 1];
    for &(score, size) in scores {
        counts[edges[size].iter().filter(|&&edge| edge > score).count()] += 1.0;
    }
    BANDS.windows(2).zip(&counts[1..]).all(|(band, count)| {
        let expected = (band[1] - band[0]) * scores.len() as f64;
        (count - expected).abs()
            <= STANDARD_ERRORS * (expected + 1.0).sqrt() + 3.0 * relative_error * expected
    })
}
