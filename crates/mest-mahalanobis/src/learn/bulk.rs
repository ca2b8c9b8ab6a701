//! The law of clean scores in an image where the tail holds many that are not clean, as changes do.
//!
//! Each candidate, with each share of clean scores, says how those below a cut are spread. The law is the
//! average of the candidates by how well they do. The cut is the highest that some candidate bears.
//!
//! The lower scores of single pixels cannot tell a heavy or skewed noise from outliers, but their
//! neighbours can: outliers come in patches. So there the tail is also counted among the pixels with quiet
//! neighbours. Smooth noise would hide from that count, which is why the heavier of the two laws holds.

use mest_core::median;

use super::candidates::{Candidate, Candidates};
use super::gap::untied;
use super::strata::{Outliers, law_of_logs};
use crate::law::tail_curve::fine_levels;
use crate::{Error, TailCurve};

/// The shares of all scores below a cut. Up to about 60% of them may then be outliers.
const CUTS: [f64; 4] = [0.8, 0.65, 0.5, 0.35];
/// Of equal counts, below a cut.
const BINS: usize = 14;
/// A cut is borne if its best candidate's log-posterior is within this of the best cut's.
const BORNE: f64 = 8.0;
/// More independent scores than this would only show that no candidate is exact.
const MOST_EVIDENCE: f64 = 3e4;
/// The steps of the clean share. One moves a rate of 1% by about a twentieth.
const SHARE_STEP: f64 = 0.005;
/// Half of the prior is on there being no outliers. The rest falls off with this mean share.
const TYPICAL_OUTLIERS: f64 = 0.15;
/// Explanations this far below the best one's log-posterior add nothing.
const NEGLIGIBLE: f64 = 8.0;
/// On each side of a pixel. Their mean is steady, and still within most patches.
const NEIGHBOURS: usize = 4;
/// The most that a single pixel's texture may spread, in its logarithm. A heavier one could pass for a
/// scene with many changes, and take them for its tail.
const WIDEST_TEXTURE: f64 = 0.5;

/// A candidate at a scale.
struct Explanation<'a> {
    curve: &'a TailCurve,
    shift: f64,
    ln_posterior: f64,
}

/// From log-scores in reading order, which are worth so many independent ones, or are of single pixels.
pub fn law_of_bulk(
    reference: &TailCurve,
    scores: Vec<f64>,
    independent: Option<f64>,
) -> Result<TailCurve, Error> {
    let mut candidates = Candidates::new(reference, false)?;
    if let Some(independent) = independent {
        return law_below_cuts(&candidates, scores, independent);
    }
    let quiet = with_quiet_neighbours(&scores);
    let most = Outliers::AtMost(quiet.len() / 2);
    let counted = law_of_logs(&candidates, quiet, most)?.0.curve;
    candidates.laws.retain(|own| own.texture.deviation() <= WIDEST_TEXTURE);
    let count = scores.len() as f64;
    let modelled = law_below_cuts(&candidates, scores, count)?;
    TailCurve::from_logs(fine_levels().map(|p| {
        let [own, other] =
            [&counted, &modelled].map(|law| (law.ln_quantile(p), p, law.relative_error(p)));
        if own.0 > other.0 { own } else { other }
    }))
}

/// The half of the log-scores whose neighbours' are the lowest.
fn with_quiet_neighbours(scores: &[f64]) -> Vec<f64> {
    let around = |at: usize| {
        let near = &scores[at.saturating_sub(NEIGHBOURS)..scores.len().min(at + NEIGHBOURS + 1)];
        (near.iter().sum::<f64>() - scores[at]) / (near.len() - 1).max(1) as f64
    };
    let around = Vec::from_iter((0..scores.len()).map(around));
    let limit = median(around.iter().copied()).unwrap_or_default();
    scores.iter().zip(around).filter(|own| own.1 <= limit).map(|own| *own.0).collect()
}

