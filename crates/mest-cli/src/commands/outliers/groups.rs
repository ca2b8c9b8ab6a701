//! The groups in a report, each with the column of text that explains it.

use std::io::{self, Write};

use mest_mahalanobis::Group;
use serde::Serialize;

use crate::fitting::from_one;
use crate::input::data::Input;
use crate::output::{counted, list};

pub const SHOWN_RANGES: usize = 30;
const SHOWN_LABELS: usize = 5;

#[derive(Serialize)]
pub struct NamedGroup<'a> {
    #[serde(serialize_with = "from_one")]
    rows: &'a [usize],
    flagged: bool,
    explained_by: Option<Cause<'a>>,
}

#[derive(Serialize)]
struct Cause<'a> {
    column: &'a str,
    labels: Vec<&'a str>,
    exceptions: usize,
}

impl<'a> NamedGroup<'a> {
    pub fn new(group: &'a Group, input: &'a Input) -> Self {
        let causes = input.dataset.text_columns.iter().filter_map(|column| {
            let found = group.explained_by(column.iter())?;
            Some(Cause {
                column: column.title(),
                labels: found.labels,
                exceptions: found.exceptions,
            })
        });
        let explained_by = causes.min_by_key(|cause| (cause.exceptions, cause.labels.len()));
        Self { rows: &group.rows, flagged: group.flagged, explained_by }
    }

    pub fn write(&self, input: &Input, out: &mut dyn Write) -> io::Result<()> {
        let (size, rows) = (self.rows.len(), input.names().rows(self.rows, SHOWN_RANGES));
        match self.flagged {
            true => writeln!(out, "group       {size} of them lie together beyond a gap: {rows}")?,
            false => writeln!(
                out,
                "population  {size} rows are another population, with a fit of their own \
                 (--groups flag flags them): {rows}"
            )?,
        }
        let Some(Cause { column, labels, exceptions }) = &self.explained_by else { return Ok(()) };
        let labels = list(labels.iter().map(|label| format!("{label:?}")), SHOWN_LABELS);
        let column = if column.is_empty() { "label".into() } else { format!("{column:?}") };
        let but = (*exceptions > 0).then(|| format!(", but for {}", counted(*exceptions, "row")));
        writeln!(
            out,
            "            they are the rows whose {column} is {labels}{}",
            but.unwrap_or_default()
        )
    }
}
