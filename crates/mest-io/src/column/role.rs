//! Which columns label the rows and are no variable.

use num_complex::Complex64;

use super::cell::{Content, Kind, is_quantity};

/// Fewer rows than this may count up by chance.
const MIN_COUNTER_ROWS: usize = 8;

/// So many rows show whether a column is text.
pub const HEAD_ROWS: usize = 400;

/// What a table's column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Role {
    /// Numbers to fit.
    Variable,
    /// Numbers that name the rows.
    RowNames,
    /// Dates or times.
    Dates,
    /// More text than numbers.
    Text,
    /// No values.
    Empty,
}

impl Role {
    /// By the `kinds` of its first cells. Any column with a number is a variable until all rows are read.
    pub(crate) fn of_head(kinds: impl Iterator<Item = Kind>) -> Self {
        let mut counts = [0; 5];
        kinds.for_each(|kind| counts[kind as usize] += 1);
        match [Kind::Number, Kind::Date, Kind::Text].map(|kind| counts[kind as usize]) {
            [0, dates, texts] if dates > texts => Self::Dates,
            [0, _, (1..)] => Self::Text,
            _ => Self::Variable,
        }
    }

    /// By how many of all its cells are `numbers`, and how many other `texts`.
    pub(crate) fn of_counts(numbers: usize, texts: usize) -> Self {
        match (numbers, texts) {
            (0, 0) => Self::Empty,
            _ if texts > numbers => Self::Text,
            _ => Self::Variable,
        }
    }

    /// Judges a column of text `cells`, in which a missing one is empty, and gives their values if it is a
    /// variable. Its first [`HEAD_ROWS`] give the same answer, unless that is a variable or empty.
    ///
    /// # Errors
    /// The row of a cell that is no plain number, among others that are or that have units.
    pub fn of_texts(cells: &[&str]) -> Result<(Self, Vec<Complex64>), usize> {
        let head = || cells.iter().take(HEAD_ROWS).map(|&cell| (cell, Kind::of(cell)));
        let (mut role, mut values) = (Self::of_head(head().map(|own| own.1)), Vec::new());
        if role == Self::Variable {
            let parsed = Vec::from_iter(cells.iter().map(|cell| Content::parse(cell, None)));
            let count = |keep: fn(Content) -> bool| parsed.iter().filter(|&&own| keep(own)).count();
            role = Self::of_counts(count(Content::is_number), count(|own| own == Content::Text));
            if role == Self::Variable {
                values = parsed
                    .iter()
                    .enumerate()
                    .map(|(row, own)| own.value().ok_or(row))
                    .collect::<Result<_, _>>()?;
            }
        }
        let quantity =
            first_quantity(head().enumerate().map(|(row, (cell, kind))| (row, cell, kind)));
        quantity.filter(|_| role == Self::Text).map_or(Ok((role, values)), |own| Err(own.0))
    }

    /// Judges a column of numbers by its name, if there is a header, its place and its values.
    pub fn of_numbers<Values: Iterator<Item = f64>>(
        name: Option<&str>,
        leading: bool,
        alone: bool,
        values: impl Fn() -> Values,
    ) -> Self {
        let present = || values().filter(|value| !value.is_nan());
        let steps = || present().zip(present().skip(1)).map(|(value, next)| next - value);
        let whole = || present().all(|value| value.fract() == 0.0);
        let long = || steps().nth(MIN_COUNTER_ROWS - 2).is_some();
        let name = name.map(str::to_lowercase);
        let last_word = name.as_deref().and_then(|name| name.rsplit([' ', '_', '.']).next());
        let leading = leading && !alone;
        match (name.as_deref(), last_word) {
            (Some(""), _) if leading => Self::RowNames,
            (Some("rownames" | "row.names" | "row_names" | "rowname" | "unnamed: 0"), _) => {
                Self::RowNames
            }
            (Some(own), _) if own.starts_with("__index_level_") => Self::RowNames,
            (_, Some("date" | "dates" | "datetime" | "timestamp" | "datum")) => Self::Dates,
            (Some("time" | "t" | "year" | "month" | "day"), _)
                if leading && long() && steps().all(|step| step >= 0.0) =>
            {
                Self::Dates
            }
            (_, Some("id")) if whole() => Self::RowNames,
            (Some("index" | "row" | "obs" | "no" | "no."), _) if leading && whole() => {
                Self::RowNames
            }
            _ if !alone && steps().all(|step| step == 1.0) && long() && whole() => Self::RowNames,
            _ => Self::Variable,
        }
    }

    /// For a notice.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Variable => "variables",
            Self::RowNames => "row names",
            Self::Dates => "dates or times",
            Self::Text => "text",
            Self::Empty => "no values",
        }
    }
}

/// The first cell like "12.5 kg" or "$3", with its place, if most of the text is like that. Leaving such a
/// column out would quietly drop a variable.
pub(crate) fn first_quantity<'a>(
    cells: impl Iterator<Item = (usize, &'a str, Kind)>,
) -> Option<(usize, &'a str)> {
    let texts = Vec::from_iter(cells.filter(|own| own.2 == Kind::Text));
    let quantities = Vec::from_iter(texts.iter().filter(|own| is_quantity(own.1)));
    quantities.first().filter(|_| 2 * quantities.len() > texts.len()).map(|own| (own.0, own.1))
}
