//! Where a table's header and rows lie, among titles, units, totals and notes.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::ops::Range;

use super::records::{Dialect, Marked, Records, line_end, line_number};
use super::sample::{Line, Sample};
use crate::column::cell::{Content, Kind};
use crate::error::{Remedy, Result, fault, quote};
use crate::{Decimal, Delimiter, ReadOptions};

const SUMMARY_LABELS: [&str; 11] = [
    "total",
    "totals",
    "subtotal",
    "grand total",
    "all",
    "sum",
    "summe",
    "gesamt",
    "mean",
    "average",
    "median",
];

/// How many lines of totals and notes may follow the rows.
const MAX_FOOTER_LINES: usize = 50;

/// With fewer rows, any line may be unlike them by chance.
const FEWEST_TO_COMPARE: usize = 8;

pub(super) struct Layout {
    /// One name for each field, some perhaps empty, or none without a header.
    pub names: Vec<String>,
    /// The bytes that hold the rows.
    pub body: Range<usize>,
    /// How many fields a row must have. Any further ones must be empty.
    pub width: usize,
}

struct Search<'a> {
    text: &'a str,
    sample: &'a Sample<'a>,
    /// The kind that most of each column's filled fields have.
    columns: Vec<Kind>,
    /// How many fields are ever filled.
    filled_width: usize,
    /// Whether the first column could name the rows: it holds no fraction, and nothing twice.
    may_have_row_names: bool,
    notices: &'a mut Vec<String>,
}

impl Layout {
    pub fn find(
        text: &str,
        sample: &Sample,
        options: &ReadOptions,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        if sample.rows().next().is_none() {
            return Err(match sample.lines.last() {
                None => fault!(Malformed, "the file has no rows"),
                Some(last) => fault!(
                    Unsupported,
                    "found no rows of numbers: line {} is {}",
                    line_number(text, last.start),
                    quote_line(text, last.start)
                ),
            });
        }
        let columns = (0..sample.width).map(|column| sample.kind_of_column(column)).collect();
        let filled_width = sample.rows().map(Line::filled_width).max().unwrap_or(0);
        let mut seen = HashSet::new();
        let may_have_row_names = sample.rows().all(|row| {
            row.kinds[0] != Kind::Number
                || (row.fields[0].parse::<u64>().is_ok() && seen.insert(row.fields[0]))
        });
        Search { text, sample, columns, filled_width, may_have_row_names, notices }.run(options)
    }
}

fn quote_line(text: &str, start: usize) -> String {
    quote(text[start..line_end(text, start)].trim())
}

/// Whether a `line` that counts from 0 is unlike the rows `below` it: they have fractions where it has
/// none, or none is that line and it has three fields or lies outside their range.
fn is_no_row(line: &Line, below: &[&Line]) -> bool {
    let whole = |row: &Line, column: usize| row.fields[column].parse::<i64>().ok();
    let has_fractions =
        below.iter().flat_map(|row| &row.fields).any(|own| own.contains(['.', ',']));
    if has_fractions {
        return line.fields.len() > 1 || below.iter().all(|row| whole(row, 0).is_none());
    }
    let goes_on_counting = below.iter().zip(1..).all(|(row, next)| whole(row, 0) == Some(next));
    let is_outside = |column: usize| {
        let sides = HashSet::<_>::from_iter(
            below.iter().filter_map(|row| Some(whole(row, column)?.cmp(&(column as i64)))),
        );
        sides.len() == 1 && !sides.contains(&Ordering::Equal)
    };
    below.len() >= FEWEST_TO_COMPARE
        && !goes_on_counting
        && below.iter().all(|row| row.fields != line.fields)
        && (line.fields.len() > 2 || (0..line.fields.len()).any(is_outside))
}

