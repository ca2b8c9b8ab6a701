//! The tail as an average over laws, each weighted by how well it explains the largest scores.
//!
//! Beside the candidates stands the generalised Pareto law of the excesses over a threshold
//! (Pickands, 1975), which covers light tails and data that is not elliptical. The likelihood is that
//! of the counts between a few order statistics. Sums over grids stand for the integrals.

use super::candidates::{Candidates, PARETO_PRIOR, Texture};
use crate::TailCurve;

/// The tail is the largest this many times √K scores. More bring in the bulk's shape, and fewer
/// leave the tail's to chance.
const TAIL_SIZE: f64 = 8.0;
/// The nearest scores say nothing of the tail, and are often ties.
const LARGEST_TAIL_SHARE: f64 = 0.8;
/// Nor do those this many times below the top tenth, such as discrete rows at a patch's centre.
const TAIL_RANGE: f64 = 30.0;
const BINS: usize = 14;
/// A scale's grid has this many steps to each side, of half a standard error each.
const SCALE_STEPS: i32 = 8;
/// The span of a scale's flat prior, in the logarithm or the logit.
const SCALE_SPAN: f64 = 2.5;
/// The Pareto shapes ξ: from a tail as short as a uniform ball's to one heavier than Cauchy's.
const SHAPES: std::ops::RangeInclusive<i32> = -4..=20;
const SHAPE_STEP: f64 = 0.1;
/// The centre and the width of ξ's prior, a Student law with three degrees of freedom.
const SHAPE_PRIOR: [f64; 2] = [0.15, 0.3];
/// Laws this far below the best, in the logarithm of their weight, change no p-value that matters.
const NEGLIGIBLE: f64 = 25.0;

#[derive(Clone, Copy)]
enum Tail<'a> {
    /// A candidate, moved down by `shift` in the log-score.
    Scaled { texture: Texture, curve: &'a TailCurve, shift: f64 },
    /// A `share` of the scores lies beyond the start, and `scale` is relative to that.
    Pareto { share: f64, shape: f64, scale: f64 },
}

/// A log-score, and by what share its score exceeds the tail's start.
#[derive(Clone, Copy)]
struct Place {
    score: f64,
    excess: f64,
}

impl Place {
    fn new(score: f64, start: f64) -> Self {
        Self { score, excess: (score - start).max(0.0).exp_m1() }
    }
}

pub struct Posterior<'a> {
    /// The log-score from which it describes the scores.
    pub start: f64,
    /// With weights that add up to 1.
    tails: Vec<(f64, Tail<'a>)>,
}

/// Log-scores in descending order, each with the number of scores above it.
struct Counts {
    edges: Vec<(f64, f64)>,
    total: f64,
}

impl<'a> Posterior<'a> {
    /// From log-scores in descending order. Of the `censored` largest only the number counts, so
    /// that a few outliers do not pass for a heavy tail. `None` if the scores are all the same.
    pub fn new(candidates: &'a Candidates, scores: &[f64], censored: usize) -> Option<Self> {
        let counts = Counts::new(scores, censored)?;
        let &(start, size) = counts.edges.last()?;
        let share = size / counts.total;
        let steps = || (-SCALE_STEPS..=SCALE_STEPS).map(f64::from);

        // Scales are chosen by the logit of the share that they put beyond the start.
        let step = 0.5 / (size * (1.0 - share)).sqrt();
        let logit = (share / (1.0 - share)).ln();
        let mut tails = Vec::new();
        for candidate in &candidates.laws {
            let (texture, curve) = (candidate.texture, &candidate.curve);
            tails.extend(steps().map(|index| {
                let shift = curve.ln_quantile_of_logit(logit + index * step) - start;
                (candidate.prior * step / SCALE_SPAN, Tail::Scaled { texture, curve, shift })
            }));
        }
        if candidates.is_pivotal {
            let (texture, curve) = (Texture::Constant, candidates.reference());
            tails.push((candidates.laws[0].prior, Tail::Scaled { texture, curve, shift: 0.0 }));
        }

        // The share of a Pareto tail integrates out, and its scale is sought around one quantile.
        let share_prior = 2.0 * step * std::f64::consts::TAU.sqrt() / SCALE_SPAN;
        let inner = counts.edges.iter().rev().skip(1).take_while(|edge| 4.0 * edge.1 > size).last();
        let (excess, hazard) = inner
            .or(counts.edges.iter().rev().nth(1))
            .map_or((1.0, 1.0), |edge| ((edge.0 - start).exp_m1(), (size / edge.1).ln()));
        let shapes = || SHAPES.map(|index| (f64::from(index) + 1e-6) * SHAPE_STEP);
        let density =
            |shape: f64| (1.0 + ((shape - SHAPE_PRIOR[0]) / SHAPE_PRIOR[1]).powi(2) / 3.0).powi(-2);
        let (all_shapes, scale_step) = (shapes().map(density).sum::<f64>(), 0.9 / size.sqrt());
        for shape in shapes() {
            let prior = PARETO_PRIOR * density(shape) / all_shapes * share_prior;
            let centre = excess * shape / (shape * hazard).exp_m1();
            tails.extend(steps().map(|index| {
                let scale = centre * (index * scale_step).exp();
                (prior * scale_step / SCALE_SPAN, Tail::Pareto { share, shape, scale })
            }));
        }

        let places = Vec::from_iter(counts.edges.iter().map(|edge| Place::new(edge.0, start)));
        tails
            .iter_mut()
            .for_each(|(weight, tail)| *weight = weight.ln() + counts.likelihood(tail, &places));
        let best = tails.iter().map(|tail| tail.0).fold(f64::MIN, f64::max);
        tails.retain(|tail| tail.0 > best - NEGLIGIBLE);
        let total: f64 = tails.iter().map(|tail| (tail.0 - best).exp()).sum();
        tails.iter_mut().for_each(|(weight, _)| *weight = (*weight - best).exp() / total);
        Some(Self { start, tails })
    }

