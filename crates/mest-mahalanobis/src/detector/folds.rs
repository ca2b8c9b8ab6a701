//! Which training rows a law is learnt from.
//!
//! Contiguous parts are each scored by a fit to the others. That allows for overfitting, and for rows that
//! depend on their neighbours, at once.

use ces_models::Scalar;
use ces_models::rand::{SeedableRng, rngs::ChaCha8Rng, seq::SliceRandom};
use mest_core::{Samples, draws_by_weight, spread_rows};

/// More and shorter folds leave each too near to its fit, in data with a long memory.
pub const FOLDS: usize = 5;

/// So many rows show whether a column is in order.
const ORDERED_ROWS: usize = 1 << 10;
/// A sorted variable has this many values, unlike a setting that was raised a few times,
const LEAST_SORTED_VALUES: usize = 8;
/// and spans this many times its middle half. A clock or a counter spans twice that half, and 50 Gaussian rows 3.3 times.
const LEAST_SORTED_SPAN: f64 = 2.75;
/// A count that grows ever faster does so too, but most columns beside it have memory, by so many standard errors.
/// Of 200 rows, that takes under 4% of sorted tables for series, and finds 87% of series with a correlation of 0.5.
const MEMORY_ERRORS: f64 = 2.0;

/// The ascending `rows` in the order that folds are cut from: their own, unless that comes from sorting.
pub fn in_fold_order<T: Scalar>(samples: &Samples<T>, mut rows: Vec<usize>) -> Vec<usize> {
    if is_sorted_by_a_variable(samples, &rows) {
        rows.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    }
    rows
}

/// Such an order is not time. Taken for it, each fold would lie beyond the others, as no new row does.
fn is_sorted_by_a_variable<T: Scalar>(samples: &Samples<T>, rows: &[usize]) -> bool {
    let columns = |rows: &[usize]| {
        let (values, dim) = (samples.gather(rows), samples.dim());
        (0..dim).map(move |column| {
            let own = values.iter().skip(column).step_by(dim).map(|value| value.re());
            Vec::from_iter(own.filter(|value| value.is_finite()))
        })
    };
    let is_sorted = |own: Vec<f64>| {
        let span = |ends: usize| (own[own.len() - 1 - ends] - own[ends]).abs();
        is_monotone(&own)
            && own.chunk_by(f64::eq).count() >= LEAST_SORTED_VALUES
            && span(0) > LEAST_SORTED_SPAN * span(own.len() / 4)
    };
    let spread = Vec::from_iter(spread_rows(rows.len(), ORDERED_ROWS).map(|at| rows[at]));
    columns(&spread).any(is_sorted) && {
        let first = (rows.len() - spread.len()) / 2;
        let others = columns(&rows[first..][..spread.len()]).filter(|own| !is_monotone(own));
        let memories = Vec::from_iter(others.map(|own| has_memory(&own)));
        2 * memories.iter().filter(|&&has| has).count() <= memories.len()
    }
}

fn is_monotone(values: &[f64]) -> bool {
    values.is_sorted() || values.iter().rev().is_sorted()
}

/// Kendall's test. Independent values turn at two steps in three, also about a slow trend.
fn has_memory(values: &[f64]) -> bool {
    let distinct = values.array_windows().filter(|[a, b, c]| a != b && b != c && a != c);
    let turns = distinct.clone().filter(|[a, b, c]| (a < b) != (b < c)).count() as f64;
    let steps = distinct.count() as f64;
    turns < steps * 2.0 / 3.0 - MEMORY_ERRORS * (steps * 8.0 / 45.0).sqrt()
}

/// The part of `rows` that a fold holds out. Each has the same share of their `weight`.
pub fn held_out(rows: &[usize], weight: impl Fn(usize) -> f64, fold: usize) -> &[usize] {
    let total: f64 = rows.iter().map(|&row| weight(row)).sum();
    let start = |fold: usize| {
        let (before, mut passed) = (total * fold as f64 / FOLDS as f64, 0.0);
        let is_past = |&row: &usize| {
            passed += weight(row);
            passed > before
        };
        rows.iter().position(is_past).filter(|_| fold < FOLDS).unwrap_or(rows.len())
    };
    &rows[start(fold)..start(fold + 1)]
}

/// How often each sample's score counts. Weighted ones are [drawn](draws_by_weight).
pub struct Draws(Option<Vec<u32>>);

impl Draws {
    pub fn new(weights: Option<&[f64]>) -> Self {
        Self(weights.map(draws_by_weight))
    }

    pub fn of(&self, sample: usize) -> usize {
        self.0.as_ref().map_or(1, |own| own[sample] as usize)
    }

    /// Each item as often as its sample is drawn.
    pub fn repeat<I: Clone>(
        &self,
        items: impl Iterator<Item = (usize, I)> + Clone,
    ) -> impl Iterator<Item = I> + Clone {
        items.flat_map(|(sample, item)| std::iter::repeat_n(item, self.of(sample)))
    }

    /// Each of the `rows`, that often.
    pub fn rows(&self, rows: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
        self.repeat(rows.map(|row| (row, row))).collect()
    }
}

/// The values of `scored` rows as a series, in which a row comes no more often than it `occurs`, however often it was drawn.
pub fn undrawn(scored: &[(usize, f64)], occurs: impl Fn(usize) -> usize) -> Vec<f64> {
    let runs = scored.chunk_by(|a, b| a.0 == b.0);
    runs.flat_map(|run| run.iter().take(occurs(run[0].0))).map(|own| own.1).collect()
}
