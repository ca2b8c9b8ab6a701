//! Leaves rows with missing values, and fill values, out of a fit.

use std::cmp::Reverse;
use std::ops::Range;

use ces_models::Scalar;

use super::samples::RealRows;
use crate::estimator::tuning::gaussian_quantile;
use crate::{Control, Estimator, Fit, FitError, Fitter, Problems, Samples};

/// A fill value repeats at least this many times as often as any ordinary row.
const PROMINENCE: usize = 4;
const MAX_FILL_VALUES: usize = 8;
/// Repeats are looked for among about this many values, in a number of rows within this range. A
/// fill value is found if it makes up a few thousandths of a large table.
const COUNTED_VALUES: usize = 1 << 17;
const COUNTED_ROWS: [usize; 2] = [1 << 11, 1 << 13];

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// A fit, with the rows that were left out of it. Rows count from 0.
#[derive(Clone, Debug)]
pub struct Screened<T> {
    /// The fit of the other rows. It has a squared distance and a weight for every row.
    pub fit: Fit<T>,
    /// The rows that hold a NaN.
    pub missing: Vec<usize>,
    /// The fill values.
    pub fills: Vec<Fill>,
}

/// One row that is repeated many times, as no-data markers and zero padding are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    /// Where it occurs, in ascending order.
    pub rows: Vec<usize>,
    /// Why it is not taken for data.
    pub reason: FillReason,
}

/// Why a repeated row would distort a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FillReason {
    /// It is an outlier of the other rows.
    Outlying,
    /// Its share of the rows is above 1/(m + 1), where M-estimators break down, or above 1/√K,
    /// where it pulls harder than sampling noise.
    TooFrequent,
}

impl Estimator {
    /// Fits a table as it really comes: leaves out the rows that hold a NaN, and the fill values,
    /// and says which they are.
    ///
    /// # Errors
    /// As [`Self::fit`], on the remaining rows.
    pub fn fit_screened<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Screened<T>, FitError> {
        self.validate(T::FIELD, samples.dim())?;
        samples.rows.validate(samples.rows.width)?;
        let mut suspects = prominent_repeats(&samples.rows);
        let fit_without = |missing: &[usize], suspects: &[Vec<usize>]| {
            if missing.is_empty() && suspects.is_empty() {
                return self.fit_with(samples, control);
            }
            let mut weights =
                samples.weights().map_or_else(|| vec![1.0; samples.len()], <[f64]>::to_vec);
            missing.iter().chain(suspects.iter().flatten()).for_each(|&row| weights[row] = 0.0);
            self.fit_with(&samples.clone().with_weights(&weights), control)
        };
        // The fit notices a NaN at once, which spares clean tables a pass of their own.
        let mut missing = Vec::new();
        let mut result = fit_without(&missing, &suspects);
        if let Err(FitError::NotFinite { .. }) = result {
            samples.rows.for_each_used(|index, row| {
                missing.extend(row.iter().any(|value| value.is_nan()).then_some(index))
            });
            result = fit_without(&missing, &suspects);
        }

        let reasons: Vec<Option<FillReason>> = match &result {
            Err(FitError::Cancelled) => return Err(FitError::Cancelled),
            Ok(rest) => suspects.iter().map(|rows| judge(rows, rest)).collect(),
            // The other rows cannot do without the repeated ones, which are therefore data.
            Err(_) => vec![None; suspects.len()],
        };
        if reasons.contains(&None) {
            let mut verdicts = reasons.iter();
            suspects.retain(|_| verdicts.next().is_some_and(Option::is_some));
            result = fit_without(&missing, &suspects);
        }
        let fills = suspects
            .into_iter()
            .zip(reasons.into_iter().flatten())
            .map(|(rows, reason)| Fill { rows, reason });
        Ok(Screened { fit: result?, missing, fills: fills.collect() })
    }
}

