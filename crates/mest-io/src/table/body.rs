//! Parsing a table's rows, in parallel.

use std::ops::Range;

use rayon::prelude::*;

use super::cell::Content;
use super::records::{Records, line_end, line_number};
use crate::error::{Error, Remedy, Result, fault};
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
    /// The fields to keep as text.
    pub labels: Vec<usize>,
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

/// A record with the wrong number of fields.
struct Misfit {
    start: usize,
    fields: usize,
}

/// A run of rows, with each value as one or two floats.
#[derive(Default)]
pub(super) struct Body<'a> {
    values: Vec<f64>,
    parts: usize,
    pub rows: usize,
    pub comments: usize,
    pub labels: Vec<RowNames>,
    pub tallies: Vec<Tally<'a>>,
}

impl<'a> Plan<'a> {
    pub fn parse(&self, range: Range<usize>) -> Result<Body<'a>> {
        let ranges = split(self.text, range);
        if let [only] = &ranges[..] {
            return self.parse_chunk(only.clone()).map_err(|misfit| self.explain(misfit));
        }
        let mut body = self.empty_body();
        // A few chunks at a time, so that the values are never held twice.
        for wave in ranges.chunks(4 * rayon::current_num_threads()) {
            let chunks: Vec<_> =
                wave.par_iter().map(|range| self.parse_chunk(range.clone())).collect();
            for chunk in chunks {
                body.append(chunk.map_err(|misfit| self.explain(misfit))?);
            }
        }
        Ok(body)
    }

    fn empty_body(&self) -> Body<'a> {
        let tallies = vec![Tally::default(); self.fields.len()];
        let labels = vec![RowNames::default(); self.labels.len()];
        Body { parts: 1 + usize::from(self.complex), tallies, labels, ..Body::default() }
    }

    fn explain(&self, Misfit { start, fields }: Misfit) -> Error {
        let (line, width) = (line_number(self.text, start), self.width);
        fault!(Malformed, "line {line} has {fields} field(s), and the other rows have {width}")
            .with_remedy(Remedy::Delimiter)
    }

    fn parse_chunk(&self, range: Range<usize>) -> std::result::Result<Body<'a>, Misfit> {
        let mut records = Records::new(&self.text[..range.end], range.start, self.delimiter);
        let (mut chunk, mut fields) = (self.empty_body(), Vec::new());
        while let Some(start) = records.next(&mut fields) {
            let is_blank = |fields: &[&str]| fields.iter().all(|field| field.is_empty());
            match fields.get(self.width..) {
                Some(extra) if is_blank(extra) => {}
                None if is_blank(&fields) => continue,
                _ => return Err(Misfit { start, fields: fields.len() }),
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
            for (&field, labels) in self.labels.iter().zip(&mut chunk.labels) {
                match fields[field] {
                    label if label.contains('"') => labels.push(&label.replace("\"\"", "\"")),
                    label => labels.push(label),
                }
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
    fn append(&mut self, later: Self) {
        self.rows += later.rows;
        self.comments += later.comments;
        self.labels.iter_mut().zip(&later.labels).for_each(|(labels, later)| labels.append(later));
        self.values.extend_from_slice(&later.values);
        for (total, tally) in self.tallies.iter_mut().zip(later.tallies) {
            total.missing += tally.missing;
            total.texts += tally.texts;
            total.complex |= tally.complex;
            total.first_text = total.first_text.or(tally.first_text);
        }
    }

    /// The real parts of one parsed field.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> {
        self.values
            .chunks_exact(self.tallies.len() * self.parts)
            .map(move |row| row[index * self.parts])
    }

    /// The chosen fields, which must be in ascending order, row after row.
    pub fn into_values(mut self, chosen: &[usize], complex: bool) -> Vec<f64> {
        let (width, parts) = (self.tallies.len() * self.parts, 1 + usize::from(complex));
        let offsets: Vec<_> = chosen.iter().flat_map(|c| (c * self.parts..).take(parts)).collect();
        if offsets.len() < width {
            for row in 0..self.rows {
                for (slot, offset) in offsets.iter().enumerate() {
                    self.values[row * offsets.len() + slot] = self.values[row * width + offset];
                }
            }
            self.values.truncate(self.rows * offsets.len());
            self.values.shrink_to_fit();
        }
        self.values
    }
}
