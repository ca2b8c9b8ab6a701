//! `mest fit`: a file's location and scatter matrix.

mod derived;
mod rolling;
mod windows;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Amount, Ellipsoid, Estimator, Fit, Method, Windows, equivalent_size};
use mest_detect::ScatterMapper;
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use serde::Serialize;

use self::derived::{Derived, DerivedArgs};
use crate::estimator_args::EstimatorArgs;
use crate::fitting::{Skipped, explain};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::output::{self, MAX_SHOWN_DIM, counted, number, write_table};
use crate::progress::Progress;
use crate::widths::Widths;

#[derive(Args)]
pub struct FitArgs {
    /// A table (- for standard input), an array or a raster. Several images or series stack as bands,
    /// and FILE:VAR or FILE:transpose gives one of them its own input option
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Save the scatter (.csv, .parquet, .npy), all results (.npz), or the fit for --start (.json)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Start from a saved fit, which is quicker if the data is similar
    #[arg(long, value_name = "FIT.json")]
    start: Option<PathBuf>,
    /// Treat the cells that the rest of their row does not explain as missing
    #[arg(long, conflicts_with_all = ["trailing", "start"])]
    cellwise: bool,
    /// Halve a row's weight for each N rows that follow it
    #[arg(long, value_name = "N")]
    half_life: Option<f64>,
    /// Fit each window of N consecutive rows (-o takes .csv or .npz)
    #[arg(long, value_name = "N", conflicts_with = "start")]
    trailing: Option<usize>,
    /// The rows from one window to the next
    #[arg(long, value_name = "N", default_value_t = 1, requires = "trailing")]
    step: usize,
    /// Fit the window around each pixel, of this full, odd width or HEIGHTxWIDTH (-o takes .npz)
    #[arg(long, value_name = "W", requires = "output", conflicts_with_all = ["trailing", "start", "cellwise", "half_life"])]
    window: Option<Widths>,
    #[command(flatten)]
    derived: DerivedArgs,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
#[serde(bound = "T: FileScalar")]
struct Report<'a, T> {
    estimator: &'a Estimator,
    field: Field,
    columns: Vec<String>,
    location: &'a [T],
    scatter: Vec<&'a [T]>,
    covariance: Option<Vec<Vec<T>>>,
    #[serde(skip)]
    covariance_factor: Option<f64>,
    /// Rows and columns, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    wrong_cells: Option<Vec<[usize; 2]>>,
    rank: usize,
    iterations: usize,
    residual: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    nu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_log_determinant: Option<f64>,
    shrinkage: f64,
    loading: f64,
    rows: usize,
    samples_used: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_rows: Option<usize>,
    skipped: &'a Skipped,
    #[serde(flatten)]
    derived: &'a Derived<T>,
}