fn law_below_cuts(
    candidates: &Candidates,
    mut scores: Vec<f64>,
    independent: f64,
) -> Result<TailCurve, Error> {
    scores.sort_unstable_by(|a, b| b.total_cmp(a));
    let (scores, reference) = (untied(&scores), candidates.reference());
    let evidence = independent.clamp(1.0, MOST_EVIDENCE);
    let by_cut = CUTS.map(|cut| {
        let below =
            |bin: usize| (cut * (bin + 1) as f64 / BINS as f64 * scores.len() as f64) as usize;
        let edges = std::array::from_fn(|bin| scores[scores.len() - 1 - below(bin)]);
        let each = candidates.laws.iter().flat_map(|own| explanations(own, edges, cut, evidence));
        Vec::from_iter(each.filter(|own| own.ln_posterior.is_finite()))
    });
    let best =
        |all: &[Explanation]| all.iter().map(|own| own.ln_posterior).fold(f64::MIN, f64::max);
    let overall = by_cut.iter().map(|own| best(own)).fold(f64::MIN, f64::max);
    let Some(mut all) =
        by_cut.into_iter().find(|own| !own.is_empty() && best(own) >= overall - BORNE)
    else {
        // Equal scores have no spread but the reference's.
        let shift = scores[scores.len() / 2] - reference.ln_quantile(0.5);
        return Ok(reference.clone().scaled(shift.exp()));
    };
    all.sort_by(|a, b| b.ln_posterior.total_cmp(&a.ln_posterior));
    let top = all[0].ln_posterior;
    all.retain(|own| own.ln_posterior >= top - NEGLIGIBLE);
    let weights = Vec::from_iter(all.iter().map(|own| (own.ln_posterior - top).exp()));
    let total: f64 = weights.iter().sum();
    let point = |level: f64| {
        let score = all[0].shift + all[0].curve.ln_quantile(level);
        let tails = all.iter().map(|own| own.curve.tail_of_log(score - own.shift));
        let [mean, square] =
            tails.zip(&weights).fold([0.0; 2], |[mean, square], (tail, weight)| {
                [mean + weight / total * tail, square + weight / total * tail * tail]
            });
        (score, mean, (square / (mean * mean) - 1.0).max(0.0).sqrt())
    };
    TailCurve::from_logs(fine_levels().map(point))
}

/// One for each clean share, given the upper `edges` of the bins below a `cut`.
fn explanations(
    candidate: &Candidate,
    edges: [f64; BINS],
    cut: f64,
    evidence: f64,
) -> impl Iterator<Item = Explanation<'_>> {
    // By chance, the share that the count below the cut implies may exceed 1.
    let error = ((1.0 - cut) / (cut * evidence)).sqrt().clamp(0.5 * SHARE_STEP, 0.1);
    let steps = -(3.0 * error / SHARE_STEP) as i32..((1.0 - cut) / SHARE_STEP).round() as i32;
    steps.map(move |step| {
        let (curve, outliers) = (&candidate.curve, f64::from(step) * SHARE_STEP);
        let reached = cut / (1.0 - outliers);
        let shift = edges[BINS - 1] - curve.ln_quantile(1.0 - reached);
        let (mut passed, mut ln_likelihood) = (0.0, 0.0);
        for edge in edges {
            let below = 1.0 - curve.tail_of_log(edge - shift);
            ln_likelihood += ((below - passed) / reached * BINS as f64).ln();
            passed = below;
        }
        let none =
            (-0.5 * (outliers / error).powi(2)).exp() / (error * std::f64::consts::TAU.sqrt());
        let some = f64::from(step > 0) * (-outliers / TYPICAL_OUTLIERS).exp() / TYPICAL_OUTLIERS;
        let ln_prior = (candidate.prior * (none + some)).ln();
        Explanation {
            curve,
            shift,
            ln_posterior: ln_prior + ln_likelihood * evidence * cut / BINS as f64,
        }
    })
}
