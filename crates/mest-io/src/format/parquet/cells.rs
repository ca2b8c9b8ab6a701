//! The cells of one Parquet column, as numbers or as the text that its CSV would have.

use std::fmt::Write;

use chrono::{DateTime, NaiveTime, TimeDelta};
use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

/// Rows that are decoded at a time.
const BATCH: usize = 4096;
const NANOSECONDS_IN_DAY: i64 = 86_400_000_000_000;

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// They are so many times the number.
    Number {
        unsigned: bool,
        divisor: f64,
    },
    Half,
    /// They count these nanoseconds since 1970, or since midnight.
    Moment(i64),
    TimeOfDay(i64),
    /// They count periods or ticks, as only pandas' own metadata says.
    Ticks,
    Text,
}

#[derive(Clone, Copy)]
pub(super) enum Cell<'a> {
    Null,
    Whole(i128),
    Single(f32),
    Double(f64),
    Bytes(&'a [u8]),
}

/// Takes cells a batch at a time, so that its loop is compiled for each stored type.
pub(super) trait Sink {
    fn take<'a>(&mut self, cells: impl ExactSizeIterator<Item = Cell<'a>>);
}

/// Fills a slice with a numeric column.
pub(super) struct Numbers<'a> {
    pub meaning: Meaning,
    pub unfilled: &'a mut [f64],
    pub missing: usize,
}

impl Sink for Numbers<'_> {
    #[inline]
    fn take<'a>(&mut self, cells: impl ExactSizeIterator<Item = Cell<'a>>) {
        let (meaning, values) =
            (self.meaning, self.unfilled.split_off_mut(..cells.len()).unwrap_or_default());
        values.iter_mut().zip(cells).for_each(|(value, cell)| *value = meaning.number(cell));
        self.missing += values.iter().filter(|own| own.is_nan()).count();
    }
}

/// Gives each cell's text to a function.
pub(super) struct Texts<'a>(pub Meaning, pub &'a mut dyn FnMut(&str));

