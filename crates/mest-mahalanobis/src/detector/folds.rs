//! Which training rows a law is learnt from.
//!
//! Contiguous parts are each scored by a fit to the others. That allows for overfitting, and for rows that
//! depend on their neighbours, at once.

use ces_models::Scalar;
use mest_core::{Samples, equivalent_size};

/// More and shorter folds leave each too near to its fit, in data with a long memory.
pub const FOLDS: usize = 5;

/// The part of `rows` that a fold holds out.
pub fn held_out(rows: &[usize], fold: usize) -> &[usize] {
    &rows[rows.len() * fold / FOLDS..rows.len() * (fold + 1) / FOLDS]
}

/// How often each sample's score counts. Weighted ones are drawn in proportion, at even steps of their
/// running total, and as many in all as Kish's number.
pub struct Draws(Option<Vec<u32>>);

impl Draws {
    pub fn new<T: Scalar>(samples: &Samples<T>) -> Self {
        Self(samples.weights().map(|weights| {
            let largest = weights.iter().copied().fold(0.0, f64::max);
            let shares = weights.iter().map(|weight| weight / largest);
            let (scale, mut passed) =
                (equivalent_size(weights) as f64 / shares.clone().sum::<f64>(), 0.5);
            let draws = |share: f64| {
                let before = passed as u64;
                passed += share * scale;
                (passed as u64 - before) as u32
            };
            shares.map(draws).collect()
        }))
    }

    pub fn of(&self, sample: usize) -> usize {
        self.0.as_ref().map_or(1, |own| own[sample] as usize)
    }
}
