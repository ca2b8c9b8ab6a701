//! An upper tail, interpolated between a few dozen points.

use ces_models::special::{find_positive_root, find_root};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The tail probabilities between which a known law is tabulated.
const KNOWN_RANGE: [f64; 2] = [1.0 - 1e-6, 1e-24];
/// How far the logit may bend between two points. The cubic's error is about a hundredth of this.
const LARGEST_BEND: f64 = 0.02;
const MOST_HALVINGS: u32 = 10;
/// Estimates end before the first small tail that is less certain than this. The straight line
/// that continues the curve errs on the safe side, whereas too few trials give too thin a tail.
const LARGEST_ERROR: f64 = 0.35;
/// An exponential tail leaves that line by about this times the square of the logit's change.
const UNSEEN_BEND: f64 = 0.1;

/// P(X > x) for a positive statistic X, with the standard error that simulation left in it.
///
/// It is a monotonic cubic of the probability's logit against ln x. Straight lines continue it,
/// so that beyond its last point the tail falls as a power of x.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Point>", into = "Vec<Point>")]
pub struct TailCurve {
    points: Vec<Point>,
    /// Each point's ln x, together for the search.
    edges: Vec<f64>,
    /// Before the first edge, and after each: the origin and the coefficients of a cubic.
    pieces: Vec<(f64, [f64; 4])>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Point {
    ln_x: f64,
    logit: f64,
    relative_error: f64,
}

fn logit(p: f64) -> f64 {
    p.ln() - (-p).ln_1p()
}

#[inline]
fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

#[inline]
fn bounded_log(x: f64) -> f64 {
    x.clamp(0.0, f64::MAX).ln().clamp(-750.0, 750.0)
}

/// The tail probabilities at which simulated laws have their points, from 0.999 to 5e-15.
pub(crate) fn levels() -> impl Iterator<Item = f64> {
    let logits =
        (0..14).map(|step| 7.0 - 1.45 * f64::from(step)).chain([-14.0, -17.0, -21.0, -26.0, -33.0]);
    logits.map(logistic)
}

/// Those, and one between each two.
pub(crate) fn fine_levels() -> impl Iterator<Item = f64> {
    levels().zip(levels().skip(1)).flat_map(|(p, next)| [p, (p * next).sqrt()])
}

impl TailCurve {
    /// Tabulates a known, smooth upper tail, to about 0.1%, from 1 − 1e-6 down to 1e-24.
    ///
    /// # Errors
    /// If `tail` does not fall from near 1 to near 0.
    pub fn tabulate(tail: impl Fn(f64) -> f64) -> Result<Self, Error> {
        let at = |ln_x: f64| Point { ln_x, logit: logit(tail(ln_x.exp())), relative_error: 0.0 };
        // The heaviest tails do not get there within the range of `f64`.
        let [first, last] =
            [(KNOWN_RANGE[0], 1e-290), (KNOWN_RANGE[1], 1e290)].map(|(p, limit)| {
                at(find_positive_root(|x| logit(tail(x)) - logit(p), 1.0, 1e-4)
                    .unwrap_or(limit)
                    .ln())
            });
        let (mut points, mut pending) = (vec![first], vec![(last, MOST_HALVINGS)]);
        while let Some((right, halvings)) = pending.pop() {
            let left = points[points.len() - 1];
            let middle = at(left.ln_x.midpoint(right.ln_x));
            let bend = (middle.logit - left.logit.midpoint(right.logit)).abs();
            let coarse = left.logit - right.logit > 8.0
                || bend > LARGEST_BEND * (middle.logit.abs() / 8.0).max(1.0);
            if coarse && halvings > 0 {
                pending.extend([(right, halvings - 1), (middle, halvings - 1)]);
            } else {
                points.extend([middle, right]);
            }
        }
        Self::through(points)
    }

