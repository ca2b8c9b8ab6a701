//! Learns the radial law from a fit's own distances, outliers and all.
//!
//! The Gaussian, Student and K laws are each fitted to a histogram of the distances twice: alone,
//! and beside a group of outliers that a gap parts from the law's own tail. The best penalised
//! likelihood wins. A cluster is therefore no evidence of a heavy tail, since a Gaussian bulk with
//! a group explains it better, whereas a heavy tail explains a clean sample at less cost.

use ces_models::special::trigamma;
use ces_models::{Field, Law, Radial};

use crate::{Error, NullLaw, TailCurve};

/// The nearest distances share one bin, since their shape says little about the tail.
const CENSORED_SHARE: f64 = 0.2;
/// Bins in one standard deviation of a Gaussian sample's log-distance.
const BINS_PER_DEVIATION: f64 = 3.0;
/// The span of log-distances that strays can have. Further ones are put at its end.
const STRAY_SPAN: f64 = 25.0;
/// The group lies mostly beyond this tail of the law.
const GROUP_TAIL: f64 = 0.01;
/// A gap has at most this share of the density at the group's centre, or is this many standard
/// errors below it.
const GAP_DEPTH: f64 = 0.5;
const GAP_ERRORS: f64 = 3.0;
const ROUNDS: usize = 12;

/// With fewer samples for each variable than this, a fit distorts each law in its own way.
const FEW_SAMPLES_PER_VARIABLE: usize = 100;

struct Family {
    law: fn(f64) -> Law,
    range: [f64; 2],
    /// In doubt the power tail is taken, since mistaking it for the lighter one costs false alarms.
    cost: f64,
}

const FAMILIES: [Family; 2] = [
    Family { law: |nu| Law::Student { nu }, range: [0.5, 400.0], cost: 0.0 },
    Family { law: |nu| Law::K { nu }, range: [0.1, 200.0], cost: 2.0 },
];

/// The law of the bulk. `null_law` gives the law that these distances would have, for any law of
/// the data. The parameter is rounded to two digits, so that the law's name reproduces it.
pub fn choose_law(
    field: Field,
    dim: usize,
    distances: &[f64],
    null_law: impl Fn(Law) -> Result<NullLaw, Error>,
) -> Result<Law, Error> {
    let radius = |law: Law| {
        let radial = Radial::new(law, field, dim)?;
        TailCurve::tabulate(|t| radial.upper_tail(t))
    };
    let width = trigamma(dim as f64 / field.r()).sqrt().min(0.6) / BINS_PER_DEVIATION;
    let histogram =
        |law| Ok::<_, Error>(Histogram::new(distances, &null_law(law)?, &radius(law)?, width));
    let Some(first) = histogram(Law::Gaussian)? else { return Ok(Law::Gaussian) };
    // Distances that share a fit to few samples are far from independent, and prove less.
    let tail_cost = (0.5 * first.total.ln() - 0.7).max(2.0) + 15.0 * dim as f64 / first.total;
    let gaussian = radius(Law::Gaussian)?;
    let to_beat = first.score(&gaussian, false).max(first.score(&gaussian, true)) + tail_cost;
    let Some(law) = first.best_heavy_law(to_beat, radius)? else { return Ok(Law::Gaussian) };
    if first.total as usize >= FEW_SAMPLES_PER_VARIABLE * dim {
        return Ok(law);
    }
    let Some(second) = histogram(law)? else { return Ok(law) };
    Ok(second.best_heavy_law(f64::NEG_INFINITY, radius)?.unwrap_or(law))
}

/// Golden-section search over the logarithm of a parameter that has two significant digits.
fn maximise(
    range: [f64; 2],
    mut f: impl FnMut(f64) -> Result<f64, Error>,
) -> Result<(f64, f64), Error> {
    const SMALLER_PART: f64 = 0.381_966;
    let rounded = |ln: f64| format!("{:.1e}", ln.exp()).parse().unwrap_or(f64::NAN);
    let [mut near, mut far] = range.map(f64::ln);
    let mut best = near + SMALLER_PART * (far - near);
    let mut highest = f(rounded(best))?;
    while (far - near).abs() > 0.06 {
        let next = best + SMALLER_PART * (far - best);
        let value = f(rounded(next))?;
        if value > highest {
            (near, best, highest) = (best, next, value);
        } else {
            (near, far) = (next, near);
        }
    }
    Ok((highest, rounded(best)))
}

