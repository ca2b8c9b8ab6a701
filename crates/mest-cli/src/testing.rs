//! What the commands that test rows share: their options, and the report of their findings.

use std::io::{self, Write};

use clap::Args;
use mest_mahalanobis::{Correction, Findings, Groups, LawChoice, Policy, SelfCheck, Source};
use serde::Serialize;

use crate::global_args::Global;
use crate::output::{counted, number, write_table};

#[derive(Args)]
pub struct PolicyArgs {
    /// The false-alarm rate: the share of clean rows that is flagged [default: 0.01]
    #[arg(long, value_name = "P", value_parser = parse_rate)]
    pfa: Option<f64>,
    /// The clean rows' law: auto, gaussian, student:NU, k:NU, …; or the uncalibrated chi-squared
    /// or beta-prime
    #[arg(long, default_value_t)]
    law: LawChoice,
    /// Make --pfa the chance of any false alarm (fwer), or their share of the flagged rows (fdr)
    /// [default: none]
    #[arg(long, value_name = "none|fwer|fdr")]
    correction: Option<Correction>,
    /// Rows beyond a deep gap are a second population if they are over a quarter of all (auto), or
    /// are flagged whatever their number (flag)
    #[arg(long, value_name = "auto|flag", default_value = "auto")]
    groups: Groups,
}

impl PolicyArgs {
    pub fn policy(&self, global: &Global) -> Policy {
        let mut policy = Policy::default();
        ((policy.pfa, policy.correction), policy.law) = (self.rate_or(&policy), self.law);
        (policy.groups, policy.seed) = (self.groups, global.seed.unwrap_or_default());
        policy
    }

    /// The rate and the correction that are given, or else those of `other`.
    pub fn rate_or(&self, other: &Policy) -> (f64, Correction) {
        (self.pfa.unwrap_or(other.pfa), self.correction.unwrap_or(other.correction))
    }
}

/// The part of a report that says how rows were tested.
#[derive(Serialize)]
pub struct Tested<'a> {
    law: String,
    calibration: Source,
    pfa: f64,
    correction: Correction,
    threshold: f64,
    relative_error: f64,
    self_check: &'a SelfCheck,
    #[serde(skip)]
    option: LawChoice,
    #[serde(skip)]
    pub findings: &'a Findings,
}

impl<'a> Tested<'a> {
    pub fn new(findings: &'a Findings, policy: &Policy) -> Self {
        Self {
            law: findings.law_name(),
            calibration: findings.source,
            pfa: policy.pfa,
            correction: policy.correction,
            threshold: findings.threshold,
            relative_error: findings.relative_error,
            self_check: &findings.self_check,
            option: policy.law,
            findings,
        }
    }

    /// The law, the threshold, and how many of the `tested` rows are flagged.
    pub fn write(&self, out: &mut dyn Write, tested: usize, noun: &str) -> io::Result<()> {
        let origin = match self.option {
            _ if self.calibration == Source::Conformal => "",
            LawChoice::Known(_) => "",
            option if option.is_learnt() => ", learnt from the data",
            _ => ", not calibrated",
        };
        writeln!(out, "law         {}{origin}", self.law)?;
        let (rate, chance) = match self.correction {
            Correction::None => (
                "false-alarm rate",
                format!(" (chance alone gives {:.1})", self.pfa * tested as f64),
            ),
            Correction::Fwer => ("family-wise error rate", String::new()),
            Correction::Fdr => ("false discovery rate", String::new()),
        };
        let accuracy = describe_accuracy(self.calibration, self.relative_error);
        let (threshold, pfa) = (number(self.threshold), probability(self.pfa));
        writeln!(out, "threshold   {threshold} for a {rate} of {pfa} ({accuracy})")?;
        write!(
            out,
            "flagged     {} of {}{chance}",
            self.findings.outliers.len(),
            counted(tested, noun)
        )
    }

    pub fn write_self_check(&self, out: &mut dyn Write, noun: &str) -> io::Result<()> {
        let SelfCheck { rates, apart, verdict, .. } = self.self_check;
        let line = |label: &str, shares: Vec<f64>| {
            let cells = shares.into_iter().map(|share| format!("{:.1}%", 100.0 * share));
            [label.into()].into_iter().chain(cells).collect()
        };
        let nominal = line("nominal tail", rates.iter().map(|rate| rate.nominal).collect());
        let realised = line("realised", rates.iter().map(|rate| rate.realised).collect());
        write_table(out, &[nominal, realised])?;
        match *apart {
            0 => writeln!(out, "self-check: {verdict}"),
            apart => {
                writeln!(out, "self-check, without {} far outside: {verdict}", counted(apart, noun))
            }
        }
    }
}

/// A fraction such as 0.01, or a percentage such as 1%.
pub fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    let rate = rate.ok().filter(|&rate| rate > 0.0 && rate < 1.0);
    rate.ok_or("expected a rate between 0 and 1, such as 0.01 or 1%")
}

/// Three significant digits.
pub fn probability(p: f64) -> String {
    let short: f64 = format!("{p:.2e}").parse().unwrap_or(p);
    if short == 0.0 || short >= 1e-3 { short.to_string() } else { format!("{short:e}") }
}

/// How a threshold was found, and how exact its rate is.
pub fn describe_accuracy(source: impl std::fmt::Display, relative_error: f64) -> String {
    if relative_error > 0.0 {
        format!("{source}, with a standard error of {:.1}% in the rate", 100.0 * relative_error)
    } else {
        source.to_string()
    }
}
