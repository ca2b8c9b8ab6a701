//! What `mest outliers` prints.

use std::io::{self, Write};

use ces_models::Field;
use mest_mahalanobis::{Persistence, Report};
use serde::Serialize;

use super::background::Background;
use super::causes::{self, NamedCause};
use super::groups::{NamedGroup, SHOWN_RANGES};
use crate::fitting::{Skipped, from_one};
use crate::input::data::Input;
use crate::output::{number, printable, write_table};
use crate::testing::{Tested, probability};

const SHOWN_ROWS: usize = 20;
/// This many of the farthest rows are listed, flagged or not.
const FEWEST_SHOWN_ROWS: usize = 5;

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    background: Background,
    field: Field,
    columns: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    persist: Option<String>,
    #[serde(flatten)]
    tested: Tested<'a>,
    #[serde(serialize_with = "from_one")]
    outliers: &'a [usize],
    causes: Vec<Vec<&'a str>>,
    cause_values: Vec<Vec<NamedCause<'a>>>,
    groups: Vec<NamedGroup<'a>>,
    skipped: &'a Skipped,
    squared_distances: &'a [f64],
    p_values: &'a [f64],
    /// The rows' dates or names, where they are in time.
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<&'a str>>,
    #[serde(skip)]
    input: &'a Input,
}

impl<'a> Summary<'a> {
    pub fn new(
        background: Background,
        (input, columns): (&'a Input, &'a [String]),
        report: &'a Report,
        tested: Tested<'a>,
        skipped: &'a Skipped,
        persist: Option<Persistence>,
    ) -> Self {
        let cause_values = Vec::from_iter(
            report.causes.iter().map(|own| causes::named(own, columns, input.field())),
        );
        let names = input.dataset.row_names.as_ref().filter(|_| background.is_in_time());
        Self {
            names: names.map(|names| names.iter().collect()),
            persist: persist.map(|rule| rule.to_string()),
            causes: cause_values
                .iter()
                .map(|own| own.iter().map(|cause| cause.column).collect())
                .collect(),
            cause_values,
            background,
            field: input.field(),
            columns,
            tested,
            outliers: &report.outliers,
            groups: report.groups.iter().map(|group| NamedGroup::new(group, input)).collect(),
            skipped,
            squared_distances: &report.squared_distances,
            p_values: &report.p_values,
            input,
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.background.write(out)?;
        writeln!(out, "columns     {}", self.input.describe_columns())?;
        if let Some(rule) = &self.persist {
            writeln!(
                out,
                "persistence {} last rows must pass the threshold",
                rule.replace('/', " of the ")
            )?;
        }
        self.tested.write(out, self.p_values.iter().filter(|p| !p.is_nan()).count(), "row")?;
        let list = |rows: &[usize]| self.input.names().rows(rows, SHOWN_RANGES);
        match self.outliers {
            [] => writeln!(out)?,
            rows => writeln!(out, ": {}", list(rows))?,
        }
        let isolated = self.tested.findings.isolated();
        if (1..self.outliers.len()).contains(&isolated.len()) {
            writeln!(out, "isolated    {} of them: {}", isolated.len(), list(&isolated))?;
        }
        self.groups.iter().try_for_each(|group| group.write(self.input, out))?;
        writeln!(out)?;
        self.write_farthest(&isolated, out)?;
        self.tested.write_self_check(out, "row")
    }

    /// A large group must not crowd the `isolated` outliers out of the list.
    fn write_farthest(&self, isolated: &[usize], out: &mut dyn Write) -> io::Result<()> {
        let distances = self.squared_distances;
        let farther = |a: &usize, b: &usize| distances[*b].total_cmp(&distances[*a]).then(a.cmp(b));
        let kind =
            |row: &usize| match (isolated.binary_search(row), self.outliers.binary_search(row)) {
                (Ok(_), _) => (0, "flagged"),
                (_, Ok(_)) => (1, "in a group"),
                _ => (2, "not flagged"),
            };
        let mut rows = self.outliers.to_vec();
        if rows.len() < FEWEST_SHOWN_ROWS {
            rows = (0..distances.len()).filter(|&row| !distances[row].is_nan()).collect();
            if rows.len() > FEWEST_SHOWN_ROWS {
                rows.select_nth_unstable_by(FEWEST_SHOWN_ROWS, farther);
                rows.truncate(FEWEST_SHOWN_ROWS);
            }
        }
        rows.sort_by(farther);
        rows.sort_by_cached_key(kind);
        let mut table = vec![["row", "squared distance", "p-value"].map(String::from).to_vec()];
        table.extend(rows.iter().take(SHOWN_ROWS).map(|&row| {
            let (distance, p) = (number(distances[row]), probability(self.p_values[row]));
            vec![self.input.describe_row(row), distance, p, kind(&row).1.into()]
        }));
        write_table(out, &table)?;
        if rows.len() > SHOWN_ROWS {
            let more = rows.len() - SHOWN_ROWS;
            writeln!(out, "and {more} more, which --json or -o OUT.csv lists")?;
        }
        writeln!(out)?;
        self.write_causes(&rows[..rows.len().min(SHOWN_ROWS)], out)
    }

    fn write_causes(&self, rows: &[usize], out: &mut dyn Write) -> io::Result<()> {
        let flagged =
            Vec::from_iter(rows.iter().filter_map(|row| self.outliers.binary_search(row).ok()));
        for &at in &flagged {
            let (row, causes) = (self.outliers[at] + 1, causes::describe(&self.cause_values[at]));
            writeln!(out, "row {row}: {}", printable(&causes))?;
        }
        if flagged.is_empty() { Ok(()) } else { writeln!(out) }
    }
}
