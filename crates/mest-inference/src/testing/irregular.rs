//! Data that is not quite elliptical. Either kind would make a test reject a true hypothesis, because the
//! error of an estimated location then moves the distances to first order.

use ces_models::linalg::{normalise, subtract};
use ces_models::special::gamma_upper_tail;
use ces_models::{Scalar, squared_norm};
use mest_core::{Fit, spread_rows};
use mest_sim::trial_rng;
use rand::RngExt;

/// Steps and skew that matter show among so many rows.
const SAMPLED_ROWS: usize = 4096;
/// Skew that is this significant calls for resampled rows. A mistake costs only time.
const SKEW_LEVEL: f64 = 1e-3;

/// Spreads each value over its step, in a column where most values tie. Equal laws stay equal. It says
/// whether there was such a column.
pub fn dither<T: Scalar>(samples: &mut [&mut [T]], dim: usize, seed: u64) -> bool {
    let (mut rng, mut has_steps) = (trial_rng(seed, 0), false);
    for column in 0..dim {
        let steps = [T::re, T::im].map(|part| {
            let each = samples.iter().flat_map(|rows| {
                spread_rows(rows.len() / dim, SAMPLED_ROWS)
                    .map(|row| part(rows[row * dim + column]))
            });
            step_of(each.collect())
        });
        if steps != [0.0; 2] {
            has_steps = true;
            for value in samples.iter_mut().flat_map(|rows| rows[column..].iter_mut().step_by(dim))
            {
                let [re, im] = steps.map(|step| step * (rng.random::<f64>() - 0.5));
                *value += T::from_parts(re, im);
            }
        }
    }
    has_steps
}

fn step_of(mut values: Vec<f64>) -> f64 {
    let count = values.len();
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let least = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min);
    least.filter(|_| 2 * values.len() <= count).unwrap_or(0.0)
}

/// The `rows` about their fit's location, in the coordinates where its scatter is the identity.
pub fn whitened<T: Scalar>(fit: &Fit<T>, rows: &[T]) -> Vec<T> {
    fit.ellipsoid().whitening().of_points(rows.to_vec())
}

pub fn centred<T: Scalar>(fit: &Fit<T>, rows: &[T]) -> Vec<T> {
    let mut rows = rows.to_vec();
    subtract(&mut rows, fit.location());
    rows
}

/// Whether far rows lean to another side than near ones. In an elliptical law, the directions do not
/// depend on the distances' ranks.
pub fn is_skewed<T: Scalar>(fit: &Fit<T>, rows: &[T]) -> bool {
    let dim = fit.rank();
    let taken =
        spread_rows(rows.len() / dim, SAMPLED_ROWS).flat_map(|row| &rows[row * dim..][..dim]);
    let mut white = whitened(fit, &Vec::from_iter(taken.copied()));
    let mut ranked =
        Vec::from_iter(white.chunks_exact_mut(dim).map(|row| (squared_norm(row), row)));
    ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (middle, mut lean, mut squares) =
        (0.5 * (ranked.len() - 1) as f64, vec![T::default(); dim], 0.0);
    for (rank, (_, row)) in ranked.into_iter().enumerate().filter(|own| own.1.0 > 0.0) {
        normalise(row);
        let weight = rank as f64 - middle;
        lean.iter_mut().zip(&*row).for_each(|(sum, &entry)| *sum += entry * weight);
        squares += weight * weight;
    }
    let shape = dim as f64 / T::FIELD.r();
    gamma_upper_tail(shape, shape * squared_norm(&lean) / squares) < SKEW_LEVEL
}