impl<T: Scalar> Fitter<'_, T> {
    /// [`Self::fit_range`] for problems as they really come. One with missing or fill values is
    /// fitted again by [`Estimator::fit_screened`]. `receive` gets each index and result, and whether
    /// rows were left out.
    ///
    /// # Errors
    /// Only if the progress callback cancels.
    pub fn fit_range_screened<P: Problems<T> + ?Sized>(
        &mut self,
        problems: &P,
        range: Range<usize>,
        mut receive: impl FnMut(usize, Result<&Fit<T>, FitError>, bool),
    ) -> Result<(), FitError> {
        let (estimator, control, mut buffer) = (self.estimator, self.control, Vec::new());
        let mut seen = vec![0; (8 * problems.shape().0).min(1 << 16).next_power_of_two()];
        self.fit_range(problems, range, |index, _, result| {
            if result.as_ref().is_ok_and(|fit| !repeats(fit.squared_distances(), index, &mut seen))
            {
                return receive(index, result, false);
            }
            let (samples, _) = problems.gather(index, &mut buffer);
            let has_gaps = matches!(result, Err(FitError::NotFinite { .. }));
            let is_whole = samples.rows.validate(samples.rows.width).is_ok();
            if !(has_gaps || is_whole && !prominent_repeats(&samples.rows).is_empty()) {
                return receive(index, result, false);
            }
            match estimator.fit_screened(&samples, &control) {
                Ok(Screened { fit, missing, fills }) => {
                    receive(index, Ok(&fit), !missing.is_empty() || !fills.is_empty());
                }
                Err(error) => receive(index, Err(error), false),
            }
        })
    }
}

/// Whether a distance repeats, as those of equal rows do. That costs a tenth of comparing the rows.
/// `seen` need not be cleared, since each `problem` leaves other marks in it.
#[inline]
fn repeats(distances: &[f64], problem: usize, seen: &mut [u64]) -> bool {
    let (salt, mask) = (!(problem as u64).wrapping_mul(GOLDEN), seen.len() - 1);
    distances.iter().fold(false, |found, distance| {
        let mark = distance.to_bits() ^ salt;
        found | (std::mem::replace(&mut seen[(mark >> 30) as usize & mask], mark) == mark)
    })
}

fn judge<T: Scalar>(rows: &[usize], rest: &Fit<T>) -> Option<FillReason> {
    let distance = rest.squared_distances()[rows[0]];
    let others = rest.squared_distances().iter().zip(rest.weights());
    let further = others.filter(|&(&other, &weight)| weight > 0.0 && other >= distance).count();
    let samples = (rest.samples_used() + rows.len()) as f64;
    // The count guards heavy tails, where the Gaussian quantile alone would be too low.
    if distance > gaussian_quantile(T::FIELD, rest.rank(), 0.999)
        && further as f64 <= 0.01 * samples
    {
        Some(FillReason::Outlying)
    } else {
        (rows.len() as f64 * samples.sqrt().max(rest.rank() as f64 + 1.0) > samples)
            .then_some(FillReason::TooFrequent)
    }
}

/// The occurrences of the few rows that repeat far more often than all others. In discrete data
/// many rows repeat, and none stands out.
fn prominent_repeats(rows: &RealRows) -> Vec<Vec<usize>> {
    if !may_repeat(rows) {
        return Vec::new();
    }
    let repeats = count_repeats(rows);
    let count = |rank: usize| repeats.get(rank).map_or(1, |&(count, _)| count);
    let prominent =
        (1..=MAX_FILL_VALUES).rev().find(|&rank| count(rank - 1) >= PROMINENCE * count(rank));
    let mut found = occurrences(rows, &repeats[..prominent.unwrap_or(0)]);
    found.retain(|rows| rows.len() >= PROMINENCE);
    found
}

/// The occurrences of the row that repeats most often.
pub(crate) fn most_repeated(rows: &RealRows) -> Option<Vec<usize>> {
    occurrences(rows, count_repeats(rows).get(..1)?).pop()
}

