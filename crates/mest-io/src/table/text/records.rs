//! Splitting text into records and fields.

use memchr::{memchr, memchr2};

use crate::Delimiter;
use crate::column::cell::{Kind, SPREADSHEET_ERRORS};

pub(super) const MAX_COLUMNS: usize = 1 << 20;

impl Delimiter {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Comma => b',',
            Self::Semicolon => b';',
            Self::Tab => b'\t',
            Self::Bar => b'|',
            Self::Spaces => b' ',
        }
    }
}

/// How a table's lines are split, and which are comments.
#[derive(Clone, Debug)]
pub(super) struct Dialect {
    pub delimiter: Delimiter,
    pub marked: Marked,
}

/// What a line is that starts as a comment does.
#[derive(Clone, Debug)]
pub(super) enum Marked {
    Comment,
    Record,
    /// A record if it has the rows' shape: this many fields, with values in those that are true.
    RecordLike(Vec<bool>),
}

impl From<Delimiter> for Dialect {
    fn from(delimiter: Delimiter) -> Self {
        Self { delimiter, marked: Marked::Comment }
    }
}

impl Marked {
    fn is_record(&self, fields: &[&str]) -> bool {
        let Self::RecordLike(numeric) = self else { return matches!(self, Self::Record) };
        let suits = |(field, &is_numeric): (&&str, &bool)| {
            !is_numeric || !matches!(Kind::of(field), Kind::Text | Kind::Date)
        };
        fields.len() == numeric.len()
            && fields.iter().zip(numeric).all(suits)
            && fields.iter().any(|field| matches!(Kind::of(field), Kind::Number | Kind::Missing))
            && Kind::of(fields[0]) != Kind::Date
    }
}

/// Whether a line starts as a comment, a code fence or Excel's `sep=;` does. A spreadsheet's `#N/A` does not.
fn is_marked(line: &str) -> bool {
    match line.as_bytes() {
        [b'#', ..] => !SPREADSHEET_ERRORS.iter().any(|error| line.starts_with(error)),
        [b'%', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => true,
        [b's', b'e', b'p', b'=', _] => true,
        _ => false,
    }
}

pub(super) fn line_end(text: &str, from: usize) -> usize {
    memchr2(b'\n', b'\r', &text.as_bytes()[from..]).map_or(text.len(), |length| from + length)
}

/// The number, counted from 1, of the line that holds byte `position`.
pub(super) fn line_number(text: &str, position: usize) -> usize {
    let before = &text[..position];
    1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count()
}

/// A cursor over records, which passes over blank lines and comments.
pub(super) struct Records<'a, 'd> {
    text: &'a str,
    delimiter: Delimiter,
    marked: &'d Marked,
    /// As records of one empty field, which is how a single column shows a missing value.
    pub keeps_blank_lines: bool,
    pub position: usize,
    /// How many comments have been passed, and the last of them.
    pub comments: usize,
    pub last_comment: Option<&'a str>,
}

impl<'a, 'd> Records<'a, 'd> {
    pub fn new(text: &'a str, position: usize, Dialect { delimiter, marked }: &'d Dialect) -> Self {
        Self {
            text,
            delimiter: *delimiter,
            marked,
            keeps_blank_lines: false,
            position,
            comments: 0,
            last_comment: None,
        }
    }

    /// Reads the next record's fields, trimmed and without their quotes, and returns where it
    /// starts. A doubled quote inside a field stays doubled.
    pub fn next(&mut self, fields: &mut Vec<&'a str>) -> Option<usize> {
        fields.clear();
        while self.position < self.text.len() {
            let (start, end) = (self.position, line_end(self.text, self.position));
            let line = &self.text[start..end];
            self.position = end + 1;
            let content = line.trim_start();
            if is_marked(content) {
                if !matches!(self.marked, Marked::Comment) {
                    self.split(start, end, fields);
                    if self.marked.is_record(fields) {
                        return Some(start);
                    }
                    fields.clear();
                    self.position = end + 1;
                }
                (self.comments, self.last_comment) = (self.comments + 1, Some(content));
            } else if !content.is_empty() || line.contains(|c| c == '\t' && self.is_tabbed()) {
                self.split(start, end, fields);
                return Some(start);
            } else if self.keeps_blank_lines && self.starts_line(start) {
                fields.push("");
                return Some(start);
            }
        }
        None
    }

    /// The second half of a line's end, and the cut between two chunks, only look like blank lines.
    fn starts_line(&self, at: usize) -> bool {
        let bytes = self.text.as_bytes();
        at > 0 && (bytes[at - 1] == b'\n' || (bytes[at - 1] == b'\r' && bytes[at] != b'\n'))
    }

    fn is_tabbed(&self) -> bool {
        self.delimiter == Delimiter::Tab
    }

    fn split(&mut self, mut at: usize, mut end: usize, fields: &mut Vec<&'a str>) {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let (spaced, separator) = (self.delimiter == Delimiter::Spaces, self.delimiter.byte());
        let also = if spaced { b'\t' } else { separator };
        loop {
            while at < end && (bytes[at] == b' ' || (spaced && bytes[at] == b'\t')) {
                at += 1;
            }
            if spaced && at >= end {
                break;
            }
            let closing =
                (at < end && bytes[at] == b'"').then(|| closing_quote(bytes, at)).flatten();
            // A stray quote must not swallow the rows up to the next one.
            let ends_field = |next: &u8| [separator, also, b'\n', b'\r'].contains(next);
            let closing = closing
                .filter(|&closing| closing < end || bytes.get(closing + 1).is_none_or(ends_field));
            let from = closing.map_or(at, |closing| closing + 1);
            if from > end {
                end = line_end(text, from);
            }
            let mut stop = find_either(bytes, from, end, separator, also);
            if spaced && closing.is_none() {
                stop += spaced_imaginary_part(&text[stop..end]);
            }
            fields.push(match closing {
                Some(closing) if text[from..stop].trim().is_empty() => text[at + 1..closing].trim(),
                _ => text[at..stop].trim_ascii_end(),
            });
            if stop == end || fields.len() > MAX_COLUMNS {
                break;
            }
            at = stop + 1;
        }
        self.position = end + 1;
    }
}

/// The first of two bytes in `from..end`, or `end`. Fields are too short for memchr to pay, so
/// this tests eight bytes at a time.
pub(super) fn find_either(
    bytes: &[u8],
    mut from: usize,
    end: usize,
    first: u8,
    second: u8,
) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    while let Some(&word) = bytes[from..].first_chunk().filter(|_| from < end) {
        let word = u64::from_le_bytes(word);
        let found = zero_bytes(word ^ (ONES * u64::from(first)))
            | zero_bytes(word ^ (ONES * u64::from(second)));
        if found != 0 {
            return end.min(from + found.trailing_zeros() as usize / 8);
        }
        from += 8;
    }
    (from..end).find(|&at| bytes[at] == first || bytes[at] == second).unwrap_or(end)
}

fn closing_quote(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// The length of the ` + 2i` with which MATLAB continues a number, or 0.
fn spaced_imaginary_part(rest: &str) -> usize {
    let [b'+' | b'-', b' ', ..] = rest.trim_ascii_start().as_bytes() else { return 0 };
    let part = rest.trim_ascii_start()[1..].trim_ascii_start();
    let length = part.find([' ', '\t']).unwrap_or(part.len());
    if part[..length].ends_with(['i', 'j']) { rest.len() - part.len() + length } else { 0 }
}
