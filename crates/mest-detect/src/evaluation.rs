//! Detections, and how they compare with a truth map.

use mest_mahalanobis::Policy;
use serde::Serialize;

use crate::DetectError;
use crate::error::require;

/// The pixels whose p-value is at most `pfa`, the smallest first, counted from 0 in raster order.
///
/// # Errors
/// Unless `pfa` lies between 0 and 1.
pub fn detections(p_value: &[f64], pfa: f64) -> Result<Vec<usize>, DetectError> {
    Policy::at_rate(pfa)?;
    let mut pixels: Vec<usize> =
        (0..p_value.len()).filter(|&pixel| p_value[pixel] <= pfa).collect();
    pixels.sort_by(|&left, &right| p_value[left].total_cmp(&p_value[right]));
    Ok(pixels)
}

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
        let is_target = |truth: f64| truth.abs() > 0.0;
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
