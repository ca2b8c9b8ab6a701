//! Text tables as people save them.
//!
//! The first records settle the dialect (`sample`) and where the rows lie (`layout`). Every row is
//! then parsed (`body`), and each column judged on all of its values.

mod body;
mod cell;
mod layout;
mod records;
mod role;
mod sample;
pub mod stream;

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::error::{Error, Remedy, Result, fault, list, quote};
use crate::{Array, Dataset, Decimal, ReadOptions, RowNames, columns};
use body::{Body, Plan};
use cell::Content;
pub use cell::parse_number;
use layout::Layout;
use role::Role;
use sample::{Kind, Sample, is_quantity};

/// How much of a file shows its encoding, and whether it is text at all.
const HEAD_BYTES: usize = 1 << 12;

pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let first_unusual = encoding_rs::Encoding::ascii_valid_up_to(bytes).saturating_sub(16);
    let rest = &bytes[first_unusual..];
    detector.feed(&rest[..rest.len().min(HEAD_BYTES)], rest.len() <= HEAD_BYTES);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

fn check_is_text(bytes: &[u8]) -> Result<()> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    if head.starts_with(b"\x1f\x8b") {
        return Err(fault!(Unsupported, "this file is compressed with gzip: unpack it first"));
    }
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
            "this is no format that can be read: it holds zero bytes, so it is not text (UTF-16 \
             needs a byte-order mark), it is not NumPy or MATLAB, and no ENVI header lies beside it"
        )
        .with_remedy(Remedy::Raw));
    }
    Ok(())
}

struct Table<'a> {
    text: &'a str,
    sample: Sample<'a>,
    layout: Layout,
}

pub(crate) fn read(bytes: &[u8], options: &ReadOptions) -> Result<Dataset> {
    check_is_text(bytes)?;
    let text = &*decode(bytes);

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
    Table { text, sample, layout }.read(decimal, options, notices)
}

/// With each number in its shortest form, and nothing for a missing label.
fn without_markers(labels: &RowNames, decimal: Option<Decimal>) -> RowNames {
    let mut plain = RowNames::of_numbers(labels.title.clone(), std::iter::empty());
    for label in labels.iter() {
        match Content::parse(label, decimal) {
            // Longer numbers are names, and have more digits than a float keeps.
            Content::Real(value) if label.len() <= f64::DIGITS as usize => {
                plain.push(&(value + 0.0).to_string())
            }
            // A region may well be called NA, and a treatment None.
            Content::Missing if label.eq_ignore_ascii_case("nan") => plain.push(""),
            _ => plain.push(label),
        }
    }
    plain
}