    /// The mean tail beyond a log-score, and its standard deviation over that mean.
    pub fn tail(&self, score: f64) -> (f64, f64) {
        let (mut mean, mut square, place) = (0.0, 0.0, Place::new(score, self.start));
        for (weight, tail) in &self.tails {
            let p = tail.beyond(place);
            (mean, square) = (mean + weight * p, square + weight * p * p);
        }
        (mean, (square / mean / mean - 1.0).max(0.0).sqrt())
    }

    /// The texture with the most weight, and whether all textures outweigh the Pareto tails.
    pub fn likeliest_texture(&self) -> (Texture, bool) {
        let mut weights: Vec<(Texture, f64)> = Vec::new();
        for &(weight, tail) in &self.tails {
            let Tail::Scaled { texture, .. } = tail else { continue };
            match weights.iter_mut().find(|known| known.0 == texture) {
                Some(known) => known.1 += weight,
                None => weights.push((texture, weight)),
            }
        }
        let best = weights.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let total: f64 = weights.iter().map(|known| known.1).sum();
        (best.map_or(Texture::Constant, |best| best.0), total > 0.5)
    }
}

impl Tail<'_> {
    #[inline]
    fn beyond(&self, Place { score, excess }: Place) -> f64 {
        match *self {
            Self::Scaled { curve, shift, .. } => curve.tail_of_log(score + shift),
            Self::Pareto { share, shape, scale } => {
                let growth = shape * excess / scale;
                share * (-growth.max(-1.0).ln_1p() / shape).exp()
            }
        }
    }
}

impl Counts {
    fn new(scores: &[f64], censored: usize) -> Option<Self> {
        let total = scores.len() as f64;
        let size =
            (TAIL_SIZE * total.sqrt() + 2.0 * censored as f64).min(LARGEST_TAIL_SHARE * total);
        let lowest = scores.get(scores.len() / 10)? - TAIL_RANGE.ln();
        let size = size.min(scores.partition_point(|&score| score > lowest) as f64);
        let first = (censored as f64).min(size / 3.0).floor() + 1.0;
        let mut ranks: Vec<usize> = (0..BINS)
            .map(|bin| (first * (size / first).powf(bin as f64 / (BINS - 1) as f64)).round())
            .filter_map(|rank| {
                // An edge lies below a tie, unless no score does.
                let score = *scores.get((rank as usize).checked_sub(1)?)?;
                let below = scores.partition_point(|&other| other >= score);
                let above = scores.partition_point(|&other| other > score);
                [below, above].into_iter().find(|&rank| 0 < rank && rank < scores.len())
            })
            .collect();
        ranks.dedup();
        let edge = |&rank: &usize| (scores[rank - 1].midpoint(scores[rank]), rank as f64);
        (!ranks.is_empty()).then(|| Self { edges: ranks.iter().map(edge).collect(), total })
    }

    /// `places` are those of the edges.
    fn likelihood(&self, tail: &Tail, places: &[Place]) -> f64 {
        let (mut likelihood, mut before, mut counted) = (0.0, 0.0, 0.0);
        for (&(_, count), &place) in self.edges.iter().zip(places) {
            let p = tail.beyond(place);
            likelihood += (count - counted) * (p - before).max(f64::MIN_POSITIVE).ln();
            (before, counted) = (p, count);
        }
        likelihood + (self.total - counted) * (1.0 - before).max(f64::MIN_POSITIVE).ln()
    }
}
