//! `cargo xtask breakdown`: where each estimator gives way to a cluster of outliers.

use anyhow::Result;
use ces_models::{Elliptical, Law, Scatter};
use mest_core::{Control, Estimator, Samples};
use mest_mahalanobis::Detector;
use mest_sim::trial_rng;
use rayon::prelude::*;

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
            for estimator in estimators.iter().map(Some).chain([None]) {
                let percent = largest_percent(estimator, dim, Cluster { shift, spread })?;
                row.push(format!("{percent}%"));
            }
            rows.push(row);
        }
    }
    let header = ["Shift", "Spread", "m", "Huber", "Tyler", "MCD", "MM", "The default detector"];
    publish_section("estimators.md", "breakdown", &table(&header, rows))
}

fn largest_percent(estimator: Option<&Estimator>, dim: usize, cluster: Cluster) -> Result<usize> {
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

/// Without an estimator, the default detector must also flag the cluster.
fn withstands(
    estimator: Option<&Estimator>,
    dim: usize,
    cluster: Cluster,
    percent: usize,
) -> Result<bool> {
    let count = SAMPLES_PER_VARIABLE * dim;
    let outliers = (count * percent).div_ceil(100);
    let bulk = Elliptical::new(Law::Gaussian, Scatter::identity(dim))?;
    let separates = |trial| {
        let mut values = vec![0.0; count * dim];
        bulk.fill(&mut trial_rng(0, trial), &mut values);
        for value in &mut values[..outliers * dim] {
            *value = cluster.shift + cluster.spread * *value;
        }
        let (samples, control) = (Samples::new(&values, dim)?, Control::sequential());
        let distances = match estimator {
            Some(estimator) => estimator.fit_with(&samples, &control)?.squared_distances().to_vec(),
            None => match Detector::new().report(&samples, &control)?.1 {
                report if report.outliers.partition_point(|&row| row < outliers) < outliers => {
                    return Ok(0);
                }
                report => report.squared_distances,
            },
        };
        let (far, near) = distances.split_at(outliers);
        let edge = near.iter().copied().fold(0.0, f64::max);
        Ok(u64::from(far.iter().all(|&distance| distance > edge)))
    };
    Ok(10 * (0..TRIALS).into_par_iter().map(separates).sum::<Result<u64>>()? >= 9 * TRIALS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_detector_finds_a_tight_cluster_of_a_fifth() {
        for dim in [2, 5, 10, 20] {
            assert!(
                withstands(None, dim, Cluster { shift: 5.0, spread: 0.1 }, 20).unwrap(),
                "{dim}"
            );
        }
    }
}
