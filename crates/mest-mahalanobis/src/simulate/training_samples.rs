//! The law of a training sample's squared distance.
//!
//! Every fit gives K distances, so exceedances are counted down to the rate asked for, or 0.1%. Further
//! out, each of the largest distances is moved outwards along its own direction, where the
//! probability of its radius is known. That is exact once a sample's pull on the fit no longer
//! depends on its radius, as for Tyler, Huber and MCD.

use ces_models::Scalar;
use ces_models::special::find_positive_root;
use mest_core::Control;
use mest_sim::{Simulation, Trial};

use super::conditional::relative_error;
use super::splitting::require_most_fitted;
use crate::law::lookup::TailLookup;
use crate::law::tail_curve::levels;
use crate::{Accuracy, Error, Setting, TailCurve};

/// The most distances in the first round, which alone keeps the small ones.
const FIRST_DISTANCES: f64 = 40_000.0;
/// Later rounds keep about this share of the distances.
const KEPT_SHARE: f64 = 0.025;
/// Counting and the accuracy's goal end here: beyond, they would take tens of millions of distances.
const SMALLEST_COUNTED_RATE: f64 = 1e-3;
/// The most distances in all, which bounds the memory to about 60 MB.
const MOST_DISTANCES: f64 = 1e8;
/// With fewer trials, their spread says little, and the distances are taken as independent.
const TRIALS_FOR_SPREAD: u64 = 16;

#[derive(Clone, Copy)]
struct Distance {
    trial: u64,
    fitted: f64,
    /// From the true location and scatter.
    radius: f64,
}

/// The distances above a floor, in the order of their trials.
struct Exceedances {
    distances: Vec<Distance>,
    trials: u64,
    samples: usize,
}

pub fn simulate<T: Scalar>(
    setting: &Setting,
    radius: &TailCurve,
    accuracy: &Accuracy,
    control: &Control,
) -> Result<TailCurve, Error> {
    let distribution = setting.distribution::<T>()?;
    let (samples, dim) = (setting.samples, setting.dim());
    let simulation = Simulation::new(&distribution, &setting.estimator, samples)
        .with_seed(accuracy.stream_seed(0))
        .with_control(control);
    let run = |kept_distances: &mut Exceedances, trials: std::ops::Range<u64>, floor: f64| {
        let scatter = distribution.scatter();
        let outcome =
            simulation.collect(trials.clone(), |Trial { index, samples, fit, .. }| {
                let rows = fit.squared_distances().iter().zip(samples.chunks_exact(dim));
                let true_distance = |row: &[T]| {
                    if scatter.is_identity() {
                        row.iter().map(|value| value.norm_sqr()).sum()
                    } else {
                        scatter.squared_distance(row)
                    }
                };
                let kept = rows.filter(|&(&fitted, _)| fitted > floor);
                kept.map(|(&fitted, row)| Distance {
                    trial: index,
                    fitted,
                    radius: true_distance(row),
                })
                .collect::<Vec<_>>()
            })?;
        require_most_fitted(outcome.value.len(), trials, &outcome.failures)?;
        kept_distances.trials += outcome.value.len() as u64;
        kept_distances.distances.extend(outcome.value.into_iter().flatten());
        Ok::<_, Error>(())
    };
    let trials_for = |distances: f64| ((distances / samples as f64).ceil() as u64).max(2);
    let budget = accuracy.affordable_trials(setting).min(trials_for(MOST_DISTANCES));
    let rate = accuracy.rate.max(SMALLEST_COUNTED_RATE);
    let hits = accuracy.relative_error.powi(-2);
    let radius = TailLookup::new(radius);

    let mut kept_distances = Exceedances { distances: Vec::new(), trials: 0, samples };
    let mut drawn = trials_for(FIRST_DISTANCES.min(hits / rate)).min(budget);
    run(&mut kept_distances, 0..drawn, 0.0)?;
    let bulk = kept_distances.counted(levels().take_while(|&p| p > 1.5 * KEPT_SHARE));
    let (floor, mut kept_distances) = kept_distances.largest(KEPT_SHARE);
    let mut wanted = trials_for(hits / rate).min(budget);
    loop {
        run(&mut kept_distances, drawn..wanted, floor)?;
        drawn = wanted;
        // Where the budget ran out, counting ends sooner. A noisy count still beats moving outwards,
        // which is biased for MM.
        let last = (0.1 * hits / kept_distances.total()).max(rate).min(0.7 * KEPT_SHARE);
        let counted = kept_distances
            .counted(levels().filter(|&p| p < 0.7 * KEPT_SHARE && p > 1.5 * last).chain([last]));
        let (start, farthest) = kept_distances.largest(last);
        let moved = farthest.moved_outwards(setting, &radius, start, last);
        let curve = TailCurve::from_estimates([&bulk[..], &counted, &moved].concat())?;
        let excess = curve.relative_error(rate) / accuracy.relative_error;
        if excess <= 1.05 || drawn == budget {
            return Ok(curve);
        }
        wanted = ((drawn as f64 * (excess * excess).min(10.0)).ceil() as u64).min(budget);
    }
}

