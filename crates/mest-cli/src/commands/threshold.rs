//! `mest threshold`: where a new clean sample gives false alarms at a given rate.

use anyhow::Result;
use ces_models::Field;
use clap::Args;
use mest_core::{Estimator, Location};
use mest_detect::{Statistic, Threshold, ThresholdQuery};
use mest_mahalanobis::{Accuracy, LawChoice, Policy, Source, Tested};
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::global_args::Global;
use crate::output::{self, notice, number};
use crate::progress::Progress;
use crate::testing::{describe_accuracy, parse_rate, probability};

/// A larger standard error in the rate gets a notice.
const NOTABLE_ERROR: f64 = 0.15;

#[derive(Args)]
pub struct ThresholdArgs {
    /// Whether the data is real or complex
    #[arg(long, value_name = "real|complex")]
    field: Field,
    /// The number of variables
    #[arg(long, value_name = "M")]
    dim: usize,
    /// The number of training samples
    #[arg(long, value_name = "K")]
    samples: usize,
    /// The false-alarm rate
    #[arg(long, value_name = "P", default_value_t = Policy::DEFAULT_PFA, value_parser = parse_rate)]
    pfa: f64,
    /// The samples' law: gaussian, student:NU, k:NU, …; or the uncalibrated chi-squared or
    /// beta-prime
    #[arg(long, default_value = "gaussian")]
    law: LawChoice,
    /// The score: the squared distance, or a target detector's
    #[arg(long, value_name = "mahalanobis|anmf|amf|kelly", default_value = "mahalanobis")]
    statistic: String,
    /// For the training samples themselves, instead of a new one
    #[arg(long)]
    in_sample: bool,
    /// The most that the simulation may cost, in 1e11 operations [default: 3, or 12 below 1%]
    #[arg(long, value_name = "WORK")]
    budget: Option<f64>,
    #[command(flatten)]
    estimator: EstimatorArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    threshold: f64,
    relative_error: f64,
    calibration: Source,
    #[serde(flatten)]
    query: &'a ThresholdQuery,
}

impl ThresholdArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let Self { field, dim, samples, pfa, law, .. } = *self;
        let estimator = self.estimator.apply(Estimator::tyler(), &mut Vec::new())?;
        let tested = if self.in_sample { Tested::Training } else { Tested::New };
        let statistic = Statistic::or_distance(&self.statistic)?;
        let query = &ThresholdQuery { field, dim, samples, estimator, law, statistic, tested, pfa };
        let mut accuracy = Accuracy::for_rate(pfa).with_seed(global.seed.unwrap_or_default());
        accuracy.budget = self.budget.unwrap_or(accuracy.budget);
        let Threshold { threshold, relative_error, source, .. } =
            Progress::new("calibrating", None).run(|control| query.answer(accuracy, control))?;
        if relative_error > NOTABLE_ERROR {
            notice("the simulation does not reach this rate, so the threshold is a rough one");
        }
        let report = Report { threshold, relative_error, calibration: source, query };
        output::report(global, &report, |out| {
            let score =
                statistic.map_or("the squared distance".into(), |name| format!("the {name} score"));
            let sample = if self.in_sample { "a training sample" } else { "a new sample" };
            let (method, location) = (&query.estimator.method, &query.estimator.location);
            let location = if *location == Location::Joint { "an estimated" } else { "a known" };
            writeln!(out, "threshold  {}", number(threshold))?;
            writeln!(out, "rate       {} for {score} of {sample}", probability(pfa))?;
            writeln!(out, "law        {law} ({})", describe_accuracy(source, relative_error))?;
            writeln!(out, "estimator  {method}, with {location} location")?;
            writeln!(out, "fitted to  {samples} {field} samples of {dim} variables")
        })
    }
}
