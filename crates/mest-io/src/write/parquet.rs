//! Writing Parquet, a group of rows at a time.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result as Written;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::csv::Cell;
use super::destination::{Destination, Staged};
use super::table::TableWriter;
use crate::Result;

const GROUP_CELLS: usize = 1 << 22;

/// A column of the group in hand. Parquet has no complex type, so such numbers are text as in a CSV.
#[derive(Clone, Default)]
struct Column {
    is_present: Vec<i16>,
    numbers: Vec<f64>,
    texts: Vec<ByteArray>,
    /// Of the first cell that is not missing.
    kind: Option<Physical>,
}

impl Column {
    fn push(&mut self, cell: Cell) {
        let (kind, number, text) = match cell {
            Cell::Count(count) => (Physical::INT64, Some(count as f64), None),
            Cell::Real(value) => (Physical::DOUBLE, Some(value).filter(|own| !own.is_nan()), None),
            Cell::Text(text) => (Physical::BYTE_ARRAY, None, Some(text.into())),
            Cell::Complex(own) => (
                Physical::BYTE_ARRAY,
                None,
                (!own.is_nan()).then(|| format!("({:?}{:+?}j)", own.re, own.im)[..].into()),
            ),
            Cell::Missing => return self.is_present.push(0),
        };
        self.kind.get_or_insert(kind);
        self.is_present.push((number.is_some() || text.is_some()).into());
        self.numbers.extend(number);
        self.texts.extend(text);
    }

    fn write(&mut self, writer: &mut ColumnWriter) -> Written<usize> {
        let Self { is_present, numbers, texts, .. } = std::mem::take(self);
        match writer {
            ColumnWriter::Int64ColumnWriter(own) => own.write_batch(
                &Vec::from_iter(numbers.iter().map(|&own| own as i64)),
                Some(&is_present),
                None,
            ),
            ColumnWriter::ByteArrayColumnWriter(own) => {
                own.write_batch(&texts, Some(&is_present), None)
            }
            ColumnWriter::DoubleColumnWriter(own) => {
                own.write_batch(&numbers, Some(&is_present), None)
            }
            _ => unreachable!("the schema has no other types"),
        }
    }
}

struct Groups<'a, W: Write + Send> {
    names: &'a [&'a str],
    columns: Vec<Column>,
    /// Until the first group has shown the columns' types.
    out: Option<W>,
    file: Option<SerializedFileWriter<W>>,
}

impl<W: Write + Send> Groups<'_, W> {
    fn schema(&self) -> Written<Type> {
        let mut taken = HashSet::new();
        let field = |(name, column): (&&str, &Column)| {
            // Readers refuse a name that comes twice.
            let mut name = name.to_string();
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            let kind = column.kind.unwrap_or(Physical::DOUBLE);
            let meaning = (kind == Physical::BYTE_ARRAY).then_some(LogicalType::String);
            Type::primitive_type_builder(&name, kind)
                .with_logical_type(meaning)
                .build()
                .map(Arc::new)
        };
        let fields = self.names.iter().zip(&self.columns).map(field).collect::<Written<_>>()?;
        Type::group_type_builder("schema").with_fields(fields).build()
    }

    fn flush(&mut self) -> Written<&mut SerializedFileWriter<W>> {
        if let Some(out) = self.out.take() {
            let properties = WriterProperties::builder()
                .set_compression(Compression::SNAPPY)
                .set_dictionary_enabled(false);
            self.file = Some(SerializedFileWriter::new(
                out,
                self.schema()?.into(),
                properties.build().into(),
            )?);
        }
        let file = self.file.as_mut().expect("it has just been begun");
        let (mut group, mut columns) = (file.next_row_group()?, self.columns.iter_mut());
        while let Some((mut writer, column)) = group.next_column()?.zip(columns.next()) {
            column.write(writer.untyped())?;
            writer.close()?;
        }
        group.close()?;
        Ok(file)
    }
}

impl Destination {
    pub(super) fn write_parquet(
        &self,
        names: &[&str],
        fill: impl FnOnce(&mut TableWriter) -> io::Result<()>,
    ) -> Result<()> {
        let staged = Staged::new(self.path(), |out| {
            let columns = vec![Column::default(); names.len()];
            let (mut groups, mut cells) =
                (Groups { names, columns, out: Some(out), file: None }, 0);
            fill(&mut TableWriter(&mut |row| {
                if cells >= GROUP_CELLS {
                    groups.flush()?;
                    cells = 0;
                }
                groups.columns.iter_mut().zip(row).for_each(|(column, &cell)| column.push(cell));
                cells += row.len();
                Ok(())
            }))?;
            Ok(groups.flush()?.finish().map(drop)?)
        });
        staged?.commit()
    }
}
