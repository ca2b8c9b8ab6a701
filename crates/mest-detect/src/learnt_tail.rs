//! Learns the background's law from the scores themselves, where no model describes them.
//!
//! The tail is a scaled F law through two quantiles that rare targets cannot move far. Below the
//! first of them the scores' own quantiles serve. Backgrounds of fewer samples shift the scores'
//! logarithms and add to their variance, by what they do on Gaussian data.

use ces_models::special::{
    beta_prime_upper_quantile, digamma, find_positive_root, find_root, gamma_upper_quantile,
    trigamma,
};
use mest_mahalanobis::{Error, NullLaw, TailCurve};

/// The share of the scores above the first quantile.
const START: f64 = 0.2;
/// The shares above the second. Each gives way to the next, unless that quantile is so far beyond
/// the tail so far, and across such a gap, that it must lie among the targets.
const ENDS: [f64; 3] = [0.1, 0.05, 0.02];
/// By how much the tail so far may understate the share above the next quantile.
const SURPRISE: f64 = 50.0;
/// A gap is half of the rise from one quantile to the next, within two of this many steps. A second
/// kind of terrain also lies beyond the tail so far, but it rises gradually.
const GAP_STEPS: usize = 16;
/// Where an F law is matched to a model's.
const MODEL_LEVELS: [f64; 2] = [0.2, 0.01];
const BULK_LEVELS: [f64; 8] = [0.999, 0.99, 0.95, 0.87, 0.75, 0.6, 0.45, 0.31];
const TAIL_LEVELS: [f64; 14] =
    [0.2, 0.1, 0.04, 0.015, 5e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-13, 1e-16, 1e-20];
/// From the heaviest tail to one that is a gamma law's for all purposes.
const SHAPES: [f64; 2] = [0.1, 1e5];

/// `scale` times BetaPrime(a, b).
#[derive(Clone, Copy, Debug)]
struct ScaledF {
    a: f64,
    b: f64,
    scale: f64,
}

impl ScaledF {
    /// Through the `quantiles` at two `levels`. Only if they are too close for any b does a rise.
    fn through(a: f64, levels: [f64; 2], quantiles: [f64; 2]) -> Self {
        let (a, spread) = (least_shape(a, levels, quantiles), (quantiles[1] / quantiles[0]).ln());
        let excess = |b: f64| {
            let [low, high] = levels.map(|p| beta_prime_upper_quantile(a, b, p));
            (high / low).ln() - spread
        };
        // The spread is nearly linear in 1/b.
        let root = find_root(
            |inverse| excess(inverse.recip()),
            SHAPES[1].recip(),
            SHAPES[0].recip(),
            1e-4,
        );
        let b = root.map_or_else(|| SHAPES[usize::from(excess(1.0) > 0.0)], f64::recip);
        Self { a, b, scale: quantiles[0] / beta_prime_upper_quantile(a, b, levels[0]) }
    }

    fn quantile(&self, p: f64) -> f64 {
        self.scale * beta_prime_upper_quantile(self.a, self.b, p)
    }

    /// The mean of the logarithm, up to a constant.
    fn centre(&self) -> f64 {
        self.scale.ln() - digamma(self.b)
    }

    /// With this much added to the mean of the logarithm, and to its variance.
    fn moved(&self, shift: f64, added_variance: f64) -> Self {
        let variance = (trigamma(self.b) + added_variance).max(trigamma(SHAPES[1]));
        let b =
            find_positive_root(|b| (trigamma(b) / variance).ln(), self.b, 1e-6).unwrap_or(self.b);
        Self { a: self.a, b, scale: (self.centre() + shift + digamma(b)).exp() }
    }
}

/// `a`, or the shape of the gamma law through the quantiles if that is larger.
fn least_shape(a: f64, levels: [f64; 2], quantiles: [f64; 2]) -> f64 {
    let excess = |a: f64| {
        let [low, high] = levels.map(|p| gamma_upper_quantile(a, p));
        (high / low).ln() - (quantiles[1] / quantiles[0]).ln()
    };
    if excess(a) <= 0.0 { a } else { find_root(excess, a, SHAPES[1], 1e-4).unwrap_or(SHAPES[1]) }
}

/// A law for each background size, and the power at which the typical one's tail falls.
///
/// `scores` are positive, each with the index of its size in the `gaussian` laws. `shape` is half
/// the number of real variables that a score sums over.
pub fn learn(
    scores: &[(f64, usize)],
    gaussian: &[NullLaw],
    shape: f64,
) -> Result<(Vec<NullLaw>, f64), Error> {
    let model_quantiles = |law: &NullLaw| MODEL_LEVELS.map(|p| law.threshold(p));
    let a = least_shape(shape, MODEL_LEVELS, model_quantiles(&gaussian[gaussian.len() - 1]));
    let moments = |law: &NullLaw| {
        let model = ScaledF::through(a, MODEL_LEVELS, model_quantiles(law));
        (model.centre(), trigamma(model.b))
    };
    let moments: Vec<(f64, f64)> = gaussian.iter().map(moments).collect();

    // Backgrounds that are far noisier than the typical one would blur the tail.
    let mut sizes: Vec<usize> = scores.iter().map(|score| score.1).collect();
    let typical = *sizes.select_nth_unstable(scores.len() / 2).1;
    let noisiest = 2.0 * (trigamma(a) + moments[typical].1) - trigamma(a);
    let factors: Vec<f64> = moments.iter().map(|moments| (-moments.0).exp()).collect();
    let (mut pooled, mut variance) = (Vec::with_capacity(scores.len()), 0.0);
    for &(score, size) in scores.iter().filter(|score| moments[score.1].1 <= noisiest) {
        pooled.push(score * factors[size]);
        variance += moments[size].1;
    }
    variance /= pooled.len() as f64;
    pooled.sort_unstable_by(f64::total_cmp);
    let quantile = |p: f64| pooled[((1.0 - p) * pooled.len() as f64) as usize];

    let tail_to = |end: f64| ScaledF::through(a, [START, end], [START, end].map(quantile));
    let jump = ENDS.windows(2).find(|ends| {
        let step = (ends[0] - ends[1]) / GAP_STEPS as f64;
        let rise = |from: f64, to: f64| (quantile(to) / quantile(from)).ln();
        let mut starts = (0..GAP_STEPS).map(|index| ends[0] - index as f64 * step);
        quantile(ends[1]) > tail_to(ends[0]).quantile(ends[1] / SURPRISE)
            && starts.any(|from| rise(from, from - 2.0 * step) > 0.5 * rise(ends[0], ends[1]))
    });
    let tail = tail_to(jump.map_or(ENDS[ENDS.len() - 1], |ends| ends[0]));
    let law = |&(centre, own_variance): &(f64, f64)| {
        let own = tail.moved(centre, own_variance - variance);
        let factor = own.quantile(START) / quantile(START);
        let bulk = BULK_LEVELS.into_iter().filter(|&p| quantile(p) < quantile(START));
        let bulk = bulk.map(|p| (factor * quantile(p), p, 0.0));
        let tail = TAIL_LEVELS.map(|p| (own.quantile(p), p, 0.0));
        TailCurve::from_estimates(bulk.chain(tail)).map(NullLaw::simulated)
    };
    Ok((moments.iter().map(law).collect::<Result<_, _>>()?, tail.b))
}
