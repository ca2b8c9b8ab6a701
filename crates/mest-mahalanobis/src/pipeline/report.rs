//! The verdict on some rows.

use std::ops::Deref;

use mest_core::{AnyFloat, FormatVersion, Notice};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::group::{Group, SMALLEST_GROUP};
use crate::{Calibration, Cause, LawChoice, NullLaw, Policy, SelfCheck, Source};

/// What a test found, in a table or a scene. Rows count from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// The flagged rows, in ascending order.
    pub outliers: Vec<usize>,
    /// The rows that a deep gap parts from the others.
    pub groups: Vec<Group>,
    /// The largest p-value that is flagged: the false-alarm rate, unless it is corrected.
    pub cutoff: f64,
    /// The score at which the p-value is [`Self::cutoff`].
    #[serde(serialize_with = "write_threshold", deserialize_with = "read_threshold")]
    pub threshold: f64,
    /// The standard error of the true rate at the threshold, relative to the cutoff. For a learnt
    /// law it includes not knowing the law.
    pub relative_error: f64,
    /// The law that was given or learnt.
    pub law: LawChoice,
    /// How the p-values were found.
    pub source: Source,
    /// Whether the rows bear their law out.
    pub self_check: SelfCheck,
}

/// Each row's distance and p-value, with the [`Findings`] that it dereferences to. It serialises with
/// a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// NaN for a row that was skipped. One with gaps, or with a gross cell, has that of a whole row
    /// with the same p-value.
    #[serde(serialize_with = "AnyFloat::write_all", deserialize_with = "AnyFloat::read_all")]
    pub squared_distances: Vec<f64>,
    /// NaN for a row that was skipped. No correction applies to them.
    #[serde(serialize_with = "AnyFloat::write_all", deserialize_with = "AnyFloat::read_all")]
    pub p_values: Vec<f64>,
    /// The law that the p-values come from.
    pub null_law: NullLaw,
    /// For each of [`Findings::outliers`], the cells that explain it, the most responsible first.
    pub causes: Vec<Vec<Cause>>,
    /// The flagged rows, and how far to trust them.
    pub findings: Findings,
    format_version: FormatVersion<1>,
}

impl Findings {
    /// From the `p_values` that `calibration` gave.
    pub fn new(p_values: &[f64], calibration: &Calibration, policy: &Policy) -> Self {
        let cutoff = policy.correction.cutoff(p_values, policy.pfa);
        let rows_within = |limit: f64| -> Vec<usize> {
            (0..p_values.len()).filter(|&row| p_values[row] <= limit).collect()
        };
        let apart = calibration.gap().map(|gap| rows_within(gap.min(cutoff)));
        let group = apart.filter(|rows| rows.len() >= SMALLEST_GROUP);
        Self {
            outliers: rows_within(cutoff),
            groups: Vec::from_iter(group.map(|rows| Group { rows, flagged: true })),
            cutoff,
            threshold: calibration.threshold(cutoff),
            relative_error: calibration.relative_error(cutoff),
            law: calibration.law(),
            source: calibration.source(),
            self_check: match calibration.is_of_bulk {
                true => SelfCheck::of_bulk(p_values),
                false => SelfCheck::beside_gap(p_values, calibration.gap()),
            },
        }
    }

    /// The name of the law, or `conformal`.
    pub fn law_name(&self) -> String {
        if self.source == Source::Conformal {
            self.source.to_string()
        } else {
            self.law.to_string()
        }
    }

    /// What users should know of them.
    pub fn notices(&self) -> Option<Notice> {
        (self.source == Source::Conformal && self.threshold.is_infinite())
            .then_some(Notice::CannotFlag)
    }

    /// The flagged rows that are in no group, in ascending order.
    pub fn isolated(&self) -> Vec<usize> {
        let flagged = || self.groups.iter().filter(|group| group.flagged);
        let is_alone = |row: &usize| flagged().all(|group| group.rows.binary_search(row).is_err());
        self.outliers.iter().copied().filter(is_alone).collect()
    }
}

impl Report {
    /// For distances that all have the law of the calibration's largest stratum.
    pub(crate) fn new(
        squared_distances: Vec<f64>,
        calibration: &Calibration,
        policy: &Policy,
    ) -> Self {
        let p_values = calibration.null_law().p_values(&squared_distances);
        Self::with_p_values(squared_distances, p_values, calibration, policy)
    }

    pub(crate) fn with_p_values(
        squared_distances: Vec<f64>,
        p_values: Vec<f64>,
        calibration: &Calibration,
        policy: &Policy,
    ) -> Self {
        let null_law = calibration.null_law().clone();
        let findings = Findings::new(&p_values, calibration, policy);
        Self {
            squared_distances,
            p_values,
            null_law,
            causes: Vec::new(),
            findings,
            format_version: FormatVersion::default(),
        }
    }
}

impl Deref for Report {
    type Target = Findings;

    fn deref(&self) -> &Findings {
        &self.findings
    }
}

fn write_threshold<S: Serializer>(threshold: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    AnyFloat(*threshold).serialize(serializer)
}

fn read_threshold<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    AnyFloat::deserialize(deserializer).map(|threshold| threshold.0)
}
