//! `cargo xtask breakdown`: where each estimator gives way to a cluster of outliers.

use anyhow::Result;
use ces_models::{Elliptical, Law, Scatter};
use mest_core::Estimator;
use mest_sim::{FnSampler, Simulation, TrialRng};

use crate::generated::publish_section;
use crate::markdown::table;

const TRIALS: u64 = 40;
const SAMPLES_PER_VARIABLE: usize = 50;

/// In the bulk's standard deviations, in each variable.
#[derive(Clone, Copy)]
struct Cluster {
    shift: f64,
    spread: f64,
}

pub fn run() -> Result<()> {
    let estimators =
        [Estimator::huber(0.95), Estimator::tyler(), Estimator::mcd(), Estimator::mm()];
    let mut rows = Vec::new();
    for (shift, spread) in [(20.0, 1.0), (5.0, 1.0), (20.0, 0.1), (5.0, 0.1)] {
        for dim in [2, 5, 10, 20] {
            let mut row = vec![shift.to_string(), spread.to_string(), dim.to_string()];
            for estimator in &estimators {
                let percent = largest_percent(estimator, dim, Cluster { shift, spread })?;
                row.push(format!("{percent}%"));
            }
            rows.push(row);
        }
    }
    let header = ["Shift", "Spread", "m", "Huber", "Tyler", "MCD", "MM"];
    publish_section("estimators.md", "breakdown", &table(&header, rows))
}

fn largest_percent(estimator: &Estimator, dim: usize, cluster: Cluster) -> Result<usize> {
    let (mut withstood, mut beaten) = (0, 50);
    while beaten - withstood > 1 {
        let middle = usize::midpoint(withstood, beaten);
        if withstands(estimator, dim, cluster, middle)? {
            withstood = middle;
        } else {
            beaten = middle;
        }
    }
    Ok(withstood)
}

fn withstands(estimator: &Estimator, dim: usize, cluster: Cluster, percent: usize) -> Result<bool> {
    let samples = SAMPLES_PER_VARIABLE * dim;
    let outliers = (samples * percent).div_ceil(100);
    let bulk = Elliptical::new(Law::Gaussian, Scatter::identity(dim))?;
    let fill = |rng: &mut TrialRng, values: &mut [f64]| {
        bulk.fill(rng, values);
        for value in &mut values[..outliers * dim] {
            *value = cluster.shift + cluster.spread * *value;
        }
    };
    let sampler = FnSampler { dim, fill };
    let simulation = Simulation::new(&sampler, estimator, samples);
    let separated = simulation.accumulate(0..TRIALS, 0, |separated, trial| {
        let (far, near) = trial.fit.squared_distances().split_at(outliers);
        let edge = near.iter().copied().fold(0.0, f64::max);
        *separated += u64::from(far.iter().all(|&distance| distance > edge));
    })?;
    Ok(10 * separated.value >= 9 * TRIALS)
}
