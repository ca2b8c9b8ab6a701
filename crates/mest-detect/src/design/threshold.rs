//! Any detector's threshold, without data.

use ces_models::faer::MatRef;
use ces_models::special::find_positive_root;
use ces_models::{Complex64, Field, Scalar, Scatter};
use mest_core::{Control, Estimator, Fit};
use mest_mahalanobis::{Accuracy, Distances, LawChoice, Policy, Setting, Source, StandIn, Tested};
use serde::Serialize;

use super::detection::Echoes;
use crate::error::require;
use crate::{DetectError, DetectionProbability, SignatureKind, Statistic, Swerling, Target};

/// The score that a background cell exceeds at a given rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// That score.
    pub threshold: f64,
    /// The standard error that simulation leaves in the true rate, relative to the one asked for.
    pub relative_error: f64,
    /// How it was found.
    pub source: Source,
}

/// The clutter and the targets that a detector is designed for. For real data the imaginary parts are zero.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Design {
    /// The clutter's scatter. It is needed wherever the threshold depends on it, and is otherwise
    /// the identity.
    pub scatter: Option<Scatter<Complex64>>,
    /// A steering vector, or a bank of them, one after another. It is needed likewise.
    pub signatures: Vec<Complex64>,
    /// The targets' SNRs in decibels, for a detection curve.
    pub snrs: Vec<f64>,
    /// How their amplitude varies.
    pub swerling: Swerling,
}

/// How a [`Design`] does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Performance {
    /// For the rate. A real target's counts matches on both sides.
    pub threshold: Threshold,
    /// One for each SNR.
    pub detection: Vec<DetectionProbability>,
}

/// All that a threshold depends on, beside a [`Design`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ThresholdQuery {
    /// Whether the samples are real or complex.
    pub field: Field,
    /// The number of variables, m.
    pub dim: usize,
    /// The number of training samples, K.
    pub samples: usize,
    /// What is fitted to them.
    pub estimator: Estimator,
    /// Their law, and the tested sample's.
    pub law: LawChoice,
    /// A target's statistic, or else the squared distance.
    pub statistic: Option<Statistic>,
    /// Which samples are tested.
    pub tested: Tested,
    /// The false-alarm rate.
    pub pfa: f64,
}

impl ThresholdQuery {
    /// Where the threshold is the same for any scatter and signature.
    ///
    /// # Errors
    /// As [`Self::answer_for`].
    pub fn answer(&self, accuracy: Accuracy, control: &Control) -> Result<Threshold, DetectError> {
        Ok(self.answer_for(&Design::default(), accuracy, control)?.threshold)
    }

    /// # Errors
    /// If an option is invalid, the `design` lacks what the threshold depends on, the estimator fails
    /// on such data, or the callback cancels.
    pub fn answer_for(
        &self,
        design: &Design,
        accuracy: Accuracy,
        control: &Control,
    ) -> Result<Performance, DetectError> {
        self.estimator.validate(self.field, self.dim)?;
        self.check(design)?;
        match self.field {
            Field::Real => self.answer_in::<f64>(design, &accuracy, control),
            Field::Complex => self.answer_in::<Complex64>(design, &accuracy, control),
        }
    }

    fn check(&self, design: &Design) -> Result<(), DetectError> {
        let Self { dim, ref estimator, statistic, law, .. } = *self;
        let entries = design.scatter.iter().flat_map(Scatter::as_slice);
        require!(
            self.field == Field::Complex
                || entries.chain(&design.signatures).all(|own| own.im == 0.0),
            "the scatter and the signatures of real data must be real"
        );
        require!(
            design.scatter.as_ref().is_none_or(|scatter| scatter.dim() == dim),
            "the scatter must be {dim} × {dim}"
        );
        let is_calibrated = matches!(law, LawChoice::Known(_));
        let has_units = statistic != Some(Statistic::Anmf) && !estimator.has_data_units();
        let cause = match () {
            () if estimator.depends_on_shape() => "with shrinkage, loading or a low rank",
            () if has_units => "with Tyler's trace or determinant scale",
            () if statistic.is_some() && design.signatures.len() > dim => "for a bank",
            () => return Ok(()),
        };
        if design.scatter.is_none() && is_calibrated {
            return Err(DetectError::NeedsScatter(cause));
        }
        if statistic.is_some() && design.signatures.is_empty() && estimator.depends_on_shape() {
            return Err(DetectError::NeedsSignature);
        }
        Ok(())
    }

