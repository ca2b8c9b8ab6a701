//! `mest sphericity`, `mest equal-scatter` and `mest sources`: questions about a scatter.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Estimator, Location};
use mest_inference::{Compared, Inference, InferenceError, TestResult, Tester};
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::fitting::{Skipped, explain, explain_inference};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::input::option_files::read_vector;
use crate::output::{self, counted, list, number};
use crate::progress::Progress;
use crate::testing::probability;

#[derive(Args)]
pub struct SphericityArgs {
    /// A table, or any file that `fit` takes
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    tester: TesterArgs,
}

#[derive(Args)]
pub struct EqualScatterArgs {
    /// Independent samples of the same variables
    #[arg(value_name = "FILE[:VAR]", num_args = 2.., required = true, conflicts_with_all = ["mask", "weights"])]
    files: Vec<String>,
    /// Compare the scatters up to a factor, so that each file may have its own size and tails
    #[arg(long)]
    shape: bool,
    #[command(flatten)]
    tester: TesterArgs,
}

#[derive(Args)]
struct TesterArgs {
    /// Take the location as zero
    #[arg(long)]
    zero_mean: bool,
    /// Take the location as known: numbers separated by commas, or a file
    #[arg(
        long,
        value_name = "VALUES|FILE",
        allow_hyphen_values = true,
        conflicts_with = "zero_mean"
    )]
    location: Option<String>,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Args)]
pub struct SourcesArgs {
    /// Snapshots of an array, one to a row
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct TestReport {
    hypothesis: &'static str,
    field: Field,
    columns: Vec<String>,
    #[serde(flatten)]
    result: TestResult,
}

#[derive(Serialize)]
struct SourcesReport<'a> {
    estimator: &'a Estimator,
    sources: usize,
    equivalent_samples: f64,
    eigenvalues: Vec<f64>,
}

impl SphericityArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        self.tester.run(&[self.tester.input.load(&self.files)?], None, global)
    }
}

impl EqualScatterArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let load = |name: &String| self.tester.input.load_one_of(name, false, Ok);
        let mut inputs = self.files.iter().map(load).collect::<Result<Vec<_>>>()?;
        let (names, field) = (inputs[0].dataset.column_names.clone(), inputs[0].field());
        for (file, input) in self.files.iter().zip(&mut inputs).skip(1) {
            ensure!(input.field() == field, "only one of {file} and {} is complex", self.files[0]);
            input
                .arrange_as(&names)
                .with_context(|| format!("{file} does not go with {}", self.files[0]))?;
        }
        let compared = if self.shape { Compared::Shape } else { Compared::Scatter };
        self.tester.run(&inputs, Some(compared), global)
    }
}

impl TesterArgs {
    /// A test of sphericity, unless something is `compared`.
    fn run(&self, inputs: &[Input], compared: Option<Compared>, global: &Global) -> Result<()> {
        let location = match &self.location {
            Some(values) => {
                Location::Known(read_vector(values, &mut Vec::new()).context("--location")?)
            }
            None if self.zero_mean => Location::Zero,
            None => Location::Joint,
        };
        let tester =
            Tester::new().with_location(location).with_seed(global.seed.unwrap_or_default());
        let field = inputs[0].field();
        let result = match field {
            Field::Real => test::<f64>(&tester, inputs, compared),
            Field::Complex => test::<Complex64>(&tester, inputs, compared),
        }?;
        for (notices, input) in result.notices.iter().zip(inputs) {
            Skipped::of_test(input, Vec::new(), notices.clone());
        }
        let hypothesis = match compared {
            None => "sphericity",
            Some(Compared::Shape) => "equal shape",
            Some(Compared::Scatter) => "equal scatter",
        };
        let report = TestReport { hypothesis, field, columns: inputs[0].column_names(), result };
        output::report(global, &report, |out| report.write(&inputs[0], out))
    }
}

fn test<T: FileScalar>(
    tester: &Tester,
    inputs: &[Input],
    compared: Option<Compared>,
) -> Result<TestResult> {
    let samples = Vec::from_iter(inputs.iter().map(Input::samples::<T>));
    let result = Progress::new("testing", None).run(|control| match compared {
        None => tester.sphericity(&samples[0], control),
        Some(compared) => tester.equal_scatter(&samples, compared, control),
    });
    let explain = |index: usize, error| explain(error, &inputs[index], &samples[index], None);
    result.map_err(|error| match error {
        InferenceError::Fit(error) => explain(0, error),
        InferenceError::Sample { index, error } => {
            explain(index, error).context(format!("file {}", index + 1))
        }
        other => other.into(),
    })
}

impl TestReport {
    fn write(&self, input: &Input, out: &mut dyn Write) -> io::Result<()> {
        let TestResult { p_value, statistic, degrees_of_freedom, trials, ref samples_used, .. } =
            self.result;
        writeln!(out, "hypothesis  {}", self.hypothesis)?;
        writeln!(out, "columns     {}", input.describe_columns())?;
        writeln!(
            out,
            "samples     {}, {}",
            list(samples_used.iter().map(usize::to_string), 20),
            self.field
        )?;
        writeln!(
            out,
            "statistic   {}, on {} of freedom",
            number(statistic),
            counted(degrees_of_freedom, "degree")
        )?;
        match trials {
            0 => writeln!(out, "p-value     {}", probability(p_value)),
            _ => writeln!(
                out,
                "p-value     {}, from {trials} simulated copies",
                probability(p_value)
            ),
        }
    }
}

impl SourcesArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let estimator = self.estimator.apply(Estimator::tyler(), &mut Vec::new())?;
        let input = self.input.load(&self.files)?;
        let report = match input.field() {
            Field::Real => count::<f64>(&estimator, &input),
            Field::Complex => count::<Complex64>(&estimator, &input),
        }?;
        output::report(global, &report, |out| {
            let decibels = |value: &f64| format!("{:.1}", 10.0 * value.log10());
            writeln!(out, "estimator    {}", estimator.method)?;
            writeln!(out, "worth        {:.0} Gaussian samples", report.equivalent_samples)?;
            writeln!(out, "eigenvalues  {} dB", list(report.eigenvalues.iter().map(decibels), 32))?;
            writeln!(out, "sources      {}", report.sources)
        })
    }
}

fn count<'a, T: FileScalar>(estimator: &'a Estimator, input: &Input) -> Result<SourcesReport<'a>> {
    let samples = input.samples::<T>().with_missing(mest_core::Missing::Drop);
    let screened = Progress::new("fitting", None)
        .run(|control| estimator.fit_screened(&samples, control))
        .map_err(|error| explain(error, input, &samples, Some(estimator)))?;
    Skipped::of_fit(input, &screened);
    let inference =
        Inference::of_screened(estimator, &screened, &samples).map_err(explain_inference)?;
    Ok(SourcesReport {
        estimator,
        sources: inference.count_sources()?,
        equivalent_samples: inference.equivalent_samples(),
        eigenvalues: screened.fit.ellipsoid().eigen()?.values,
    })
}
