//! `mest simulate`: a Monte Carlo study, whole or in ranges of trials that merge.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ces_models::{Coupling, Field, Law};
use clap::Args;
use mest_core::{Control, Estimator};
use mest_io::Destination;
use mest_sim::{Failures, Figure, Results, Study};
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::global_args::Global;
use crate::output::{self, notice, number, write_table};
use crate::progress::Progress;

/// Results are saved after this many equal parts of a run, but no more often than the interval.
const PARTS: u64 = 64;
const SAVE_INTERVAL: Duration = Duration::from_secs(2);
/// A smaller part would leave threads idle.
const SMALLEST_PART: u64 = 1024;

#[derive(Args)]
pub struct SimulateArgs {
    /// A study as TOML. Options replace its values
    #[arg(value_name = "STUDY.toml")]
    file: Option<PathBuf>,
    /// Whether the data is real or complex
    #[arg(long, value_name = "real|complex")]
    field: Option<Field>,
    /// The number of variables
    #[arg(long, value_name = "M")]
    dim: Option<usize>,
    /// The number of samples in a trial
    #[arg(long, value_name = "K")]
    samples: Option<usize>,
    /// The samples' law [default: gaussian]
    #[arg(long)]
    law: Option<Law>,
    /// How a sample's radius depends on its Gaussian core's [default: texture, where there is one]
    #[arg(long, value_name = "texture|independent")]
    coupling: Option<Coupling>,
    /// The true scatter is RHO^|i-j| [default: 0]
    #[arg(long, value_name = "RHO", allow_hyphen_values = true)]
    correlation: Option<f64>,
    /// The number of trials [default: 10000]
    #[arg(long, value_name = "N")]
    trials: Option<u64>,
    /// Run only the trials from START up to END, counted from 0
    #[arg(long, value_name = "START..END", value_parser = parse_range)]
    range: Option<Range<u64>>,
    /// Merge saved results, and run nothing
    #[arg(long, value_name = "RESULTS.json", num_args = 1.., conflicts_with_all = ["file", "field", "dim", "samples", "law", "coupling", "correlation", "trials", "range", "EstimatorArgs"])]
    merge: Vec<PathBuf>,
    /// Save the results as they come, and go on from those that are there
    #[arg(short, long, value_name = "RESULTS.json")]
    output: Option<PathBuf>,
    #[command(flatten)]
    estimator: EstimatorArgs,
}

#[derive(Serialize)]
struct Report<'a> {
    study: &'a Study,
    trials: u64,
    ranges: &'a [Range<u64>],
    failures: &'a Failures,
    figures: [Figure; 5],
}

fn parse_range(text: &str) -> Result<Range<u64>, &'static str> {
    let range = || {
        let (start, end) = text.split_once("..").or_else(|| text.split_once(':'))?;
        Some(start.trim().parse().ok()?..end.trim().parse().ok()?)
            .filter(|range| range.start < range.end)
    };
    range().ok_or("expected a range of trials such as 0..5000")
}

