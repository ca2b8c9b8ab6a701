//! Measures the true rate at given thresholds, with none of the calibration's code or seeds.
//!
//! Training samples are counted. For new samples, each fit gets a few random directions, and the
//! radial law gives the exact chance that a sample along one lies beyond the threshold.

use anyhow::Result;
use ces_models::{Elliptical, Law, Scalar, Scatter, TailTable};
use mest_core::{Control, Ellipsoid, Estimator};
use mest_mahalanobis::{Setting, Tested};
use mest_sim::{Accumulator, Estimate, Moments, Simulation, Trial};

const SEED: u64 = 0x006a_7564_6765;
/// Fewer trials would understate the spread of a heavy-tailed chance.
const FIRST_TRIALS: u64 = 256;

/// A threshold that is said to give a rate.
#[derive(Clone, Copy)]
pub struct Claim {
    pub tested: Tested,
    pub rate: f64,
    pub threshold: f64,
}

/// Realised over nominal for each claim. Trials go on until each `is_settled`, or until they have
/// reached `most_trials`.
pub fn judge<T: Scalar>(
    setting: &Setting,
    estimator: &Estimator,
    claims: &[Claim],
    most_trials: u64,
    is_settled: impl Fn(usize, Estimate, u64) -> bool,
) -> Result<Vec<Estimate>> {
    let (model, tail) = (setting.distribution::<T>()?, setting.radial().tabulate());
    let directions = Elliptical::new(Law::Gaussian, Scatter::identity(setting.dim()))?;
    let simulation = Simulation::new(&model, estimator, setting.samples())
        .with_seed(SEED)
        .with_control(&Control::sequential());
    let ratio = |moments: &Moments, claim: &Claim| moments.mean().scaled(claim.rate.recip());
    let (mut totals, mut done) = (vec![Moments::default(); claims.len()], 0);
    let mut open: Vec<usize> = (0..claims.len()).collect();
    let budget = most_trials.max(FIRST_TRIALS);
    while !open.is_empty() && done < budget {
        let trials = done..(done + done / 2).max(FIRST_TRIALS).min(budget);
        done = trials.end;
        let needs_rays = open.iter().any(|&index| claims[index].tested == Tested::New);
        let empty = vec![Moments::default(); claims.len()];
        let outcome = simulation.accumulate(trials, empty, |chances, mut trial| {
            let rays = if needs_rays { rays(&mut trial, &directions) } else { Vec::new() };
            for &index in &open {
                let Claim { tested, threshold, .. } = claims[index];
                chances[index].add(match tested {
                    Tested::New => mean(rays.iter().map(|ray| ray.beyond(threshold, &tail))),
                    Tested::Training => {
                        let distances = trial.fit.squared_distances().iter();
                        mean(distances.map(|&distance| f64::from(distance > threshold)))
                    }
                });
            }
        })?;
        totals.merge(outcome.value);
        open.retain(|&index| !is_settled(index, ratio(&totals[index], &claims[index]), done));
    }
    Ok(totals.iter().zip(claims).map(|(moments, claim)| ratio(moments, claim)).collect())
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn rays<T: Scalar>(trial: &mut Trial<'_, T>, directions: &Elliptical<T>) -> Vec<Ray> {
    let dim = directions.dim();
    let mut values = vec![T::default(); dim.max(4) * dim];
    directions.fill(trial.rng, &mut values);
    let fit = trial.fit.ellipsoid();
    let at_origin = fit.squared_distance(&vec![T::default(); dim]);
    values.chunks_exact_mut(dim).map(|direction| Ray::new(fit, direction, at_origin)).collect()
}

/// The squared distance at radius s along a direction: a·s² + b·s + c.
struct Ray {
    a: f64,
    b: f64,
    c: f64,
}

impl Ray {
    fn new<T: Scalar>(fit: &Ellipsoid<T>, direction: &mut [T], c: f64) -> Self {
        let square: f64 = direction.iter().map(|value| value.norm_sqr()).sum();
        let ahead = fit.squared_distance(direction);
        direction.iter_mut().for_each(|value| *value *= -1.0);
        let behind = if c == 0.0 { ahead } else { fit.squared_distance(direction) };
        Self {
            a: (ahead.midpoint(behind) - c) / square,
            b: (ahead - behind) / (2.0 * square.sqrt()),
            c,
        }
    }

    fn beyond(&self, threshold: f64, tail: &TailTable) -> f64 {
        let Self { a, b, c } = *self;
        let root = (b * b - 4.0 * a * (c - threshold)).max(0.0).sqrt();
        let [low, high] = [-root, root].map(|root| (root - b) / (2.0 * a));
        let past = |radius: f64| if radius > 0.0 { tail.upper_tail(radius * radius) } else { 1.0 };
        past(high) + (1.0 - past(low))
    }
}
