//! `mest threshold`: where a new clean sample gives false alarms at a given rate.

use anyhow::{Context, Result, anyhow, ensure};
use ces_models::{Field, Scatter};
use clap::Args;
use mest_core::{Estimator, Location, MAX_DIM};
use mest_detect::{
    Design, DetectError, Performance, Statistic, Swerling, Threshold, ThresholdQuery,
};
use mest_mahalanobis::{Accuracy, LawChoice, Policy, Source, Tested};
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::global_args::Global;
use crate::input::library::Library;
use crate::input::option_files::read_scatter;
use crate::output::{self, notice, number, write_table};
use crate::progress::Progress;
use crate::steering_args::SteeringArgs;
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
    /// The clutter's scatter, which matters with shrinkage, loading, a low rank or a bank
    #[arg(long, value_name = "FILE[:VAR]|identity")]
    scatter: Option<String>,
    /// What a target adds, or a bank of such signatures
    #[arg(long, value_name = "FILE[:VAR]", conflicts_with = "steering")]
    target: Option<String>,
    #[command(flatten)]
    steering: SteeringArgs,
    /// The number of channels that --spatial steers
    #[arg(long, value_name = "N", requires = "spatial")]
    channels: Option<usize>,
    /// Give the chance of detecting targets of these SNRs, in decibels after whitening
    #[arg(long, value_name = "DB,DB", value_delimiter = ',', allow_hyphen_values = true)]
    snr: Vec<f64>,
    /// Whether a target's amplitude is steady (0), or Gaussian (1)
    #[arg(long, value_name = "0|1", default_value = "0", requires = "snr")]
    swerling: Swerling,
    #[command(flatten)]
    estimator: EstimatorArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    threshold: f64,
    relative_error: f64,
    calibration: Source,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    detection_probabilities: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    detection_errors: Vec<f64>,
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
        let design = self.design()?;
        let Performance { threshold, detection, .. } = Progress::new("calibrating", None)
            .run(|control| query.answer_for(&design, accuracy, control))
            .map_err(with_options)?;
        let Threshold { threshold, relative_error, source, .. } = threshold;
        if relative_error > NOTABLE_ERROR {
            notice("the simulation does not reach this rate, so the threshold is a rough one");
        }
        let (detection_probabilities, detection_errors) =
            detection.iter().map(|point| (point.probability, point.standard_error)).unzip();
        let report = Report {
            threshold,
            relative_error,
            calibration: source,
            detection_probabilities,
            detection_errors,
            query,
        };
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
            if let Some(loading) = query.estimator.loading {
                writeln!(out, "loading    {} dB above the noise floor", loading.decibels)?;
            }
            writeln!(out, "fitted to  {samples} {field} samples of {dim} variables")?;
            if detection.is_empty() {
                return Ok(());
            }
            let mut rows = vec![["SNR, dB", "detected", "standard error"].map(String::from).into()];
            rows.extend(detection.iter().map(|own| {
                vec![
                    own.snr.to_string(),
                    format!("{:.4}", own.probability),
                    format!("{:.4}", own.standard_error),
                ]
            }));
            writeln!(out)?;
            write_table(out, &rows)
        })
    }

    fn design(&self) -> Result<Design> {
        let (mut design, sources) = (Design::default(), &mut Vec::new());
        let scatter = self.scatter.as_ref().map(|name| match name.as_str() {
            "identity" => Ok(Scatter::identity(self.dim.clamp(1, MAX_DIM))),
            file => read_scatter(file, sources),
        });
        design.scatter = scatter.transpose().context("--scatter")?;
        if let Some(name) = &self.target {
            design.signatures = Library::of_length(name, self.dim, sources).context("--target")?;
        }
        ensure!(
            self.steering.spatial.is_empty() || self.channels.is_some(),
            "--spatial needs --channels"
        );
        if let Some(steering) = self.steering.steering(self.channels.unwrap_or(1)) {
            design.signatures = steering.target(self.dim)?.signatures;
        }
        (design.snrs, design.swerling) = (self.snr.clone(), self.swerling);
        Ok(design)
    }
}

fn with_options(error: DetectError) -> anyhow::Error {
    match error {
        DetectError::NeedsScatter(_) => anyhow!("{error} (--scatter FILE, or --scatter identity)"),
        DetectError::NeedsSignature => anyhow!("{error} (--target FILE, or --doppler F)"),
        _ => error.into(),
    }
}
