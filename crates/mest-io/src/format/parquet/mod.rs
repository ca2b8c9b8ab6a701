//! Parquet tables. Only the columns in use are decoded, in parallel.

mod cells;

use parquet::basic::Compression;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use rayon::prelude::*;

use self::cells::{Meaning, Numbers, Sink, Texts};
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

fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the Parquet file is truncated or corrupt: {error}")
}

struct Parquet<'a> {
    file: SerializedFileReader<bytes::Bytes>,
    rows: usize,
    names: Vec<String>,
    /// Each field's column in the file.
    columns: Vec<(usize, Meaning)>,
    heads: Vec<RowNames>,
    options: &'a ReadOptions,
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
    let head = |field: usize| {
        table.texts(
            field,
            if table.columns[field].1.is_numeric() { NUMERIC_HEAD_ROWS } else { HEAD_ROWS },
        )
    };
    table.heads = (0..table.width()).into_par_iter().map(head).collect::<Result<_>>()?;
    select(&table, options, notices)
}

impl Parquet<'_> {
    /// Gives a field's first `rows` to a `sink`.
    fn for_each(&self, field: usize, mut rows: usize, sink: &mut impl Sink) -> Result<()> {
        let (column, meaning) = self.columns[field];
        for index in 0..self.file.num_row_groups() {
            let own = rows.min(self.file.metadata().row_group(index).num_rows() as usize);
            if own > 0 {
                let reader = self
                    .file
                    .get_row_group(index)
                    .and_then(|group| group.get_column_reader(column));
                meaning.for_each(reader.map_err(corrupt)?, own, sink).map_err(corrupt)?;
                rows -= own;
            }
        }
        Ok(())
    }

    fn texts(&self, field: usize, rows: usize) -> Result<RowNames> {
        let mut texts = RowNames::default();
        self.for_each(
            field,
            rows,
            &mut Texts(self.columns[field].1, &mut |text| texts.push(text)),
        )?;
        Ok(texts)
    }

    /// Fills `values` with one or two floats for each row.
    fn numbers(&self, field: usize, values: &mut [f64], tally: &mut Tally) -> Result<()> {
        let (meaning, parts, mut row) = (self.columns[field].1, values.len() / self.rows, 0);
        if meaning.is_numeric() && parts == 1 {
            let mut numbers = Numbers { meaning, unfilled: values, missing: 0 };
            return self
                .for_each(field, self.rows, &mut numbers)
                .map(|()| tally.missing = numbers.missing);
        }
        let decimal = self.options.decimal.filter(|_| !meaning.is_numeric());
        let mut parse = |text: &str| {
            let value = tally.parse(text, row, decimal);
            values[row * parts..][..parts].copy_from_slice(&[value.re, value.im][..parts]);
            row += 1;
        };
        self.for_each(field, self.rows, &mut Texts(meaning, &mut parse))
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
        self.heads[field].iter().enumerate().map(|(row, text)| (row, text, Kind::of(text)))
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