impl Exceedances {
    fn total(&self) -> f64 {
        self.trials as f64 * self.samples as f64
    }

    /// The distances that these shares of all exceed, which must be in descending order.
    fn quantiles(&self, shares: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut values: Vec<f64> = self.distances.iter().map(|distance| distance.fitted).collect();
        let quantile = |share: f64| {
            let above = ((share * self.total()).round() as usize).min(values.len().checked_sub(1)?);
            let quantile = *values.select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1;
            values.truncate(above + 1);
            Some(quantile)
        };
        shares.into_iter().filter_map(quantile).collect()
    }

    /// This share of all distances, and the floor that they exceed.
    fn largest(&self, share: f64) -> (f64, Self) {
        let floor = self.quantiles([share]).pop().unwrap_or(0.0);
        let above = self.distances.iter().filter(|distance| distance.fitted > floor);
        (floor, Self { distances: above.copied().collect(), ..*self })
    }

    fn counted(&self, shares: impl IntoIterator<Item = f64>) -> Vec<(f64, f64, f64)> {
        let count = |x: f64| self.estimate(x, |index| f64::from(self.distances[index].fitted > x));
        self.quantiles(shares).into_iter().map(count).collect()
    }

    /// The tail at `x`, to which each kept distance adds `part`.
    fn estimate(&self, x: f64, part: impl Fn(usize) -> f64) -> (f64, f64, f64) {
        let by_trial = self.trials >= TRIALS_FOR_SPREAD;
        let (mut sum, mut squares, mut first) = (0.0, 0.0, 0);
        for group in self.distances.chunk_by(|a, b| by_trial && a.trial == b.trial) {
            let value: f64 = (first..first + group.len()).map(&part).sum();
            (sum, squares, first) = (sum + value, squares + value * value, first + group.len());
        }
        let groups = if by_trial { self.trials as f64 } else { self.total() };
        (x, sum / self.total(), relative_error(sum, squares, groups))
    }

    /// The tail beyond `start`, which is a `share` of all distances and below the kept ones.
    fn moved_outwards(
        &self,
        setting: &Setting,
        radius: &TailLookup,
        start: f64,
        share: f64,
    ) -> Vec<(f64, f64, f64)> {
        // A sample's pull shortens its own distance by the factor 1 − ψ/K, exactly so for the SCM.
        let method = &setting.estimator.method;
        let weight = method.weight(setting.field(), setting.dim()).ok();
        let weight = weight
            .filter(|_| !method.has_free_scale() && setting.estimator.solves_plain_equation());
        let free = (setting.samples - usize::from(setting.estimator.is_located())) as f64;
        let unpulled = |x: f64| {
            x / (1.0 - weight.as_ref().map_or(0.0, |weight| weight.psi(x) / free)).max(1e-300)
        };
        let ray = |distance: &Distance| {
            let slope = distance.radius / unpulled(distance.fitted);
            (slope, radius.tail(slope * unpulled(start)).max(f64::MIN_POSITIVE).recip())
        };
        let rays: Vec<(f64, f64)> = self.distances.iter().map(ray).collect();
        let part =
            |&(slope, scale): &(f64, f64), unpulled: f64| scale * radius.tail(slope * unpulled);
        let tail = |x: f64| {
            let unpulled = unpulled(x);
            rays.iter().map(|ray| part(ray, unpulled)).sum::<f64>() / self.total()
        };
        // The search is in the step from the last point, which is tiny near the end of a bounded law.
        let (mut x, mut step) = (start, 0.2 * start);
        let further = levels().filter(|&p| p < share / 1.5).map_while(|p| {
            step = find_positive_root(|step| (tail(x + step) / p).ln(), step, 0.05)?;
            x += step;
            let unpulled = unpulled(x);
            Some(self.estimate(x, |index| part(&rays[index], unpulled)))
        });
        further.collect()
    }
}