    /// Through estimates (x, P(X > x), its relative standard error), in ascending order of x.
    ///
    /// # Errors
    /// Unless at least two of them are usable.
    pub fn from_estimates(
        estimates: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Result<Self, Error> {
        let certain =
            estimates.into_iter().take_while(|&(_, p, error)| p > 0.01 || error <= LARGEST_ERROR);
        Self::from_logs(certain.map(|(x, p, relative_error)| (x.ln(), p, relative_error)))
    }

    /// Through all of (ln x, P(X > x), its relative standard error).
    pub(crate) fn from_logs(
        points: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Result<Self, Error> {
        let point = |(ln_x, p, relative_error)| Point { ln_x, logit: logit(p), relative_error };
        Self::through(points.into_iter().map(point))
    }

    /// The law of the statistic whose logarithm is a `rising` function of this one's.
    pub(crate) fn moved(&self, rising: impl Fn(f64) -> f64) -> Result<Self, Error> {
        Self::through(self.points.iter().map(|&point| Point { ln_x: rising(point.ln_x), ..point }))
    }

    /// The curve whose ln x, at each probability, is a weighted sum of those of other curves.
    /// That interpolates a law between sample sizes, where the weights add up to 1.
    ///
    /// # Errors
    /// If the sum is not a tail.
    pub fn blend(parts: &[(f64, &Self)]) -> Result<Self, Error> {
        Self::through(fine_levels().map(|p| Point {
            ln_x: parts.iter().map(|(weight, curve)| weight * curve.ln_quantile(p)).sum(),
            logit: logit(p),
            relative_error:
                parts.iter().map(|(weight, curve)| weight.abs() * curve.relative_error(p)).sum(),
        }))
    }

    /// The law of `factor` times the statistic.
    pub(crate) fn scaled(mut self, factor: f64) -> Self {
        let shift = factor.ln();
        self.points.iter_mut().for_each(|point| point.ln_x += shift);
        self.edges.iter_mut().for_each(|edge| *edge += shift);
        self.pieces.iter_mut().for_each(|(origin, _)| *origin += shift);
        self
    }

    /// P(X > x), or NaN for NaN.
    #[inline]
    pub fn tail(&self, x: f64) -> f64 {
        if x == f64::INFINITY { 0.0 } else { self.tail_of_log(bounded_log(x)) }
    }

    /// [`Self::tail`] of each. One stage at a time lets the processor overlap their work.
    pub fn tails(&self, values: &[f64]) -> Vec<f64> {
        let mut tails = Vec::with_capacity(values.len());
        for block in values.chunks(256) {
            let start = tails.len();
            tails.extend(block.iter().map(|&x| bounded_log(x)));
            tails[start..].iter_mut().for_each(|value| *value = self.logit_at(*value));
            for (value, &x) in tails[start..].iter_mut().zip(block) {
                *value = if x == f64::INFINITY { 0.0 } else { logistic(*value) };
            }
        }
        tails
    }

    #[inline]
    pub(crate) fn tail_of_log(&self, ln_x: f64) -> f64 {
        logistic(self.logit_at(ln_x))
    }

    #[inline]
    fn logit_at(&self, ln_x: f64) -> f64 {
        self.logit_in(self.edges.partition_point(|&edge| edge <= ln_x), ln_x)
    }

    /// The x at which [`Self::tail`] equals `p`, or NaN if `p` is not a probability.
    pub fn quantile(&self, p: f64) -> f64 {
        self.ln_quantile(p).exp()
    }

    pub(crate) fn ln_quantile(&self, p: f64) -> f64 {
        self.ln_quantile_of_logit(logit(p))
    }

    pub(crate) fn ln_quantile_of_logit(&self, wanted: f64) -> f64 {
        let piece = self.points.partition_point(|point| point.logit >= wanted);
        let (origin, [value, slope, ..]) = self.pieces[piece];
        if piece == 0 || piece == self.edges.len() {
            return origin + (wanted - value) / slope;
        }
        // The root finder's tolerance is relative, so it works on shares of the piece from 1 to 2.
        let at = |share: f64| origin + (share - 1.0) * (self.edges[piece] - origin);
        let excess = |share: f64| self.logit_in(piece, at(share)) - wanted;
        // Rounding can hide the change of sign at either end.
        at(find_root(excess, 1.0, 2.0, 1e-14).unwrap_or(if excess(1.0) <= 0.0 { 1.0 } else { 2.0 }))
    }

    /// The standard error of the true rate at the threshold for `p`, relative to `p`. Beyond the
    /// last point it is only a guide: it grows with the stretch of the tail that is extrapolated.
    pub fn relative_error(&self, p: f64) -> f64 {
        let wanted = logit(p);
        let next = self.points.partition_point(|point| point.logit >= wanted);
        let before = self.points[next.saturating_sub(1)];
        match self.points.get(next) {
            Some(after) if next > 0 => {
                let share = (wanted - before.logit) / (after.logit - before.logit);
                before.relative_error + share * (after.relative_error - before.relative_error)
            }
            _ if before.relative_error == 0.0 => 0.0,
            _ => {
                let stretch = (before.logit - wanted).max(0.0);
                (before.relative_error * (1.0 + stretch)).hypot(UNSEEN_BEND * stretch * stretch)
            }
        }
    }

    #[inline]
    fn logit_in(&self, piece: usize, ln_x: f64) -> f64 {
        let (origin, [a, b, c, d]) = self.pieces[piece];
        let offset = ln_x - origin;
        a + offset * (b + offset * (c + offset * d))
    }

    /// Leaves out the points at which rounding or noise keeps the tail from falling.
    fn through(candidates: impl IntoIterator<Item = Point>) -> Result<Self, Error> {
        let mut points: Vec<Point> = Vec::new();
        for point in candidates {
            let finite = (point.ln_x + point.logit + point.relative_error).is_finite();
            if finite
                && points
                    .last()
                    .is_none_or(|last| point.ln_x > last.ln_x + 1e-12 && point.logit < last.logit)
            {
                points.push(point);
            }
        }
        let (&[first, _, ..], &[.., last]) = (&points[..], &points[..]) else {
            return Err(Error::Simulation(
                "the statistic takes a single value, as it does when there are barely more samples than variables".into(),
            ));
        };
        let spans: Vec<(f64, f64)> = points
            .windows(2)
            .map(|pair| (pair[1].ln_x - pair[0].ln_x, pair[1].logit - pair[0].logit))
            .map(|(width, drop)| (width, drop / width))
            .collect();
        // A parabola's slope, within Fritsch and Carlson's bound for a monotonic cubic.
        let inner = spans.windows(2).map(|pair| {
            let [(left_width, left), (right_width, right)] = [pair[0], pair[1]];
            ((left * right_width + right * left_width) / (left_width + right_width))
                .max(3.0 * left.max(right))
        });
        let ends = [spans[0].1, spans[spans.len() - 1].1];
        let slopes: Vec<f64> = [ends[0]].into_iter().chain(inner).chain([ends[1]]).collect();
        let cubics = points.iter().zip(&spans).zip(slopes.windows(2)).map(
            |((point, &(width, secant)), slopes)| {
                let square = (3.0 * secant - 2.0 * slopes[0] - slopes[1]) / width;
                let cube = (slopes[0] + slopes[1] - 2.0 * secant) / (width * width);
                (point.ln_x, [point.logit, slopes[0], square, cube])
            },
        );
        let line = |point: Point, slope| [(point.ln_x, [point.logit, slope, 0.0, 0.0])];
        let pieces =
            line(first, ends[0]).into_iter().chain(cubics).chain(line(last, ends[1])).collect();
        Ok(Self { edges: points.iter().map(|point| point.ln_x).collect(), points, pieces })
    }
}

impl TryFrom<Vec<Point>> for TailCurve {
    type Error = Error;

    fn try_from(points: Vec<Point>) -> Result<Self, Error> {
        Self::through(points)
    }
}

impl From<TailCurve> for Vec<Point> {
    fn from(curve: TailCurve) -> Self {
        curve.points
    }
}
