//! A detector after training.

use std::collections::BTreeMap;

use ces_models::{Field, Scalar};
use mest_core::{Ellipsoid, FormatVersion, Mixture, Samples};
use serde::{Deserialize, Serialize};

use super::background::Background;
use crate::{
    Calibration, Cause, Correction, Dependence, Error, LawChoice, NullLaw, Policy, Report,
};

/// What a row's causes take, as measured.
const NUMBERS_FOR_CAUSES: usize = 17;

/// Tests rows that took no part in the fit. It serialises with a format version, and its JSON is the
/// file that the command's `--save` and Python's `save` write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct FittedDetector<T> {
    /// Version 1 lacks only fields that have a default, so it needs no upgrade.
    format_version: FormatVersion<2>,
    /// For people, and for telling this file from others at a glance.
    field: Option<Field>,
    /// The names of the variables, if they have any.
    #[serde(default)]
    pub columns: Vec<String>,
    /// The name of the column that holds the labels of [`Self::test_by`].
    pub label_column: Option<String>,
    #[serde(flatten)]
    pub(crate) background: Background<T>,
    null_law: NullLaw,
    /// The law that ranks have replaced, which still puts rows with gaps on the scale of whole ones.
    replaced_law: Option<NullLaw>,
    /// With the law that was given or learnt.
    #[serde(flatten)]
    pub(crate) policy: Policy,
    pub(crate) dependence: Option<Dependence>,
    /// The p-values of consecutive held-out training rows, if those depend on each other.
    #[serde(default)]
    pub(crate) held_out: Vec<f64>,
    #[serde(default = "BTreeMap::new")]
    pub(crate) labels: BTreeMap<String, Self>,
}

impl<T: Scalar> FittedDetector<T> {
    pub(crate) fn new(background: Background<T>, null_law: NullLaw, policy: Policy) -> Self {
        Self {
            format_version: FormatVersion::default(),
            field: Some(T::FIELD),
            columns: Vec::new(),
            label_column: None,
            background,
            null_law,
            replaced_law: None,
            policy,
            dependence: None,
            held_out: Vec::new(),
            labels: BTreeMap::new(),
        }
    }

    /// The ellipsoids whose nearest scores a row, if the background is more than [`Self::ellipsoid`].
    pub fn mixture(&self) -> Option<&Mixture<T>> {
        self.background.mixture.as_ref()
    }

    /// The location and scatter of the largest population.
    pub fn ellipsoid(&self) -> &Ellipsoid<T> {
        &self.background.ellipsoid
    }

    /// The law that was given or learnt. It is never [`LawChoice::Auto`].
    pub fn law(&self) -> LawChoice {
        self.policy.law
    }

    /// The options that it was trained with, and that [law](Self::law).
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The same detector at another rate. A simulated law is most exact at the one that it was made for.
    ///
    /// # Errors
    /// Unless the rate is between 0 and 1.
    pub fn at_rate(mut self, pfa: f64, correction: Correction) -> Result<Self, Error> {
        (self.policy.pfa, self.policy.correction) = (pfa, correction);
        self.policy.validate().map(|()| self)
    }

    /// The law of a clean new row's squared distance.
    pub fn null_law(&self) -> &NullLaw {
        &self.null_law
    }

    /// How the training rows depend on their neighbours.
    pub fn dependence(&self) -> Option<&Dependence> {
        self.dependence.as_ref()
    }

    /// The labels that have a background of their own, in ascending order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        self.labels.keys().map(String::as_str)
    }

    /// The squared distance beyond which a new row is flagged, if it is tested alone.
    pub fn threshold(&self) -> f64 {
        self.null_law.threshold(self.policy.pfa)
    }

    /// Tests new rows, each on the cells that it has. One without a value or a weight is skipped, and
    /// one that lies off the training data's subspace is infinitely far.
    ///
    /// # Errors
    /// If they have another number of variables.
    pub fn test(&self, samples: &Samples<T>) -> Result<Report, Error> {
        let mut report =
            Report::new(self.squared_distances(samples)?, &self.calibration(), &self.policy);
        report.causes = self.causes(samples, &report.outliers)?;
        Ok(report)
    }

    /// The scores of [`Self::test`] alone, which [`Self::null_law`] turns into p-values.
    ///
    /// # Errors
    /// As [`Self::test`].
    pub fn squared_distances(&self, samples: &Samples<T>) -> Result<Vec<f64>, Error> {
        samples.require_room(0, 4)?;
        self.background.squared_distances(samples, self.scale())
    }

    /// For each of these `rows`, the few cells without which it is ordinary: at least one, and the
    /// most responsible first.
    ///
    /// # Errors
    /// As [`Self::test`].
    ///
    /// # Panics
    /// If a row does not exist.
    pub fn causes(&self, samples: &Samples<T>, rows: &[usize]) -> Result<Vec<Vec<Cause>>, Error> {
        self.background.check(samples)?;
        samples.require_room_for(rows.len(), 2, NUMBERS_FOR_CAUSES)?;
        self.background.causes(samples, rows, self.scale(), self.policy.pfa)
    }

    /// The p-value of each cell against the rest of its row, row by row. A missing cell gets NaN.
    ///
    /// # Errors
    /// As [`Self::test`], or if the detector has no model of its cells.
    pub fn cell_p_values(&self, samples: &Samples<T>) -> Result<Vec<f64>, Error> {
        self.background.check(samples)?;
        samples.require_room(1, 0)?;
        let cells = self.background.cells.as_ref().filter(|_| self.labels.is_empty());
        let cause = "cells have p-values only with at least 10 training rows (of like weight) and no labels; \
            a detector that an earlier release saved must be trained again";
        Ok(cells.ok_or_else(|| Error::Invalid(cause.into()))?.p_values(samples))
    }

    /// Takes p-values from [`NullLaw::conformal`] instead, so that they hold for data of any law.
    /// The `clean` rows must be like the clean ones to be tested, and no part of the training set.
    ///
    /// # Errors
    /// If they have another number of variables, or are too few to flag anything at this rate, or if
    /// the detector has labels.
    pub fn conformal(self, clean: &Samples<T>) -> Result<Self, Error> {
        if !self.labels.is_empty() {
            return Err(Error::Invalid("a detector with labels cannot be made conformal".into()));
        }
        let null_law =
            NullLaw::conformal_for_rate(&self.squared_distances(clean)?, self.policy.pfa)?;
        Ok(Self { null_law, replaced_law: Some(self.scale().clone()), ..self })
    }

    pub(crate) fn calibration(&self) -> Calibration {
        Calibration::of_one(self.policy.law, self.null_law.clone())
    }

    fn scale(&self) -> &NullLaw {
        self.replaced_law.as_ref().unwrap_or(&self.null_law)
    }
}
