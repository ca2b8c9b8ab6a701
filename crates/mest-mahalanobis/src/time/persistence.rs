//! Alarms on several of the last few rows.
//!
//! The statistic is the K-th smallest of the last N p-values. For independent rows it has a beta law.
//! Rows that depend on each other exceed together, so its law is then learnt from held-out ones.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use ces_models::Scalar;
use mest_core::Samples;

use crate::learn::strata::{Outliers, learn};
use crate::{Calibration, Error, FittedDetector, NullLaw, Report};

/// Each row costs a pass over the last N.
const LONGEST_RUN: usize = 10_000;
/// Runs that overlap say the same, so more scores than this from N rows would feign certainty.
const SCORES_IN_RUN: usize = 3;

/// K of the last N rows. It parses from and prints as `K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Persistence {
    count: usize,
    among: usize,
}

/// Turns a stream's p-values into those of a [`Persistence`], in constant memory.
#[derive(Clone, Debug)]
pub struct Monitor {
    rule: Persistence,
    /// Of the statistic's odds, (1 − p)/p.
    law: NullLaw,
    recent: VecDeque<f64>,
    sorted: Vec<f64>,
}

impl Persistence {
    /// # Errors
    /// Unless 1 ≤ `count` ≤ `among` ≤ 10,000.
    pub fn new(count: usize, among: usize) -> Result<Self, Error> {
        if 1 <= count && count <= among && among <= LONGEST_RUN {
            return Ok(Self { count, among });
        }
        Err(Error::Invalid(format!("{count} of {among} rows: K/N needs 1 ≤ K ≤ N ≤ {LONGEST_RUN}")))
    }
}

impl FromStr for Persistence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = |part: &str| part.trim().parse().ok();
        let parts =
            text.split_once('/').and_then(|(count, among)| number(count).zip(number(among)));
        let (count, among) =
            parts.ok_or_else(|| Error::Invalid("expected K/N, such as 3/5".into()))?;
        Self::new(count, among)
    }
}

impl fmt::Display for Persistence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, self.among)
    }
}

impl Monitor {
    /// The chance that clean rows are as persistently far as those up to one with this p-value.
    /// NaN stands for a row that was not tested, which is not counted.
    pub fn push(&mut self, p_value: f64) -> f64 {
        if p_value.is_nan() {
            return p_value;
        }
        let odds = self.odds(p_value);
        self.law.p_value(odds)
    }

    fn odds(&mut self, p_value: f64) -> f64 {
        let place = |sorted: &[f64], value: f64| sorted.partition_point(|&other| other < value);
        if self.recent.len() == self.rule.among {
            let oldest = self.recent.pop_front().unwrap_or_default();
            self.sorted.remove(place(&self.sorted, oldest));
        }
        self.recent.push_back(p_value);
        self.sorted.insert(place(&self.sorted, p_value), p_value);
        self.sorted.get(self.rule.count - 1).map_or(0.0, |p| (1.0 - p) / p)
    }
}

impl<T: Scalar> FittedDetector<T> {
    /// For a stream that this detector tests. Clean rows are in alarm at the detector's rate.
    ///
    /// # Errors
    /// If the law cannot be learnt.
    pub fn monitor(&self, rule: Persistence) -> Result<Monitor, Error> {
        let Persistence { count, among } = rule;
        let law = NullLaw::scaled_beta_prime((among - count + 1) as f64, count as f64, 1.0);
        let mut monitor = Monitor { rule, law, recent: VecDeque::new(), sorted: Vec::new() };
        if self.held_out.len() > 2 * among {
            let mut rehearsal = monitor.clone();
            let odds = Vec::from_iter(self.held_out.iter().map(|&p| (rehearsal.odds(p), 0)));
            let references = [monitor.law.tabulated()?];
            let apart = odds[among - 1..].iter().step_by((among / SCORES_IN_RUN).max(1));
            let apart = Vec::from_iter(apart.copied());
            monitor.law = learn(&apart, &references, true, Outliers::None)?.laws.remove(0);
        }
        Ok(monitor)
    }

    /// [`Self::test`] for consecutive rows, with the p-values of a [`Monitor`]. The distances stay the
    /// rows' own, and the threshold is the one that K of them must pass.
    ///
    /// # Errors
    /// As [`Self::test`] and [`Self::monitor`].
    pub fn test_persistent(
        &self,
        samples: &Samples<T>,
        rule: Persistence,
    ) -> Result<Report, Error> {
        let (mut monitor, distances) = (self.monitor(rule)?, self.squared_distances(samples)?);
        let own = self.null_law().p_values(&distances);
        let p_values = own.iter().map(|&p| monitor.push(p)).collect();
        let calibration = Calibration::of_one(self.law(), monitor.law);
        let mut report = Report::with_p_values(distances, p_values, &calibration, &self.policy);
        report.findings.threshold = self.null_law().threshold((1.0 + report.threshold).recip());
        report.null_law = self.null_law().clone();
        report.causes = self.causes(samples, &report.outliers)?;
        Ok(report)
    }
}
