//! `mest fit`: a file's location and scatter matrix.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Ellipsoid, Estimator, Fit, Method};
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use serde::Serialize;

use crate::estimator_args::EstimatorArgs;
use crate::fitting::{Skipped, explain};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::output::{self, counted, number, write_table};
use crate::progress::Progress;

/// A larger matrix does not fit a screen.
const MAX_SHOWN_DIM: usize = 12;

#[derive(Args)]
pub struct FitArgs {
    /// A text table (- for standard input), or a NumPy, MATLAB, ENVI, SigMF or raw IQ file
    file: PathBuf,
    /// Save the scatter (.csv, .npy), all results (.npz), or the fit for --start (.json)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Start from a saved fit, which is quicker if the data is similar
    #[arg(long, value_name = "FIT.json")]
    start: Option<PathBuf>,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct Report<'a, T> {
    estimator: &'a Estimator,
    field: Field,
    columns: Vec<String>,
    location: &'a [T],
    scatter: Vec<&'a [T]>,
    rank: usize,
    iterations: usize,
    residual: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    nu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw_log_determinant: Option<f64>,
    shrinkage: f64,
    rows: usize,
    samples_used: usize,
    skipped: &'a Skipped,
}

impl FitArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::from_iter(self.start.clone());
        let estimator = self.estimator.apply(Estimator::tyler(), &mut sources)?;
        let input = self.input.load(&self.file)?;
        sources.extend_from_slice(&input.dataset.sources);
        let destination =
            output::destination(self.output.as_ref(), &["csv", "npy", "npz", "json"], &sources)?;
        let run = match input.field() {
            Field::Real => Self::run_in::<f64>,
            Field::Complex => Self::run_in::<Complex64>,
        };
        run(self, &input, &estimator, destination.as_ref(), global)
    }

    fn run_in<T: FileScalar>(
        &self,
        input: &Input,
        estimator: &Estimator,
        destination: Option<&Destination>,
        global: &Global,
    ) -> Result<()> {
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
        let screened = Progress::new("fitting", None)
            .run(|control| estimator.fit_screened(&samples, control))
            .map_err(|error| explain(error, input, &samples, Some(estimator)))?;
        let (fit, skipped) = (&screened.fit, &Skipped::of_fit(input, &screened));
        if let Some(destination) = destination {
            save(destination, input, fit, skipped)?;
        }
        let report = Report {
            estimator,
            field: T::FIELD,
            columns: input.column_names(),
            location: fit.location(),
            scatter: scatter_rows(fit).collect(),
            rank: fit.rank(),
            iterations: fit.iterations(),
            residual: fit.residual(),
            nu: fit.nu(),
            raw_log_determinant: fit.raw_ln_det(),
            shrinkage: fit.shrinkage(),
            rows: samples.len(),
            samples_used: fit.samples_used(),
            skipped,
        };
        output::report(global, &report, |out| report.write(input, out))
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
    fit: &Fit<T>,
    skipped: &Skipped,
) -> Result<()> {
    let names = input.column_names();
    let (dim, row_shape) = (names.len(), input.dataset.array.row_shape());
    let scatter = ArrayRef::new(&[dim, dim], fit.ellipsoid().scatter_entries());
    Ok(match destination.format() {
        Some(OutputFormat::Npy) => destination.write_npy(&scatter),
        Some(OutputFormat::Npz) => destination.write_npz(&[
            ("location", ArrayRef::new(&[dim], fit.location())),
            ("scatter", scatter),
            (
                "squared_distances",
                ArrayRef::new(row_shape, &skipped.blank_out(fit.squared_distances())),
            ),
            ("weights", ArrayRef::new(row_shape, fit.weights())),
        ]),
        Some(OutputFormat::Csv) => destination.write_csv(|csv| {
            // Bare numbers for names would read back as a row of the matrix.
            if input.dataset.column_names.iter().any(|name| name.parse::<f64>().is_err()) {
                csv.row(names.iter().map(|name| Cell::Text(name)))?;
            }
            scatter_rows(fit).try_for_each(|row| csv.row(row.iter().copied()))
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
        if self.estimator.shrinkage.is_some() {
            writeln!(out, "shrinkage  {}", number(self.shrinkage))?;
        }
        writeln!(out, "columns    {}", input.describe_columns())?;
        writeln!(
            out,
            "samples    {} of {}, {}",
            self.samples_used,
            counted(self.rows, "row"),
            self.field
        )?;
        writeln!(out, "rank       {} of {dim}", self.rank)?;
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
