//! What `mest outliers` prints.

use std::io::{self, Write};

use ces_models::Field;
use mest_core::Estimator;
use mest_mahalanobis::Report;
use serde::{Serialize, Serializer};

use super::groups::{NamedGroup, SHOWN_RANGES};
use crate::fitting::{Skipped, from_one};
use crate::input::data::Input;
use crate::output::{counted, number, write_table};
use crate::testing::{Tested, probability};

const SHOWN_ROWS: usize = 20;
/// This many of the farthest rows are listed, flagged or not.
const FEWEST_SHOWN_ROWS: usize = 5;

/// What the rows were tested against.
#[derive(Serialize)]
pub struct Background<'a> {
    #[serde(serialize_with = "or_auto")]
    pub estimator: Option<&'a Estimator>,
    pub rank: usize,
    pub samples_used: usize,
    pub ellipsoids: usize,
    #[serde(skip)]
    pub is_of_other_rows: bool,
}

fn or_auto<S: Serializer>(named: &Option<&Estimator>, serializer: S) -> Result<S::Ok, S::Error> {
    match named {
        Some(estimator) => estimator.serialize(serializer),
        None => serde_json::json!({"method": {"name": "auto"}}).serialize(serializer),
    }
}

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    background: Background<'a>,
    field: Field,
    columns: Vec<String>,
    #[serde(flatten)]
    tested: Tested<'a>,
    #[serde(serialize_with = "from_one")]
    outliers: &'a [usize],
    groups: Vec<NamedGroup<'a>>,
    skipped: &'a Skipped,
    squared_distances: &'a [f64],
    p_values: &'a [f64],
    #[serde(skip)]
    input: &'a Input,
}

impl<'a> Summary<'a> {
    pub fn new(
        background: Background<'a>,
        input: &'a Input,
        report: &'a Report,
        tested: Tested<'a>,
        skipped: &'a Skipped,
    ) -> Self {
        Self {
            background,
            field: input.field(),
            columns: input.column_names(),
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
        writeln!(out, "estimator   {}", self.background.describe())?;
        writeln!(out, "columns     {}", self.input.describe_columns())?;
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
        rows.sort_by(|a, b| kind(a).cmp(&kind(b)).then(farther(a, b)));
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
        writeln!(out)
    }
}

impl Background<'_> {
    fn describe(&self) -> String {
        let name = self.estimator.map_or("auto".into(), |estimator| estimator.method.to_string());
        let noun = if self.is_of_other_rows { "training row" } else { "row" };
        match self.ellipsoids {
            1 => format!("{name}, fitted to {}", counted(self.samples_used, noun)),
            several => {
                format!("{name}: the nearest of {several} ellipsoids, fitted to the {noun}s")
            }
        }
    }
}
