//! `mest mixture`: a mixture of Student ellipsoids, and each row's component.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Mixture, MixtureEstimator, Notice, Omission};
use mest_io::{Cell, Destination, OutputFormat};
use serde::Serialize;

use crate::fitting::{Skipped, explain};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input};
use crate::output::{self, number, write_table};
use crate::progress::Progress;

#[derive(Args)]
pub struct MixtureArgs {
    /// A table (- for standard input), an array or a raster. Several images or series stack as bands,
    /// and FILE:VAR or FILE:transpose gives one of them its own input option
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The number of ellipsoids
    #[arg(long, value_name = "N")]
    components: usize,
    /// Their degrees of freedom
    #[arg(long, default_value_t = MixtureEstimator::new(1).nu)]
    nu: f64,
    /// Save each row's component and log-density (.csv, .parquet), or the mixture (.json)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Serialize)]
struct Report<'a, T> {
    field: Field,
    columns: Vec<String>,
    nu: f64,
    components: Vec<Part<'a, T>>,
    /// Counted from 1.
    labels: Vec<Option<usize>>,
    log_densities: Vec<f64>,
    skipped: Skipped,
}

#[derive(Serialize)]
struct Part<'a, T> {
    share: f64,
    location: &'a [T],
    scatter: Vec<&'a [T]>,
}

impl MixtureArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let input = self.input.load(&self.files)?;
        let sources = &input.dataset.sources;
        let destination =
            output::destination(self.output.as_ref(), &["csv", "parquet", "json"], sources)?;
        match input.field() {
            Field::Real => self.run_in::<f64>(&input, destination, global),
            Field::Complex => self.run_in::<Complex64>(&input, destination, global),
        }
    }

    fn run_in<T: FileScalar>(
        &self,
        input: &Input,
        destination: Option<Destination>,
        global: &Global,
    ) -> Result<()> {
        let mut estimator = MixtureEstimator::new(self.components);
        (estimator.nu, estimator.seed) = (self.nu, global.seed.unwrap_or_default());
        let samples = input.samples::<T>();
        let mixture = Progress::new("fitting", None)
            .run(|control| estimator.fit(&samples, control))
            .map_err(|error| explain(error, input, &samples, None))?;
        let report = Report::new(&mixture, input)?;
        match destination {
            Some(table)
                if matches!(table.format(), Some(OutputFormat::Csv | OutputFormat::Parquet)) =>
            {
                report.save(&table)?
            }
            Some(model) => model.write_with(|out| output::write_json(out, &mixture))?,
            None => {}
        }
        output::report(global, &report, |out| report.write(out))
    }
}

impl<'a, T: FileScalar> Report<'a, T> {
    fn new(mixture: &'a Mixture<T>, input: &Input) -> Result<Self> {
        let samples = input.samples::<T>();
        let missing = samples.whole_rows().left_out;
        let notices = Vec::from_iter(Notice::left_out(Omission::Missing, &missing));
        let skipped = Skipped::of_test(input, missing, notices);
        let log_densities = skipped.blank_out(&mixture.ln_densities(&samples)?);
        let labels = mixture.likeliest(&samples)?.into_iter().zip(&log_densities);
        let labels = labels
            .map(|(label, density)| label.filter(|_| !density.is_nan()).map(|label| label + 1));
        let components = mixture.components().iter().map(|component| Part {
            share: component.share,
            location: component.ellipsoid.location(),
            scatter: component.ellipsoid.scatter_entries().chunks(samples.dim()).collect(),
        });
        Ok(Self {
            field: T::FIELD,
            columns: input.column_names(),
            nu: mixture.nu(),
            components: components.collect(),
            labels: labels.collect(),
            log_densities,
            skipped,
        })
    }

    fn save(&self, destination: &Destination) -> Result<()> {
        Ok(destination.write_table(["row", "component", "log_density"], |table| {
            (1..).zip(&self.labels).zip(&self.log_densities).try_for_each(
                |((row, label), &density)| {
                    table.row([
                        Cell::Count(row),
                        label.map_or(Cell::Missing, Cell::Count),
                        density.into(),
                    ])
                },
            )
        })?)
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let line = |label: &str, cell: &dyn Fn(usize, &Part<T>) -> String| {
            let cells = self.components.iter().enumerate().map(|(index, part)| cell(index, part));
            [label.into()].into_iter().chain(cells).collect()
        };
        let mut table = vec![
            line("component", &|index, _| (index + 1).to_string()),
            line("share", &|_, part| format!("{:.1}%", 100.0 * part.share)),
        ];
        table.extend(self.columns.iter().enumerate().map(|(i, name)| {
            line(name, &|_, part| {
                format!("{} ± {}", number(part.location[i]), number(part.scatter[i][i].re().sqrt()))
            })
        }));
        write_table(out, &table)?;
        writeln!(
            out,
            "\nEach is a location ± a spread. --json gives the scatters, and each row's component."
        )
    }
}
