//! Parquet tables. Only the columns in use are decoded, in parallel.

mod cells;

use std::sync::Mutex;

use parquet::basic::Compression;
use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

use self::cells::{Cell, Meaning, Numbers, Sink, Texts};
use crate::array::bytes::{Bytes, ask_for_huge_pages, check_limit, with_room};
use crate::column::cell::Kind;
use crate::column::role::HEAD_ROWS;
use crate::error::{Error, Result, fault, list, quote};
use crate::format::signature::not_read;
use crate::table::body::{Body, Plan, Tally};
use crate::table::selection::{Table, select};
use crate::{Dataset, Decimal, ReadOptions, RowNames};

/// So many rows of a column of numbers show whether it names the rows.
const NUMERIC_HEAD_ROWS: usize = 16;
/// So many values take more memory than the codec that has begun to read them.
const LONG_COLUMN: usize = 1 << 16;

fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the Parquet file is truncated or corrupt: {error}")
}

struct Parquet<'a> {
    file: SerializedFileReader<bytes::Bytes>,
    rows: usize,
    names: Vec<String>,
    /// Each field's column in the file.
    columns: Vec<(usize, Meaning)>,
    heads: Vec<Head>,
    options: &'a ReadOptions,
}

/// A place in a column.
#[derive(Default)]
struct Cursor {
    /// The reader of a row group, and the rows that it has left.
    chunk: Option<(ColumnReader, usize)>,
    next_group: usize,
}

/// A column's first cells.
struct Head {
    texts: RowNames,
    /// Their values, and the place after them, so that their page is not inflated twice.
    begun: Mutex<Option<(Vec<f64>, Cursor)>>,
}

pub(crate) fn read(file: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let file =
        SerializedFileReader::new(bytes::Bytes::from_owner(file.clone())).map_err(corrupt)?;
    let (metadata, mut rows) = (file.metadata().file_metadata(), 0_usize);
    for group in file.metadata().row_groups() {
        rows = rows.saturating_add(group.num_rows().try_into().map_err(corrupt)?);
        let mut codecs = group.columns().iter().map(|own| own.compression());
        if codecs.any(|own| matches!(own, Compression::BROTLI(_) | Compression::LZO)) {
            let advice = "save it with `pandas.read_parquet(FILE).to_parquet(OUT)`";
            return Err(not_read("Parquet compressed with Brotli or LZO", advice));
        }
    }
    if i64::try_from(rows) != Ok(metadata.num_rows()) {
        return Err(corrupt("its counts of rows disagree"));
    }
    let (mut flat, lists): (Vec<_>, Vec<_>) = metadata
        .schema_descr()
        .columns()
        .iter()
        .enumerate()
        .partition(|own| own.1.max_rep_level() == 0);
    // pandas stores its index last, and writes it first in a CSV.
    let pandas =
        metadata.key_value_metadata().into_iter().flatten().find(|own| own.key == "pandas");
    let pandas: serde_json::Value =
        pandas.and_then(|own| serde_json::from_str(own.value.as_ref()?).ok()).unwrap_or_default();
    let index = pandas["index_columns"].as_array().map_or(&[][..], Vec::as_slice);
    flat.sort_by_key(|own| !index.iter().any(|name| *name == own.1.name()));
    let name = |name: String| {
        if name.starts_with("__index_level_") { String::new() } else { name.trim().into() }
    };
    let meaning = |column: &ColumnDescriptor| {
        let described = pandas["columns"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|own| own["field_name"] == column.name());
        let kind = described.and_then(|own| own["numpy_type"].as_str()).unwrap_or_default();
        if kind.starts_with("timedelta") || kind.starts_with("period") {
            Meaning::Ticks
        } else {
            Meaning::of(column)
        }
    };
    let (names, columns) =
        flat.iter().map(|&(at, own)| (name(own.path().string()), (at, meaning(own)))).unzip();
    let lists = list(lists.iter().map(|own| quote(&own.1.path().parts()[0])));
    let notices = Vec::from_iter((!lists.is_empty()).then(|| format!("left out {lists} (lists)")));
    if flat.is_empty() {
        return Err(fault!(
            Unsupported,
            "the table has no plain columns: give each value of a list its own"
        ));
    }
    let mut table = Parquet { file, rows, names, columns, heads: Vec::new(), options };
    table.heads = (0..table.width())
        .into_par_iter()
        .map(|field| table.read_head(field))
        .collect::<Result<_>>()?;
    select(&table, options, notices)
}

