//! Deep gaps among sorted values. No gap, no outliers: a long tail is a tail.
//!
//! How a gap shows depends on how many values lie beyond it. Many have a [`dip`] in the density
//! before them. A dozen are too few for a density, but [`pile`] up where a tail would thin out. One or
//! a few scattered ones lie [`past_the_tail`] of the rest. Evidence is a log-likelihood ratio.

use super::candidates::Candidates;
use super::posterior::Posterior;

/// The evidence from which a gap counts. Chance gives as much in about 1% of clean tables.
pub const EVIDENCE: f64 = 6.0;
/// A dip has at most this share of the density on each side of it, and is shown to have less than
/// the second share.
const DEPTH: [f64; 2] = [0.3, 0.6];
/// Densities are counted in windows of this share of the bulk's spread, and of its doublings.
const NARROWEST_WINDOW: f64 = 0.25;
const WINDOW_WIDTHS: i32 = 9;
/// How far from the median a dip is sought, in half windows.
const REACH: usize = 80;
/// With more values than this, a dip is the better test.
const LARGEST_PILE: usize = 24;
/// The spread of a pile over its distance from the rest. An even spread has 0.58, and a tail 1.
const PILE_SPREAD: std::ops::Range<f64> = 0.05..0.45;
/// Leaving the outer rows of a small table out of its fit makes them a pile of this spread or more,
const LOOSE_SPREAD: f64 = 0.2;
/// whose median score seldom exceeds the largest of the rest by this factor.
const LOOSE_PILE_RATIO: f64 = 7.0;
/// The number of values that the rest's tail is expected to put beyond a gap.
const EXPECTED_BEYOND: f64 = 0.015;
/// This many of a reference's quantiles show whether it has a dip of its own.
const MODEL_SCORES: usize = 1000;
/// Only the widest few spacings are tested against the rest's tail.
const TESTED_SPACINGS: usize = 3;
/// This many of the rest's largest scores give a first measure of that tail.
const TAIL_SCORES: usize = 12;
/// No tail ends within this many of their mean excesses, which spares most posteriors.
const LEAST_EXCESSES: f64 = 1.5;
/// The share of the scores that a tie may take beyond its gap: the usual rate of false alarms.
const TAKEN_ALONG: f64 = 0.01;

/// Where descending values part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gap {
    pub evidence: f64,
    /// The number of values above it.
    pub beyond: usize,
}

/// How many of the descending log-scores lie beyond a gap: at most `most`, and 0 without one.
pub fn beyond_gap(candidates: &Candidates, scores: &[f64], most: usize) -> usize {
    let most = most.min(scores.len().saturating_sub(1) / 2);
    // A high-breakdown fit to few samples gives two modes on its own.
    let has_one_mode = || {
        let share = |rank: usize| (rank as f64 + 0.5) / MODEL_SCORES as f64;
        let expected =
            (0..MODEL_SCORES).map(|rank| candidates.reference().ln_quantile(share(rank)));
        dip(&Vec::from_iter(expected), MODEL_SCORES / 2).evidence < 0.5 * EVIDENCE
    };
    let gaps = [dip(scores, most), pile(scores, most, LOOSE_PILE_RATIO.ln())].into_iter();
    let by_density = gaps.filter(|gap| gap.evidence >= EVIDENCE).map(|gap| gap.beyond).max();
    by_density
        .filter(|_| has_one_mode())
        .unwrap_or_else(|| past_the_tail(candidates, scores, most, 0.0))
}

/// [`beyond_gap`], repeated on the rest until it shows no gap.
pub fn beyond_gaps(candidates: &Candidates, scores: &[f64], most: usize) -> usize {
    let mut apart = 0;
    loop {
        match beyond_gap(candidates, &scores[apart..], most - apart) {
            0 => return apart,
            more => apart += more,
        }
    }
}

/// A large tie within a tail has a dip below it, which would take all of that tail along. Such a gap,
/// with `apart` scores beyond it, is gone once each tie counts once.
pub fn is_made_by_ties(candidates: &Candidates, scores: &[f64], apart: usize, most: usize) -> bool {
    let distinct = |scores: &[f64]| Vec::from_iter(scores.chunk_by(f64::eq).map(|tie| tie[0]));
    let beyond = distinct(&scores[..apart]).len();
    beyond < apart
        && (beyond - 1) as f64 > TAKEN_ALONG * scores.len() as f64
        && beyond_gaps(candidates, &distinct(scores), most) == 0
}

/// Rounded values have dips between their steps. Such a gap, among the logarithms of squared distances,
/// has its typical row within a step and a half of the rest's outer tenth. `step` is a squared length.
pub fn is_made_by_steps(scores: &[f64], apart: usize, step: f64) -> bool {
    let [beyond, inside] =
        [apart / 2, apart + (scores.len() - apart) / 10].map(|rank| (0.5 * scores[rank]).exp());
    beyond - inside < 1.5 * step.sqrt()
}

