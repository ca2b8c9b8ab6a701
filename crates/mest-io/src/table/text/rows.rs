//! Parsing a table's rows, in parallel.

use std::ops::Range;

use rayon::prelude::*;

use super::records::{Dialect, Records, find_either, line_end, line_number};
use crate::Decimal;
use crate::array::bytes::with_room;
use crate::error::{Error, Remedy, Result, fault};
use crate::table::body::{Body, Plan};

const CHUNK_BYTES: usize = 1 << 20;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub dialect: &'a Dialect,
    pub decimal: Option<Decimal>,
    pub width: usize,
    pub plan: &'a Plan,
}

/// A record with the wrong number of fields.
struct Misfit {
    start: usize,
    fields: usize,
}

impl Parser<'_> {
    pub fn parse(&self, range: Range<usize>) -> Result<Body> {
        let ranges = split(self.text, range);
        if let [only] = &ranges[..] {
            return self.parse_chunk(only.clone()).map_err(|misfit| self.explain(misfit));
        }
        let mut body = Body::new(self.plan);
        // A few chunks at a time, so that the values are never held twice.
        for wave in ranges.chunks(4 * rayon::current_num_threads()) {
            let chunks: Vec<_> =
                wave.par_iter().map(|range| self.parse_chunk(range.clone())).collect();
            for chunk in chunks {
                let chunk = chunk.map_err(|misfit| self.explain(misfit))?;
                if body.values.capacity() == 0 {
                    let expected = chunk.values.len() * ranges.len();
                    body.values = with_room(expected + expected / 16)?;
                }
                body.append(chunk);
            }
        }
        Ok(body)
    }

    fn explain(&self, Misfit { start, fields }: Misfit) -> Error {
        let (line, width) = (line_number(self.text, start), self.width);
        fault!(Malformed, "line {line} has {fields} field(s), and the other rows have {width}")
            .with_remedy(Remedy::Delimiter)
    }

    fn parse_chunk(&self, range: Range<usize>) -> std::result::Result<Body, Misfit> {
        let mut records = Records::new(&self.text[..range.end], range.start, self.dialect);
        records.keeps_blank_lines = self.width == 1;
        let (mut chunk, mut fields) = (Body::new(self.plan), Vec::new());
        let mut plain = PlainRows::new(self);
        loop {
            if let Some(plain) = plain.as_mut().filter(|_| chunk.rows > 0) {
                records.position =
                    plain.take(&self.text[..range.end], records.position, &mut chunk);
            }
            let Some(start) = records.next(&mut fields) else { break };
            let is_blank = |fields: &[&str]| fields.iter().all(|field| field.is_empty());
            match fields.get(self.width..) {
                Some(extra) if is_blank(extra) => {}
                None if is_blank(&fields) => continue,
                _ => return Err(Misfit { start, fields: fields.len() }),
            }
            for (&field, tally) in self.plan.fields.iter().zip(&mut chunk.tallies) {
                let value = tally.parse(fields[field], start, self.decimal);
                chunk.values.push(value.re);
                if self.plan.complex {
                    chunk.values.push(value.im);
                }
            }
            for (&field, labels) in self.plan.labels.iter().zip(&mut chunk.labels) {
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

/// The commonest rows, of bare numbers and labels. Each number is parsed where it starts, so that the
/// line is passed only once.
struct PlainRows {
    delimiter: u8,
    /// Each field's place among those that are parsed, if it is.
    slots: Vec<Option<usize>>,
    labels: Vec<usize>,
    /// The row in hand, and where its fields lie.
    row: Vec<f64>,
    spans: Vec<(usize, usize)>,
}

impl PlainRows {
    fn new(Parser { plan, width, dialect, decimal, .. }: &Parser) -> Option<Self> {
        let mut slots = vec![None; *width];
        plan.fields.iter().enumerate().for_each(|(slot, &field)| slots[field] = Some(slot));
        let suits = !plan.complex && *decimal != Some(Decimal::Comma) && !plan.fields.is_empty();
        suits.then(|| Self {
            delimiter: dialect.delimiter.byte(),
            slots,
            labels: plan.labels.clone(),
            row: vec![0.0; plan.fields.len()],
            spans: vec![(0, 0); *width],
        })
    }

    /// Adds the rows from byte `start` on to the `chunk`, and returns where the first other line starts.
    fn take(&mut self, text: &str, mut start: usize, chunk: &mut Body) -> usize {
        while let Some(next) = self.read(text.as_bytes(), start) {
            chunk.values.extend_from_slice(&self.row);
            for (&field, labels) in self.labels.iter().zip(&mut chunk.labels) {
                labels.push(text[self.spans[field].0..self.spans[field].1].trim_ascii_end());
            }
            (chunk.rows, start) = (chunk.rows + 1, next);
        }
        start
    }

    /// Where the next line starts, if this one is such a row.
    #[inline]
    fn read(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        at += usize::from(bytes.get(at.checked_sub(1)?..=at)? == b"\r\n");
        let last = self.slots.len() - 1;
        for (field, (slot, span)) in self.slots.iter().zip(&mut self.spans).enumerate() {
            let (start, rest) = (at, bytes.get(at..)?);
            at += match *slot {
                Some(slot) => {
                    let (value, length) = fast_float2::parse_partial(rest)
                        .ok()
                        .filter(|own: &(f64, _)| !own.0.is_nan())?;
                    self.row[slot] = value;
                    length
                }
                None if self.delimiter == b' ' || !rest.first()?.is_ascii_alphanumeric() => {
                    return None;
                }
                None => {
                    let length = find_either(rest, 0, rest.len(), self.delimiter, b'\n');
                    rest[..length]
                        .iter()
                        .position(|&byte| byte == b'\r' || byte == b'"')
                        .unwrap_or(length)
                }
            };
            *span = (start, at);
            match *bytes.get(at)? {
                b'\n' | b'\r' if field == last => {}
                byte if byte == self.delimiter && field < last => {}
                _ => return None,
            }
            at += 1;
        }
        Some(at)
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