impl Sink for Texts<'_> {
    fn take<'a>(&mut self, cells: impl ExactSizeIterator<Item = Cell<'a>>) {
        let mut text = String::new();
        for cell in cells {
            text.clear();
            self.0.write(cell, &mut text);
            self.1(&text);
        }
    }
}

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::{
            DATE, DECIMAL, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS, UINT_32,
            UINT_64,
        };
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(own)), ..) => Self::Moment(nanoseconds(&own.unit)),
            (Some(LogicalType::Time(own)), ..) => Self::TimeOfDay(nanoseconds(&own.unit)),
            (Some(LogicalType::Float16), ..) => Self::Half,
            (_, DATE, _) => Self::Moment(NANOSECONDS_IN_DAY),
            (_, TIMESTAMP_MILLIS, _) => Self::Moment(1_000_000),
            (_, TIMESTAMP_MICROS, _) => Self::Moment(1000),
            (_, TIME_MILLIS, _) => Self::TimeOfDay(1_000_000),
            (_, TIME_MICROS, _) => Self::TimeOfDay(1000),
            (_, DECIMAL, _) => {
                Self::Number { unsigned: false, divisor: 10_f64.powi(column.type_scale()) }
            }
            (.., Physical::INT96) => Self::Moment(1),
            (.., Physical::BOOLEAN | Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => {
                Self::Text
            }
            (_, converted, _) => {
                Self::Number { unsigned: matches!(converted, UINT_32 | UINT_64), divisor: 1.0 }
            }
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number { .. } | Self::Half)
    }

    /// Of a numeric column's `cell`.
    #[inline(always)]
    pub fn number(self, cell: Cell) -> f64 {
        match (cell, self) {
            (Cell::Double(value), _) => value,
            (Cell::Single(value), _) => value.into(),
            (Cell::Whole(value), Self::Number { divisor, .. }) => {
                i64::try_from(value).map_or_else(|_| value as f64, |own| own as f64) / divisor
            }
            (Cell::Bytes(&[low, high]), Self::Half) => f16::from_le_bytes([low, high]).into(),
            // A decimal is in two's complement, with its highest byte first.
            (Cell::Bytes([first, rest @ ..]), Self::Number { divisor, .. }) => {
                let whole = rest.iter().try_fold(i128::from(first.cast_signed()), |sum, &byte| {
                    Some(sum.checked_mul(256)? + i128::from(byte))
                });
                whole.map_or(f64::NAN, |own| own as f64 / divisor)
            }
            _ => f64::NAN,
        }
    }

    pub fn write(self, cell: Cell, text: &mut String) {
        let span = |count: i128, unit: i64| {
            let nanoseconds = count.checked_mul(unit.into())?;
            TimeDelta::new(
                nanoseconds.div_euclid(1_000_000_000).try_into().ok()?,
                nanoseconds.rem_euclid(1_000_000_000) as u32,
            )
        };
        let written = match (cell, self) {
            (Cell::Null, _) => Ok(()),
            (Cell::Bytes(bytes), Self::Text) => {
                text.write_str(String::from_utf8_lossy(bytes).trim())
            }
            (Cell::Whole(count), Self::Moment(unit)) => {
                match span(count, unit)
                    .and_then(|own| DateTime::UNIX_EPOCH.naive_utc().checked_add_signed(own))
                {
                    Some(moment) if moment.time() == NaiveTime::MIN => {
                        write!(text, "{}", moment.date())
                    }
                    Some(moment) => write!(text, "{moment}"),
                    None => Ok(()),
                }
            }
            (Cell::Whole(count), Self::TimeOfDay(unit)) => {
                span(count, unit).map_or(Ok(()), |own| write!(text, "{}", NaiveTime::MIN + own))
            }
            (Cell::Whole(count), Self::Ticks) => write!(text, "tick {count}"),
            (Cell::Whole(whole), Self::Number { divisor: 1.0, .. }) => write!(text, "{whole}"),
            (Cell::Single(value), _) => write!(text, "{value:?}"),
            _ => write!(text, "{:?}", self.number(cell)),
        };
        written.expect("a string takes any text");
    }

    /// Gives the next `rows` of a column chunk to a `sink`.
    pub fn for_each(
        self,
        reader: &mut ColumnReader,
        rows: usize,
        sink: &mut impl Sink,
    ) -> Result<()> {
        let is_unsigned = matches!(self, Self::Number { unsigned: true, .. });
        match reader {
            ColumnReader::DoubleColumnReader(own) => {
                each(own, rows, sink, |&value| Cell::Double(value))
            }
            ColumnReader::FloatColumnReader(own) => {
                each(own, rows, sink, |&value| Cell::Single(value))
            }
            ColumnReader::Int32ColumnReader(own) => each(own, rows, sink, |&value| {
                Cell::Whole(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
            }),
            ColumnReader::Int64ColumnReader(own) => each(own, rows, sink, |&value| {
                Cell::Whole(if is_unsigned { value.cast_unsigned().into() } else { value.into() })
            }),
            ColumnReader::Int96ColumnReader(own) => {
                each(own, rows, sink, |value| Cell::Whole(value.to_nanos().into()))
            }
            ColumnReader::BoolColumnReader(own) => {
                each(own, rows, sink, |&value| Cell::Bytes(if value { b"True" } else { b"False" }))
            }
            ColumnReader::ByteArrayColumnReader(own) => {
                each(own, rows, sink, |value| Cell::Bytes(value.as_bytes()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(own) => {
                each(own, rows, sink, |value| Cell::Bytes(value.as_bytes()))
            }
        }
    }
}

fn each<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    mut rows: usize,
    sink: &mut impl Sink,
    cell: impl Fn(&T::T) -> Cell,
) -> Result<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    while rows > 0 {
        levels.clear();
        values.clear();
        let (read, ..) =
            reader.read_records(rows.min(BATCH), Some(&mut levels), None, &mut values)?;
        rows -= Some(read)
            .filter(|&own| own > 0)
            .ok_or_else(|| ParquetError::EOF("a column ends early".into()))?;
        if values.len() == read {
            sink.take(values.iter().map(&cell));
        } else {
            // A value that is there has the highest level.
            let (highest, mut values) = (levels.iter().copied().max(), values.iter());
            let next = |&level: &i16| {
                if Some(level) == highest {
                    values.next().map_or(Cell::Null, &cell)
                } else {
                    Cell::Null
                }
            };
            sink.take(levels.iter().map(next));
        }
    }
    Ok(())
}
