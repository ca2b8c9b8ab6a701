//! A scale for each class of scores, so that all classes get the same rate.
//!
//! In a smooth image, a border pixel's window lies to one side of it, and its scores are larger.

use super::strata::logarithm;
use crate::TailCurve;
use crate::law::quantiles::Quantiles;

/// Classes are compared between these quantiles: near the tail, but short of the targets.
const BAND: [f64; 2] = [0.7, 0.97];
/// A smaller class has too few scores in that band, and joins the one before it, as an image's corners do.
const FEWEST_SCORES: usize = 30;
/// A difference of fewer standard errors is chance, and a larger one is shrunk by that much.
const CHANCE: f64 = 2.0;

/// Each class's scale, from `scores` that each have the index of their reference, and their class.
/// It is relative to class 0 if that holds a quarter of the scores, and else to all.
pub fn scales(
    scores: impl Iterator<Item = (f64, usize, usize)>,
    references: &[TailCurve],
) -> Vec<f64> {
    let (quantiles, mut by_class) =
        (Vec::from_iter(references.iter().map(Quantiles::new)), vec![Vec::new()]);
    for (score, index, class) in scores {
        by_class.resize_with(by_class.len().max(class + 1), Vec::new);
        by_class[class]
            .push(quantiles[index].carry(logarithm(score), &quantiles[quantiles.len() - 1]));
    }
    let usual = match 4 * by_class[0].len() >= by_class.iter().map(Vec::len).sum() {
        true => level(&mut by_class[0]),
        false => level(&mut by_class.concat()),
    };
    let scale = |own: &mut Vec<f64>| {
        let ((own, error), (usual, _)) = level(own).zip(usual)?;
        let kept = 1.0 - (CHANCE * error / (own - usual)).powi(2);
        (kept > 0.0).then(|| (kept * (own - usual)).exp())
    };
    let (mut scales, mut joined, mut end) = (vec![1.0; by_class.len()], Vec::new(), by_class.len());
    for (class, own) in by_class.iter_mut().enumerate().rev() {
        joined.append(own);
        if joined.len() >= FEWEST_SCORES {
            scales[class..end].fill(scale(&mut joined).unwrap_or(1.0));
            (joined, end) = (Vec::new(), class);
        }
    }
    scales
}

/// The mean of the log-scores in the band, and about its standard error.
fn level(scores: &mut [f64]) -> Option<(f64, f64)> {
    let count = Some(scores.len()).filter(|&count| count >= FEWEST_SCORES)? as f64;
    let [first, end] = BAND.map(|share| (share * count) as usize);
    let (below, &mut high, _) = scores.select_nth_unstable_by(end, f64::total_cmp);
    let (_, &mut low, band) = below.select_nth_unstable_by(first, f64::total_cmp);
    Some((band.iter().sum::<f64>() / band.len() as f64, (high - low) / count.sqrt()))
}
