//! `mest outliers`: the rows that lie too far out, at a given false-alarm rate.

mod groups;
mod plot;
mod summary;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Estimator, Notice, Omission};
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use mest_mahalanobis::{Detector, Error, FittedDetector, Report};

use crate::estimator_args::{EstimatorArgs, apply};
use crate::fitting::{Skipped, explain};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::output;
use crate::progress::Progress;
use crate::testing::{PolicyArgs, Tested};
use summary::{Background, Summary};

#[derive(Args)]
pub struct OutliersArgs {
    /// A text table (- for standard input), or a NumPy, MATLAB, ENVI, SigMF or raw IQ file
    file: PathBuf,
    /// Fit this file instead, and test FILE's rows as new samples
    #[arg(long, value_name = "FILE", conflicts_with = "weights")]
    train: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyArgs,
    /// Clean rows that are not in --train, for conformal p-values that hold under any law
    #[arg(long, value_name = "FILE", requires = "train", conflicts_with = "law")]
    calibration: Option<PathBuf>,
    /// Save every row's squared distance, p-value and flag (.csv, .npz)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Draw the distances with their threshold, and a Q-Q plot against the law
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    input: InputArgs,
}

struct Files {
    tested: Input,
    train: Option<Input>,
    calibration: Option<Input>,
    table: Option<Destination>,
    plot: Option<Destination>,
}

impl OutliersArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::new();
        let mut options = self.estimator.options(&mut sources)?;
        options.name.take_if(|name| name.eq_ignore_ascii_case("auto"));
        let named = (!options.is_empty()).then(|| apply(&options, Estimator::mcd())).transpose()?;
        ensure!(
            named.as_ref().is_none_or(Estimator::has_data_units),
            "--scale must be median: only distances in the data's units have a null law"
        );
        ensure!(
            self.calibration.is_none() || self.calibration != self.train,
            "--calibration needs other rows than --train"
        );
        let files = self.open(sources)?;
        match files.tested.field() {
            Field::Real => self.run_in::<f64>(named, &files, global),
            Field::Complex => self.run_in::<Complex64>(named, &files, global),
        }
    }

    fn open(&self, mut sources: Vec<PathBuf>) -> Result<Files> {
        let mut tested = self.input.load_with_text(&self.file)?;
        let read = |path: &PathBuf| self.input.load_other(path);
        let train = self.train.as_ref().map(read).transpose().context("--train")?;
        let mut calibration =
            self.calibration.as_ref().map(read).transpose().context("--calibration")?;
        if let Some(train) = &train {
            tested.keep_columns_of(train);
            require_alike(train, &tested).context("--train")?;
            if let Some(clean) = &mut calibration {
                clean.keep_columns_of(train);
                require_alike(clean, &tested).context("--calibration")?;
            }
        }
        let inputs = [Some(&tested), train.as_ref(), calibration.as_ref()];
        sources
            .extend(inputs.into_iter().flatten().flat_map(|input| input.dataset.sources.clone()));
        let table = output::destination(self.output.as_ref(), &["csv", "npz"], &sources)?;
        let plot = output::destination(self.plot.as_ref(), &["svg"], &sources)?;
        Ok(Files { tested, train, calibration, table, plot })
    }

    fn run_in<T: FileScalar>(
        &self,
        named: Option<Estimator>,
        files: &Files,
        global: &Global,
    ) -> Result<()> {
        let policy = self.policy.policy(global);
        let detector = Detector::new().with_policy(policy);
        let detector = named.into_iter().fold(detector, Detector::with_estimator);
        let (input, train) = (&files.tested, files.train.as_ref().unwrap_or(&files.tested));
        let samples = train.samples::<T>();
        let estimator = detector.estimator(&samples)?;
        let explained = |error| match error {
            Error::Fit(error) => explain(error, train, &samples, estimator.as_ref()),
            other => other.into(),
        };
        let progress = Progress::new("fitting and calibrating", None);
        let (screened, report, skipped, mixed) = if files.train.is_some() {
            let found = progress.run(|control| detector.fit(&samples, control));
            let found = found.map_err(explained).context("--train")?;
            Skipped::of_fit(train, &found.screened);
            let mixed = found.detector.mixture().map(|mixture| mixture.components().len());
            let (report, skipped) = test_new_rows(found.detector, files)?;
            (found.screened, report, skipped, mixed)
        } else {
            let (screened, report) =
                progress.run(|control| detector.report(&samples, control)).map_err(explained)?;
            let skipped = Skipped::of_fit(input, &screened);
            let others = report.groups.iter().filter(|group| !group.flagged).count();
            (screened, report, skipped, (others > 0).then_some(others + 1))
        };
        output::notices(report.notices(), &input.names());
        if let Some(destination) = &files.table {
            save(destination, input, &report)?;
        }
        if let Some(destination) = &files.plot {
            let picture = plot::draw(input, &report)?;
            destination.write_with(|out| out.write_all(picture.as_bytes()))?;
        }
        let tested = Tested::new(&report, &policy);
        let background = Background {
            estimator: estimator.as_ref(),
            rank: screened.fit.rank(),
            samples_used: screened.fit.samples_used(),
            ellipsoids: mixed.unwrap_or(1),
            is_of_other_rows: files.train.is_some(),
        };
        let summary = Summary::new(background, input, &report, tested, &skipped);
        output::report(global, &summary, |out| summary.write(out))
    }
}

