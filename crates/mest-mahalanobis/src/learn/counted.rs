//! The law of one set of scores: counted where there are enough of them, and averaged beyond.

use super::candidates::{Candidates, Texture};
use super::posterior::Posterior;
use crate::{Error, LawChoice, TailCurve};

/// The share of the scores whose size the average ignores. Outliers that overlap the tail then
/// stand out, while a rate of half this share is still nearly counted.
const CENSORED_SHARE: f64 = 0.02;
const FEWEST_CENSORED: usize = 2;
/// The average may stray this many standard errors from the counted rate.
const COUNT_ERRORS: f64 = 2.5;
/// The curve has a point at ranks that grow by this factor, from each end.
const RANK_GROWTH: f64 = 1.25;
const SMALLEST_TAIL: f64 = 1e-15;
/// Bounds the points beyond the largest score, whose spacing grows as the ranks do.
const MOST_FAR_POINTS: usize = 40;

pub struct CountedLaw {
    pub curve: TailCurve,
    /// The likeliest, whether or not it fits.
    pub texture: Texture,
    /// The name of the law that the scores bear out, or else [`LawChoice::Empirical`].
    pub name: LawChoice,
}

/// From log-scores in descending order. `gap` is a larger one that no clean score reaches.
pub fn count(
    candidates: &Candidates,
    scores: &[f64],
    gap: Option<f64>,
) -> Result<CountedLaw, Error> {
    let total = scores.len() as f64;
    let censored = ((CENSORED_SHARE * total) as usize).max(FEWEST_CENSORED);
    let Some(posterior) = Posterior::new(candidates, scores, censored) else {
        // Equal scores have no tail but the reference's, which starts from them.
        let reference = candidates.reference();
        let shift = scores.first().map_or(0.0, |score| score - reference.ln_quantile(0.999));
        let curve = reference.clone().scaled(shift.exp());
        return Ok(CountedLaw { curve, texture: Texture::Constant, name: LawChoice::Empirical });
    };
    let (texture, mut is_borne_out) = posterior.likeliest_texture();

    let mut points = Vec::new();
    for score in ranked_scores(scores) {
        let reached = scores.partition_point(|&other| other >= score) as f64;
        let is_tie = reached > scores.partition_point(|&other| other > score) as f64 + 1.0;
        let counted = (reached / (total + 1.0), (1.0 / reached - 1.0 / total).sqrt());
        // The square root of a count has a standard error of a half.
        let [least, most] = [(reached.sqrt(), -0.5), ((reached + 1.0).sqrt(), 0.5)]
            .map(|(root, side)| (root + side * COUNT_ERRORS).max(0.0).powi(2) / total);
        let (p, error) = if score < posterior.start { counted } else { posterior.tail(score) };
        is_borne_out &= p > 0.5 * least && p < 2.0 * most;
        // All rows of a tie are flagged together, so a smooth law would flag too many.
        let held = p.clamp(if is_tie { counted.0 } else { least }, most.min(total / (total + 1.0)));
        points.push((score, held, if held == p { error } else { counted.1 }));
    }

    let (largest, held, _) = points[points.len() - 1];
    let lowering = (held / posterior.tail(largest).0).min(1.0);
    let far = |score: f64| {
        let (p, error) = posterior.tail(score);
        (score, lowering * p, error)
    };
    let first_step = (largest - posterior.start).clamp(0.02, 2.0) / 8.0;
    let reaches =
        std::iter::successors(Some(first_step), |reach| Some(RANK_GROWTH * reach + first_step));
    let mut beyond: Vec<_> =
        reaches.take(MOST_FAR_POINTS).map(|reach| far(largest + reach)).collect();
    beyond.truncate(beyond.partition_point(|point| point.1 > SMALLEST_TAIL));
    if let Some(gap) = gap.filter(|&gap| gap > largest) {
        // None of the scores is that large, which is itself a count.
        let (_, p, error) = far(gap);
        let lowering = (1.0 / (total + 1.0) / p).min(1.0);
        let past = beyond.partition_point(|point| point.0 < gap);
        if lowering < 1.0 {
            beyond[past..].iter_mut().for_each(|point| point.1 *= lowering);
            beyond.insert(past, (gap, lowering * p, error));
        }
    }
    points.extend(beyond);
    let name =
        texture.law().filter(|_| is_borne_out).map_or(LawChoice::Empirical, LawChoice::Known);
    Ok(CountedLaw { curve: TailCurve::from_logs(points)?, texture, name })
}

/// Some of the scores in ascending order: every one at both ends, and fewer in between.
fn ranked_scores(scores: &[f64]) -> Vec<f64> {
    let next = |&rank: &usize| Some((rank + 1).max((rank as f64 * RANK_GROWTH) as usize));
    let ranks = std::iter::successors(Some(0), next).take_while(|&rank| 2 * rank < scores.len());
    let mut chosen: Vec<f64> =
        ranks.flat_map(|rank| [scores[rank], scores[scores.len() - 1 - rank]]).collect();
    chosen.sort_unstable_by(f64::total_cmp);
    chosen.dedup();
    chosen
}
