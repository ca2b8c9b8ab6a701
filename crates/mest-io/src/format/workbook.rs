//! Excel and OpenDocument workbooks. A sheet is read as the text that it would be saved as, so that its
//! title, header and totals are found as a CSV's are, and its rows keep their numbers.

use std::fmt::Write;
use std::io::Cursor;

use calamine::{Data, Range, Reader, SheetType, SheetVisible, open_workbook_auto_from_rs};

use crate::array::bytes::{Bytes, check_limit};
use crate::error::{Error, Remedy, Result, fault, list, quote};
use crate::table::text::read_text;
use crate::{Dataset, Decimal, Delimiter, ReadOptions};

/// Excel's own limit.
const MAX_ROWS: u32 = 1 << 20;

fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the workbook is truncated, corrupt or encrypted: {error}")
}

pub(crate) fn read(file: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    if let Ok(archive) = zip::ZipArchive::new(Cursor::new(&file[..])) {
        let size = archive.decompressed_size().unwrap_or(0);
        check_limit(size.try_into().unwrap_or(u64::MAX), options.inflate_limit)?;
    }
    let mut book = open_workbook_auto_from_rs(Cursor::new(&file[..])).map_err(corrupt)?;
    let sheets = Vec::from_iter(
        book.sheets_metadata().iter().filter(|own| own.typ == SheetType::WorkSheet).cloned(),
    );
    let names = || list(sheets.iter().map(|own| quote(&own.name)));
    let mut found = Vec::new();
    for sheet in &sheets {
        let is_wanted =
            options.variable.as_ref().map(|name| name.to_lowercase() == sheet.name.to_lowercase());
        if is_wanted.unwrap_or(sheet.visible == SheetVisible::Visible) {
            found.push((&sheet.name, book.worksheet_range(&sheet.name).map_err(corrupt)?));
        }
    }
    if found.len() > 1 {
        found.retain(|(_, cells)| has_table(cells));
    }
    let (name, cells) = match (&found[..], &options.variable) {
        ([only], _) => only,
        ([], Some(name)) => {
            return Err(fault!(Options, "there is no sheet {}: they are {}", quote(name), names()));
        }
        ([], None) => {
            return Err(fault!(
                Unsupported,
                "no sheet holds a table of numbers: they are {}",
                names()
            ));
        }
        _ => {
            return Err(fault!(Ambiguous, "several sheets could be meant: {}", names())
                .with_remedy(Remedy::Variable));
        }
    };
    let decimal = options.decimal.unwrap_or(Decimal::Point);
    let as_saved = ReadOptions {
        delimiter: Some(Delimiter::Semicolon),
        decimal: Some(decimal),
        ..options.clone()
    };
    let mut dataset = read_text(&as_text(cells, decimal)?, &as_saved)?;
    if sheets.len() > 1 && options.variable.is_none() {
        dataset.notices.insert(0, format!("read the sheet {} of {}", quote(name), names()));
    }
    Ok(dataset)
}

/// A cover or a sheet of notes has a few numbers at most.
fn has_table(cells: &Range<Data>) -> bool {
    const FEWEST_ROWS: usize = 3;
    let has_number =
        |row: &&[Data]| row.iter().any(|cell| matches!(cell, Data::Int(_) | Data::Float(_)));
    cells.rows().filter(has_number).count() >= FEWEST_ROWS
}

/// A line for each row of the sheet.
fn as_text(cells: &Range<Data>, decimal: Decimal) -> Result<String> {
    let above = cells.start().map_or(0, |start| start.0);
    if above > MAX_ROWS {
        return Err(corrupt(format_args!("it has a row {above}")));
    }
    let (mut text, mut digits) = ("\n".repeat(above as usize), ryu::Buffer::new());
    for row in cells.rows() {
        for (column, cell) in row.iter().enumerate() {
            text.extend((column > 0).then_some(';'));
            match cell {
                Data::Empty => {}
                Data::Float(value) => {
                    let number = digits.format(*value);
                    let number = number.strip_suffix(".0").unwrap_or(number);
                    text.extend(
                        number
                            .chars()
                            .map(|c| if c == '.' && decimal == Decimal::Comma { ',' } else { c }),
                    );
                }
                Data::DateTime(moment) => write_moment(&mut text, moment),
                Data::Error(_) => text.push_str("#N/A"),
                other => {
                    let words = other.to_string().replace(['\n', '\r'], " ");
                    match words.contains([';', '"']) {
                        true => text.extend(["\"", &words.replace('"', "\"\""), "\""]),
                        false => text.push_str(&words),
                    }
                }
            }
        }
        text.push('\n');
    }
    Ok(text)
}

fn write_moment(text: &mut String, moment: &calamine::ExcelDateTime) {
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let has_date = moment.is_datetime() && moment.as_f64() >= 1.0;
    let hours = if has_date { hour.into() } else { (24.0 * moment.as_f64() + 1e-7) as i64 };
    let date = has_date.then(|| format!("{year}-{month:02}-{day:02}"));
    let has_time = !has_date || (hour, minute, second, milli) != (0, 0, 0, 0);
    let time = has_time.then(|| format!("{hours:02}:{minute:02}:{second:02}"));
    text.push_str(&Vec::from_iter(date.into_iter().chain(time)).join(" "));
    if milli > 0 {
        write!(text, ".{milli:03}").expect("a string takes any text");
    }
}
