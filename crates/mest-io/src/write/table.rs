//! Writing a table in the format that its name asks for.

use std::io::{self, Write};

use super::csv::{Cell, CsvWriter};
use super::destination::Destination;
use crate::Result;

/// Writes the rows below a table's header.
pub struct TableWriter<'a>(pub(super) &'a mut dyn FnMut(&[Cell]) -> io::Result<()>);

impl TableWriter<'_> {
    /// Writes the rows of `fill` to a stream as CSV, under these `names`.
    pub fn write_csv_to(
        out: &mut dyn Write,
        names: &[&str],
        fill: impl FnOnce(&mut TableWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        CsvWriter::write_to(out, |csv| {
            csv.row(names.iter().copied())?;
            fill(&mut TableWriter(&mut |cells| csv.row(cells.iter().copied())))
        })
    }

    /// Writes one row, with a cell for each name. A column's cells are of one kind, or missing.
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item: Into<Cell<'c>>>) -> io::Result<()> {
        self.0(&Vec::from_iter(cells.into_iter().map(Into::into)))
    }
}

impl Destination {
    /// Writes the rows of `fill` under these `names`: as Parquet if the path says so, and else as CSV.
    pub fn write_table<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        fill: impl FnOnce(&mut TableWriter) -> io::Result<()>,
    ) -> Result<()> {
        let names = Vec::from_iter(names);
        if self.format() == Some(crate::OutputFormat::Parquet) {
            #[cfg(feature = "parquet")]
            return self.write_parquet(&names, fill);
            #[cfg(not(feature = "parquet"))]
            return Err(crate::format::signature::lacks_feature(
                crate::format::signature::Signature::Parquet,
            ));
        }
        self.write_with(|out| TableWriter::write_csv_to(out, &names, fill))
    }
}