impl FitArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::from_iter(self.start.clone());
        let estimator = self.estimator.apply(Estimator::tyler(), &mut sources)?;
        let input = self.input.load(&self.files)?;
        sources.extend_from_slice(&input.dataset.sources);
        let steering = self.derived.steering(input.dataset.array.columns(), &mut sources)?;
        let endings: &[&str] = match (self.trailing, self.window) {
            (Some(_), _) => &["csv", "parquet", "npz"],
            (_, Some(_)) => &["npz"],
            _ if self.derived.components.is_some() => &["npz", "json"],
            _ => &["csv", "parquet", "npz", "npy", "json"],
        };
        let destination = output::destination(self.output.as_ref(), endings, &sources)?;
        let run = match input.field() {
            Field::Real => Self::run_in::<f64>,
            Field::Complex => Self::run_in::<Complex64>,
        };
        run(self, &input, (&estimator, &steering), destination.as_ref(), global)
    }

    fn run_in<T: FileScalar>(
        &self,
        input: &Input,
        (estimator, steering): (&Estimator, &[Complex64]),
        destination: Option<&Destination>,
        global: &Global,
    ) -> Result<()> {
        if let Some(length) = self.trailing {
            let mut windows = Windows::new(length);
            (windows.step, windows.half_life) = (self.step, self.half_life);
            return rolling::run::<T>(input, estimator, &windows, destination, global);
        }
        if let Some((window, destination)) = self.window.zip(destination) {
            let mut mapper = ScatterMapper::new(estimator.clone(), 1);
            (mapper.window, mapper.keeps_repeats) = (window.as_square(), self.input.keep_repeats);
            return windows::run::<T>(input, &mapper, destination, global);
        }
        let start = self.start.as_deref().map(read_start::<T>).transpose()?;
        let dim = input.dataset.array.columns();
        if let Some(start) = &start {
            ensure!(
                start.dim() == dim,
                "--start has {} variables, and the data {dim}",
                start.dim()
            );
        }
        let samples =
            start.iter().fold(input.samples::<T>(), |samples, start| samples.with_start(start));
        let faded = self.half_life.map(|half_life| samples.faded_weights(half_life)).transpose()?;
        let mut samples = samples.with_any_weights(faded.as_deref());
        if !self.derived.has_inference()
            && destination.is_none_or(|own| own.format() != Some(OutputFormat::Npz))
        {
            samples = samples.without_row_results();
        }
        let fit = if self.cellwise { Estimator::fit_cellwise } else { Estimator::fit_screened };
        let screened = Progress::new("fitting", None)
            .run(|control| fit(estimator, &samples, control))
            .map_err(|error| explain(error, input, &samples, Some(estimator)))?;
        let (fit, skipped) = (&screened.fit, &Skipped::of_fit(input, &screened));
        let covariance_factor = estimator.covariance_factor(fit, &samples, &screened.wrong_cells);
        let scaled = |factor| {
            scatter_rows(fit).map(|row| row.iter().map(|&entry| entry * factor).collect()).collect()
        };
        let covariance: Option<Vec<Vec<T>>> = covariance_factor.map(scaled);
        let derived = &self.derived.of(estimator, (&screened, &samples), steering, input)?;
        if let Some(destination) = destination {
            let covariance = covariance.as_ref().map(|rows| rows.concat());
            save(destination, input, (fit, derived), covariance, skipped)?;
        }
        let from_one = |cell: &[usize; 2]| cell.map(|index| index + 1);
        let report = Report {
            estimator,
            field: T::FIELD,
            columns: input.column_names(),
            location: fit.location(),
            scatter: scatter_rows(fit).collect(),
            covariance,
            covariance_factor,
            wrong_cells: self.cellwise.then(|| screened.wrong_cells.iter().map(from_one).collect()),
            effective_rows: faded.as_deref().map(equivalent_size),
            rank: fit.rank(),
            iterations: fit.iterations(),
            residual: fit.residual(),
            nu: fit.nu(),
            raw_log_determinant: fit.raw_ln_det(),
            shrinkage: fit.shrinkage(),
            loading: fit.loading(),
            rows: samples.len(),
            samples_used: fit.samples_used(),
            skipped,
            derived,
        };
        output::report(global, &report, |out| {
            report.write(input, out)?;
            derived.write(&report.columns, out)
        })
    }
}

fn scatter_rows<T: FileScalar>(fit: &Fit<T>) -> impl Iterator<Item = &[T]> {
    fit.ellipsoid().scatter_entries().chunks(fit.location().len())
}

fn read_start<T: FileScalar>(path: &Path) -> Result<Ellipsoid<T>> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| {
        format!("{} is no fit of {} data that -o FIT.json saved", path.display(), T::FIELD)
    })
}

