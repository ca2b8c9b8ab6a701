//! What reading takes, and what it gives.

use std::path::PathBuf;

use crate::{Array, Decimal, MapInfo};

/// What separates a text table's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delimiter {
    /// `,`
    Comma,
    /// `;`
    Semicolon,
    /// One tab.
    Tab,
    /// `|`
    Bar,
    /// Any run of spaces and tabs.
    Spaces,
}

/// What to read from a file. The default works out everything that the file makes clear.
///
/// ```
/// let mut options = mest_io::ReadOptions::default();
/// options.variable = Some("cube".into());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The columns to read: names, numbers counted from 1, or ranges such as `3-10`. If empty,
    /// all that hold a variable.
    pub columns: Vec<String>,
    /// Columns not to read, written as `columns` are.
    pub excluded: Vec<String>,
    /// Whether `excluded` may name columns that the file lacks.
    pub excludes_loosely: bool,
    /// Without `columns`, a text table whose header has all these names gives those columns, in this
    /// order, even if one is empty. They are the variables of an earlier file.
    pub expected: Vec<String>,
    /// A column of text or numbers to read into [`Dataset::labels`] and not as a variable.
    pub label: Option<String>,
    /// A column to read into [`Dataset::aside`] and not as a variable.
    pub aside: Option<String>,
    /// Read a table's columns of text into [`Dataset::text_columns`].
    pub keeps_text: bool,
    /// The array or the sheet to read. A structure's field is `name.field`, and a group's member
    /// `group/name`. Several, between commas, are [stacked](crate::stack).
    pub variable: Option<String>,
    /// Without `variable`, prefer the array with this many values: a scene's mask, for instance.
    pub expected_len: Option<usize>,
    /// The axis that holds the variables, counted from 0, if it is not the last. It is moved to the
    /// end, so 0 transposes a table.
    pub variable_axis: Option<usize>,
    /// Cut a single series into rows of this many consecutive values. Several series, side by side,
    /// become an image of blocks × series.
    pub block: Option<usize>,
    /// Whether a text table's first full row holds the column names.
    pub header: Option<bool>,
    /// What separates a text table's fields.
    pub delimiter: Option<Delimiter>,
    /// A text table's decimal mark.
    pub decimal: Option<Decimal>,
    /// Read bare samples of this SigMF type, such as `cf32_le` or `ci16_le`.
    pub raw: Option<String>,
    /// How many channels bare samples interleave.
    pub channels: usize,
    /// The most bytes that compressed data may inflate to, or that a pipe may deliver: 4 GiB.
    pub inflate_limit: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            excluded: Vec::new(),
            excludes_loosely: false,
            expected: Vec::new(),
            label: None,
            aside: None,
            keeps_text: false,
            variable: None,
            expected_len: None,
            variable_axis: None,
            block: None,
            header: None,
            delimiter: None,
            decimal: None,
            raw: None,
            channels: 1,
            inflate_limit: 4 << 30,
        }
    }
}

impl ReadOptions {
    /// These without the choice of columns and without blocks.
    #[must_use]
    pub fn unselected(&self) -> Self {
        let ([columns, excluded, expected], [aside, label]) = Default::default();
        Self { columns, excluded, expected, aside, label, block: None, ..self.clone() }
    }
}

/// An array, and what its file says about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dataset {
    /// The values, of which there is at least one. Missing ones read as NaN.
    pub array: Array,
    /// The column that [`ReadOptions::aside`] asked for.
    pub aside: Option<Array>,
    /// The column that [`ReadOptions::label`] asked for. A missing label is empty.
    pub labels: Option<RowNames>,
    /// Each column's name, or else its number in the file, counted from 1. Empty if the columns
    /// have no names and all are read: see [`column_name`](Self::column_name).
    pub column_names: Vec<String>,
    /// Which of a binary file's columns or bands the array holds, if a selection was made.
    pub kept_columns: Option<KeptColumns>,
    /// A table's row names or dates.
    pub row_names: Option<RowNames>,
    /// A table's columns of text, if [`ReadOptions::keeps_text`] asked for them.
    pub text_columns: Vec<RowNames>,
    /// From an ENVI header or GDAL's metadata, or from a variable called `wavelength` or `wavelengths`
    /// that is as long as one of the array's axes.
    pub wavelengths: Option<Wavelengths>,
    /// Where an image lies on the ground.
    pub map_info: MapInfo,
    /// Every file that was read, headers included: what a writer must not replace.
    pub sources: Vec<PathBuf>,
    /// What was left out or assumed, for a front end to show.
    pub notices: Vec<String>,
    /// The columns that the file marks as bad, in ascending order, until the selection is made.
    pub(crate) bad_columns: Vec<usize>,
}

impl Dataset {
    pub(crate) fn new(array: Array) -> Self {
        Self {
            array,
            aside: None,
            labels: None,
            column_names: Vec::new(),
            kept_columns: None,
            row_names: None,
            text_columns: Vec::new(),
            wavelengths: None,
            map_info: MapInfo::default(),
            sources: Vec::new(),
            notices: Vec::new(),
            bad_columns: Vec::new(),
        }
    }

    pub(crate) fn keep_columns(&mut self, kept: &[usize]) {
        self.column_names = kept.iter().map(|&column| self.column_name(column)).collect();
        self.array = self.array.select_columns(kept);
    }

    /// The name of the array's column `index`, or else its number in the file, counted from 1.
    pub fn column_name(&self, index: usize) -> String {
        self.column_names.get(index).cloned().unwrap_or_else(|| (index + 1).to_string())
    }
}

/// The columns that were selected, for matching another file to them: a target's signature, say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptColumns {
    /// Each one's position in the file, counted from 0.
    pub positions: Vec<usize>,
    /// How many the file has.
    pub out_of: usize,
}

/// Where a file's bands lie in the spectrum, in the file's own unit of length.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wavelengths {
    /// One for each band, also for those that are not [kept](Dataset::kept_columns).
    pub centres: Vec<f64>,
    /// Their full widths at half maximum.
    pub widths: Option<Vec<f64>>,
}

/// One label for each row of a table.
#[derive(Clone, Debug, Default)]
pub struct RowNames {
    pub(crate) title: String,
    text: String,
    ends: Vec<usize>,
}

impl RowNames {
    /// The name of the column that held them, which may be empty.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The label of a row, counted from 0.
    pub fn get(&self, row: usize) -> Option<&str> {
        let end = *self.ends.get(row)?;
        Some(&self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    /// The labels in order.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..).map_while(|row| self.get(row))
    }

    /// Labels that are numbers, each in its shortest form.
    pub(crate) fn of_numbers(title: String, values: impl Iterator<Item = f64>) -> Self {
        let mut labels = Self { title, ..Self::default() };
        values.for_each(|value| {
            labels.push(&if value.is_nan() { String::new() } else { (value + 0.0).to_string() })
        });
        labels
    }

    pub(crate) fn push(&mut self, label: &str) {
        self.text.push_str(label);
        self.ends.push(self.text.len());
    }

    pub(crate) fn append(&mut self, later: &Self) {
        self.ends.extend(later.ends.iter().map(|end| end + self.text.len()));
        self.text.push_str(&later.text);
    }
}
