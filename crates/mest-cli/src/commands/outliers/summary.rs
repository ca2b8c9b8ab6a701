//! What `mest outliers` prints.

use std::io::{self, Write};

use ces_models::Field;
use mest_core::{Estimator, Fit};
use mest_mahalanobis::Report;
use serde::Serialize;

use crate::fitting::{Skipped, from_one};
use crate::input::data::{FileScalar, Input};
use crate::output::{counted, number, write_table};
use crate::testing::{Tested, probability};

const SHOWN_ROWS: usize = 20;
const SHOWN_RANGES: usize = 30;

#[derive(Serialize)]
pub struct Summary<'a> {
    estimator: &'a Estimator,
    field: Field,
    columns: Vec<String>,
    rank: usize,
    samples_used: usize,
    #[serde(flatten)]
    tested: Tested<'a>,
    #[serde(serialize_with = "from_one")]
    outliers: &'a [usize],
    skipped: &'a Skipped,
    squared_distances: &'a [f64],
    p_values: &'a [f64],
    #[serde(skip)]
    input: &'a Input,
    /// Whether the fit is of other rows.
    #[serde(skip)]
    is_new: bool,
}

impl<'a> Summary<'a> {
    pub fn new<T: FileScalar>(
        estimator: &'a Estimator,
        input: &'a Input,
        fit: &Fit<T>,
        report: &'a Report,
        tested: Tested<'a>,
        skipped: &'a Skipped,
        is_new: bool,
    ) -> Self {
        Self {
            estimator,
            field: T::FIELD,
            columns: input.column_names(),
            rank: fit.rank(),
            samples_used: fit.samples_used(),
            tested,
            outliers: &report.outliers,
            skipped,
            squared_distances: &report.squared_distances,
            p_values: &report.p_values,
            input,
            is_new,
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let fitted = counted(self.samples_used, if self.is_new { "training row" } else { "row" });
        writeln!(out, "estimator   {}, fitted to {fitted}", self.estimator.method)?;
        writeln!(out, "columns     {}", self.input.describe_columns())?;
        self.tested.write(out, self.p_values.iter().filter(|p| !p.is_nan()).count(), "row")?;
        match self.outliers {
            [] => writeln!(out, "\n")?,
            rows => {
                writeln!(out, ": {}\n", self.input.names().rows(rows, SHOWN_RANGES))?;
                self.write_farthest(out)?;
            }
        }
        self.tested.write_self_check(out, "row")
    }

    fn write_farthest(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.outliers.to_vec();
        rows.sort_by(|&a, &b| self.squared_distances[b].total_cmp(&self.squared_distances[a]));
        let mut table = vec![["row", "squared distance", "p-value"].map(String::from).to_vec()];
        table.extend(rows.iter().take(SHOWN_ROWS).map(|&row| {
            vec![
                self.input.describe_row(row),
                number(self.squared_distances[row]),
                probability(self.p_values[row]),
            ]
        }));
        write_table(out, &table)?;
        if rows.len() > SHOWN_ROWS {
            let more = rows.len() - SHOWN_ROWS;
            writeln!(out, "and {more} more, which --json or -o OUT.csv lists")?;
        }
        writeln!(out)
    }
}
