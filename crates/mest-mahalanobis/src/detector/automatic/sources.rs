//! The rows that count, and the samples that each stands for.

use ces_models::Scalar;
use ces_models::rand::{SeedableRng, rngs::ChaCha8Rng, seq::SliceRandom};
use mest_core::{Fill, Samples, spread_rows};

use super::unsampled::sampled;
use crate::detector::folds::Draws;
use crate::pipeline::group::SMALLEST_GROUP;

/// With fewer, no row has others to be compared with.
pub const FEWEST_ROWS: usize = 3;

/// So many rows show whether a column is in order.
const ORDERED_ROWS: usize = 1 << 10;
/// A sorted variable has this many values, unlike a setting that was raised a few times,
const LEAST_SORTED_VALUES: usize = 8;
/// and spans this many times its middle half. A clock or a counter spans twice that half, and 50 Gaussian rows 3.3 times.
const LEAST_SORTED_SPAN: f64 = 2.75;

pub struct Sources {
    /// Each row's sample, or the first of its spike. They keep their order, unless that comes from sorting.
    pub firsts: Vec<usize>,
    /// In the order of their first samples.
    spikes: Vec<Vec<usize>>,
    /// The samples that all rows stand for, unless those are all usable ones.
    pub sample: Option<Vec<usize>>,
    draws: Draws,
}

impl Sources {
    /// Each spike among the `usable` samples counts once, unless that leaves too few.
    pub fn new<T: Scalar>(samples: &Samples<T>, usable: Vec<usize>) -> Self {
        let (count, usable) = (usable.len(), sampled(usable, samples.dim()));
        let (mut spikes, sample) =
            (samples.spikes(), (usable.len() < count).then(|| usable.clone()));
        if let Some(sample) = &sample {
            spikes
                .iter_mut()
                .for_each(|spike| spike.retain(|row| sample.binary_search(row).is_ok()));
            spikes.retain(|spike| spike.len() > 1);
        }
        spikes.sort_unstable();
        let mut is_repeat = vec![false; samples.len()];
        spikes.iter().flat_map(|spike| &spike[1..]).for_each(|&row| is_repeat[row] = true);
        let mut firsts = Vec::from_iter(usable.iter().copied().filter(|&row| !is_repeat[row]));
        if is_sorted_by_a_variable(samples, &firsts) {
            firsts.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        }
        let draws = Draws::new(samples);
        match firsts.len() {
            ..FEWEST_ROWS => Self { firsts: usable, spikes: Vec::new(), sample, draws },
            _ => Self { firsts, spikes, sample, draws },
        }
    }

    pub fn of(&self, row: usize) -> &[usize] {
        match self.spikes.binary_search_by_key(&self.firsts[row], |spike| spike[0]) {
            Ok(spike) => &self.spikes[spike],
            Err(_) => &self.firsts[row..=row],
        }
    }

    pub fn firsts_of(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.firsts[row]).collect()
    }

    /// In ascending order.
    pub fn of_all(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut samples = Vec::from_iter(rows.into_iter().flat_map(|row| self.of(row)).copied());
        samples.sort_unstable();
        samples
    }

    /// How often a row counts for a law, by its repeats and their weights.
    pub fn count(&self, row: usize) -> usize {
        self.of(row).iter().map(|&sample| self.draws.of(sample)).sum()
    }

    /// Each of the `rows`, that often.
    pub fn repeated(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        rows.into_iter().flat_map(|row| std::iter::repeat_n(row, self.count(row))).collect()
    }

    /// Gives the value of each row to its samples, and NaN to the others of all `count`.
    pub fn spread(&self, values: &[f64], count: usize) -> Vec<f64> {
        let mut spread = vec![f64::NAN; count];
        for (row, &value) in values.iter().enumerate() {
            self.of(row).iter().for_each(|&sample| spread[sample] = value);
        }
        spread
    }

    pub fn fills(&self) -> Vec<Fill> {
        self.spikes.iter().map(|rows| Fill { rows: rows.clone() }).collect()
    }

    /// The samples of each of the `groups`, and of each other spike. Those that are too few to be
    /// a group make one together.
    pub fn outlying_groups(&self, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
        let mut all = Vec::from_iter(groups.iter().map(|group| self.of_all(group.iter().copied())));
        let mut few =
            all.extract_if(.., |group| group.len() < SMALLEST_GROUP).collect::<Vec<_>>().concat();
        few.sort_unstable();
        all.push(few);
        let is_alone =
            |spike: &&Vec<usize>| all.iter().all(|group| group.binary_search(&spike[0]).is_err());
        let spikes = Vec::from_iter(self.spikes.iter().filter(is_alone).cloned());
        [all, spikes].concat()
    }
}

/// Such an order is not time. Taken for it, each fold would lie beyond the others, as no new row does.
fn is_sorted_by_a_variable<T: Scalar>(samples: &Samples<T>, rows: &[usize]) -> bool {
    let values =
        samples.gather(&Vec::from_iter(spread_rows(rows.len(), ORDERED_ROWS).map(|at| rows[at])));
    (0..samples.dim()).any(|column| {
        let own = values.iter().skip(column).step_by(samples.dim()).map(|value| value.re());
        let own = Vec::from_iter(own.filter(|value| value.is_finite()));
        let span = |ends: usize| (own[own.len() - 1 - ends] - own[ends]).abs();
        (own.is_sorted() || own.iter().rev().is_sorted())
            && own.chunk_by(f64::eq).count() >= LEAST_SORTED_VALUES
            && span(0) > LEAST_SORTED_SPAN * span(own.len() / 4)
    })
}
