//! Parsing a table's rows, in parallel.

use std::ops::Range;

use rayon::prelude::*;

use super::records::{Dialect, Records, line_end, line_number};
use crate::Decimal;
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
                body.append(chunk.map_err(|misfit| self.explain(misfit))?);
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
        while let Some(start) = records.next(&mut fields) {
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
