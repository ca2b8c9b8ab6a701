//! What users ask of a test, and the laws that follow from it.

use std::collections::BTreeSet;
use std::str::FromStr;

use ces_models::Law;
use mest_core::Control;
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::stratum::size_of;
use crate::error::require_rate;
use crate::learn::bulk::law_of_bulk;
use crate::learn::strata::{Outliers, logarithm};
use crate::simulate::between_sizes::across_sizes;
use crate::{Accuracy, Calibration, Correction, Error, LawChoice, NullLaw, NullModel, Reference};

/// The budget for each simulation, where several strata need their own.
const STRATUM_BUDGET: f64 = 1.0;
/// A reference that is only the start of a learnt law need not be exact.
const ROUGH: Accuracy = Accuracy::for_rate(0.01).with_relative_error(0.06).with_budget(0.2);
/// Corrected cutoffs are smaller by the number of rows, and tables of many more need no simulation.
const CORRECTED_ROWS: f64 = 100.0;
/// The most scores that show their bulk, in runs of so many. A prime keeps to no columns of an image.
const BULK_SCORES: usize = 1 << 17;
const BULK_RUN: usize = 251;
/// A group of up to this share of the rows is flagged.
pub const LARGEST_FLAGGED_SHARE: f64 = 0.25;
/// So is one with fewer rows than this for each variable, which are too few for a fit of their own.
pub const ROWS_FOR_OWN_FIT: usize = 5;

/// The options that all detectors share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Policy {
    /// Where the p-values come from.
    pub law: LawChoice,
    /// The false-alarm rate. Simulations run until p-values this small are good to about 2%.
    pub pfa: f64,
    /// What it is a rate of.
    pub correction: Correction,
    /// What becomes of a large group.
    pub groups: Groups,
    /// For whatever the calibration draws at random.
    pub seed: u64,
}

/// What becomes of rows beyond a deep gap. Nothing in the data tells outliers from a second
/// population, so this is a policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Groups {
    /// `auto`: they are flagged if they are at most a quarter of the rows, or too few for a fit of
    /// their own. More are a second population, which is not flagged.
    #[default]
    Auto,
    /// `flag`: they are flagged, up to half of the rows.
    Flag,
}

impl FromStr for Groups {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "flag" => Ok(Self::Flag),
            _ => Err(Error::Invalid(format!(
                "unknown policy for groups {text:?}: expected auto or flag"
            ))),
        }
    }
}

impl Default for Policy {
    /// A learnt law, and a rate of 1% for each row.
    fn default() -> Self {
        Self {
            law: LawChoice::Auto,
            pfa: Self::DEFAULT_PFA,
            correction: Correction::None,
            groups: Groups::Auto,
            seed: 0,
        }
    }
}

impl Policy {
    /// The default false-alarm rate.
    pub const DEFAULT_PFA: f64 = 0.01;

    /// The defaults at another false-alarm rate.
    ///
    /// # Errors
    /// Unless it is between 0 and 1.
    pub fn at_rate(pfa: f64) -> Result<Self, Error> {
        Ok(Self { pfa: require_rate(pfa)?, ..Self::default() })
    }

    /// # Errors
    /// If the rate or the law is invalid.
    pub fn validate(&self) -> Result<(), Error> {
        require_rate(self.pfa)?;
        if let LawChoice::Known(law) = self.law {
            law.validate()?;
        }
        Ok(())
    }

    /// The goal and the budget of its simulations.
    pub fn accuracy(&self) -> Accuracy {
        let rows = if self.correction == Correction::None { 1.0 } else { CORRECTED_ROWS };
        Accuracy::for_rate(self.pfa / rows).with_seed(self.seed)
    }

    /// The laws of these scores, each with its stratum. NaN is no score.
    ///
    /// # Errors
    /// If there is no score, a law cannot be simulated, or the progress callback cancels.
    pub fn calibrate(
        &self,
        model: &dyn NullModel,
        scored: impl Iterator<Item = (f64, u32)> + Clone,
        control: &Control,
    ) -> Result<Calibration, Error> {
        self.calibrate_for(model, scored, std::iter::empty(), None, control)
    }

