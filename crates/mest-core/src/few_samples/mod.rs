//! Fits of few samples of many variables, in the space that the samples span.
//!
//! With K samples, a shrunk, loaded or low-rank scatter is a multiple of its target plus a matrix of
//! rank K. So [`weights`] iterates on K × K products, and [`spiked`] forms the m × m result once.

mod spiked;
mod weights;

use ces_models::Scalar;

use self::spiked::Spectrum;
use self::weights::{Problem, Solution};
use crate::algorithm::moments::normalised;
use crate::data::samples::RealRows;
use crate::engine::{Failure, FewSamples, Plan, Poll, Summary};
use crate::model::loading::noise_floor;
use crate::{Amount, Fit, Samples, equivalent_size, median};

/// How these `rows` are fitted, if they are few enough.
pub fn way_for(plan: &Plan, rows: &RealRows) -> Option<FewSamples> {
    let (way, most) = plan.few_samples?;
    ((0..rows.count).filter(|&row| rows.weight(row) > 0.0).count() <= most).then_some(way)
}

pub fn fit<T: Scalar>(
    way: FewSamples,
    plan: &Plan,
    samples: &Samples<T>,
    poll: Poll,
    fit: &mut Fit<T>,
) -> Result<(), Failure> {
    let (mut rows, mut zero_samples, mut is_finite) = (Vec::new(), 0, true);
    samples.rows.for_each_used(|row, values| {
        is_finite &= values.iter().all(|value| value.is_finite());
        if plan.drops_zero_samples() && values == plan.known_location() {
            zero_samples += 1;
        } else {
            rows.push(row);
        }
    });
    if !is_finite {
        return Err(Failure::OutOfRange);
    }
    let prior = Vec::from_iter(rows.iter().map(|&row| samples.weight(row)));
    let effective = equivalent_size(&prior);
    plan.check_size(effective).map_err(Failure::Refused)?;
    let problem = Problem {
        plan,
        values: samples.gather(&rows),
        shares: normalised(prior),
        directions: plan.directions(effective),
        amount: plan.shrinkage.as_ref().map_or(Amount::Auto, |shrinkage| shrinkage.amount),
    };
    let solution = problem.solve(poll)?;
    let Solution { ref frame, ref weights, gain, size, iterations, residual, nu, .. } = solution;

    // Beside a shrunk scatter, weights have no scale of their own: the typical sample keeps its size.
    let unit = match way {
        FewSamples::Shrunk => 1.0,
        _ => median(weights.iter().copied()).unwrap_or(1.0),
    };
    let spectrum = Spectrum::of(&solution).ok_or(Failure::OutOfRange)?;
    let values = Vec::from_iter(spectrum.values.iter().map(|value| value / unit));
    let mut summary = Summary {
        iterations,
        residual,
        samples_used: rows.len(),
        zero_samples,
        nu,
        ..Summary::default()
    };
    let (floor, spikes) = match way {
        FewSamples::Shrunk => {
            summary.shrinkage = solution.amount;
            (size, Vec::from_iter(values.iter().map(|value| size * gain * value)))
        }
        FewSamples::Loaded(loading) => {
            let own_floor = || noise_floor(&values, problem.directions, plan.dim);
            summary.loading = loading.ratio() * loading.noise.unwrap_or_else(own_floor);
            (summary.loading, values)
        }
        FewSamples::LowRank { rank } => {
            let (clutter, rest) = values.split_at(rank.min(values.len()));
            let noise = rest.iter().sum::<f64>() / (plan.dim - rank) as f64;
            (noise, Vec::from_iter(clutter.iter().map(|value| value - noise)))
        }
    };
    if !floor.is_normal() {
        return Err(Failure::Degenerate);
    }
    let ellipsoid = spectrum.ellipsoid(frame, floor, &spikes);
    let distances = ellipsoid.squared_distances(samples).map_err(Failure::Refused)?;
    let mut all_weights = vec![0.0; samples.len()];
    for ((&row, weight), share) in rows.iter().zip(weights).zip(&problem.shares) {
        all_weights[row] = weight / unit * share * rows.len() as f64;
    }
    *fit = Fit::new(ellipsoid, distances, all_weights, summary);
    if residual <= plan.tolerance { Ok(()) } else { Err(Failure::Unconverged) }
}
