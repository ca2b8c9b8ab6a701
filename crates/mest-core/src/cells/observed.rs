//! Which cells of a table have a value.

use std::str::FromStr;

use ces_models::Scalar;
use serde::{Deserialize, Serialize};

use super::predictor::{count_cells, is_missing};
use crate::{FitError, Notice, Samples};

/// What becomes of a row that lacks some of its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Missing {
    /// `use`: it is fitted and tested on the cells that it has.
    #[default]
    Use,
    /// `drop`: it is left out.
    Drop,
}

impl FromStr for Missing {
    type Err = FitError;

    fn from_str(text: &str) -> Result<Self, FitError> {
        match text.to_lowercase().as_str() {
            "use" => Ok(Self::Use),
            "drop" => Ok(Self::Drop),
            _ => Err(FitError::invalid("missing", format!("must be use or drop, not {text:?}"))),
        }
    }
}

/// The rows of positive weight, by the values that they have. Each list is in ascending order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Presence {
    /// Those that are fitted and tested.
    pub usable: Vec<usize>,
    /// Those of them that have gaps.
    pub partial: Vec<usize>,
    /// Those without any value or, under [`Missing::Drop`], with a gap.
    pub left_out: Vec<usize>,
}

impl<T: Scalar> Samples<'_, T> {
    /// Sets what becomes of rows with a NaN, wherever they are [screened](crate::Estimator::fit_screened)
    /// or tested.
    pub fn with_missing(mut self, missing: Missing) -> Self {
        self.rows.drops_incomplete = missing == Missing::Drop;
        self
    }

    /// See [`Self::with_missing`].
    pub fn missing(&self) -> Missing {
        if self.rows.drops_incomplete { Missing::Drop } else { Missing::Use }
    }

    /// Sorts the rows by their NaNs.
    pub fn presence(&self) -> Presence {
        let mut found = Presence::default();
        let most_gaps = if self.rows.drops_incomplete { 0 } else { self.dim() - 1 };
        self.rows.for_each_used(|index, row| {
            let gaps = self.dim() - count_cells::<T>(bytemuck::cast_slice(row), &[]);
            if gaps > most_gaps {
                return found.left_out.push(index);
            }
            found.usable.push(index);
            found.partial.extend((gaps > 0).then_some(index));
        });
        found
    }

    /// [`Self::presence`] under [`Missing::Drop`].
    pub fn whole_rows(&self) -> Presence {
        self.clone().with_missing(Missing::Drop).presence()
    }

    /// The pairs of columns that have values, but never in the same row.
    pub(crate) fn never_together(&self) -> Option<Notice> {
        let (dim, words) = (self.dim(), self.dim().div_ceil(64));
        let (mut met, mut present) = (vec![0_u64; dim * words], vec![0; words]);
        let mut is_settled = false;
        self.rows.for_each_used(|_, row| {
            if is_settled {
                return;
            }
            let row: &[T] = bytemuck::cast_slice(row);
            let columns = || (0..dim).filter(|&column| !is_missing(row[column]));
            present.fill(0);
            columns().for_each(|column| present[column / 64] |= 1 << (column % 64));
            for column in columns() {
                met[column * words..].iter_mut().zip(&present).for_each(|(met, now)| *met |= now);
            }
            is_settled = columns().count() == dim;
        });
        let have_met = |i: usize, j: usize| met[i * words + j / 64] >> (j % 64) & 1 == 1;
        let pairs = (0..dim).flat_map(|i| (i + 1..dim).map(move |j| [i, j]));
        let apart = pairs.filter(|&[i, j]| have_met(i, i) && have_met(j, j) && !have_met(i, j));
        Some(Vec::from_iter(apart)).filter(|pairs| !pairs.is_empty()).map(Notice::NeverTogether)
    }
}