    /// The laws for rows of the `strata`, from the scores of other rows that are `clean`.
    ///
    /// # Errors
    /// As [`Self::calibrate`].
    pub fn calibrate_on(
        &self,
        model: &dyn NullModel,
        clean: impl Iterator<Item = (f64, u32)> + Clone,
        strata: impl Iterator<Item = u32>,
        control: &Control,
    ) -> Result<Calibration, Error> {
        self.calibrate_for(model, clean, strata, Some(Outliers::None), control)
    }

    /// [`Self::calibrate_on`] with conformal p-values, which hold for data of any law.
    ///
    /// # Errors
    /// As [`Self::calibrate`], or if the rows are too few to flag anything.
    pub fn calibrate_conformally(
        &self,
        model: &dyn NullModel,
        clean: impl Iterator<Item = (f64, u32)> + Clone,
        strata: impl Iterator<Item = u32>,
        control: &Control,
    ) -> Result<Calibration, Error> {
        // The learnt laws only make the strata comparable.
        let learning = Self { law: LawChoice::Auto, ..*self };
        learning.calibrate_on(model, clean.clone(), strata, control)?.ranked_among(clean, self.pfa)
    }

    /// The law of scores that have only a `reference`, and whose strata differ only in their class.
    ///
    /// # Errors
    /// If there is no score.
    pub fn learn(
        &self,
        reference: &Reference,
        scored: impl Iterator<Item = (f64, u32)> + Clone,
    ) -> Result<Calibration, Error> {
        let scored = scored.filter(|(score, _)| !score.is_nan());
        let size = [scored.clone().next().map(|first| size_of(first.1)).ok_or_else(no_score)?];
        let evidence = Evidence::new(scored, &size, false, false);
        let most = self.largest_flagged_group(evidence.scores.len(), reference.dim);
        let outliers = if reference.parts_at_dips {
            Outliers::Stepped { most, step: reference.step }
        } else {
            Outliers::InImage { most, least_gap: reference.least_gap(), patch: evidence.patch() }
        };
        let learnt = evidence.learn(std::slice::from_ref(&reference.law), outliers)?;
        Ok(learnt.named(LawChoice::Empirical))
    }

    /// One law for an image's scores in reading order, where many in the tail are outliers. It is the
    /// `reference` itself if that `holds`, and is otherwise learnt from the lower scores. Each score comes
    /// from a `window` of so many pixels.
    ///
    /// # Errors
    /// If there is no score.
    pub fn calibrate_on_bulk(
        &self,
        (reference, holds): (&NullLaw, bool),
        window: usize,
        scored: impl Iterator<Item = (f64, u32)> + Clone,
    ) -> Result<Calibration, Error> {
        let scored = scored.filter(|(score, _)| !score.is_nan());
        let sizes = sizes(scored.clone().map(|scored| scored.1));
        sizes.first().ok_or_else(no_score)?;
        let (name, law) = if holds {
            // A table is quicker to look up than a closed form.
            (LawChoice::Known(Law::Gaussian), NullLaw::asymptotic(reference.tabulated()?))
        } else {
            let (count, curve) = (scored.clone().count(), reference.tabulated()?);
            let step = count.div_ceil(BULK_SCORES);
            let taken = scored.enumerate().filter(|(at, _)| (at / BULK_RUN).is_multiple_of(step));
            let logs = taken.map(|(_, own)| logarithm(own.0)).collect();
            // Overlapping windows are worth about twice as many as would tile the scene.
            let independent = (window > 1).then(|| 2.0 * count as f64 / window as f64);
            (LawChoice::Empirical, NullLaw::learnt(law_of_bulk(&curve, logs, independent)?))
        };
        let name = if self.law.is_learnt() { name } else { self.law };
        let laws = sizes.into_iter().map(|size| (size, law.clone())).collect();
        Ok(Calibration::new(name, laws, false).of_bulk())
    }