fn test_new_rows<T: FileScalar>(
    mut detector: FittedDetector<T>,
    files: &Files,
) -> Result<(Report, Skipped)> {
    if let Some(clean) = &files.calibration {
        detector = detector.conformal(&clean.samples())?;
    }
    let report = detector.test(&files.tested.samples())?;
    let (masked, distances) = (&files.tested.masked, &report.squared_distances);
    let is_missing = |row: &usize| distances[*row].is_nan() && masked.binary_search(row).is_err();
    let missing: Vec<usize> = (0..distances.len()).filter(is_missing).collect();
    let notices = Vec::from_iter(Notice::left_out(Omission::Missing, &missing));
    Ok((report, Skipped::of_test(&files.tested, missing, notices)))
}

/// Columns in another order would give wrong distances without any other sign.
fn require_alike(other: &Input, tested: &Input) -> Result<()> {
    let (field, tested_field) = (other.field(), tested.field());
    ensure!(field == tested_field, "its data is {field}, but the data to test is {tested_field}");
    let (names, tested_names) = (&other.dataset.column_names, &tested.dataset.column_names);
    let same_names = names.iter().zip(tested_names).all(|(a, b)| a.eq_ignore_ascii_case(b));
    ensure!(
        same_names && other.dataset.array.columns() == tested.dataset.array.columns(),
        "its columns are {}, but those to test are {}; --columns picks the same from both",
        other.describe_columns(),
        tested.describe_columns()
    );
    Ok(())
}

fn save(destination: &Destination, input: &Input, report: &Report) -> Result<()> {
    let Report { squared_distances, p_values, .. } = report;
    let mut flags: Vec<f64> =
        p_values.iter().map(|p| if p.is_nan() { f64::NAN } else { 0.0 }).collect();
    report.outliers.iter().for_each(|&row| flags[row] = 1.0);
    let columns =
        [("squared_distance", squared_distances), ("p_value", p_values), ("outlier", &flags)];
    if destination.format() == Some(OutputFormat::Npz) {
        let shape = input.dataset.array.row_shape();
        return Ok(destination
            .write_npz(&columns.map(|(name, values)| (name, ArrayRef::new(shape, values))))?);
    }
    let names = input.dataset.row_names.as_ref();
    Ok(destination.write_csv(|csv| {
        csv.row(
            ["row"].into_iter().chain(names.map(|_| "name")).chain(columns.map(|column| column.0)),
        )?;
        (0..flags.len()).try_for_each(|row| {
            let name = names.map(|names| Cell::Text(names.get(row).unwrap_or_default()));
            let flag =
                if flags[row].is_nan() { Cell::Text("") } else { Cell::Count(flags[row] as usize) };
            let values = [squared_distances[row].into(), p_values[row].into(), flag];
            csv.row([Cell::Count(row + 1)].into_iter().chain(name).chain(values))
        })
    })?)
}