impl Search<'_> {
    fn run(mut self, options: &ReadOptions) -> Result<Layout> {
        let lines = &self.sample.lines;
        let (header, first_row) = match self.find_labels().filter(|_| options.header != Some(false))
        {
            Some((header, first_row)) => (Some(header), first_row),
            None => {
                let first = lines.iter().position(|line| !self.is_title(line)).unwrap_or(0);
                let is_header = match options.header {
                    Some(stated) => stated && self.names_in_comment(&lines[first]).is_empty(),
                    None => self.numbers_are_names(first)?,
                };
                (is_header.then_some(first), first + usize::from(is_header))
            }
        };
        let skipped = (0..first_row).filter(|&i| Some(i) != header && lines[i].filled_width() > 0);
        self.report("above", &skipped.map(|index| lines[index].start).collect::<Vec<_>>());
        let names = match header {
            Some(header) => self.names(&lines[header].fields),
            None if options.header == Some(false) => Vec::new(),
            None => self.names_in_comment(&lines[first_row]),
        };
        if options.delimiter.is_none()
            && first_row > 0
            && self.may_be_one_column(&lines[first_row - 1])
        {
            return Err(fault!(
                Ambiguous,
                "the header has one name, so the commas could separate fields or be decimal marks"
            )
            .with_remedy(Remedy::Delimiter));
        }
        let start = match header {
            // Blank lines below it are missing values.
            Some(_) if self.sample.width == 1 => lines[first_row - 1].end.min(self.text.len()),
            _ => lines.get(first_row).map_or(self.text.len(), |line| line.start),
        };
        let named_width =
            names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let width = self.filled_width.max(named_width).max(self.sample.width - 1);
        Ok(Layout { names, body: start..self.find_end(start), width: width.min(self.sample.width) })
    }

    /// How many fields a header lacks at its start: R writes no name above its row names.
    fn header_shift(&self, fields: usize) -> Option<usize> {
        if fields >= self.filled_width {
            Some(0)
        } else {
            (fields + 1 == self.filled_width && self.may_have_row_names).then_some(1)
        }
    }

    /// Whether a line has words, and nothing else, above most of the numbers.
    fn is_labels(&self, line: &Line) -> bool {
        let Some(shift) = self.header_shift(line.fields.len()) else { return false };
        let numeric = || (shift..self.columns.len()).filter(|&c| self.columns[c] == Kind::Number);
        let labelled =
            numeric().filter(|&c| line.kinds.get(c - shift) == Some(&Kind::Text)).count();
        line.filled_width() <= self.sample.width
            && line.count(Kind::Number) + line.count(Kind::Date) == 0
            && labelled > 0
            && 2 * labelled >= numeric().count()
    }

    /// Whether a line above the rows is certainly no row, though it may be damaged.
    fn is_title(&self, line: &Line) -> bool {
        let full = line.fields.len() == self.sample.width;
        match line.kinds.iter().find(|&&kind| kind != Kind::Empty) {
            None => true,
            Some(Kind::Text) if full => line.filled_width() == 1 && self.filled_width > 1,
            Some(Kind::Text) => line.count(Kind::Number) <= 2,
            Some(Kind::Date) => line.filled_width() == 1,
            Some(_) => false,
        }
    }

    /// The header among the lines of labels, and the first row below them.
    fn find_labels(&self) -> Option<(usize, usize)> {
        let lines = &self.sample.lines;
        let is_detail = |line: &Line| {
            self.is_title(line)
                || line.count(Kind::Number) + line.count(Kind::Date) + line.count(Kind::Missing)
                    == 0
                || (line.kinds[0] == Kind::Text
                    && line.filled_width() <= 2
                    && self.filled_width > 2)
        };
        // In a table of two columns, "Rows,75" looks like a row until the header follows.
        let is_pair = |line: &Line| line.kinds[0] == Kind::Text && self.columns[0] != Kind::Text;
        let may_precede =
            |line: &&Line| is_detail(line) || (is_pair(line) && line.fields.len() <= 2);
        let preamble = lines.iter().take_while(may_precede).count();
        let last = lines[..preamble].iter().rposition(|line| self.is_labels(line))?;
        // Group names stand above the names and units below them. A title is set apart.
        let mut first = last;
        while first > 0
            && self.is_labels(&lines[first - 1])
            && lines[first].start - lines[first - 1].end <= usize::from(self.text.contains('\r'))
        {
            first -= 1;
        }
        let distinct_names = |index: &usize| {
            let names = lines[*index].fields.iter();
            names
                .filter(|n| !n.is_empty() && !n.starts_with(['(', '[']))
                .collect::<HashSet<_>>()
                .len()
        };
        let header = (first..=last).rev().max_by_key(distinct_names)?;
        let is_units = |line: &&Line| {
            line.count(Kind::Text) > 0
                && line.count(Kind::Number) + line.count(Kind::Date) == 0
                && line
                    .kinds
                    .iter()
                    .zip(&self.columns)
                    .any(|pair| pair == (&Kind::Text, &Kind::Number))
        };
        Some((header, last + 1 + lines[last + 1..].iter().take(1).filter(is_units).count()))
    }

    /// Whether the first line is a header although some of its names are numbers.
    fn numbers_are_names(&mut self, first: usize) -> Result<bool> {
        let line = &self.sample.lines[first];
        let below: Vec<_> = self.sample.rows().filter(|row| row.start > line.start).collect();
        if below.is_empty() || line.fields.len() != self.sample.width {
            return Ok(false);
        }
        let value = |field| match Content::parse(field, Some(Decimal::Point)) {
            Content::Real(value) => Some(value),
            _ => None,
        };
        let values_below =
            |column: usize| below.iter().filter_map(move |row| value(row.fields[column]));
        let words_above_values: Vec<_> = (0..self.columns.len())
            .filter(|&c| {
                line.kinds[c] == Kind::Text && matches!(self.columns[c], Kind::Number | Kind::Date)
            })
            .map(|column| line.fields[column])
            .collect();
        let corner = usize::from(line.kinds[0] == Kind::Empty);
        let mut names = line.fields[..line.filled_width()].iter().skip(corner).enumerate();
        let counts_from_zero = names.all(|(index, name)| *name == index.to_string());
        let numbers: Vec<_> = line.fields.iter().map(|field| value(field)).enumerate().collect();
        let numbers: Vec<_> = numbers.into_iter().filter_map(|(c, v)| Some((c, v?))).collect();
        let increasing = numbers.windows(2).all(|pair| pair[0].1 < pair[1].1);
        // pandas numbers unnamed columns from 0, and leaves the corner above its index empty.
        let from_pandas = counts_from_zero && (corner == 1 || is_no_row(line, &below));
        // A word with a digit in it may be a damaged number.
        let titled = words_above_values.iter().any(|word| !word.contains(char::is_numeric));
        let like_names =
            increasing && (numbers.len() >= 8 || numbers.iter().all(|(_, v)| v.fract() == 0.0));
        let is_header = from_pandas
            || (titled && like_names)
            || words_above_values.len() > numbers.len().max(1);
        let place = || {
            format!(
                "line {} ({})",
                line_number(self.text, line.start),
                quote_line(self.text, line.start)
            )
        };
        if is_header {
            self.notices.push(format!("took {} for the column names", place()));
            return Ok(true);
        }
        let evenly_spaced = numbers.windows(3).all(|w| w[1].1 - w[0].1 == w[2].1 - w[1].1);
        let like_an_axis = increasing && numbers.len() >= if evenly_spaced { 3 } else { 8 };
        let unlike_rows = below.len() >= FEWEST_TO_COMPARE
            && numbers.iter().all(|&(column, name)| {
                values_below(column).all(|v| v < name) || values_below(column).all(|v| v > name)
            });
        if !words_above_values.is_empty() || (like_an_axis && unlike_rows) {
            return Err(fault!(Ambiguous, "{} could be a row or the column names", place())
                .with_remedy(Remedy::Header));
        }
        Ok(false)
    }

    fn names(&self, fields: &[&str]) -> Vec<String> {
        let mut names = vec![String::new(); self.header_shift(fields.len()).unwrap_or(0)];
        names.extend(fields.iter().map(|name| name.trim().replace("\"\"", "\"")));
        names.resize(self.sample.width, String::new());
        names
    }

    /// `numpy.savetxt` writes the header as a comment, and "# of visits" looks like one.
    fn names_in_comment(&self, first_row: &Line) -> Vec<String> {
        let comment = first_row.comment.unwrap_or_default();
        let names = comment.trim_start_matches(['#', '%']);
        let is_name = names.to_lowercase().starts_with(" of ");
        let dialect = Dialect { delimiter: self.sample.dialect.delimiter, marked: Marked::Record };
        let mut records = Records::new(if is_name { comment } else { names }, 0, &dialect);
        match Line::read(&mut records) {
            Some(line) if line.fields.len() == self.sample.width && self.is_labels(&line) => {
                self.names(&line.fields)
            }
            _ => Vec::new(),
        }
    }

    fn may_be_one_column(&self, header: &Line) -> bool {
        let is_number = |row: &Line| {
            Content::parse(&self.text[row.start..row.end - 1], Some(Decimal::Comma)).is_number()
        };
        self.sample.dialect.delimiter == Delimiter::Comma
            && (header.fields.len(), self.sample.width) == (1, 2)
            && self.sample.rows().all(is_number)
    }

    /// Where the rows end, before any totals, notes and bare separators.
    fn find_end(&mut self, start: usize) -> usize {
        let (mut end, mut skipped) = (self.text.len(), Vec::new());
        while end > start && skipped.len() < MAX_FOOTER_LINES {
            let body = self.text[start..end].trim_end_matches(['\n', '\r']);
            let line_start = start + body.rfind(['\n', '\r']).map_or(0, |newline| newline + 1);
            let mut records = Records::new(&self.text[..end], line_start, &self.sample.dialect);
            if let Some(line) = Line::read(&mut records).filter(|line| line.filled_width() > 0) {
                let ends_quoted_field = body[line_start - start..].matches('"').count() % 2 == 1;
                if ends_quoted_field || !self.is_footer(&line) {
                    end = start + body.len();
                    break;
                }
                skipped.insert(0, line_start);
            }
            end = line_start;
        }
        self.report("below", &skipped);
        end
    }

    fn is_footer(&self, line: &Line) -> bool {
        let is_summary = |field: &&str| {
            // As in "Total 2024" or "Total (all)".
            let label = field.split(|c: char| c == ':' || c == '(' || c.is_ascii_digit()).next();
            let label = label.unwrap_or_default();
            let label = label.strip_suffix(' ').or(field.strip_suffix(':')).unwrap_or(field);
            SUMMARY_LABELS.iter().any(|summary| summary.eq_ignore_ascii_case(label))
                && !self.occurs_before(field, line.start)
        };
        let padded = line.fields.len() == self.sample.width;
        let is_note = line.kinds[0] == Kind::Text
            && line.count(Kind::Number) == 0
            && (!padded
                || (self.columns[0] != Kind::Text && line.filled_width() < self.filled_width));
        is_note || line.fields.iter().any(is_summary)
    }

    /// Whether a row before byte `end` has this `field` too, which is then a category and no summary.
    fn occurs_before(&self, field: &str, end: usize) -> bool {
        let text = &self.text[..end];
        text.rmatch_indices(field).take(MAX_FOOTER_LINES).any(|(at, _)| {
            let start = text[..at].rfind(['\n', '\r']).map_or(0, |newline| newline + 1);
            let line = Line::read(&mut Records::new(text, start, &self.sample.dialect));
            line.is_some_and(|own| own.count(Kind::Number) > 0 && own.fields.contains(&field))
        })
    }

    fn report(&mut self, side: &str, starts: &[usize]) {
        let Some(&first) = starts.first() else { return };
        let (number, line) = (line_number(self.text, first), quote_line(self.text, first));
        let more = if starts.len() > 1 {
            format!(" and {} more", starts.len() - 1)
        } else {
            String::new()
        };
        self.notices.push(format!("left out line {number} ({line}){more}, {side} the rows"));
    }
}