    fn answer_in<T: Scalar>(
        &self,
        design: &Design,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Performance, DetectError> {
        let Self { field, dim, samples, law, statistic, tested, pfa, ref estimator } = *self;
        let in_field = |values: &[Complex64]| {
            Vec::from_iter(values.iter().map(|own| T::from_parts(own.re, own.im)))
        };
        let scatter = design.scatter.as_ref().map(|own| {
            Scatter::new(MatRef::from_row_major_slice(&in_field(own.as_slice()), dim, dim))
        });
        let scatter = scatter.transpose()?;
        let signatures = if design.signatures.is_empty() {
            vec![T::from(1.0); dim]
        } else {
            in_field(&design.signatures)
        };
        let target = unsigned(signatures, statistic.unwrap_or(Statistic::Amf), dim)?;
        let setting = || {
            let name = statistic.map_or("a detection curve".into(), |own| own.to_string());
            require!(
                tested == Tested::New,
                "{name} is for a new sample, and not for the training samples"
            );
            let LawChoice::Known(law) = law else {
                let advice = "such as gaussian or student:3";
                return Err(DetectError::Invalid(format!(
                    "{name} needs a law {advice}, not {law}"
                )));
            };
            let setting = Setting::new(field, dim, samples, estimator, law)?;
            Ok(scatter.iter().try_fold(setting, Setting::at_scatter)?)
        };
        let threshold = if statistic.is_some() {
            of_target(&target, &setting()?, pfa, accuracy, control)?
        } else {
            let mut policy = Policy::at_rate(pfa)?;
            policy.law = law;
            let stand_in = &StandIn::new(estimator, dim, samples, scatter.clone());
            let law =
                policy.null_law(&Distances::new(stand_in, tested), samples, accuracy, control)?;
            let (threshold, relative_error) = (law.threshold(pfa), law.relative_error(pfa));
            Threshold { threshold, relative_error, source: law.source() }
        };
        if design.snrs.is_empty() {
            return Ok(Performance { threshold, detection: Vec::new() });
        }
        let scores = |fit: &Fit<T>, cells: &[T]| match statistic {
            Some(_) => target.scores(fit.ellipsoid(), (samples, estimator.is_located()), cells),
            None => {
                cells.chunks_exact(dim).map(|cell| fit.ellipsoid().squared_distance(cell)).collect()
            }
        };
        let Design { ref snrs, swerling, .. } = *design;
        let echoes =
            Echoes { setting: &setting()?, signatures: &target.signatures, snrs, swerling };
        let detection = echoes.detected(scores, threshold.threshold, accuracy, control)?.value;
        Ok(Performance { threshold, detection })
    }
}

impl Statistic {
    /// The threshold for one signature, and a new cell of the same law as the setting's samples. It
    /// is exact for the sample covariance of Gaussian data, and simulated otherwise.
    ///
    /// # Errors
    /// If `pfa` is no probability, the estimator fails on such data, or the callback cancels. With
    /// shrinkage, loading or a low rank the threshold depends on the signature, and needs a [`Design`].
    pub fn threshold(
        self,
        setting: &Setting,
        pfa: f64,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<Threshold, DetectError> {
        if setting.estimator().depends_on_shape() {
            return Err(DetectError::NeedsSignature);
        }
        let dim = setting.dim();
        match setting.field() {
            Field::Real => {
                of_target(&unsigned(vec![1.0; dim], self, dim)?, setting, pfa, accuracy, control)
            }
            Field::Complex => of_target(
                &unsigned(vec![Complex64::ONE; dim], self, dim)?,
                setting,
                pfa,
                accuracy,
                control,
            ),
        }
    }
}

/// Directions that match on both sides, and that count as one, however many they are.
fn unsigned<T: Scalar>(
    signatures: Vec<T>,
    statistic: Statistic,
    dim: usize,
) -> Result<Target<T>, DetectError> {
    let mut target =
        Target::new(signatures).with_kind(SignatureKind::Direction).with_statistic(statistic);
    (target.is_one_sided, target.variants) = (false, (target.signatures.len() / dim).max(1));
    target.validate(dim)?;
    target.require_no_zero(dim)?;
    Ok(target)
}

fn of_target<T: Scalar>(
    target: &Target<T>,
    setting: &Setting,
    pfa: f64,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<Threshold, DetectError> {
    Policy::at_rate(pfa)?;
    let statistic = target.statistic;
    if let Some(exact) = statistic.closed_form(setting).filter(|_| target.variants == 1) {
        let odds = find_positive_root(|odds| (exact.tail(odds, 1e-12) / pfa).ln(), 1.0, 1e-13);
        require!(
            odds.is_some(),
            "the threshold for a rate of {pfa:e} is beyond the range of 64-bit floats"
        );
        let threshold = statistic.at_odds(odds.unwrap_or_default());
        return Ok(Threshold { threshold, relative_error: 0.0, source: Source::ClosedForm });
    }
    let rule = target.rule(setting.samples(), setting.estimator().is_located());
    let curve =
        rule.law_against_fits(setting, Tested::New, &target.signatures, accuracy, control)?;
    let (threshold, relative_error) =
        (statistic.at_odds(curve.quantile(pfa)), curve.relative_error(pfa));
    Ok(Threshold { threshold, relative_error, source: Source::Simulated })
}
