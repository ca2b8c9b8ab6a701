//! Spikes: rows that repeat far more often than the data's density and resolution explain.

use ces_models::Scalar;

use super::floored::{Floored, NU};
use super::standardised::Standardised;
use crate::Samples;
use crate::data::repeats::{EXCESS, prominent_repeats};
use crate::data::spread::spread_rows;
use crate::model::mixture::student_ln_density;

/// The density is fitted to at most this many rows.
const FITTED_ROWS: usize = 1 << 12;
/// It counts the repeats too, so that a flag's usual state explains itself. More steps would let it
/// close in on a spike.
const STEPS: usize = 2;

impl<T: Scalar> Samples<'_, T> {
    /// The number of whole rows, and at most `most` of them, without a list of them all.
    fn spread_whole_rows(&self, most: usize) -> (usize, Vec<usize>) {
        let is_whole = |row: &[f64]| !row.iter().any(|value| value.is_nan());
        let (mut count, mut passed, mut rows) = (0, 0, Vec::new());
        self.rows.for_each_used(|_, row| count += usize::from(is_whole(row)));
        let mut ranks = spread_rows(count, most).peekable();
        self.rows.for_each_used(|index, row| {
            if is_whole(row) {
                rows.extend(ranks.next_if_eq(&passed).map(|_| index));
                passed += 1;
            }
        });
        (count, rows)
    }

    /// The occurrences of each row that repeats far more often than the others do, and than the
    /// fitted density times the columns' resolution explains: no-data markers, zero padding, a
    /// sensor that is stuck. The usual values of discrete data are no spikes.
    pub fn spikes(&self) -> Vec<Vec<usize>> {
        let mut repeats =
            if self.rows.keeps_repeats { Vec::new() } else { prominent_repeats(&self.rows) };
        if repeats.is_empty() {
            return repeats;
        }
        let (complete, mut rows) = self.spread_whole_rows(FITTED_ROWS);
        rows.extend(repeats.iter().map(|repeats| repeats[0]));
        rows.sort_unstable();
        rows.dedup();
        let table = Standardised::new(self, &rows);
        let Ok(fit) = (Floored { steps: STEPS, start: None }).fit(&table, &vec![1.0; rows.len()])
        else {
            return repeats;
        };
        let constants = table.constant_columns().iter().map(|&column| table.floors()[column].ln());
        let ln_det = fit.ellipsoid.ln_det() - constants.sum::<f64>();
        let ln_density = student_ln_density(T::FIELD, table.varying(), NU, ln_det);
        repeats.retain(|repeats| {
            let row = rows.partition_point(|&row| row < repeats[0]);
            let share = (ln_density(fit.distances[row]) + table.ln_cell_volume()).exp();
            repeats.len() as f64 > EXCESS * share * complete as f64
                && has_a_value_of_its_own(&table, row)
        });
        repeats
    }
}

/// Discrete columns that go together make some rows common, but only of values that are common in
/// other rows too.
fn has_a_value_of_its_own<T: Scalar>(table: &Standardised<T>, row: usize) -> bool {
    let (spike, mut repeats, mut shared) = (table.row(row), 0.0, vec![0.0; table.dim()]);
    for other in table.values().chunks_exact(table.dim()) {
        if other == spike {
            repeats += 1.0;
        } else {
            let same = other.iter().zip(spike).map(|(value, own)| f64::from(value == own));
            shared.iter_mut().zip(same).for_each(|(count, same)| *count += same);
        }
    }
    shared.into_iter().any(|count| EXCESS * count <= repeats)
}
