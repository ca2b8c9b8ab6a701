//! `mest sample`: simulated data, with a cluster of outliers on request.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Elliptical, Field, Law, Scatter};
use clap::Args;
use mest_core::MAX_DIM;
use mest_io::{ArrayRef, OutputFormat, TableWriter};
use serde::Serialize;

use crate::global_args::Global;
use crate::input::data::FileScalar;
use crate::input::option_files::{in_field, read_scatter, read_vector};
use crate::output::{self, counted};
use crate::progress::Progress;

/// The table is held in memory.
const MAX_BYTES: usize = 8 << 30;

#[derive(Args)]
pub struct SampleArgs {
    /// The number of rows
    #[arg(long, value_name = "K")]
    samples: usize,
    /// The number of variables
    #[arg(long, value_name = "M", required_unless_present = "scatter", conflicts_with = "scatter")]
    dim: Option<usize>,
    /// gaussian, student:NU, k:NU, generalised-gaussian:SHAPE or contaminated:EPS
    #[arg(long, default_value_t)]
    law: Law,
    /// Whether the values are real or complex
    #[arg(long, value_name = "real|complex", default_value = "real")]
    field: Field,
    /// The scatter is RHO^|i-j|
    #[arg(long, value_name = "RHO", default_value_t, allow_hyphen_values = true)]
    correlation: f64,
    /// A file with the scatter matrix
    #[arg(long, value_name = "FILE[:VAR]", conflicts_with = "correlation")]
    scatter: Option<String>,
    /// The centre: numbers separated by commas, or a file [default: zero]
    #[arg(long, value_name = "VALUES|FILE", allow_hyphen_values = true)]
    location: Option<String>,
    /// Move the first N rows away
    #[arg(long, value_name = "N", default_value_t)]
    outliers: usize,
    /// How far they move, as a Mahalanobis distance
    #[arg(long, value_name = "D", default_value_t = 10.0, requires = "outliers")]
    shift: f64,
    /// Save the samples (.csv, .parquet, .npy) instead of printing them
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a, T> {
    law: Law,
    field: Field,
    shape: [usize; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<Vec<&'a [T]>>,
}

impl SampleArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        match self.field {
            Field::Real => self.run_in::<f64>(global),
            Field::Complex => self.run_in::<Complex64>(global),
        }
    }

    fn run_in<T: FileScalar>(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::new();
        let model = self.model::<T>(&mut sources)?;
        let destination =
            output::destination(self.output.as_ref(), &["csv", "parquet", "npy"], &sources)?;
        let values = self.draw(&model, global.seed.unwrap_or_default())?;
        let shape @ [rows, dim] = [self.samples, model.dim()];
        let names = Vec::from_iter((1..=dim).map(|column| format!("x{column}")));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let write_rows = |table: &mut TableWriter| {
            values.chunks(dim).try_for_each(|row| table.row(row.iter().copied()))
        };
        let mut report = Report { law: self.law, field: self.field, shape, samples: None };
        let Some(destination) = destination else {
            report.samples = global.json.then(|| values.chunks(dim).collect());
            return output::report(global, &report, |out| {
                TableWriter::write_csv_to(out, &names, write_rows)
            });
        };
        match destination.format() {
            Some(OutputFormat::Npy) => destination.write_npy(&ArrayRef::new(&shape, &values)),
            _ => destination.write_table(names, write_rows),
        }?;
        output::report(global, &report, |out| {
            let (rows, columns) = (counted(rows, "row"), counted(dim, "column"));
            writeln!(out, "wrote {rows} of {columns} to {}", destination.path().display())
        })
    }

    fn model<T: FileScalar>(&self, sources: &mut Vec<PathBuf>) -> Result<Elliptical<T>> {
        let dim = self.dim.unwrap_or(1);
        ensure!((1..=MAX_DIM).contains(&dim), "--dim must be from 1 to {MAX_DIM}, not {dim}");
        let scatter = match &self.scatter {
            Some(file) => read_scatter(file, sources).context("--scatter")?,
            None => Scatter::toeplitz(dim, T::from(self.correlation))?,
        };
        let model = Elliptical::new(self.law, scatter)?;
        let Some(values) = &self.location else { return Ok(model) };
        let location = read_vector(values, sources).and_then(|values| in_field(&values));
        Ok(model.with_location(location.context("--location")?)?)
    }

    fn draw<T: FileScalar>(&self, model: &Elliptical<T>, seed: u64) -> Result<Vec<T>> {
        let (rows, dim, outliers) = (self.samples, model.dim(), self.outliers);
        let most = MAX_BYTES / (dim * size_of::<T>());
        ensure!((1..=most).contains(&rows), "--samples must be from 1 to {most}, not {rows}");
        ensure!(outliers <= rows, "--outliers is {outliers}, but there are {rows} rows");
        ensure!(self.shift.is_finite(), "--shift must be finite");
        let mut values = vec![T::default(); rows * dim];
        Progress::new("drawing", Some(rows))
            .run(|control| mest_sim::draw(model, seed, &mut values, control))?;
        // Alternating signs go against a positive correlation, so no single column shows the cluster.
        let step =
            |column: usize| (-1.0_f64).powi(column as i32) * self.shift / (dim as f64).sqrt();
        let mut shift: Vec<T> = (0..dim).map(|column| T::from(step(column))).collect();
        model.scatter().colour(&mut shift);
        let moved = values[..outliers * dim].iter_mut().zip(shift.iter().cycle());
        moved.for_each(|(value, &step)| *value += step);
        Ok(values)
    }
}