/// The clearest stretch that holds far fewer values than some window on each side of it.
pub fn dip(values: &[f64], most: usize) -> Gap {
    let half = values.len() / 2;
    let halves = values.iter().zip(&values[half..]).map(|(high, low)| high - low);
    // The shortest half of a normal sample spans this many standard deviations.
    let spread = halves.fold(f64::INFINITY, f64::min) / 1.35;
    let mut best = Gap::default();
    for doubling in (0..WINDOW_WIDTHS).take_while(|_| spread.is_normal()) {
        let step = 0.5 * spread * NARROWEST_WINDOW * 2_f64.powi(doubling);
        let edge = |index: usize| values[half] + (REACH as f64 - index as f64) * step;
        let ranks: [usize; 2 * REACH] =
            std::array::from_fn(|index| values.partition_point(|&value| value > edge(index)));
        let windows = || ranks.windows(3).map(|ends| ends[2] - ends[0]);
        let running_peak = |peak: &mut usize, count: usize| {
            *peak = count.max(*peak);
            Some(*peak)
        };
        let outer: Vec<usize> = windows().scan(0, running_peak).collect();
        let mut inner: Vec<usize> = windows().rev().scan(0, running_peak).collect();
        inner.reverse();
        for width in [1, 2, 4] {
            for start in (2..inner.len() - 2 * width).take_while(|&start| ranks[start] <= most) {
                let within = ranks[start]..ranks[start + 2 * width];
                let peak = outer[start - 2].min(inner[start + 2 * width]) as f64;
                let evidence = shortfall(within.len() as f64, peak, width as f64);
                if evidence > best.evidence {
                    let cuts = within.start..=within.end.min(most);
                    let spacing = |&cut: &usize| values[cut - 1] - values[cut];
                    let widest = cuts.max_by(|a, b| spacing(a).total_cmp(&spacing(b)));
                    best = Gap { evidence, beyond: widest.unwrap_or(within.start) };
                }
            }
        }
    }
    best
}

/// The evidence that a `count` in `width` windows is a dip beside the `peak` in one.
fn shortfall(count: f64, peak: f64, width: f64) -> f64 {
    if count >= DEPTH[0] * width * peak {
        return 0.0;
    }
    let expected = (count + peak) / (1.0 + DEPTH[1] * width);
    let term = |count: f64, expected: f64| count * (count.max(0.5) / expected).ln();
    term(count, DEPTH[1] * width * expected) + term(peak, expected)
}

/// The most values whose excesses over the next are bunched, as a gamma law of large shape, and do
/// not thin out as an exponential tail. A loose pile must also lie `loose_reach` beyond the rest.
pub fn pile(values: &[f64], most: usize, loose_reach: f64) -> Gap {
    let mut best = Gap::default();
    for size in 2..=most.min(LARGEST_PILE) {
        let (beyond, count) = (&values[..size], size as f64);
        let mean = beyond.iter().sum::<f64>() / count;
        let variance =
            beyond.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let spread = variance.sqrt() / (mean - values[size]);
        if spread < PILE_SPREAD.end {
            let square = spread.max(PILE_SPREAD.start).powi(2);
            let entropy = 0.5 * (std::f64::consts::TAU * square).ln() + 0.5 - square / 3.0;
            let evidence = (count - 1.0) * (1.0 - entropy);
            // Strays in the gap belong to the rest.
            let cut = mean + (values[size] - mean) * 0.6;
            let beyond = beyond.partition_point(|&value| value > cut);
            let is_clear =
                spread < LOOSE_SPREAD || values[beyond / 2] - values[beyond] > loose_reach;
            if is_clear && evidence > best.evidence.min(EVIDENCE) {
                best = Gap { evidence, beyond };
            }
        }
    }
    best
}

/// The most log-scores of which even the least lies where the tail of the rest has ended, and
/// `least` above it.
pub fn past_the_tail(candidates: &Candidates, scores: &[f64], most: usize, least: f64) -> usize {
    // A tail's spacings narrow with the rank, but a group's is less telling than a tail would have it.
    let width = |&rank: &usize| (rank as f64).sqrt() * (scores[rank - 1] - scores[rank]);
    let mut ranks: Vec<usize> = (1..=most).collect();
    if ranks.len() > TESTED_SPACINGS {
        ranks.select_nth_unstable_by(TESTED_SPACINGS, |a, b| width(b).total_cmp(&width(a)));
        ranks.truncate(TESTED_SPACINGS);
    }
    ranks.sort_unstable();
    let is_past = |&rank: &usize| {
        let expected = |rest: Posterior| rest.tail(scores[rank - 1]).0 * scores.len() as f64;
        let top = &scores[rank..scores.len().min(rank + TAIL_SCORES.min(scores.len() / 4 + 2))];
        let mean_excess =
            top.iter().map(|score| score - top[top.len() - 1]).sum::<f64>() / top.len() as f64;
        scores[rank - 1] - scores[rank] > least.max(LEAST_EXCESSES * mean_excess)
            && Posterior::new(candidates, &scores[rank..], 1).map(expected) < Some(EXPECTED_BEYOND)
    };
    ranks.into_iter().rev().find(is_past).unwrap_or(0)
}

/// Spreads each tie among descending log-scores towards its neighbours, so that the steps of
/// discrete data are no gaps.
pub fn untied(scores: &[f64]) -> Vec<f64> {
    /// From two steps out, the next step multiplies a squared distance by less than e.
    const WIDEST_STEP: f64 = 1.0;
    let mut spread = Vec::with_capacity(scores.len());
    for tie in scores.chunk_by(f64::eq) {
        let (first, score) = (spread.len(), tie[0]);
        let reach = |neighbour: Option<&f64>| {
            neighbour.map_or(0.0, |other| (other - score).abs().min(WIDEST_STEP))
        };
        let above = reach(scores[..first].last());
        let below = reach(scores.get(first + tie.len()));
        let share = |index: usize| (index as f64 + 0.5) / tie.len() as f64;
        let place = |index| score + above - share(index) * (above + below);
        spread.extend((0..tie.len()).map(|index| if tie.len() > 1 { place(index) } else { score }));
    }
    spread.sort_by(|a, b| b.total_cmp(a));
    spread
}
