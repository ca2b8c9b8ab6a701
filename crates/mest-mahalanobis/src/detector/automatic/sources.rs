//! The rows that count, and the samples that each stands for.

use ces_models::Scalar;
use mest_core::{Fill, Samples};

use super::unsampled::Selection;
use crate::detector::folds::{Draws, in_fold_order};
use crate::pipeline::group::SMALLEST_GROUP;

/// With fewer, no row has others to be compared with.
pub const FEWEST_ROWS: usize = 3;

pub struct Sources {
    /// Each row's sample, or the first of its spike. They are in the order of the folds.
    pub firsts: Vec<usize>,
    /// In the order of their first samples.
    spikes: Vec<Vec<usize>>,
    /// All spikes with all their repeats, sampled or not.
    pub fills: Vec<Fill>,
    /// The samples that all rows stand for, unless those are all usable ones.
    pub sample: Option<Vec<usize>>,
    /// If the samples have weights, those that make the fitted ones stand for all. The others have none.
    pub weights: Option<Vec<f64>>,
    draws: Draws,
}

impl Sources {
    /// Each spike among the `usable` samples counts once, unless that leaves too few.
    pub fn new<T: Scalar>(samples: &Samples<T>, usable: Vec<usize>) -> Self {
        let (count, Selection { rows: usable, weights }) =
            (usable.len(), Selection::new(samples, usable));
        let (mut spikes, sample) =
            (samples.spikes(), (usable.len() < count).then(|| usable.clone()));
        spikes.sort_unstable();
        let fills = Vec::from_iter(spikes.iter().map(|rows| Fill { rows: rows.clone() }));
        if let Some(sample) = &sample {
            spikes
                .iter_mut()
                .for_each(|spike| spike.retain(|row| sample.binary_search(row).is_ok()));
            spikes.retain(|spike| spike.len() > 1);
            spikes.sort_unstable();
        }
        let mut is_repeat = vec![false; samples.len()];
        spikes.iter().flat_map(|spike| &spike[1..]).for_each(|&row| is_repeat[row] = true);
        let firsts = Vec::from_iter(usable.iter().copied().filter(|&row| !is_repeat[row]));
        let (firsts, draws) = (in_fold_order(samples, firsts), Draws::new(weights.as_deref()));
        match firsts.len() {
            ..FEWEST_ROWS => Self {
                firsts: usable,
                spikes: Vec::new(),
                fills: Vec::new(),
                sample,
                weights,
                draws,
            },
            _ => Self { firsts, spikes, fills, sample, weights, draws },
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

    /// [`Self::of_all`], each as often as it is drawn.
    pub fn drawn(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        self.draws.rows(self.of_all(rows).into_iter())
    }

    /// How often a row counts for a law, by its repeats and their weights.
    pub fn count(&self, row: usize) -> usize {
        self.of(row).iter().map(|&sample| self.draws.of(sample)).sum()
    }

    /// Each of the `rows`, that often.
    pub fn repeated(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        rows.into_iter().flat_map(|row| std::iter::repeat_n(row, self.count(row))).collect()
    }

    /// Gives the value of each row to its samples, among those of `all`.
    pub fn assign(&self, values: &[f64], all: &mut [f64]) {
        for (row, &value) in values.iter().enumerate() {
            self.of(row).iter().for_each(|&sample| all[sample] = value);
        }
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
