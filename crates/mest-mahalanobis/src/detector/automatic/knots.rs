//! A few rows of a small table that lie both apart and close together. The test is ours.
//!
//! So few rows mask each other in any fit, and no gap among their distances is beyond chance. But for
//! a given set of Gaussian rows, its distance from the rest and its own spread are independent, and
//! have known laws. Fisher's method joins them, and Bonferroni's bound covers all sets.

use ces_models::linalg::subtract;
use ces_models::special::{beta_lower_tail, beta_upper_tail};
use ces_models::{Scalar, squared_norm};
use mest_core::{Estimator, Standardised};

use super::projections::ln_subsets;
use crate::learn::gap::EVIDENCE;
use crate::pipeline::group::SMALLEST_GROUP;
use crate::pipeline::policy::LARGEST_FLAGGED_SHARE;

/// In a larger table, a group that masks itself has enough rows to show a gap.
const MOST_ROWS: usize = 64;

/// The least likely set of a row and its nearest neighbours, if it is beyond chance.
pub fn tightest_knot<T: Scalar>(table: &Standardised<T>) -> Option<Vec<bool>> {
    let count = Some(table.len()).filter(|&count| count <= MOST_ROWS)?;
    let fit = Estimator::scm().fit(&table.samples()).ok()?;
    let (dim, r) = (fit.rank(), T::FIELD.r());
    let white = fit.ellipsoid().whitening().of_points(table.values().to_vec());
    let (rows, m) = (count as f64, dim as f64);
    let largest = ((LARGEST_FLAGGED_SHARE * rows) as usize).min(count.checked_sub(2 * dim)?);
    let (mut least, mut knot) = (-0.5 * EVIDENCE, Vec::new());
    for centre in white.chunks_exact(dim) {
        let mut offsets = white.clone();
        subtract(&mut offsets, centre);
        let mut nearest = Vec::from_iter(offsets.chunks_exact(dim).map(squared_norm).zip(0..));
        nearest.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut sum, mut squares) = (vec![T::default(); dim], 0.0);
        for (size, &(_, row)) in (1..=largest).zip(&nearest) {
            let point = &white[row * dim..][..dim];
            sum.iter_mut().zip(point).for_each(|(sum, &value)| *sum += value);
            squares += squared_norm(point);
            if size < SMALLEST_GROUP {
                continue;
            }
            let (k, shift) = (size as f64, squared_norm(&sum));
            let between = (shift / (k * (rows - k))).min(1.0);
            // Pillai's trace over the dimension, by Pillai's own beta law.
            let within = ((squares - shift / k) / (rows * m)).max(0.0);
            let chance = beta_upper_tail(m / r, (rows - 1.0 - m) / r, between)
                * beta_lower_tail(m * (k - 1.0) / r, m * (rows - k - 1.0) / r, within);
            let ln_chance = chance.max(f64::MIN_POSITIVE).ln();
            let bound = ln_chance + (1.0 - ln_chance).ln() + ln_subsets(rows, k);
            if bound < least {
                (least, knot) = (bound, nearest[..size].iter().map(|near| near.1).collect());
            }
        }
    }
    (!knot.is_empty()).then(|| (0..count).map(|row| knot.contains(&row)).collect())
}