/// Of log-distances, freed of the distortion that a fit to K samples brings.
struct Histogram {
    /// The distances below `start`.
    censored: f64,
    start: f64,
    width: f64,
    /// The others: each occupied bin's lower edge and count.
    bins: Vec<(f64, f64)>,
    total: f64,
}

/// What lies beside the law: a normal group of log-distances, and strays that can be anywhere.
#[derive(Clone, Copy)]
struct Outliers {
    share: f64,
    centre: f64,
    spread: f64,
    stray_share: f64,
}

impl Histogram {
    /// Distances that follow `null_law` are mapped to follow `radius`.
    fn new(distances: &[f64], null_law: &NullLaw, radius: &TailCurve, width: f64) -> Option<Self> {
        let knots = [0.9, 0.7, 0.5, 0.35, 0.25, 0.17, 0.11, 0.07, 0.04, 0.02, 0.004]
            .map(|p| (null_law.threshold(p).ln(), radius.quantile(p).ln()));
        let map = |distance: f64| {
            let ln = distance.ln();
            let piece = knots[1..knots.len() - 1].partition_point(|knot| knot.0 < ln);
            let [(from, low), (to, high)] = [knots[piece], knots[piece + 1]];
            low + (ln - from) * (high - low) / (to - from)
        };
        let mut logs: Vec<f64> = distances
            .iter()
            .filter(|distance| distance.is_normal())
            .map(|&distance| map(distance))
            .collect();
        let censored = (CENSORED_SHARE * logs.len() as f64) as usize;
        if censored == 0 {
            return None;
        }
        let (_, &mut start, _) = logs.select_nth_unstable_by(censored, f64::total_cmp);
        let mut counts = vec![0.0; (STRAY_SPAN / width) as usize + 1];
        logs[censored..]
            .iter()
            .for_each(|log| counts[((log - start).min(STRAY_SPAN) / width) as usize] += 1.0);
        let bins = counts.into_iter().enumerate().filter(|&(_, count)| count > 0.0);
        let bins = bins.map(|(bin, count)| (start + bin as f64 * width, count)).collect();
        Some(Self { censored: censored as f64, start, width, bins, total: logs.len() as f64 })
    }

    /// The heavy-tailed law with the highest score, if that is above `to_beat`.
    fn best_heavy_law(
        &self,
        mut to_beat: f64,
        radius: impl Fn(Law) -> Result<TailCurve, Error>,
    ) -> Result<Option<Law>, Error> {
        let mut best = None;
        for grouped in [false, true] {
            for Family { law, range, cost } in FAMILIES {
                if to_beat >= self.saturated_likelihood() - self.group_cost(grouped) - cost {
                    continue;
                }
                let (score, nu) =
                    maximise(range, |nu| Ok(self.score(&radius(law(nu))?, grouped) - cost))?;
                if score > to_beat {
                    (to_beat, best) = (score, Some(law(nu)));
                }
            }
        }
        Ok(best)
    }

    fn score(&self, law: &TailCurve, grouped: bool) -> f64 {
        let (mut likelihood, is_apart) = self.likelihood(law, grouped, grouped);
        if grouped && !is_apart {
            (likelihood, _) = self.likelihood(law, false, true);
        }
        likelihood - self.group_cost(grouped)
    }

    /// Whether the distances thin out somewhere between the law's `boundary` and the group. If not,
    /// the group is only the data's own tail, as in skewed data.
    fn has_gap(&self, boundary: f64, group: &Outliers) -> bool {
        let span = (0.5 * group.spread / self.width).round().max(2.0) * self.width;
        let count = |from: f64| -> f64 {
            self.bins
                .iter()
                .filter(|bin| (from..from + span).contains(&bin.0))
                .map(|bin| bin.1)
                .sum()
        };
        let peak = count(group.centre - 0.5 * (span + self.width));
        let starts = (0..).map(|step| boundary + (f64::from(step) - 0.5) * 0.5 * span);
        let is_gap = |count: f64| {
            count <= GAP_DEPTH * peak || peak - count > GAP_ERRORS * (peak + count).sqrt()
        };
        starts.take_while(|&from| from < group.centre).map(count).any(is_gap)
    }

    /// Schwarz's penalty for a group's three parameters.
    fn group_cost(&self, grouped: bool) -> f64 {
        if grouped { 1.5 * self.total.ln() } else { 0.0 }
    }