impl Table<'_> {
    fn read(
        &self,
        decimal: Option<Decimal>,
        options: &ReadOptions,
        mut notices: Vec<String>,
    ) -> Result<Dataset> {
        let Layout { names, body: range, width } = &self.layout;
        let (apart, by) = columns::set_apart(options, names, *width)?;
        let expected = columns::by_name(&options.expected, &names[..names.len().min(*width)]);
        let expected = expected.filter(|_| options.columns.is_empty());
        let may_be_empty = expected.is_some();
        let selected =
            expected.map_or_else(|| columns::resolve(&options.columns, names, *width), Ok)?;
        let aside = options.aside.as_ref().map(|name| columns::resolve_one(name, names, *width));
        let aside = aside.transpose()?;
        if selected.iter().chain(&aside).chain(&by).any(|field| field >= width) {
            return Err(fault!(Options, "a selected column has no values"));
        }
        let mut roles: Vec<_> = (0..*width).map(|field| self.role_in_sample(field)).collect();
        let mut fields = selected.clone();
        if selected.is_empty() {
            fields.extend((0..*width).filter(|&field| roles[field] == Role::Variable));
        }
        fields.retain(|&field| Some(field) != aside && !apart.contains(&field));
        if may_be_empty {
            let is_other = |field: &usize| {
                roles[*field] == Role::Variable
                    && !self.is_named_label(*field)
                    && Some(*field) != aside
            };
            let others = (0..*width).filter(|field| {
                is_other(field) && !apart.contains(field) && !fields.contains(field)
            });
            let others = Some(list(others.map(|field| quote(&self.name(field)))))
                .filter(|names| !names.is_empty());
            notices.extend(
                others.map(|names| format!("left out {names}, which the other file does not use")),
            );
        }
        fields.extend(aside);
        let names_rows =
            |field: usize| roles[field] != Role::Variable || self.is_named_label(field);
        let label = (0..*width).find(|&field| names_rows(field) && !apart.contains(&field));
        let is_complex =
            |field: &str| matches!(Content::parse(field, decimal), Content::Complex(_));
        let complex = self.rows().any(|row| fields.iter().any(|&f| is_complex(row.fields[f])));
        let (text, delimiter) = (self.text, self.sample.delimiter);
        let is_kept_text = |&field: &usize| options.keeps_text && roles[field] == Role::Text;
        let texts = Vec::from_iter((0..*width).filter(is_kept_text));
        let labels = texts.iter().copied().chain(label).chain(by).collect();
        let mut plan = Plan { text, delimiter, decimal, width: *width, fields, labels, complex };
        let mut body = plan.parse(range.clone())?;
        if body.rows == 0 {
            return Err(fault!(Malformed, "the table has no rows"));
        }

        let mut kept = Vec::new();
        for (index, &field) in plan.fields.iter().enumerate() {
            let demanded = !selected.is_empty() || Some(field) == aside;
            roles[field] = match body.tallies[index].missing == body.rows && may_be_empty {
                true => Role::Variable,
                false => self.judge(&body, index, field, demanded, options)?,
            };
            kept.extend((roles[field] == Role::Variable).then_some(index));
        }
        // What the user set apart needs no check and no notice.
        apart
            .iter()
            .filter(|&field| field < width)
            .for_each(|&field| roles[field] = Role::Variable);
        if selected.is_empty() {
            (0..*width)
                .filter(|&field| roles[field] == Role::Text)
                .try_for_each(|field| self.refuse_quantities(field))?;
        }
        let left_out = self.describe_left_out(&roles);
        let variables = kept.len() - usize::from(aside.is_some());
        if variables == 0 {
            let why =
                if left_out.is_empty() { "all are excluded".into() } else { left_out.join("; ") };
            return Err(fault!(Unsupported, "no column holds a variable: {why}")
                .with_remedy(Remedy::Columns));
        }
        if selected.is_empty() {
            notices.extend(left_out.iter().map(|columns| format!("left out {columns}")));
        }
        if body.comments > 0 {
            notices.push(format!("left out {} comment line(s) among the rows", body.comments));
        }
        let complex = kept.iter().any(|&index| body.tallies[index].complex);
        if complex && !plan.complex {
            plan.complex = true;
            body = plan.parse(range.clone())?;
        }

        let mut labels = std::mem::take(&mut body.labels);
        for (labels, &field) in labels.iter_mut().zip(&plan.labels) {
            labels.title = names.get(field).cloned().unwrap_or_default();
        }
        let groups = by.and_then(|_| labels.pop()).map(|own| without_markers(&own, decimal));
        let row_names = labels.split_off(texts.len()).pop();
        let labelled = label.is_some_and(|field| {
            roles[field] != Role::Empty && !kept.iter().any(|&index| plan.fields[index] == field)
        });
        let shape = [body.rows, kept.len()];
        let array = Array::from_parts(body.into_values(&kept, complex), complex, &shape)?;
        let mut dataset = Dataset::new(array);
        dataset.column_names = kept.iter().map(|&index| self.name(plan.fields[index])).collect();
        dataset.row_names = row_names.filter(|_| labelled);
        (dataset.text_columns, dataset.labels) = (labels, groups);
        dataset.notices = notices;
        if aside.is_some() {
            dataset.aside = Some(dataset.array.select_columns(&[variables]));
            dataset.keep_columns(&(0..variables).collect::<Vec<_>>());
        }
        Ok(dataset)
    }

    fn rows(&self) -> impl Iterator<Item = &sample::Line<'_>> {
        self.sample.rows().filter(|row| self.layout.body.contains(&row.start))
    }

    fn name(&self, field: usize) -> String {
        let name = self.layout.names.get(field).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| (field + 1).to_string())
    }

    /// Text and dates need no parsing. Any other column is a variable until all rows are read.
    fn role_in_sample(&self, field: usize) -> Role {
        let count = |kind| self.rows().filter(|row| row.kinds[field] == kind).count();
        match (count(Kind::Number), count(Kind::Date), count(Kind::Text)) {
            (0, dates, texts) if dates > texts => Role::Dates,
            (0, _, 1..) => Role::Text,
            _ => Role::Variable,
        }
    }

    fn role_of_numbers<I: Iterator<Item = f64>>(
        &self,
        field: usize,
        values: impl Fn() -> I,
    ) -> Role {
        let names = &self.layout.names;
        let leading =
            field == 0 || names.get(..field).is_some_and(|n| n.iter().all(String::is_empty));
        let name = names.get(field).map(String::as_str);
        Role::of_numbers(name, leading, self.layout.width == 1, values)
    }

    /// Whether the sample shows that a column of numbers labels the rows.
    fn is_named_label(&self, field: usize) -> bool {
        let values = || self.rows().filter_map(|row| row.fields[field].parse().ok());
        self.role_of_numbers(field, values) != Role::Variable
    }

    fn judge(
        &self,
        body: &Body,
        index: usize,
        field: usize,
        demanded: bool,
        options: &ReadOptions,
    ) -> Result<Role> {
        let tally = body.tallies[index];
        let numbers = body.rows - tally.missing - tally.texts;
        let role = match numbers {
            _ if demanded => Role::Variable,
            0 if tally.texts == 0 => Role::Empty,
            _ if tally.texts > numbers => Role::Text,
            // When the rows are the variables, the first column's values are one sample.
            _ if tally.complex
                || (options.variable_axis == Some(0) && self.layout.names.is_empty()) =>
            {
                Role::Variable
            }
            _ => self.role_of_numbers(field, || body.column(index)),
        };
        match tally.first_text {
            Some((start, text)) if role == Role::Variable => {
                Err(self.not_a_number(start, field, text))
            }
            None if demanded && numbers == 0 => {
                Err(fault!(Options, "column {} has no values", quote(&self.name(field))))
            }
            _ => Ok(role),
        }
    }

    /// Leaving out "12.5 kg" or "$3" as text would quietly drop a variable.
    fn refuse_quantities(&self, field: usize) -> Result<()> {
        let texts: Vec<_> = self.rows().filter(|row| row.kinds[field] == Kind::Text).collect();
        let quantities: Vec<_> =
            texts.iter().filter(|row| is_quantity(row.fields[field])).collect();
        match quantities.first() {
            Some(row) if 2 * quantities.len() > texts.len() => {
                Err(self.not_a_number(row.start, field, row.fields[field]))
            }
            _ => Ok(()),
        }
    }

    fn not_a_number(&self, start: usize, field: usize, text: &str) -> Error {
        let (line, column) = (records::line_number(self.text, start), quote(&self.name(field)));
        let place = format!("line {line}, column {column}: {}", quote(text));
        if Kind::of(text) == Kind::Number {
            fault!(Ambiguous, "{place} has another decimal mark than the rows before")
                .with_remedy(Remedy::Decimal)
        } else if is_quantity(text) {
            fault!(Malformed, "{place} is not a plain number: remove what surrounds it")
                .with_remedy(Remedy::Columns)
        } else {
            fault!(Malformed, "{place} is not a number").with_remedy(Remedy::Columns)
        }
    }

    fn describe_left_out(&self, roles: &[Role]) -> Vec<String> {
        let describe = |role: Role| {
            let fields: Vec<_> = (0..roles.len()).filter(|&field| roles[field] == role).collect();
            let names = list(fields.iter().map(|&field| quote(&self.name(field))));
            let noun = if fields.len() == 1 { "column" } else { "columns" };
            (!fields.is_empty()).then(|| format!("{noun} {names} ({})", role.noun()))
        };
        [Role::RowNames, Role::Dates, Role::Text, Role::Empty]
            .into_iter()
            .filter_map(describe)
            .collect()
    }
}
