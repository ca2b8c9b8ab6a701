//! How detections compare with a truth map.

use std::collections::HashMap;

use mest_mahalanobis::Policy;
use serde::Serialize;

use super::objects::Grid;
use crate::error::require;
use crate::{DetectError, Object};

/// A scan against the truth. Pixels without a p-value take no part, but for [`Self::targets`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The area under the ROC curve of the p-values. NaN without targets or without background.
    pub auc: f64,
    /// The target pixels, with or without a p-value.
    pub targets: usize,
    /// Those that were flagged.
    pub detected: usize,
    /// The background pixels.
    pub background: usize,
    /// Those that were flagged.
    pub false_alarms: usize,
    /// Their share of the background.
    pub false_alarm_rate: f64,
}

impl Evaluation {
    /// Flags the p-values of at most `pfa`. In `truth`, 0 is background, NaN is unknown, and any
    /// other value is a target.
    ///
    /// # Errors
    /// If the maps differ in size, or `pfa` is not between 0 and 1.
    pub fn new(p_value: &[f64], truth: &[f64], pfa: f64) -> Result<Self, DetectError> {
        Policy::at_rate(pfa)?;
        let (found, needed) = (truth.len(), p_value.len());
        require!(
            found == needed,
            "the truth map has {found} values, but there are {needed} pixels"
        );
        let scored = || p_value.iter().copied().zip(truth).filter(|(p, _)| !p.is_nan());
        let mut targets: Vec<f64> =
            scored().filter(|pair| is_target(*pair.1)).map(|pair| pair.0).collect();
        targets.sort_unstable_by(f64::total_cmp);
        let (mut background, mut false_alarms, mut outranking) = (0, 0, 0.0);
        for (p, _) in scored().filter(|pair| *pair.1 == 0.0) {
            let ahead = targets.partition_point(|&target| target < p);
            let tied = targets[ahead..].partition_point(|&target| target <= p);
            outranking += ahead as f64 + 0.5 * tied as f64;
            background += 1;
            false_alarms += usize::from(p <= pfa);
        }
        Ok(Self {
            auc: outranking / (targets.len() as f64 * background as f64),
            targets: truth.iter().filter(|&&truth| is_target(truth)).count(),
            detected: targets.partition_point(|&target| target <= pfa),
            background,
            false_alarms,
            false_alarm_rate: false_alarms as f64 / background as f64,
        })
    }
}

/// A scan's objects against those of the truth, whose pixels touch likewise.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ObjectEvaluation {
    /// The truth's objects.
    pub targets: usize,
    /// Those with a flagged pixel on them or in their halo.
    pub detected: usize,
    /// For each of those, the place of its best object among all, from 1, in ascending order.
    pub ranks: Vec<usize>,
    /// The objects that reach no target and no halo, but some of the background.
    pub false_alarms: usize,
}

impl ObjectEvaluation {
    /// The widest halo, in pixels.
    pub const WIDEST_HALO: usize = 100;

    /// `truth` is as for an [`Evaluation`], in this `shape`. Within a `halo` of so many pixels around
    /// its targets, it becomes unknown, so that an evaluation of pixels counts no false alarm there.
    ///
    /// # Errors
    /// If the truth has another size, or the halo is too wide.
    pub fn new(
        objects: &[Object],
        truth: &mut [f64],
        shape: &[usize],
        halo: usize,
    ) -> Result<Self, DetectError> {
        let (grid, widest) = (Grid::new(shape, truth.len())?, Self::WIDEST_HALO);
        require!(halo <= widest, "a halo is at most {widest} pixels wide, not {halo}");
        let places = (1..).zip(objects);
        let rank_at: HashMap<usize, usize> =
            places.flat_map(|(rank, own)| own.pixels.iter().map(move |&at| (at, rank))).collect();
        let targets =
            grid.connected(&Vec::from_iter((0..truth.len()).filter(|&at| is_target(truth[at]))));
        let (mut ranks, mut is_true) = (Vec::new(), vec![false; objects.len()]);
        for target in &targets {
            let mut best = usize::MAX;
            for &pixel in target {
                grid.around(pixel, halo, &mut |near| {
                    truth[near] = if truth[near] == 0.0 { f64::NAN } else { truth[near] };
                    if let Some(&rank) = rank_at.get(&near) {
                        (best, is_true[rank - 1]) = (best.min(rank), true);
                    }
                });
            }
            ranks.extend((best < usize::MAX).then_some(best));
        }
        ranks.sort_unstable();
        let is_false = |(own, is_true): &(&Object, bool)| {
            !is_true && own.pixels.iter().any(|&pixel| truth.get(pixel) == Some(&0.0))
        };
        let false_alarms = objects.iter().zip(is_true).filter(is_false).count();
        Ok(Self { targets: targets.len(), detected: ranks.len(), ranks, false_alarms })
    }
}

fn is_target(truth: f64) -> bool {
    truth.abs() > 0.0
}