impl Parquet<'_> {
    /// Gives a field's next `rows` to a `sink`.
    fn advance(
        &self,
        field: usize,
        cursor: &mut Cursor,
        mut rows: usize,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let (column, meaning) = self.columns[field];
        while rows > 0 {
            match &mut cursor.chunk {
                Some((reader, left @ 1..)) => {
                    let own = rows.min(*left);
                    meaning.for_each(reader, own, sink).map_err(corrupt)?;
                    (rows, *left) = (rows - own, *left - own);
                }
                chunk => {
                    let group = self.file.get_row_group(cursor.next_group).map_err(corrupt)?;
                    let reader = group.get_column_reader(column).map_err(corrupt)?;
                    *chunk = Some((reader, group.metadata().num_rows() as usize));
                    cursor.next_group += 1;
                }
            }
        }
        Ok(())
    }

    fn texts(&self, field: usize, rows: usize) -> Result<RowNames> {
        let mut texts = RowNames::default();
        let sink = &mut Texts(self.columns[field].1, &mut |text| texts.push(text));
        self.advance(field, &mut Cursor::default(), rows.min(self.rows), sink)?;
        Ok(texts)
    }

    fn read_head(&self, field: usize) -> Result<Head> {
        let meaning = self.columns[field].1;
        if !meaning.is_numeric() {
            return Ok(Head { texts: self.texts(field, HEAD_ROWS)?, begun: Mutex::default() });
        }
        let (mut values, mut cursor) =
            (vec![0.0; self.rows.min(NUMERIC_HEAD_ROWS)], Cursor::default());
        self.advance(
            field,
            &mut cursor,
            values.len(),
            &mut Numbers { meaning, unfilled: &mut values, missing: 0 },
        )?;
        let texts = RowNames::of_numbers(String::new(), values.iter().copied());
        let is_kept = self.rows >= LONG_COLUMN && self.options.columns.is_empty();
        Ok(Head { texts, begun: Mutex::new(is_kept.then_some((values, cursor))) })
    }

    /// Fills `values` with one or two floats for each row.
    fn numbers(&self, field: usize, values: &mut [f64], tally: &mut Tally) -> Result<()> {
        let (meaning, parts, mut row) = (self.columns[field].1, values.len() / self.rows, 0);
        if meaning.is_numeric() && parts == 1 {
            let begun = self.heads[field].begun.lock().ok().and_then(|mut own| own.take());
            let (first, mut cursor) = begun.unwrap_or_default();
            let mut numbers = Numbers { meaning, unfilled: values, missing: 0 };
            numbers.take(first.iter().copied().map(Cell::Double));
            self.advance(field, &mut cursor, self.rows - first.len(), &mut numbers)?;
            tally.missing = numbers.missing;
            return Ok(());
        }
        let decimal = self.options.decimal.filter(|_| !meaning.is_numeric());
        let mut parse = |text: &str| {
            let value = tally.parse(text, row, decimal);
            values[row * parts..][..parts].copy_from_slice(&[value.re, value.im][..parts]);
            row += 1;
        };
        self.advance(field, &mut Cursor::default(), self.rows, &mut Texts(meaning, &mut parse))
    }
}

impl Table for Parquet<'_> {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn width(&self) -> usize {
        self.names.len()
    }

    fn decimal(&self) -> Option<Decimal> {
        self.options.decimal
    }

    fn head(&self, field: usize) -> impl Iterator<Item = (usize, &str, Kind)> {
        self.heads[field].texts.iter().enumerate().map(|(row, text)| (row, text, Kind::of(text)))
    }

    fn read(&self, plan: &Plan) -> Result<Body> {
        let (mut body, length) =
            (Body::new(plan), self.rows.saturating_mul(1 + usize::from(plan.complex)));
        let size = length
            .saturating_mul(plan.fields.len() + plan.labels.len())
            .saturating_mul(size_of::<f64>());
        check_limit(size as u64, self.options.inflate_limit)?;
        drop(with_room::<u8>(size)?);
        (body.rows, body.is_columnar, body.values) =
            (self.rows, true, vec![0.0; length * plan.fields.len()]);
        ask_for_huge_pages(&body.values);
        let columns =
            body.values.par_chunks_mut(length.max(1)).zip(&mut body.tallies).zip(&plan.fields);
        columns.try_for_each(|((values, tally), &field)| self.numbers(field, values, tally))?;
        body.labels = plan
            .labels
            .par_iter()
            .map(|&field| self.texts(field, self.rows))
            .collect::<Result<_>>()?;
        Ok(body)
    }

    fn describe_place(&self, row: usize) -> String {
        format!("row {}", row + 1)
    }
}