/// The number of rows that are counted, and the row for each of them: one from each of equal runs,
/// at an offset that no period of an image follows.
fn counted_rows(rows: &RealRows) -> (usize, impl Fn(usize) -> usize) {
    let all = rows.count;
    let counted = all.min((COUNTED_VALUES / rows.width).clamp(COUNTED_ROWS[0], COUNTED_ROWS[1]));
    let row_of = move |slot: usize| {
        if counted == all {
            return slot;
        }
        let (start, end) = (slot * all / counted, (slot + 1) * all / counted);
        start + ((slot as u64).wrapping_mul(GOLDEN) >> 32) as usize % (end - start)
    };
    (counted, row_of)
}

fn hash(values: &[f64]) -> u64 {
    // Adding zero makes −0 the same as 0.
    let parts = values.iter().map(|value| (value + 0.0).to_bits());
    let mixed = parts.fold(0_u64, |hash, part| hash.rotate_left(13).wrapping_add(part));
    (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN)
}

/// Rules out fill values in most tables, from the ends of the rows alone.
fn may_repeat(rows: &RealRows) -> bool {
    let ((counted, row_of), mut buffer) = (counted_rows(rows), Vec::new());
    let mut tallies = vec![0_u8; (16 * counted).next_power_of_two()];
    let mask = tallies.len() - 1;
    (0..counted).map(row_of).any(|index| {
        let row = rows.read(index..index + 1, &mut buffer);
        let tally = &mut tallies[(hash(&[row[0], row[row.len() - 1]]) >> 40) as usize & mask];
        *tally += 1;
        usize::from(*tally) == PROMINENCE
    })
}

/// How often each repeated row occurs among those counted, and where first; the commonest first.
fn count_repeats(rows: &RealRows) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Slot {
        fingerprint: u32,
        first: u16,
        count: u16,
    }
    let (counted, row_of) = counted_rows(rows);
    let mut table = vec![Slot::default(); (3 * counted).next_power_of_two()];
    let (mut repeated, mut buffer) = (Vec::new(), Vec::new());
    for slot in 0..counted {
        let index = row_of(slot);
        if rows.weight(index) == 0.0 {
            continue;
        }
        let hash = hash(rows.read(index..index + 1, &mut buffer));
        let mut position = (hash >> 40) as usize & (table.len() - 1);
        let fingerprint = (hash >> 8) as u32;
        while table[position].count > 0 && table[position].fingerprint != fingerprint {
            position = (position + 1) & (table.len() - 1);
        }
        match &mut table[position] {
            empty @ Slot { count: 0, .. } => {
                *empty = Slot { fingerprint, first: slot as u16, count: 1 }
            }
            Slot { count, .. } => {
                *count += 1;
                repeated.extend((*count == 2).then_some(position));
            }
        }
    }
    let mut repeats: Vec<_> = repeated
        .into_iter()
        .map(|at| (table[at].count.into(), row_of(table[at].first.into())))
        .collect();
    repeats.retain(|&(_, row)| {
        !rows.read(row..row + 1, &mut buffer).iter().any(|value| value.is_nan())
    });
    repeats.sort_unstable_by_key(|&(count, row)| (Reverse(count), row));
    repeats
}

/// Every row that equals each of these, compared exactly.
fn occurrences(rows: &RealRows, repeats: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let mut buffer = Vec::new();
    let wanted: Vec<Vec<f64>> =
        repeats.iter().map(|&(_, row)| rows.read(row..row + 1, &mut buffer).to_vec()).collect();
    let mut found = vec![Vec::new(); wanted.len()];
    if !wanted.is_empty() {
        rows.for_each_used(|index, row| {
            if let Some(which) = wanted.iter().position(|wanted| wanted == row) {
                found[which].push(index);
            }
        });
    }
    found
}
