//! Choosing a table's variables and labels, whatever its format.

use super::body::{Body, Plan};
use crate::column::cell::{Content, Kind, is_quantity};
use crate::column::names as columns;
use crate::column::role::{Role, first_quantity};
use crate::error::{Error, Remedy, Result, fault, list, quote};
use crate::{Dataset, Decimal, ReadOptions, RowNames};

/// The cells of a file.
pub(crate) trait Table {
    /// One for each field, some perhaps empty, or none without a header.
    fn names(&self) -> &[String];

    fn width(&self) -> usize;

    fn decimal(&self) -> Option<Decimal>;

    /// A field's first cells, each with its place and its kind.
    fn head(&self, field: usize) -> impl Iterator<Item = (usize, &str, Kind)>;

    fn read(&self, plan: &Plan) -> Result<Body>;

    /// "line 12", for a message.
    fn describe_place(&self, place: usize) -> String;
}

pub(crate) fn select(
    table: &impl Table,
    options: &ReadOptions,
    notices: Vec<String>,
) -> Result<Dataset> {
    Selection(table).read(options, notices)
}

struct Selection<'a, T>(&'a T);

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

impl<T: Table> Selection<'_, T> {
    fn read(&self, options: &ReadOptions, mut notices: Vec<String>) -> Result<Dataset> {
        let (names, width, decimal) = (self.0.names(), &self.0.width(), self.0.decimal());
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
        let mut roles: Vec<_> =
            (0..*width).map(|field| Role::of_head(self.0.head(field).map(|cell| cell.2))).collect();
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
        let names_rows = |field: usize| {
            (roles[field] != Role::Variable || self.is_named_label(field))
                && self.0.head(field).any(|cell| !cell.1.is_empty())
        };
        let label = (0..*width).find(|&field| names_rows(field) && !apart.contains(&field));
        let is_complex =
            |field: &str| matches!(Content::parse(field, decimal), Content::Complex(_));
        let complex = fields.iter().any(|&field| self.0.head(field).any(|cell| is_complex(cell.1)));
        let is_kept_text = |&field: &usize| options.keeps_text && roles[field] == Role::Text;
        let texts = Vec::from_iter((0..*width).filter(is_kept_text));
        let labels = texts.iter().copied().chain(label).chain(by).collect();
        let mut plan = Plan { fields, labels, complex };
        let mut body = self.0.read(&plan)?;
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
            body = self.0.read(&plan)?;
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
        let mut dataset = Dataset::new(body.into_array(&kept, complex)?);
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

    fn name(&self, field: usize) -> String {
        let name = self.0.names().get(field).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| (field + 1).to_string())
    }

    fn role_of_numbers<I: Iterator<Item = f64>>(
        &self,
        field: usize,
        values: impl Fn() -> I,
    ) -> Role {
        let names = self.0.names();
        let leading =
            field == 0 || names.get(..field).is_some_and(|n| n.iter().all(String::is_empty));
        let name = names.get(field).map(String::as_str);
        Role::of_numbers(name, leading, self.0.width() == 1, values)
    }

    /// Whether the sample shows that a column of numbers labels the rows.
    fn is_named_label(&self, field: usize) -> bool {
        let values = || self.0.head(field).filter_map(|cell| cell.1.parse().ok());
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
        let tally = &body.tallies[index];
        let numbers = body.rows - tally.missing - tally.texts;
        let role = match Role::of_counts(numbers, tally.texts) {
            _ if demanded => Role::Variable,
            role @ (Role::Empty | Role::Text) => role,
            // When the rows are the variables, the first column's values are one sample.
            _ if tally.complex
                || (options.variable_axis == Some(0) && self.0.names().is_empty()) =>
            {
                Role::Variable
            }
            _ => self.role_of_numbers(field, || body.column(index)),
        };
        match &tally.first_text {
            Some((start, text)) if role == Role::Variable => {
                Err(self.not_a_number(*start, field, text))
            }
            None if demanded && numbers == 0 => {
                Err(fault!(Options, "column {} has no values", quote(&self.name(field))))
            }
            _ => Ok(role),
        }
    }

    fn refuse_quantities(&self, field: usize) -> Result<()> {
        first_quantity(self.0.head(field))
            .map_or(Ok(()), |(place, text)| Err(self.not_a_number(place, field, text)))
    }

    fn not_a_number(&self, start: usize, field: usize, text: &str) -> Error {
        let (line, column) = (self.0.describe_place(start), quote(&self.name(field)));
        let place = format!("{line}, column {column}: {}", quote(text));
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
