//! The rows that have the usual value in every column that seldom leaves it.
//!
//! A row that leaves such a value is far, so a flag that is set in a few percent of the rows would
//! take all of the rate, and hide the outliers of every other column. The rows in the usual state
//! are therefore also tested among themselves, at a share of the rate.

use ces_models::Scalar;
use mest_core::{Samples, Standardised, is_missing};
use serde::{Deserialize, Serialize};

use crate::learn::counted::GAP_TAIL;
use crate::learn::strata::{Outliers, learn};
use crate::pipeline::group::SMALLEST_GROUP;
use crate::pipeline::policy::LARGEST_FLAGGED_SHARE;
use crate::{Error, NullLaw, TailCurve};

/// What this test may add to the rate. A fifth moves its threshold by about half a deviation.
const SHARE_OF_RATE: f64 = 0.2;
/// Columns join the state, the steadiest first, while it keeps this share of the rows.
const LEAST_SHARE: f64 = 0.5;
/// Larger sets beyond a gap are for the partition to judge, which knows the steps of discrete columns.
const MOST_APART: usize = 2 * SMALLEST_GROUP;

/// Some columns, each with the value that most rows have there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct UsualState<T> {
    values: Vec<(usize, T)>,
    /// Of the distances of the rows in this state.
    law: NullLaw,
    /// What turns a p-value under that law into the row's.
    factor: f64,
}

impl<T: Scalar> UsualState<T> {
    /// From rows of the `table` with their scores. The law is for the first of the `references`, and
    /// the scores are of the last. `outliers` says what to expect of the few that may lie apart.
    pub fn new(
        table: &Standardised<T>,
        scored: &[(usize, f64)],
        references: &[TailCurve],
        outliers: fn(usize) -> Outliers,
    ) -> Result<Option<Self>, Error> {
        // The usual value is the median, which is the table's zero.
        let leaves = |row: usize, column: usize| {
            let value = table.values()[row * table.dim() + column];
            value != T::default() && !is_missing(value)
        };
        let departures =
            |column| (scored.iter().filter(|own| leaves(own.0, column)).count(), column);
        let tied = (0..table.dim()).filter(|&column| table.is_discrete(column));
        let mut columns = Vec::from_iter(tied.map(departures));
        let (total, centre) = (scored.len() as f64, table.centre());
        columns.retain(|own| own.0 > 0 && own.0 as f64 <= LARGEST_FLAGGED_SHARE * total);
        columns.sort_unstable();

        let (mut members, mut values) = (scored.to_vec(), Vec::new());
        for (_, column) in columns {
            let staying = members.iter().filter(|own| !leaves(own.0, column));
            if (staying.count() as f64) < LEAST_SHARE * total {
                break;
            }
            members.retain(|own| !leaves(own.0, column));
            values.push((column, centre[column]));
        }
        if values.is_empty() || values.len() >= table.varying() {
            return Ok(None);
        }
        let scores = Vec::from_iter(members.iter().map(|own| (own.1, references.len() - 1)));
        let mut learnt = learn(&scores, references, false, outliers(MOST_APART))?;
        // What lies beyond a gap is flagged, as it would be without the other rows.
        let factor = (members.len() as f64 / total / SHARE_OF_RATE)
            .min(learnt.gap.map_or(f64::MAX, |gap| (GAP_TAIL / gap).max(1.0)));
        Ok(Some(Self { values, law: learnt.laws.swap_remove(0), factor }))
    }

    /// The law by which a row is ordinary once its rare values are set aside.
    pub fn law(&self) -> &NullLaw {
        &self.law
    }

    pub fn suits(&self, dim: usize) -> bool {
        self.values.iter().all(|own| own.0 < dim)
    }

    /// A row in this state is at least as far as the whole `law` puts rows with its p-value here.
    pub fn raise(&self, samples: &Samples<T>, distances: &mut [f64], law: &NullLaw) {
        let (least, mut buffer) = (self.law.threshold(self.factor.recip()), Vec::new());
        for (row, distance) in distances.iter_mut().enumerate().filter(|own| *own.1 > least) {
            let cells = samples.read(row..row + 1, &mut buffer);
            let stays = |&(at, usual): &(usize, T)| cells[at] == usual || is_missing(cells[at]);
            if self.values.iter().all(stays) {
                raise(distance, self.factor * self.law.p_value(*distance), law);
            }
        }
    }
}

/// Moves a `distance` out to where the `law` has this p-value, if that is farther.
pub fn raise(distance: &mut f64, p_value: f64, law: &NullLaw) {
    if p_value < law.p_value(*distance) {
        *distance = law.threshold(p_value.max(f64::MIN_POSITIVE));
    }
}