impl SimulateArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources: Vec<PathBuf> = self.file.iter().chain(&self.merge).cloned().collect();
        let study = self.merge.is_empty().then(|| self.study(global, &mut sources)).transpose()?;
        let destination = output::destination(self.output.as_ref(), &["json"], &sources)?;
        let results = match &study {
            Some(study) => self.simulate(study, destination.as_ref())?,
            None => merge(&self.merge, destination.as_ref())?,
        };
        save(destination.as_ref(), &results)?;
        if results.failures().count > 0 {
            notice(format_args!("{}; the figures leave them out", results.failures()));
        }
        let report = Report {
            study: results.study(),
            trials: results.trials(),
            ranges: results.ranges(),
            failures: results.failures(),
            figures: results.figures(),
        };
        output::report(global, &report, |out| report.write(out))
    }

    fn study(&self, global: &Global, sources: &mut Vec<PathBuf>) -> Result<Study> {
        let mut study: Study = match (&self.file, self.field, self.dim, self.samples) {
            (Some(path), ..) => {
                let read = || anyhow::Ok(toml::from_str(&std::fs::read_to_string(path)?)?);
                read().with_context(|| path.display().to_string())?
            }
            (None, Some(field), Some(dim), Some(samples)) => {
                Study::new(Estimator::tyler(), Law::Gaussian, field, dim, samples)
            }
            _ => bail!("give a study's TOML file, or else --field, --dim and --samples"),
        };

        let trials = self.trials.unwrap_or(study.trials);
        ensure!(trials > 0, "a study needs at least one trial");
        ensure!(
            self.range.as_ref().is_none_or(|range| range.end <= trials),
            "--range goes past the study's {trials} trials: raise --trials"
        );
        study.field = self.field.unwrap_or(study.field);
        study.dim = self.dim.unwrap_or(study.dim);
        study.samples = self.samples.unwrap_or(study.samples);
        study.law = self.law.unwrap_or(study.law);
        study.coupling = self.coupling.or(study.coupling);
        study.correlation = self.correlation.unwrap_or(study.correlation);
        study.seed = global.seed.unwrap_or(study.seed);
        study.estimator = self.estimator.apply(study.estimator, sources)?;
        Ok(study.with_trials(trials))
    }

    fn simulate(&self, study: &Study, destination: Option<&Destination>) -> Result<Results> {
        let mut results = study.run_range(0..0, &Control::default())?;
        keep_saved(&mut results, destination)?;
        let missing = results.missing(self.range.clone().unwrap_or(0..study.trials));
        let total: u64 = missing.iter().map(|range| range.end - range.start).sum();
        let step = total.div_ceil(PARTS).next_multiple_of(SMALLEST_PART).max(1);
        let mut saved = Instant::now();
        Progress::new("simulating", Some(total as usize)).run(|control| {
            for range in missing {
                for start in range.clone().step_by(step as usize) {
                    let part = start..range.end.min(start.saturating_add(step));
                    results.merge(study.run_range(part, control)?)?;
                    if saved.elapsed() > SAVE_INTERVAL {
                        save(destination, &results)?;
                        saved = Instant::now();
                    }
                }
            }
            Ok(results)
        })
    }
}

fn read_results(path: &Path) -> Result<Results> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("{} holds no results of mest simulate", path.display()))
}

/// Adds the trials that the destination holds, unless `results` has them all.
fn keep_saved(results: &mut Results, destination: Option<&Destination>) -> Result<()> {
    let Some(path) = destination.map(Destination::path).filter(|path| path.is_file()) else {
        return Ok(());
    };
    let saved = read_results(path)?;
    let is_known = |range: &Range<u64>| results.missing(range.clone()).is_empty();
    if saved.study() != results.study() || !saved.ranges().iter().all(is_known) {
        let (trials, path) = (saved.trials(), path.display());
        results
            .merge(saved)
            .with_context(|| format!("{path} holds other results, which would be lost"))?;
        notice(format_args!("going on from the {trials} trials in {path}"));
    }
    Ok(())
}

fn merge(paths: &[PathBuf], destination: Option<&Destination>) -> Result<Results> {
    let mut results = read_results(&paths[0])?;
    for path in &paths[1..] {
        results.merge(read_results(path)?).with_context(|| path.display().to_string())?;
    }
    keep_saved(&mut results, destination)?;
    Ok(results)
}

fn save(destination: Option<&Destination>, results: &Results) -> Result<()> {
    let write = |to: &Destination| to.write_with(|out| output::write_json(out, results));
    Ok(destination.into_iter().try_for_each(write)?)
}

impl Report<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Study { field, dim, samples, law, estimator, trials, .. } = self.study;
        writeln!(out, "estimator  {}", estimator.method)?;
        writeln!(out, "data       {law}, {samples} {field} samples of {dim} variables")?;
        writeln!(
            out,
            "trials     {} of {trials}, of which {} failed\n",
            self.trials, self.failures.count
        )?;
        let mut table = vec![["", "simulated", "limit in theory"].map(String::from).to_vec()];
        let measured = self.figures.iter().filter(|figure| !figure.simulated.value.is_nan());
        table.extend(measured.map(|Figure { name, simulated, theory, .. }| {
            vec![name.to_string(), simulated.to_string(), theory.map_or("none".into(), number)]
        }));
        write_table(out, &table)
    }
}