    /// No model does better.
    fn saturated_likelihood(&self) -> f64 {
        self.counts().map(|count| count * (count / self.total).ln()).sum()
    }

    fn counts(&self) -> impl Iterator<Item = f64> {
        self.bins.iter().map(|bin| bin.1).chain([self.censored])
    }

    /// The probability of each of [`Self::counts`], if the law is moved up by `shift`.
    fn probabilities(&self, law: &TailCurve, shift: f64) -> Vec<f64> {
        let tail = |edge: f64| law.tail_of_log(edge - shift);
        let bins = self.bins.iter().map(|&(edge, _)| tail(edge) - tail(edge + self.width));
        bins.chain([1.0 - tail(self.start)]).map(|probability| probability.max(1e-300)).collect()
    }

    /// The highest over the law's scale and any outliers, by the EM algorithm, and whether a gap
    /// parts the group from the rest.
    fn likelihood(&self, law: &TailCurve, grouped: bool, has_strays: bool) -> (f64, bool) {
        let centre = |bin: usize| self.bins[bin].0 + 0.5 * self.width;
        let (boundary, least_strays) = (law.quantile(GROUP_TAIL).ln(), 0.5 / self.total);
        let nudge = 0.05 * (boundary - law.quantile(0.5).ln());
        let mut shift = self.start - law.quantile(1.0 - CENSORED_SHARE).ln();
        // How many of each bin's distances belong to the group.
        let mut members: Vec<f64> = (0..self.bins.len())
            .map(
                |bin| {
                    if grouped && centre(bin) > boundary + shift { self.bins[bin].1 } else { 0.0 }
                },
            )
            .collect();
        let (mut strays, mut likelihood, mut last) = (0.0, f64::NEG_INFINITY, None);
        for _ in 0..ROUNDS {
            let size = members.iter().sum::<f64>().max(1e-9);
            let mean = |f: &dyn Fn(f64) -> f64| {
                members.iter().enumerate().map(|(bin, count)| count * f(centre(bin))).sum::<f64>()
                    / size
            };
            let middle = mean(&|log| log).max(boundary + shift + self.width);
            let outliers = Outliers {
                share: (size / self.total).min(0.5),
                centre: middle,
                spread: mean(&|log| (log - middle).powi(2))
                    .sqrt()
                    .min(middle - boundary - shift)
                    .max(self.width),
                stray_share: if has_strays {
                    (strays / self.total).clamp(least_strays, 0.4)
                } else {
                    least_strays
                },
            };
            last = Some(outliers);
            let probabilities = self.probabilities(law, shift);
            let mut bulk = Vec::with_capacity(probabilities.len());
            let before = std::mem::replace(&mut likelihood, 0.0);
            strays = 0.0;
            for (bin, (count, probability)) in self.counts().zip(&probabilities).enumerate() {
                let own = (1.0 - outliers.share - outliers.stray_share) * probability;
                let [group, stray] = if bin < self.bins.len() {
                    outliers.densities(centre(bin)).map(|density| density * self.width)
                } else {
                    [0.0; 2]
                };
                let all = own + group + stray;
                likelihood += count * all.ln();
                bulk.push(count * own / all);
                strays += count * stray / all;
                if let Some(members) = members.get_mut(bin) {
                    *members = if grouped { count * group / all } else { 0.0 };
                }
            }
            if (likelihood - before).abs() < 0.02 {
                break;
            }
            let fit = |probabilities: &[f64]| {
                bulk.iter()
                    .zip(probabilities)
                    .map(|(count, probability)| count * probability.ln())
                    .sum::<f64>()
            };
            let [below, above] =
                [-nudge, nudge].map(|step| fit(&self.probabilities(law, shift + step)));
            let curvature = (2.0 * fit(&probabilities) - below - above).max(1e-9);
            shift += nudge * (0.5 * (above - below) / curvature).clamp(-8.0, 8.0);
        }
        (likelihood, last.is_some_and(|group| grouped && self.has_gap(boundary + shift, &group)))
    }
}

impl Outliers {
    /// Of the group and of the strays, each times its share.
    fn densities(&self, log_distance: f64) -> [f64; 2] {
        let deviation = (log_distance - self.centre) / self.spread;
        let normal =
            (-0.5 * deviation * deviation).exp() / (self.spread * std::f64::consts::TAU.sqrt());
        [self.share * normal, self.stray_share / STRAY_SPAN]
    }
}
