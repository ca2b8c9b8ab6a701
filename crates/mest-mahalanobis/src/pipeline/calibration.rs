//! From scores to p-values.

use std::fmt;

use ces_models::Law;
use mest_core::FormatVersion;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::stratum::{class_of, size_of};
use crate::{Error, LawChoice, NullLaw, Source};

/// The law of clean rows' scores, for each stratum. It serialises with a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SavedCalibration")]
pub struct Calibration {
    format_version: FormatVersion<2>,
    law: LawChoice,
    /// In ascending order of the strata's sizes.
    laws: Vec<(u32, NullLaw)>,
    /// Whether the scores end at 1, and the laws are of their odds.
    is_bounded: bool,
    /// By which each class's scores are divided.
    scales: Vec<f64>,
    /// For scores with a sign, the share that is positive. The laws are of those.
    positive_share: Option<f64>,
    /// The largest p-value beyond a gap.
    gap: Option<f64>,
    /// The law of the inverse of clean rows' p-values, among which a conformal one is a rank.
    ranks: Option<NullLaw>,
    /// Whether only the lower scores are expected to follow the laws.
    pub(crate) is_of_bulk: bool,
}

impl Calibration {
    pub(crate) fn new(law: LawChoice, laws: Vec<(u32, NullLaw)>, is_bounded: bool) -> Self {
        let format_version = FormatVersion::default();
        Self {
            format_version,
            law,
            laws,
            is_bounded,
            scales: Vec::new(),
            positive_share: None,
            gap: None,
            ranks: None,
            is_of_bulk: false,
        }
    }

    /// For rows that all have the same law, and any stratum stands for them.
    pub(crate) fn of_one(law: LawChoice, null_law: NullLaw) -> Self {
        Self::new(law, vec![(0, null_law)], false)
    }

    pub(crate) fn with_gap(self, gap: Option<f64>) -> Self {
        Self { gap, ..self }
    }

    pub(crate) fn of_bulk(self) -> Self {
        Self { is_of_bulk: true, ..self }
    }

    pub(crate) fn named(self, law: LawChoice) -> Self {
        Self { law, ..self }
    }

    pub(crate) fn with_scales(self, scales: Vec<f64>) -> Self {
        Self { scales, ..self }
    }

    pub(crate) fn with_positive_share(self, positive_share: Option<f64>) -> Self {
        Self { positive_share, ..self }
    }

    pub(crate) fn ranked_among(
        self,
        clean: impl Iterator<Item = (f64, u32)>,
        pfa: f64,
    ) -> Result<Self, Error> {
        let inverse =
            |(score, stratum)| self.p_value(score, stratum).max(f64::MIN_POSITIVE).recip();
        let clean: Vec<f64> = clean.filter(|(score, _)| !score.is_nan()).map(inverse).collect();
        Ok(Self { ranks: Some(NullLaw::conformal_for_rate(&clean, pfa)?), ..self })
    }

    /// The law that was given, or the likeliest of those that the scores bear out. It is never
    /// [`LawChoice::Auto`].
    pub fn law(&self) -> LawChoice {
        self.law
    }

    /// The probability that a clean row of this stratum scores as high. It is NaN for NaN, and for
    /// a stratum that no row had.
    #[inline]
    pub fn p_value(&self, score: f64, stratum: u32) -> f64 {
        let found = self.laws.binary_search_by_key(&size_of(stratum), |law| law.0);
        let size = if self.positive_share.is_some() { score.abs() } else { score };
        let size = Self::unbounded(size, self.is_bounded) / self.scale(stratum);
        let tail = found.map_or(f64::NAN, |index| self.laws[index].1.p_value(size));
        let p = match self.positive_share {
            Some(share) if score < 0.0 => 1.0 - (1.0 - share) * tail,
            share => share.unwrap_or(1.0) * tail,
        };
        self.ranks.as_ref().map_or(p, |ranks| ranks.p_value(p.recip()))
    }

    /// Sets each of `p_values` by [`Self::p_value`].
    pub fn fill_p_values(&self, scores: &[f64], strata: &[u32], p_values: &mut [f64]) {
        for ((p_value, &score), &stratum) in p_values.iter_mut().zip(scores).zip(strata) {
            *p_value = self.p_value(score, stratum);
        }
    }

