//! A table's first records, and the delimiter and decimal mark that they show.

use std::collections::BTreeMap;

use super::records::{Dialect, Marked, Records, line_number};
use crate::column::cell::{Content, Kind};
use crate::column::role::HEAD_ROWS;
use crate::error::{Remedy, Result, fault, quote};
use crate::{Decimal, Delimiter, ReadOptions};

/// A wide table's sample stops at this many fields, once it has a few records.
const MAX_FIELDS: usize = 20_000;
const MIN_RECORDS: usize = 24;

pub(super) struct Line<'a> {
    pub start: usize,
    /// Where the next line starts.
    pub end: usize,
    pub fields: Vec<&'a str>,
    pub kinds: Vec<Kind>,
    /// How many fields are of each kind.
    counts: [usize; 5],
    /// The last comment between this record and the one before.
    pub comment: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn read(records: &mut Records<'a, '_>) -> Option<Self> {
        let mut fields = Vec::new();
        let start = records.next(&mut fields)?;
        let kinds: Vec<_> = fields.iter().map(|field| Kind::of(field)).collect();
        let mut counts = [0; 5];
        kinds.iter().for_each(|&kind| counts[kind as usize] += 1);
        let comment = records.last_comment.take();
        Some(Self { start, end: records.position, fields, kinds, counts, comment })
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.counts[kind as usize]
    }

    /// The number of fields without the empty ones at the end.
    pub fn filled_width(&self) -> usize {
        self.kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1)
    }
}

pub(super) struct Sample<'a> {
    pub dialect: Dialect,
    has_comments: bool,
    pub lines: Vec<Line<'a>>,
    /// The number of fields in the records that hold most of the numbers.
    pub width: usize,
}

impl<'a> Sample<'a> {
    /// Takes the delimiter under which the text looks most like a table of numbers.
    pub fn take(text: &'a str, options: &ReadOptions) -> Self {
        use Delimiter::{Bar, Comma, Semicolon, Spaces, Tab};
        if let Some(delimiter) = options.delimiter {
            return Self::under(text, delimiter);
        }
        let spaced = Self::under(text, Spaces);
        let head =
            &text.as_bytes()[..spaced.lines.last().map_or(0, |last| last.end.min(text.len()))];
        // Of equals the last wins, and a semicolon or a tab is there for no other reason.
        [Comma, Bar, Semicolon, Tab]
            .into_iter()
            .filter(|delimiter| memchr::memchr(delimiter.byte(), head).is_some())
            .map(|delimiter| Self::under(text, delimiter))
            .fold(spaced, |best, next| if next.score() >= best.score() { next } else { best })
    }

    /// A line that starts as a comment does is a row if it has the others' shape, or if there are no others.
    fn under(text: &'a str, delimiter: Delimiter) -> Self {
        let mut plain = Self::in_dialect(text, delimiter.into());
        if plain.rows().next().is_none() {
            let all = Self::in_dialect(text, Dialect { delimiter, marked: Marked::Record });
            let has_names = plain.lines.iter().all(|line| line.fields.len() == all.width);
            if all.rows().nth(1).is_none() || !has_names {
                return plain;
            }
            plain = Self { has_comments: true, ..all };
        }
        let is_numeric = |column: usize| plain.kind_of_column(column) == Kind::Number;
        let dialect = Dialect {
            delimiter,
            marked: Marked::RecordLike((0..plain.width).map(is_numeric).collect()),
        };
        if plain.has_comments { Self::in_dialect(text, dialect) } else { Self { dialect, ..plain } }
    }

    /// The kind that most of its filled fields have.
    pub fn kind_of_column(&self, column: usize) -> Kind {
        let count = |kind| self.rows().filter(|line| line.kinds[column] == kind).count();
        let kinds = [Kind::Text, Kind::Date, Kind::Number].map(|kind| (count(kind), kind));
        let most = kinds.into_iter().max_by_key(|&(count, _)| count);
        most.filter(|&(count, _)| count > 0).map_or(Kind::Empty, |(_, kind)| kind)
    }

    fn in_dialect(text: &'a str, dialect: Dialect) -> Self {
        let mut records = Records::new(text, 0, &dialect);
        let (mut lines, mut fields, mut numbers_by_width) = (Vec::new(), 0, BTreeMap::new());
        while lines.len() < HEAD_ROWS
            && (fields < MAX_FIELDS || lines.len() < MIN_RECORDS)
            && let Some(line) = Line::read(&mut records)
        {
            fields += line.fields.len();
            *numbers_by_width.entry(line.fields.len()).or_insert(0) += line.count(Kind::Number);
            lines.push(line);
        }
        let most = numbers_by_width.into_iter().max_by_key(|&(_, numbers)| numbers);
        Self {
            has_comments: records.comments > 0,
            dialect,
            lines,
            width: most.map_or(0, |(width, _)| width),
        }
    }

    /// The records of the usual width that hold a number.
    pub fn rows(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines
            .iter()
            .filter(|line| line.fields.len() == self.width && line.count(Kind::Number) > 0)
    }

    /// Whether there are numbers, whether a header fits them, and by how much they outweigh text.
    fn score(&self) -> (bool, bool, isize) {
        let Some(first) = self.rows().next() else { return (false, false, 0) };
        let fits = |line: &Line| line.fields.len() == self.width && line.count(Kind::Text) > 1;
        let above = self.lines.iter().take_while(|line| line.start < first.start).last();
        let balance = |line: &Line| {
            (line.count(Kind::Number) + line.count(Kind::Date)) as isize
                - line.count(Kind::Text) as isize
        };
        (true, above.is_some_and(fits), self.rows().map(balance).sum())
    }

    /// The decimal mark that most numbers from byte `start` on need, if any needs one.
    pub fn decimal(&self, text: &str, start: usize) -> Result<Option<Decimal>> {
        let (mut points, mut commas, mut either) = (0, 0, Vec::new());
        for line in self.rows().filter(|line| line.start >= start) {
            for field in line.fields.iter().filter(|field| field.contains(['.', ','])) {
                let is_number = |decimal| Content::parse(field, Some(decimal)).is_number();
                match (is_number(Decimal::Point), is_number(Decimal::Comma)) {
                    (true, true) => either.push((line.start, *field)),
                    (true, false) => points += 1,
                    (false, true) => commas += 1,
                    (false, false) => {}
                }
            }
        }
        if points + commas > 0 {
            return Ok(Some(if commas > points { Decimal::Comma } else { Decimal::Point }));
        }
        // Semicolons come from the countries where a point separates thousands.
        let is_doubtful =
            |field: &str| field.contains(',') || self.dialect.delimiter == Delimiter::Semicolon;
        match either.into_iter().find(|(_, field)| is_doubtful(field)) {
            Some((position, field)) => Err(fault!(
                Ambiguous,
                "line {}: the mark in {} could be a decimal mark or separate thousands",
                line_number(text, position),
                quote(field)
            )
            .with_remedy(Remedy::Decimal)),
            None => Ok(None),
        }
    }
}
