//! A table that arrives a line at a time, so that no later line can help to read an earlier one.

use std::borrow::Cow;

use num_complex::Complex64;

use super::records::{Dialect, Marked, Records};
use crate::column::cell::{Content, Kind, is_date};
use crate::column::names as columns;
use crate::error::{Result, fault, list, quote};
use crate::{Decimal, Delimiter, ReadOptions};

const DELIMITERS: [Delimiter; 5] =
    [Delimiter::Tab, Delimiter::Semicolon, Delimiter::Bar, Delimiter::Comma, Delimiter::Spaces];

/// Reads the rows of known variables from lines of text.
///
/// A header places the variables by name. Without one they are the first row's numbers, in order,
/// perhaps after a time stamp.
#[derive(Clone, Debug)]
pub struct RowStream {
    names: Vec<String>,
    dim: usize,
    delimiter: Option<Delimiter>,
    decimal: Option<Decimal>,
    layout: Option<Layout>,
}

#[derive(Clone, Debug)]
struct Layout {
    dialect: Dialect,
    width: usize,
    variables: Vec<usize>,
    stamp: Option<usize>,
}

/// What a line held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// Nothing, or a comment.
    Blank,
    /// The names of the columns.
    Header,
    /// A row, with the first of its fields that is no variable, and a time of day that follows it.
    Row(Cow<'a, str>),
}

fn split<'a>(line: &'a str, dialect: &Dialect, fields: &mut Vec<&'a str>) -> bool {
    Records::new(line, 0, dialect).next(fields).is_some()
        && fields.iter().any(|field| !field.is_empty())
}

impl RowStream {
    /// For `dim` variables with these `names`, if they have any. Of the options, the delimiter and
    /// the decimal mark count.
    pub fn new(names: &[String], dim: usize, options: &ReadOptions) -> Self {
        let ReadOptions { delimiter, decimal, .. } = *options;
        Self { names: names.to_vec(), dim, delimiter, decimal, layout: None }
    }

    /// Whether a header or a row has shown where the variables are.
    pub fn has_begun(&self) -> bool {
        self.layout.is_some()
    }

    /// Sets `values` to a row's, with NaN for a missing one.
    ///
    /// # Errors
    /// If the line is none of these. Later lines can still be read, unless the error is of the kind
    /// [`Options`](crate::ErrorKind::Options): a header that lacks the variables.
    pub fn read<'a>(&mut self, line: &'a str, values: &mut Vec<Complex64>) -> Result<Line<'a>> {
        let (line, mut fields) =
            (line.trim_start_matches(['\u{feff}', ' ']), Vec::with_capacity(self.dim + 2));
        let unknown = Delimiter::Comma.into();
        let dialect = self.layout.as_ref().map_or(&unknown, |layout| &layout.dialect);
        let delimiter = dialect.delimiter;
        // As in a file, delimiters alone are a row without values.
        if !split(line, dialect, &mut fields) && (self.layout.is_none() || fields.len() < 2) {
            return Ok(Line::Blank);
        }
        let Some(Layout { width, variables, stamp, .. }) = &self.layout else {
            return if self.settle(line)? { Ok(Line::Header) } else { self.read(line, values) };
        };
        if fields.get(*width..).is_none_or(|extra| extra.iter().any(|field| !field.is_empty())) {
            return Err(fault!(
                Malformed,
                "it has {} field(s), and the other rows have {width}",
                fields.len()
            ));
        }
        let has_commas = || variables.iter().any(|&field| fields[field].contains(','));
        let decimal = self
            .decimal
            .or_else(|| (delimiter != Delimiter::Comma && has_commas()).then_some(Decimal::Comma));
        values.clear();
        for (column, &field) in variables.iter().enumerate() {
            values.push(Content::parse(fields[field], decimal).value().ok_or_else(|| {
                let name =
                    self.names.get(column).map_or((column + 1).to_string(), |name| quote(name));
                fault!(Malformed, "column {name}: {} is not a number", quote(fields[field]))
            })?);
        }
        // A point in a later row then separates thousands.
        self.decimal = decimal;
        let Some(stamp) = *stamp else { return Ok(Line::Row("".into())) };
        let is_time = |field: &&&str| !variables.contains(&(stamp + 1)) && is_date(field);
        Ok(Line::Row(match fields.get(stamp + 1).filter(is_time) {
            Some(time) => format!("{} {time}", fields[stamp]).into(),
            None => fields[stamp].into(),
        }))
    }

    /// Finds the layout, unless the line is a header without the variables' names. Says if it is a header.
    fn settle(&mut self, line: &str) -> Result<bool> {
        let (mut fields, mut header) = (Vec::new(), None);
        let stated = self.delimiter;
        for delimiter in
            DELIMITERS.into_iter().filter(|&own| stated.is_none_or(|stated| stated == own))
        {
            split(line, &delimiter.into(), &mut fields);
            let kinds = Vec::from_iter(fields.iter().map(|field| Kind::of(field)));
            let width =
                kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1);
            let is_named = self.names.iter().any(|name| name.parse::<f64>().is_err());
            let names = Vec::from_iter(fields.iter().map(|field| field.replace("\"\"", "\"")));
            let named =
                columns::by_name(&self.names, &names).filter(|_| is_named || names == self.names);
            let is_header = named.is_some();
            let mut numbers = Vec::from_iter(
                (0..fields.len()).filter(|&at| !matches!(kinds[at], Kind::Text | Kind::Date)),
            );
            numbers.truncate(numbers.partition_point(|&at| at < width).max(self.dim));
            if numbers.len() == self.dim + 1 && numbers[0] == 0 {
                numbers.remove(0);
            }
            let is_row = numbers.len() == self.dim && kinds.contains(&Kind::Number);
            if let Some(variables) = named.or(is_row.then_some(numbers)) {
                let width = width.max(variables.iter().max().map_or(0, |last| last + 1));
                let stamp = (0..width).find(|field| !variables.contains(field));
                let mut numeric = vec![false; fields.len().max(width)];
                variables.iter().for_each(|&field| numeric[field] = true);
                let dialect = Dialect { delimiter, marked: Marked::RecordLike(numeric) };
                self.layout = Some(Layout { dialect, width, variables, stamp });
                return Ok(is_header);
            }
            let is_words = width >= self.dim.max(2)
                && delimiter != Delimiter::Spaces
                && !kinds.contains(&Kind::Number);
            header = header.or(is_words.then_some((is_named, names)));
        }
        match header {
            Some((false, _)) => Ok(true),
            Some((true, found)) => {
                let lacks =
                    |name: &&String| !found.iter().any(|own| own.eq_ignore_ascii_case(name));
                let lacking = list(self.names.iter().filter(lacks).map(|name| quote(name)));
                Err(fault!(Options, "the header lacks the variables {lacking}, or has one twice"))
            }
            None => Err(fault!(
                Malformed,
                "{} is neither a header nor a row of {} values",
                quote(line.trim()),
                self.dim
            )),
        }
    }
}
