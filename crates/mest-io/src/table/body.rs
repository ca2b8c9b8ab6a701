//! Parsing a table's rows, in parallel.

use std::ops::Range;

use rayon::prelude::*;

use super::cell::Content;
use super::records::{Records, line_end, line_number};
use crate::error::{Result, Setting, fault};
use crate::{Decimal, Delimiter, RowNames};

const CHUNK_BYTES: usize = 1 << 20;

/// What to take from each row.
pub(super) struct Plan<'a> {
    pub text: &'a str,
    pub delimiter: Delimiter,
    pub decimal: Option<Decimal>,
    pub width: usize,
    /// The fields to parse as numbers.
    pub fields: Vec<usize>,
    /// The field to keep as text.
    pub label: usize,
    pub complex: bool,
}

/// What a parsed field held other than real numbers.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally<'a> {
    pub missing: usize,
    pub texts: usize,
    pub complex: bool,
    /// Where the record with the first text starts, and that text.
    pub first_text: Option<(usize, &'a str)>,
}

/// A run of rows, with each value as one or two floats.
#[derive(Default)]
struct Chunk<'a> {
    values: Vec<f64>,
    rows: usize,
    comments: usize,
    labels: RowNames,
    tallies: Vec<Tally<'a>>,
}

pub(super) struct Body<'a> {
    chunks: Vec<Vec<f64>>,
    parts: usize,
    pub rows: usize,
    pub comments: usize,
    pub labels: RowNames,
    pub tallies: Vec<Tally<'a>>,
}

impl<'a> Plan<'a> {
    pub fn parse(&self, range: Range<usize>) -> Result<Body<'a>> {
        let ranges = split(self.text, range);
        let chunks: Vec<_> = match &ranges[..] {
            [only] => vec![self.parse_chunk(only.clone())],
            _ => ranges.into_par_iter().map(|range| self.parse_chunk(range)).collect(),
        };
        let mut body = Body {
            chunks: Vec::new(),
            parts: 1 + usize::from(self.complex),
            rows: 0,
            comments: 0,
            labels: RowNames::default(),
            tallies: vec![Tally::default(); self.fields.len()],
        };
        for chunk in chunks {
            let chunk = chunk.map_err(|(start, found)| {
                let (line, width) = (line_number(self.text, start), self.width);
                fault!(
                    Malformed,
                    "line {line} has {found} field(s), and the other rows have {width}"
                )
                .with_remedy(Setting::Delimiter)
            })?;
            body.rows += chunk.rows;
            body.comments += chunk.comments;
            body.labels.append(&chunk.labels);
            body.chunks.push(chunk.values);
            for (total, tally) in body.tallies.iter_mut().zip(chunk.tallies) {
                total.missing += tally.missing;
                total.texts += tally.texts;
                total.complex |= tally.complex;
                total.first_text = total.first_text.or(tally.first_text);
            }
        }
        Ok(body)
    }

    /// Fails with the start and the width of a record that does not fit.
    fn parse_chunk(&self, range: Range<usize>) -> std::result::Result<Chunk<'a>, (usize, usize)> {
        let mut records = Records::new(&self.text[..range.end], range.start, self.delimiter);
        let tallies = vec![Tally::default(); self.fields.len()];
        let (mut chunk, mut fields) = (Chunk { tallies, ..Chunk::default() }, Vec::new());
        while let Some(start) = records.next(&mut fields) {
            let is_blank = |fields: &[&str]| fields.iter().all(|field| field.is_empty());
            match fields.get(self.width..) {
                Some(extra) if is_blank(extra) => {}
                None if is_blank(&fields) => continue,
                _ => return Err((start, fields.len())),
            }
            for (&field, tally) in self.fields.iter().zip(&mut chunk.tallies) {
                let (re, im) = match Content::parse(fields[field], self.decimal) {
                    Content::Real(value) => (value, 0.0),
                    Content::Complex(value) => {
                        tally.complex = true;
                        (value.re, value.im)
                    }
                    Content::Missing => {
                        tally.missing += 1;
                        (f64::NAN, 0.0)
                    }
                    Content::Text => {
                        tally.texts += 1;
                        tally.first_text.get_or_insert((start, fields[field]));
                        (f64::NAN, 0.0)
                    }
                };
                chunk.values.push(re);
                if self.complex {
                    chunk.values.push(im);
                }
            }
            match fields[self.label] {
                label if label.contains('"') => chunk.labels.push(&label.replace("\"\"", "\"")),
                label => chunk.labels.push(label),
            }
            chunk.rows += 1;
            if chunk.rows == 1 {
                let expected_rows = range.len() / (records.position - start).max(2 * self.width);
                chunk.values.reserve(chunk.values.len() * (expected_rows + expected_rows / 8));
            }
        }
        chunk.comments = records.comments;
        Ok(chunk)
    }
}

/// Cuts at line ends that are outside quotes.
fn split(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let text = &text[..range.end];
    let (mut ranges, mut start, mut scanned, mut quotes) =
        (Vec::new(), range.start, range.start, 0);
    while scanned < range.end {
        let step = if quotes % 2 == 0 { CHUNK_BYTES } else { 1 };
        let end = line_end(text, text.ceil_char_boundary(scanned + step));
        quotes += memchr::memchr_iter(b'"', &text.as_bytes()[scanned..end]).count();
        scanned = end;
        if quotes % 2 == 0 || end == range.end {
            ranges.push(start..end);
            start = end;
        }
    }
    ranges
}

impl Body<'_> {
    fn each_row(&self) -> impl Iterator<Item = &[f64]> {
        self.chunks.iter().flat_map(|chunk| chunk.chunks_exact(self.tallies.len() * self.parts))
    }

    /// The real parts of one parsed field.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> {
        self.each_row().map(move |row| row[index * self.parts])
    }

    /// The chosen fields, row after row. Each chunk is freed once it is copied.
    pub fn into_values(self, chosen: &[usize], complex: bool) -> Vec<f64> {
        let (width, parts) = (self.tallies.len() * self.parts, 1 + usize::from(complex));
        let offsets: Vec<_> = chosen.iter().flat_map(|c| (c * self.parts..).take(parts)).collect();
        let mut values = Vec::with_capacity(self.rows * offsets.len());
        for chunk in self.chunks {
            if offsets.iter().copied().eq(0..width) {
                values.extend_from_slice(&chunk);
                continue;
            }
            for row in chunk.chunks_exact(width) {
                values.extend(offsets.iter().map(|&offset| row[offset]));
            }
        }
        values
    }
}