fn save<T: FileScalar>(
    destination: &Destination,
    input: &Input,
    (fit, derived): (&Fit<T>, &Derived<T>),
    covariance: Option<Vec<T>>,
    skipped: &Skipped,
) -> Result<()> {
    let names = input.column_names();
    let (dim, row_shape) = (names.len(), input.dataset.array.row_shape());
    let scatter = ArrayRef::new(&[dim, dim], fit.ellipsoid().scatter_entries());
    Ok(match destination.format() {
        Some(OutputFormat::Npy) => destination.write_npy(&scatter),
        Some(OutputFormat::Npz) => {
            let distances = skipped.blank_out(fit.squared_distances());
            let mut arrays = vec![
                ("location", ArrayRef::new(&[dim], fit.location())),
                ("scatter", scatter),
                ("squared_distances", ArrayRef::new(row_shape, &distances)),
                ("weights", ArrayRef::new(row_shape, fit.weights())),
            ];
            arrays.extend(
                covariance.as_ref().map(|own| ("covariance", ArrayRef::new(&[dim, dim], own))),
            );
            arrays.extend(derived.arrays());
            destination.write_npz(&arrays)
        }
        Some(OutputFormat::Csv) => destination.write_csv(|csv| {
            // Bare numbers for names would read back as a row of the matrix.
            if input.dataset.column_names.iter().any(|name| name.parse::<f64>().is_err()) {
                csv.row(names.iter().map(|name| Cell::Text(name)))?;
            }
            scatter_rows(fit).try_for_each(|row| csv.row(row.iter().copied()))
        }),
        Some(OutputFormat::Parquet) => destination
            .write_table(names.iter().map(String::as_str), |table| {
                scatter_rows(fit).try_for_each(|row| table.row(row.iter().copied()))
            }),
        _ => destination.write_with(|out| output::write_json(out, fit.ellipsoid())),
    }?)
}

impl<T: FileScalar> Report<'_, T> {
    fn write(&self, input: &Input, out: &mut dyn Write) -> io::Result<()> {
        let dim = self.columns.len();
        writeln!(out, "estimator  {}", self.estimator.method)?;
        if let (Some(nu), Method::Student { nu: None }) = (self.nu, &self.estimator.method) {
            writeln!(out, "nu         {}", number(nu))?;
        }
        if let Some(ln_det) = self.raw_log_determinant {
            writeln!(out, "subset     log-determinant {}", number(ln_det))?;
        }
        match self.estimator.shrinkage.as_ref().map(|shrinkage| shrinkage.amount) {
            Some(Amount::Nonlinear) => writeln!(out, "shrinkage  non-linear")?,
            Some(_) => writeln!(out, "shrinkage  {}", number(self.shrinkage))?,
            None => {}
        }
        if self.loading > 0.0 {
            writeln!(out, "loading    {} on each variance", number(self.loading))?;
        }
        writeln!(out, "columns    {}", input.describe_columns())?;
        writeln!(
            out,
            "samples    {} of {}, {}",
            self.samples_used,
            counted(self.rows, "row"),
            self.field
        )?;
        if let Some(rows) = self.effective_rows {
            writeln!(out, "effective  {}", counted(rows, "row"))?;
        }
        if let Some(cells) = &self.wrong_cells {
            writeln!(out, "cellwise   {} treated as missing", counted(cells.len(), "cell"))?;
        }
        writeln!(out, "rank       {} of {dim}", self.rank)?;
        match self.covariance_factor {
            Some(factor) => writeln!(out, "covariance {} times the scatter", number(factor))?,
            None => writeln!(out, "covariance none: the tails are too heavy")?,
        }
        writeln!(
            out,
            "converged  {}, residual {:.1e}\n",
            counted(self.iterations, "iteration"),
            self.residual
        )?;

        let mut variables = vec![vec![String::new(), "location".into(), "spread".into()]];
        variables.extend((0..dim).map(|i| {
            let spread = self.scatter[i][i].re().sqrt();
            vec![self.columns[i].clone(), number(self.location[i]), number(spread)]
        }));
        write_table(out, &variables)?;
        writeln!(out)?;
        if dim > MAX_SHOWN_DIM {
            return writeln!(out, "--json or -o OUT gives the {dim} × {dim} scatter matrix.");
        }
        let mut matrix = vec![[&["scatter".into()], &self.columns[..]].concat()];
        matrix.extend(self.columns.iter().zip(&self.scatter).map(|(name, row)| {
            std::iter::once(name.clone()).chain(row.iter().map(|&entry| number(entry))).collect()
        }));
        write_table(out, &matrix)
    }
}
