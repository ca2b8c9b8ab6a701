//! `mest outliers`: the rows that lie too far out, at a given false-alarm rate.

mod plot;
mod summary;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::TylerScale;
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use mest_mahalanobis::{Correction, Detector, FittedDetector, LawChoice, Report};

use crate::estimator_args::EstimatorArgs;
use crate::fitting::{Fitted, Skipped};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::output;
use crate::progress::Progress;
use crate::rate::parse_rate;
use summary::Summary;

#[derive(Args)]
pub struct OutliersArgs {
    /// A text table (- for standard input), or a NumPy, MATLAB, ENVI, SigMF or raw IQ file
    file: PathBuf,
    /// Fit this file instead, and test FILE's rows as new samples
    #[arg(long, value_name = "FILE", conflicts_with = "weights")]
    train: Option<PathBuf>,
    /// The false-alarm rate: the share of clean rows that is flagged
    #[arg(long, value_name = "P", default_value_t = Detector::DEFAULT_PFA, value_parser = parse_rate)]
    pfa: f64,
    /// The clean rows' law: auto, gaussian, student:NU, k:NU, …; or the uncalibrated chi-squared
    /// or beta-prime
    #[arg(long, default_value_t)]
    law: LawChoice,
    /// Make --pfa the chance of any false alarm (fwer), or their share of the flagged rows (fdr)
    #[arg(long, value_name = "none|fwer|fdr", default_value_t)]
    correction: Correction,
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
        let (mut sources, default) = (Vec::new(), Detector::new());
        let estimator = self.estimator.apply(default.estimator().clone(), &mut sources)?;
        ensure!(
            estimator.tyler_scale == TylerScale::Median,
            "--scale must be median: only distances in the data's units have a null law"
        );
        ensure!(
            self.calibration.is_none() || self.calibration != self.train,
            "--calibration needs other rows than --train"
        );
        // Conformal p-values replace the law's, so none need be learnt.
        let law = if self.calibration.is_some() { LawChoice::ChiSquared } else { self.law };
        let detector = default
            .with_estimator(estimator)
            .with_law(law)
            .with_pfa(self.pfa)
            .with_correction(self.correction)
            .with_seed(global.seed.unwrap_or_default());
        let files = self.open(sources)?;
        match files.tested.field() {
            Field::Real => self.run_in::<f64>(&detector, &files, global),
            Field::Complex => self.run_in::<Complex64>(&detector, &files, global),
        }
    }

    fn open(&self, mut sources: Vec<PathBuf>) -> Result<Files> {
        let mut tested = self.input.load(&self.file)?;
        let mut beside = |path: &Option<PathBuf>, option: &'static str| {
            let read = |path: &PathBuf| {
                let input = Input::new(self.input.read(path, None)?, None, None)?;
                tested.keep_columns_of(&input);
                require_alike(&input, &tested).map(|()| input)
            };
            path.as_ref().map(read).transpose().context(option)
        };
        let (train, calibration) =
            (beside(&self.train, "--train")?, beside(&self.calibration, "--calibration")?);
        train.iter().try_for_each(|train| require_alike(train, &tested)).context("--train")?;
        let inputs = [Some(&tested), train.as_ref(), calibration.as_ref()];
        sources
            .extend(inputs.into_iter().flatten().flat_map(|input| input.dataset.sources.clone()));
        let table = output::destination(self.output.as_ref(), &["csv", "npz"], &sources)?;
        let plot = output::destination(self.plot.as_ref(), &["svg"], &sources)?;
        Ok(Files { tested, train, calibration, table, plot })
    }

    fn run_in<T: FileScalar>(
        &self,
        detector: &Detector,
        files: &Files,
        global: &Global,
    ) -> Result<()> {
        let (input, train) = (&files.tested, files.train.as_ref().unwrap_or(&files.tested));
        let samples = train.samples::<T>();
        let fitted = Fitted::new(train, &samples, detector.estimator());
        let Fitted { fit, skipped } =
            if files.train.is_some() { fitted.context("--train")? } else { fitted? };
        let progress = Progress::new("calibrating", None);
        let (law, (report, skipped)) = if files.train.is_some() {
            let (trained, _) = progress
                .run(|control| detector.calibrate(&samples, &fit, &skipped.fill, control))?;
            (trained.law(), test_new_rows(trained, files)?)
        } else {
            let (law, report) =
                progress.run(|control| detector.report(&samples, &fit, &skipped.fill, control))?;
            (law, (report, skipped))
        };
        let law = if files.calibration.is_some() { "conformal".into() } else { law.to_string() };

        if report.threshold.is_infinite() {
            output::notice(
                "no p-value can be small enough for this correction: --calibration needs more rows",
            );
        }
        if let Some(destination) = &files.table {
            save(destination, input, &report)?;
        }
        if let Some(destination) = &files.plot {
            let picture = plot::draw(input, &report, &law)?;
            destination.write_with(|out| out.write_all(picture.as_bytes()))?;
        }
        let summary =
            Summary::new(self, detector.estimator(), input, &fit, &report, &law, &skipped);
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
    let (masked, distances) = (files.tested.masked.clone(), &report.squared_distances);
    let is_missing = |row: &usize| distances[*row].is_nan() && masked.binary_search(row).is_err();
    let missing: Vec<usize> = (0..distances.len()).filter(is_missing).collect();
    crate::fitting::report_rows(&masked, "that --mask sets to 0");
    crate::fitting::report_rows(&missing, "to be tested, with a missing value");
    Ok((report, Skipped { missing, masked, fill: Vec::new() }))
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
