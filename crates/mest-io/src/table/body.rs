//! What has been read of a table's columns.

use num_complex::Complex64;

use crate::array::bytes::Bytes;
use crate::array::strided::Strided;
use crate::column::cell::Content;
use crate::error::Result;
use crate::view::element::Element;
use crate::{Array, Decimal, RowNames};

/// What to take from each row.
pub(crate) struct Plan {
    /// The fields to read as numbers.
    pub fields: Vec<usize>,
    /// The fields to keep as text.
    pub labels: Vec<usize>,
    pub complex: bool,
}

/// What a field held other than real numbers.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub missing: usize,
    pub texts: usize,
    pub complex: bool,
    /// The place of the first text, and that text.
    pub first_text: Option<(usize, String)>,
}

/// A run of rows, with each value as one or two floats.
#[derive(Default)]
pub(crate) struct Body {
    pub values: Vec<f64>,
    /// Whether they are column after column.
    pub is_columnar: bool,
    parts: usize,
    pub rows: usize,
    pub comments: usize,
    pub labels: Vec<RowNames>,
    pub tallies: Vec<Tally>,
}

impl Tally {
    /// The value of a `cell` at this `place`, which is NaN unless it is a number.
    #[inline]
    pub fn parse(&mut self, cell: &str, place: usize, decimal: Option<Decimal>) -> Complex64 {
        match Content::parse(cell, decimal) {
            Content::Real(value) => return value.into(),
            Content::Complex(value) => {
                self.complex = true;
                return value;
            }
            Content::Missing => self.missing += 1,
            Content::Text => {
                self.texts += 1;
                self.first_text.get_or_insert_with(|| (place, cell.into()));
            }
        }
        f64::NAN.into()
    }
}

impl Body {
    pub fn new(plan: &Plan) -> Self {
        let tallies = vec![Tally::default(); plan.fields.len()];
        let labels = vec![RowNames::default(); plan.labels.len()];
        Self { parts: 1 + usize::from(plan.complex), tallies, labels, ..Self::default() }
    }

    pub fn append(&mut self, later: Self) {
        self.rows += later.rows;
        self.comments += later.comments;
        self.labels.iter_mut().zip(&later.labels).for_each(|(labels, later)| labels.append(later));
        self.values.extend_from_slice(&later.values);
        for (total, tally) in self.tallies.iter_mut().zip(later.tallies) {
            total.missing += tally.missing;
            total.texts += tally.texts;
            total.complex |= tally.complex;
            total.first_text = total.first_text.take().or(tally.first_text);
        }
    }

    /// The real parts of one field.
    pub fn column(&self, index: usize) -> impl Iterator<Item = f64> {
        let (first, step) =
            if self.is_columnar { (index * self.rows, 1) } else { (index, self.tallies.len()) };
        self.values[first * self.parts..].iter().step_by(step * self.parts).take(self.rows).copied()
    }

    /// Of the chosen fields, which must be in ascending order.
    pub fn into_array(mut self, chosen: &[usize], complex: bool) -> Result<Array> {
        let (width, parts) = (self.tallies.len(), 1 + usize::from(complex));
        if chosen.len() * parts < width * self.parts {
            let (runs, length) = if self.is_columnar { (1, self.rows) } else { (self.rows, 1) };
            let mut kept = 0;
            for first in (0..runs)
                .flat_map(|run| chosen.iter().map(move |field| (run * width + field) * length))
            {
                for at in first..first + length {
                    for part in 0..parts {
                        self.values[kept] = self.values[at * self.parts + part];
                        kept += 1;
                    }
                }
            }
            self.values.truncate(kept);
            self.values.shrink_to_fit();
        }
        let layout = if self.is_columnar { Strided::fortran } else { Strided::dense };
        Ok(layout(
            &Bytes::of_values(self.values),
            Element::native(complex),
            &[self.rows, chosen.len()],
        )?
        .into())
    }
}
