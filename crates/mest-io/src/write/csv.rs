//! Writing CSV that spreadsheets, pandas and this crate read back.

use std::io::{self, Write};

use num_complex::Complex64;

use super::destination::Destination;
use crate::Result;

/// One field of a CSV row.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// Text. If a spreadsheet would run it as a formula, it gets a leading apostrophe.
    Text(&'a str),
    /// A count or a row number.
    Count(usize),
    /// A number with every digit that it needs. NaN leaves the field empty.
    Real(f64),
    /// Written as pandas does: `(1.0-2.5j)`.
    Complex(Complex64),
    /// An empty field.
    Missing,
}

macro_rules! cell_from {
    ($($variant:ident($type:ty)),*) => {$(
        impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
cell_from!(Text(&'a str), Count(usize), Real(f64), Complex(Complex64));

/// Writes rows of [`Cell`]s.
pub struct CsvWriter<'a> {
    csv: csv::Writer<&'a mut dyn Write>,
    field: String,
}

impl<'a> CsvWriter<'a> {
    /// Writes the rows of `fill` to a stream, such as standard output.
    pub fn write_to(
        out: &'a mut dyn Write,
        fill: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut writer = Self { csv: csv::Writer::from_writer(out), field: String::new() };
        fill(&mut writer)?;
        writer.csv.flush()
    }

    /// Writes one row. All rows must be equally long.
    pub fn row<'c>(&mut self, cells: impl IntoIterator<Item: Into<Cell<'c>>>) -> io::Result<()> {
        cells.into_iter().try_for_each(|cell| self.cell(cell.into()))?;
        self.csv.write_record(None::<&[u8]>).map_err(keep_io_kind)
    }

    fn cell(&mut self, cell: Cell) -> io::Result<()> {
        let (field, mut digits) = (&mut self.field, ryu::Buffer::new());
        field.clear();
        match cell {
            Cell::Text(text) => {
                let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                if (formula && text.parse::<f64>().is_err()) || text.starts_with(['\t', '\r']) {
                    field.push('\'');
                }
                field.push_str(text);
            }
            Cell::Count(count) => field.push_str(&count.to_string()),
            Cell::Missing => {}
            Cell::Real(value) if value.is_nan() => {}
            Cell::Real(value) => field.push_str(digits.format(value)),
            Cell::Complex(value) if value.is_nan() => {}
            Cell::Complex(Complex64 { re, im }) => {
                field.extend([
                    "(",
                    digits.format(re),
                    if im.is_sign_negative() { "" } else { "+" },
                ]);
                field.extend([digits.format(im), "j)"]);
            }
        }
        self.csv.write_field(field).map_err(keep_io_kind)
    }
}

/// The csv crate's own conversion would hide a closed pipe.
fn keep_io_kind(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}

impl Destination {
    /// Writes the rows of `fill` as CSV.
    pub fn write_csv(&self, fill: impl FnOnce(&mut CsvWriter) -> io::Result<()>) -> Result<()> {
        self.write_with(|out| CsvWriter::write_to(out, fill))
    }
}
