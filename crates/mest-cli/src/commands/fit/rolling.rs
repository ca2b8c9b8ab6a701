//! `mest fit --trailing`: a fit for each window of consecutive rows.

use std::io::{self, Write};

use anyhow::Result;
use ces_models::Field;
use mest_core::{Estimator, Rolled, Windows};
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use serde::Serialize;

use crate::fitting::{explain, from_one};
use crate::global_args::Global;
use crate::input::data::{FileScalar, Input};
use crate::output::{self, counted};
use crate::progress::Progress;

#[derive(Serialize)]
struct Report<'a, T> {
    estimator: &'a Estimator,
    field: Field,
    columns: Vec<String>,
    window: usize,
    step: usize,
    /// The last of each window.
    #[serde(serialize_with = "from_one")]
    rows: &'a [usize],
    names: Option<Vec<&'a str>>,
    location: Vec<&'a [T]>,
    scatter: Vec<Vec<&'a [T]>>,
    covariance_factor: &'a [f64],
}

pub fn run<T: FileScalar>(
    input: &Input,
    estimator: &Estimator,
    windows: &Windows,
    destination: Option<&Destination>,
    global: &Global,
) -> Result<()> {
    let samples = input.samples::<T>();
    let rolled = Progress::new("fitting", Some(windows.count(samples.len())))
        .run(|control| estimator.rolling(&samples, windows, control))
        .map_err(|error| explain(error, input, &samples, Some(estimator)))?;
    output::notices(rolled.notices.clone(), &input.names());
    let dim = samples.dim();
    let report = Report {
        estimator,
        field: T::FIELD,
        columns: input.column_names(),
        window: windows.length,
        step: windows.step,
        rows: &rolled.last_rows,
        names: rolled.last_rows.iter().map(|&row| input.row_name(row)).collect(),
        location: rolled.locations.chunks(dim).collect(),
        scatter: rolled.scatters.chunks(dim * dim).map(|own| own.chunks(dim).collect()).collect(),
        covariance_factor: &rolled.covariance_factors,
    };
    match destination {
        Some(arrays) if arrays.format() == Some(OutputFormat::Npz) => {
            save_arrays(arrays, &rolled, dim)?
        }
        Some(table) => report.save_table(table)?,
        None => {}
    }
    output::report(global, &report, |out| report.write(input, out))
}

fn save_arrays<T: FileScalar>(
    destination: &Destination,
    rolled: &Rolled<T>,
    dim: usize,
) -> Result<()> {
    let rows = Vec::from_iter(rolled.last_rows.iter().map(|&row| row as f64 + 1.0));
    Ok(destination.write_npz(&[
        ("row", ArrayRef::new(&[rows.len()], &rows)),
        ("location", ArrayRef::new(&[rows.len(), dim], &rolled.locations)),
        ("scatter", ArrayRef::new(&[rows.len(), dim, dim], &rolled.scatters)),
        ("covariance_factor", ArrayRef::new(&[rows.len()], &rolled.covariance_factors)),
    ])?)
}

impl<T: FileScalar> Report<'_, T> {
    /// A line for each window and column.
    fn save_table(&self, destination: &Destination) -> Result<()> {
        let titles = ["row"].into_iter().chain(self.names.as_ref().map(|_| "name"));
        let titles = titles.chain(["covariance_factor", "column", "location"]);
        Ok(destination.write_table(
            titles.chain(self.columns.iter().map(String::as_str)),
            |table| {
                for (window, &row) in self.rows.iter().enumerate() {
                    for (column, title) in self.columns.iter().enumerate() {
                        let name = self.names.as_ref().map(|names| Cell::Text(names[window]));
                        let own = [self.covariance_factor[window].into(), Cell::Text(title)];
                        let values = [&self.location[window][column]]
                            .into_iter()
                            .chain(self.scatter[window][column]);
                        let values = values.map(|&value| Into::<Cell<'static>>::into(value));
                        table.row(
                            [Cell::Count(row + 1)].into_iter().chain(name).chain(own).chain(values),
                        )?;
                    }
                }
                Ok(())
            },
        )?)
    }

    fn write(&self, input: &Input, out: &mut dyn Write) -> io::Result<()> {
        let [first, last] = [0, self.rows.len() - 1].map(|at| input.describe_row(self.rows[at]));
        writeln!(out, "estimator  {}", self.estimator.method)?;
        writeln!(out, "columns    {}", input.describe_columns())?;
        let (length, step) = (counted(self.window, "row"), counted(self.step, "row"));
        writeln!(out, "windows    {} of {length}, {step} apart", self.rows.len())?;
        writeln!(out, "last rows  {}\n", output::printable(&format!("{first} to {last}")))?;
        writeln!(out, "--json or -o OUT gives each window's location and scatter matrix.")
    }
}