    /// The score whose p-value is `pfa` in the largest stratum, and in class 0.
    pub fn threshold(&self, pfa: f64) -> f64 {
        self.threshold_in(pfa, self.laws.last().map_or(0, |law| law.0))
    }

    /// The same in any stratum that some row had. For a score with a sign, it is not below zero.
    pub fn threshold_in(&self, pfa: f64, stratum: u32) -> f64 {
        let pfa = self.ranks.as_ref().map_or(pfa, |ranks| ranks.threshold(pfa).recip());
        let odds = match self.among_positive(pfa) {
            1.0.. => 0.0,
            tail => self.law_of(size_of(stratum)).threshold(tail) * self.scale(stratum),
        };
        if self.is_bounded { (1.0 + odds.recip()).recip() } else { odds }
    }

    /// As [`NullLaw::relative_error`], in the largest stratum.
    pub fn relative_error(&self, pfa: f64) -> f64 {
        match &self.ranks {
            Some(ranks) => ranks.relative_error(pfa),
            None => self.null_law().relative_error(self.among_positive(pfa).min(1.0 - 1e-9)),
        }
    }

    fn among_positive(&self, pfa: f64) -> f64 {
        pfa / self.positive_share.unwrap_or(1.0)
    }

    #[inline]
    fn scale(&self, stratum: u32) -> f64 {
        self.scales.get(class_of(stratum)).copied().unwrap_or(1.0)
    }

    /// How the laws were found.
    pub fn source(&self) -> Source {
        self.ranks.as_ref().unwrap_or(self.null_law()).source()
    }

    /// The largest stratum's.
    pub(crate) fn null_law(&self) -> &NullLaw {
        &self.laws.last().expect("there is a stratum").1
    }

    /// That of a stratum which some row had.
    pub(crate) fn law_of(&self, stratum: u32) -> &NullLaw {
        self.laws.iter().find(|law| law.0 == stratum).map_or(self.null_law(), |law| &law.1)
    }

    pub(crate) fn gap(&self) -> Option<f64> {
        self.gap.map(|gap| gap * self.positive_share.unwrap_or(1.0))
    }

    /// A score on a scale without an upper end, which laws are tabulated on.
    #[inline]
    pub(crate) fn unbounded(score: f64, is_bounded: bool) -> f64 {
        if is_bounded { score / (1.0 - score) } else { score }
    }
}

impl fmt::Display for Calibration {
    /// The law's name, or `conformal`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.source() == Source::Conformal { f.write_str("conformal") } else { self.law.fmt(f) }
    }
}

#[derive(Deserialize)]
struct SavedCalibration {
    #[serde(default, rename = "format_version")]
    _version: FormatVersion<2>,
    #[serde(deserialize_with = "some_laws")]
    laws: Vec<(u32, NullLaw)>,
    #[serde(default)]
    scales: Vec<f64>,
    positive_share: Option<f64>,
    #[serde(default)]
    is_of_bulk: bool,
    #[serde(flatten)]
    rest: ByVersion,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum ByVersion {
    Second { law: LawChoice, is_bounded: bool, gap: Option<f64>, ranks: Option<NullLaw> },
    First { basis: FirstBasis, statistic: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FirstBasis {
    Model(Law),
    Learnt(IgnoredAny),
}

fn some_laws<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<(u32, NullLaw)>, D::Error> {
    let laws = Some(Vec::deserialize(from)?).filter(|laws| !laws.is_empty());
    laws.ok_or_else(|| serde::de::Error::custom("a calibration needs a law"))
}

impl From<SavedCalibration> for Calibration {
    fn from(saved: SavedCalibration) -> Self {
        let SavedCalibration { laws, scales, positive_share, is_of_bulk, rest, .. } = saved;
        match rest {
            ByVersion::Second { law, is_bounded, gap, ranks } => Self {
                scales,
                positive_share,
                gap,
                ranks,
                is_of_bulk,
                ..Self::new(law, laws, is_bounded)
            },
            ByVersion::First { basis, statistic } => {
                let law = match basis {
                    FirstBasis::Model(law) => LawChoice::Known(law),
                    FirstBasis::Learnt(_) => LawChoice::Empirical,
                };
                Self::new(law, laws, statistic.is_some_and(|name| name != "amf"))
            }
        }
    }
}
