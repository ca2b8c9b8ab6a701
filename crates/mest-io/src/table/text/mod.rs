//! Text tables as people save them.
//!
//! The first records settle the dialect (`sample`) and where the rows lie (`layout`). Every row is
//! then parsed (`rows`).

mod layout;
mod records;
mod rows;
mod sample;
pub mod stream;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use self::layout::Layout;
use self::rows::Parser;
use self::sample::Sample;
use super::body::{Body, Plan};
use super::selection::{Table, select};
use crate::column::cell::Kind;
use crate::error::{Remedy, Result, fault};
use crate::{Dataset, Decimal, ReadOptions};

/// How much of a file shows its encoding, and whether it is text at all.
const HEAD_BYTES: usize = 1 << 12;

pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.trim_start_matches('\u{feff}').into();
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let first_unusual = encoding_rs::Encoding::ascii_valid_up_to(bytes).saturating_sub(16);
    let rest = &bytes[first_unusual..];
    detector.feed(&rest[..rest.len().min(HEAD_BYTES)], rest.len() <= HEAD_BYTES);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

/// Whether a file starts as text does: without the control characters that numbers are full of.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    let head = decode(&bytes[..bytes.len().min(HEAD_BYTES)]);
    !head.contains(|c| matches!(c, '\0'..='\x08' | '\x0e'..='\x19'))
}

fn check_is_table(bytes: &[u8]) -> Result<()> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if let Some(rest) = head.strip_prefix(br#"{"format_version":"#) {
        let kind = match rest.split(|&byte| byte == b'"').nth(1) {
            Some(b"field") => "a detector",
            Some(b"location") => "a fit",
            _ => "a result",
        };
        return Err(fault!(Unsupported, "this is {kind} that mest saved, and not data")
            .with_remedy(Remedy::Saved));
    }
    if decode(head).contains('\0') {
        return Err(fault!(
            Unsupported,
            "this is no format that can be read: it has no known signature, it is not text (UTF-16 \
             needs a byte-order mark), and no ENVI header for it lies beside it"
        )
        .with_remedy(Remedy::Raw));
    }
    let start =
        Vec::from_iter(head.iter().copied().filter(|own| !own.is_ascii_whitespace()).take(3));
    if [&b"{\""[..], b"[{\"", b"[["].iter().any(|json| start.starts_with(json)) {
        return Err(crate::format::signature::not_read(
            "JSON",
            "save it with `pandas.read_json(FILE).to_csv(OUT)`",
        ));
    }
    Ok(())
}

struct TextTable<'a> {
    text: &'a str,
    sample: Sample<'a>,
    layout: Layout,
    decimal: Option<Decimal>,
}

pub(crate) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Dataset> {
    check_is_table(bytes)?;
    read_text(&decode(bytes), options)
}

pub(crate) fn read_text(text: &str, options: &ReadOptions) -> Result<Dataset> {
    let mut notices = Vec::new();
    let sample = Sample::take(text, options);
    if sample.lines.iter().any(|line| line.fields.len() > records::MAX_COLUMNS) {
        return Err(fault!(TooLarge, "a table may have up to {} columns", records::MAX_COLUMNS));
    }
    let layout = Layout::find(text, &sample, options, &mut notices)?;
    let decimal = match options.decimal {
        None => sample.decimal(text, layout.body.start)?,
        stated => stated,
    };
    select(&TextTable { text, sample, layout, decimal }, options, notices)
}

impl Table for TextTable<'_> {
    fn names(&self) -> &[String] {
        &self.layout.names
    }

    fn width(&self) -> usize {
        self.layout.width
    }

    fn decimal(&self) -> Option<Decimal> {
        self.decimal
    }

    fn head(&self, field: usize) -> impl Iterator<Item = (usize, &str, Kind)> {
        let rows = self.sample.rows().filter(|row| self.layout.body.contains(&row.start));
        rows.map(move |row| (row.start, row.fields[field], row.kinds[field]))
    }

    fn read(&self, plan: &Plan) -> Result<Body> {
        let (&Self { text, decimal, .. }, Layout { width, body, .. }) = (self, &self.layout);
        Parser { text, dialect: &self.sample.dialect, decimal, width: *width, plan }
            .parse(body.clone())
    }

    fn describe_place(&self, start: usize) -> String {
        format!("line {}", records::line_number(self.text, start))
    }
}
