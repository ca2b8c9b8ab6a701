//! What a study has measured so far.

use std::ops::Range;

use mest_core::FormatVersion;
use mest_theory::Coefficients;
use serde::{Deserialize, Serialize};

use crate::{Accumulator, Estimate, Failures, Moments, Outcome, Scaling, SimError, Study};

/// The three kinds of product of two entries whose mean is not zero (Remark III.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pattern {
    pub diagonal: Moments,
    pub off_diagonal: Moments,
    pub diagonal_pair: Moments,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProductMoments {
    pub about_truth: Pattern,
    pub about_core_scm: Pattern,
}

impl Accumulator for ProductMoments {
    fn merge(&mut self, later: Self) {
        for (pattern, later) in [
            (&mut self.about_truth, later.about_truth),
            (&mut self.about_core_scm, later.about_core_scm),
        ] {
            pattern.diagonal.merge(later.diagonal);
            pattern.off_diagonal.merge(later.off_diagonal);
            pattern.diagonal_pair.merge(later.diagonal_pair);
        }
    }
}

/// One coefficient, simulated and predicted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figure {
    /// Its field in [`Coefficients`].
    pub name: &'static str,
    /// K times the mean product of whitened entries, about the limits that theory gives them.
    pub simulated: Estimate,
    /// The limit for large K, if the estimator has a theory under the study's law.
    pub theory: Option<f64>,
}

/// The results of some or all of a [`Study`]'s trials. They can be stored, and merged with others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SavedResults")]
pub struct Results {
    /// Stays 1 where the trials are of version 1's MCD, which searched less and had no factor.
    version: FormatVersion<2>,
    study: Study,
    /// Ascending, with gaps between them.
    ranges: Vec<Range<u64>>,
    scaling: Scaling,
    theory: Option<Coefficients>,
    failures: Failures,
    #[serde(rename = "tally")]
    products: ProductMoments,
}

#[derive(Deserialize)]
struct SavedResults {
    version: FormatVersion<2>,
    study: Study,
    ranges: Vec<Range<u64>>,
    scaling: Scaling,
    theory: Option<Coefficients>,
    failures: Failures,
    tally: ProductMoments,
}

impl From<SavedResults> for Results {
    /// All stored results are read through here, where an older version is upgraded.
    fn from(stored: SavedResults) -> Self {
        let SavedResults { version, study, ranges, scaling, theory, failures, tally } = stored;
        let is_outdated = study.estimator.method.is_high_breakdown();
        let version = if is_outdated { version } else { FormatVersion::default() };
        Self { version, study, ranges, scaling, theory, failures, products: tally }
    }
}

impl Results {
    pub(crate) fn new(
        study: Study,
        trials: Range<u64>,
        scaling: Scaling,
        theory: Option<Coefficients>,
        outcome: Outcome<ProductMoments>,
    ) -> Self {
        let ranges = Vec::from_iter((!trials.is_empty()).then_some(trials));
        Self {
            version: FormatVersion::default(),
            study,
            ranges,
            scaling,
            theory,
            failures: outcome.failures,
            products: outcome.value,
        }
    }

    /// The study that these are results of.
    pub fn study(&self) -> &Study {
        &self.study
    }

    /// The trials that were run, failed ones included.
    pub fn ranges(&self) -> &[Range<u64>] {
        &self.ranges
    }

    /// How many trials were run, failed ones included.
    pub fn trials(&self) -> u64 {
        self.ranges.iter().map(|range| range.end.saturating_sub(range.start)).sum()
    }

    /// The parts of `wanted` that are still to be run.
    pub fn missing(&self, wanted: Range<u64>) -> Vec<Range<u64>> {
        let starts = [0].into_iter().chain(self.ranges.iter().map(|range| range.end));
        let ends = self.ranges.iter().map(|range| range.start).chain([u64::MAX]);
        starts
            .zip(ends)
            .map(|(start, end)| start.max(wanted.start)..end.min(wanted.end))
            .filter(|gap| !gap.is_empty())
            .collect()
    }

    /// The trials that gave no estimate. The figures leave them out.
    pub fn failures(&self) -> &Failures {
        &self.failures
    }

    /// ϑ₁, ϑ₂, σ₁, σ₂ and φ, in that order. With one variable, only φ can be measured, and the
    /// others are NaN. φ is measured as d₁, the variance of a diagonal entry.
    pub fn figures(&self) -> [Figure; 5] {
        let figure = |name, moments: Moments, limit: fn(&Coefficients) -> f64| Figure {
            name,
            simulated: moments.mean().scaled(self.study.samples as f64),
            theory: self.theory.as_ref().map(limit),
        };
        let ProductMoments { about_truth, about_core_scm } = self.products;
        [
            figure("theta1", about_truth.off_diagonal, |theory| theory.theta1),
            figure("theta2", about_truth.diagonal_pair, |theory| theory.theta2),
            figure("sigma1", about_core_scm.off_diagonal, |theory| theory.sigma1),
            figure("sigma2", about_core_scm.diagonal_pair, |theory| theory.sigma2),
            figure("phi", about_core_scm.diagonal, |theory| theory.phi),
        ]
    }

    /// Adds the results of other trials of the same study, in any order.
    ///
    /// # Errors
    /// If the studies differ in more than their number of trials, if a trial is in both, or if
    /// only one comes from the first release's MCD, S or MM.
    /// `self` is then unchanged.
    pub fn merge(&mut self, other: Self) -> Result<(), SimError> {
        let but_for_trials = |study: &Study| Study {
            trials: 0,
            coupling: study.radial().ok().map(|law| law.coupling()),
            ..study.clone()
        };
        if but_for_trials(&self.study) != but_for_trials(&other.study) {
            return Err(SimError::DifferentStudies);
        }
        if self.version != other.version {
            return Err(SimError::DifferentSearches);
        }
        let mut all = [self.ranges.as_slice(), &other.ranges].concat();
        all.sort_by_key(|range| range.start);
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for range in all {
            match ranges.last_mut() {
                Some(last) if range.start < last.end => {
                    return Err(SimError::Overlap(range.start..range.end.min(last.end)));
                }
                Some(last) if range.start == last.end => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        self.ranges = ranges;
        self.study.trials = self.study.trials.max(other.study.trials);
        self.failures.merge(other.failures);
        self.products.merge(other.products);
        Ok(())
    }
}
