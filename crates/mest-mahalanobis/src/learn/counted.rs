//! The law of one set of scores: counted where there are enough of them, and averaged beyond.

use super::candidates::{Candidates, Texture};
use super::gap::untied;
use super::posterior::Posterior;
use crate::{Error, LawChoice, TailCurve};

/// The share of the scores whose size the average ignores. Outliers that overlap the tail then
/// stand out, while a rate of half this share is still nearly counted.
pub const CENSORED_SHARE: f64 = 0.02;
const FEWEST_CENSORED: usize = 2;
/// The average may lie this many standard errors below the counted rate, and above it.
const COUNT_ERRORS: [f64; 2] = [1.64, 2.5];
/// Where the average expects fewer scores than this, no count can check it, and its p-values are
const CAUTIOUS_COUNT: f64 = 0.1;
/// multiplied by up to this. The heaviest tails would otherwise get over three times the rate.
const CAUTION: f64 = 3.0;
/// The curve has a point at ranks that grow by this factor, from each end.
const RANK_GROWTH: f64 = 1.25;
/// The share of the rows of small clean tables that lie beyond a false gap, under the heaviest tails.
pub const GAP_TAIL: f64 = 0.005;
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

/// From log-scores in descending order. `gap` is a larger one that no clean score reaches. Unless
/// they `are_clean`, the largest may be outliers. Those come `patch` at a time, which makes counts less sure.
pub fn count(
    candidates: &Candidates,
    scores: &[f64],
    gap: Option<f64>,
    are_clean: bool,
    patch: f64,
) -> Result<CountedLaw, Error> {
    let total = scores.len() as f64;
    let censored = ((CENSORED_SHARE * total) as usize).max(FEWEST_CENSORED);
    let censored = if are_clean { 0 } else { censored };
    let Some(posterior) = Posterior::new(candidates, &untied(scores), censored) else {
        // Equal scores have no tail but the reference's, which starts from them.
        let reference = candidates.reference();
        let shift = scores.first().map_or(0.0, |score| score - reference.ln_quantile(0.999));
        let curve = reference.clone().scaled(shift.exp());
        return Ok(CountedLaw { curve, texture: Texture::Constant, name: LawChoice::Empirical });
    };
    let (texture, mut is_borne_out) = posterior.likeliest_texture();

    let modelled = |score: f64| {
        let (p, error) = posterior.tail(score);
        (p * (1.0 + (CAUTION - 1.0) / (1.0 + (p * total / CAUTIOUS_COUNT).powi(3))), error)
    };

    let mut points = Vec::new();
    for score in ranked_scores(scores) {
        let reached = scores.partition_point(|&other| other >= score) as f64;
        let is_tie = reached > scores.partition_point(|&other| other > score) as f64 + 1.0;
        let counted = (reached / (total + 1.0), (patch / reached - patch / total).sqrt());
        let least = patch * least_count(reached / patch) / total;
        let most = ((reached + 1.0).sqrt() + 0.5 * COUNT_ERRORS[1]).powi(2) / total;
        // The largest score may be an outlier's.
        let least = if reached > 1.0 || are_clean { least } else { 0.0 };
        let (p, error) = if score < posterior.start { counted } else { modelled(score) };
        is_borne_out &= p > 0.5 * least && p < 2.0 * most;
        // The average ignores the largest scores, and overstates their tail where it ends abruptly.
        let p = if are_clean { p } else { p.min((p * counted.0).sqrt()) };
        // All rows of a tie are flagged together, so a smooth law would flag too many.
        let held = p.clamp(if is_tie { counted.0 } else { least }, most.min(total / (total + 1.0)));
        points.push((score, held, if held == p { error } else { counted.1 }));
    }

    let (largest, held, _) = points[points.len() - 1];
    let joining =
        (held / modelled(largest).0.max(SMALLEST_TAIL)).min(if are_clean { f64::MAX } else { 1.0 });
    let far = |score: f64| {
        let (p, error) = modelled(score);
        (score, joining * p, error)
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
        let lowering = (GAP_TAIL.min(1.0 / (total + 1.0)) / p).min(1.0);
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

/// The least mean that a count of so many allows. Its square root has a standard error of a half.
pub fn least_count(count: f64) -> f64 {
    (count.sqrt() - 0.5 * COUNT_ERRORS[0]).max(0.0).powi(2)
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
