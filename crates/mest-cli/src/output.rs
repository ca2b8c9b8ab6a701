//! Results on standard output, and notices on standard error. A closed pipe is no panic.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use ces_models::{Field, Scalar};
use mest_core::{Names, Notice};
use mest_io::Destination;
use serde::Serialize;

use crate::global_args::Global;

/// A larger matrix does not fit a screen.
pub const MAX_SHOWN_DIM: usize = 12;

/// The file that an option names, if it does. It is checked before the work starts.
pub fn destination(
    path: Option<&PathBuf>,
    extensions: &[&str],
    sources: &[PathBuf],
) -> Result<Option<Destination>> {
    Ok(path.map(|path| Destination::ending_in(path, extensions, sources)).transpose()?)
}

/// Writes to standard output through a buffer.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out)?;
    Ok(out.flush()?)
}

/// Prints `report` as JSON, or else as `for_people` writes it.
pub fn report(
    global: &Global,
    report: &impl Serialize,
    for_people: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    print(|out| if global.json { write_json(out, report) } else { for_people(out) })
}

/// A complex number becomes `[re, im]`, and NaN and infinity become `null`.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

pub fn notice(message: impl Display) {
    tell("note", message);
}

/// Says each on standard error.
pub fn notices(found: impl IntoIterator<Item = Notice>, names: &Names) {
    found.into_iter().for_each(|found| notice(found.describe(names)));
}

pub fn tell(label: &str, message: impl Display) {
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(io::stderr(), "{label}: {}", printable(&message.to_string()));
}

/// Keeps text from a file from steering the terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Six significant digits, for people.
pub fn number<T: Scalar>(value: T) -> String {
    let real = |value: f64| match value.abs() {
        0.0 => "0".into(),
        size if (1e-3..1e6).contains(&size) => {
            // The factor counts 0.9999999 as the 1 that it rounds to.
            format!("{value:.*}", (5.0 - (size * 1.000_000_5).log10().floor()) as usize)
        }
        _ => format!("{value:.5e}"),
    };
    match T::FIELD {
        Field::Real => real(value.re()),
        Field::Complex => {
            let sign = if value.im() < 0.0 { '-' } else { '+' };
            format!("{}{sign}{}j", real(value.re()), real(value.im().abs()))
        }
    }
}

/// "1 row" or "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Up to `most` items, separated by commas, and how many more there are.
pub fn list(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = printable(&items.by_ref().take(most).collect::<Vec<_>>().join(", "));
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Aligns the first column to the left, and the others to the right.
pub fn write_table(out: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    // The formatter takes no greater width.
    let width = |column| width(column).min(u16::MAX.into());
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if column == 0 { format!("{cell:<width$}") } else { format!("  {cell:>width$}") }
        });
        writeln!(out, "{}", printable(cells.collect::<String>().trim_end()))?;
    }
    Ok(())
}

/// "400 × 300".
pub fn size(lengths: &[usize]) -> String {
    Vec::from_iter(lengths.iter().map(usize::to_string)).join(" × ")
}