    /// The law of a named [`Self::law`], for backgrounds of so many `samples`.
    ///
    /// # Errors
    /// If the law is to be learnt, and as [`NullModel::null_law`].
    pub fn null_law(
        &self,
        model: &dyn NullModel,
        samples: usize,
        accuracy: &Accuracy,
        control: &Control,
    ) -> Result<NullLaw, Error> {
        self.validate()?;
        match self.law {
            LawChoice::Known(law) => {
                model.null_law(&model.setting(law, samples)?, accuracy, control)
            }
            LawChoice::ChiSquared | LawChoice::BetaPrime => {
                model.textbook_law(self.law, &model.setting(Law::Gaussian, samples)?)
            }
            LawChoice::Auto | LawChoice::Empirical => Err(Error::Invalid(
                "the law auto is learnt from data: name a law, such as gaussian or student:3"
                    .into(),
            )),
        }
    }

    /// [`Self::calibrate`], also for `other_strata`. Outliers are sought unless they are known.
    pub(crate) fn calibrate_for(
        &self,
        model: &dyn NullModel,
        scored: impl Iterator<Item = (f64, u32)> + Clone,
        other_strata: impl Iterator<Item = u32>,
        outliers: Option<Outliers>,
        control: &Control,
    ) -> Result<Calibration, Error> {
        self.validate()?;
        let scored = scored.filter(|(score, _)| !score.is_nan());
        let strata = sizes(scored.clone().map(|scored| scored.1).chain(other_strata));
        let &largest = strata.last().ok_or_else(no_score)?;
        let gaussian = model.setting(Law::Gaussian, largest as usize)?;
        let accuracy = self.accuracy();
        let accuracy =
            if strata.len() > 1 { accuracy.with_budget(STRATUM_BUDGET) } else { accuracy };
        let laws = |policy: Self, accuracy: Accuracy| {
            let find = |samples| policy.null_law(model, samples, &accuracy, control);
            across_sizes(&strata, gaussian.estimator().fewest_samples(gaussian.dim()), find)
        };
        if !self.law.is_learnt() {
            let laws = strata.iter().copied().zip(laws(*self, accuracy)?).collect();
            let calibration = Calibration::new(self.law, laws, model.is_bounded());
            return Ok(calibration.with_positive_share(model.positive_share()));
        }

        let is_signed = model.positive_share().is_some();
        let evidence = Evidence::new(scored, &strata, model.is_bounded(), is_signed);
        let most = self.largest_flagged_group(evidence.scores.len(), gaussian.dim());
        let learnt = |accuracy: Accuracy| {
            let references = laws(Self { law: Law::Gaussian.into(), ..*self }, accuracy)?;
            evidence.learn(
                &references,
                outliers.unwrap_or(Outliers::Stepped { most, step: model.step() }),
            )
        };
        let rough = learnt(ROUGH.with_seed(self.seed))?;
        if rough.law() == LawChoice::Known(Law::Gaussian) { learnt(accuracy) } else { Ok(rough) }
    }

    /// Of so many `rows` in `dim` variables. A larger group is a second population.
    pub(crate) fn largest_flagged_group(&self, rows: usize, dim: usize) -> usize {
        match self.groups {
            Groups::Auto => {
                ((LARGEST_FLAGGED_SHARE * rows as f64) as usize).max(ROWS_FOR_OWN_FIT * dim - 1)
            }
            Groups::Flag => rows,
        }
    }
}

/// Each size that the `strata` have, in ascending order.
fn sizes(strata: impl Iterator<Item = u32>) -> Vec<u32> {
    let (mut sizes, mut last) = (BTreeSet::new(), None);
    for size in strata.map(size_of) {
        // Neighbours mostly share a stratum.
        sizes.extend((last.replace(size) != Some(size)).then_some(size));
    }
    Vec::from_iter(sizes)
}

fn no_score() -> Error {
    Error::Invalid("no row has a score".into())
}
