//! Random shapes, scales, ties and bad values: no panic, and no answer that is not a solution.

use mest_core::{
    Amount, Control, Estimator, Fit, FitError, Samples, Scalar, Structure, Target, is_missing,
};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::data::{all_estimators, heavy};
use crate::naive::Estimate;

in_both_fields!(every_outcome_is_an_error_or_a_solution);

const CASES: u64 = 2500;

fn spoil<T: Scalar>(values: &mut [T], dim: usize, rng: &mut ChaCha8Rng) {
    let (column, other) = (rng.random_range(0..dim), rng.random_range(0..dim));
    let share = *[0.02, 0.2, 0.6, 1.0].choose(rng).unwrap();
    let size = *[0.0, 1.0, -9999.0, 1e-30, 1e12, 1e38, 1e140, 1e300, f64::NAN, f64::INFINITY]
        .choose(rng)
        .unwrap();
    let kind = rng.random_range(0..8);
    for row in values.chunks_mut(dim).filter(|_| rng.random_bool(share)) {
        match kind {
            0 => row.fill(T::from(size)),
            1 => row[column] = T::from(size),
            2 => row[column] *= size,
            3 => row[column] = row[other] * 3.0,
            4 => row.iter_mut().for_each(|value| *value *= size),
            5 => row.iter_mut().for_each(|value| *value += T::from(size)),
            6 => row
                .iter_mut()
                .for_each(|value| *value = T::from_parts(value.re().round(), value.im().round())),
            _ => row[column] = T::from(f64::from(row[column].re() > 0.0)),
        }
    }
}

fn random_estimator(dim: usize, rng: &mut ChaCha8Rng) -> Estimator {
    let estimator = all_estimators().choose(rng).unwrap().clone();
    match rng.random_range(0..12) {
        0 => estimator.with_shrinkage(Amount::Auto, Target::Identity),
        1 => estimator.with_shrinkage(Amount::Fixed(rng.random()), Target::Diagonal),
        2 => estimator.with_structure(Structure::Persymmetric),
        3 => estimator.with_structure(Structure::LowRank { rank: dim / 2 }),
        _ => estimator,
    }
}

fn check<T: Scalar>(estimator: &Estimator, fit: &Fit<T>, values: &[T], case: &str) {
    let (dim, scatter) = (fit.location().len(), fit.ellipsoid().scatter_entries());
    assert!(scatter.iter().chain(fit.location()).all(|entry| entry.is_finite()), "{case}");
    assert!(fit.weights().iter().all(|weight| weight.is_finite() && *weight >= 0.0), "{case}");
    // The weight of a row whose distance overflows is too small for `f64`, but the row still pulls.
    let overflows = fit.squared_distances().contains(&f64::INFINITY);
    let is_partial =
        |(row, weight): (&[T], &f64)| *weight > 0.0 && row.iter().any(|&own| is_missing(own));
    let has_gaps = values.chunks(dim).zip(fit.weights()).any(is_partial);
    if !estimator.solves_plain_equation() || fit.rank() < dim || overflows || has_gaps {
        return;
    }
    // The naive check starts from the rounded matrix and location, so it loses what they cannot hold.
    let precision = fit.ellipsoid().precision_entries();
    let noise = |i: usize| {
        (scatter[i * dim + i].re() + 1e-6 * fit.location()[i].norm_sqr())
            * precision[i * dim + i].re()
    };
    if (0..dim).map(noise).sum::<f64>() < 1e7 {
        let used = values.chunks(dim).zip(fit.weights()).filter(|&(_, &weight)| weight > 0.0);
        let (rows, weights): (Vec<&[T]>, Vec<f64>) = used.unzip();
        let weights: Vec<f64> = weights
            .iter()
            .map(|weight| weight * rows.len() as f64 / fit.samples_used() as f64)
            .collect();
        let residual = Estimate::of(fit).scatter_residual(&rows.concat(), &weights);
        assert!(residual < 1e-7, "{case}: residual {residual:e}");
    }
}

fn every_outcome_is_an_error_or_a_solution<T: Scalar>() {
    let (mut fitted, mut unconverged) = (0, 0);
    for seed in 0..CASES {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (dim, count) =
            (rng.random_range(1..9), *[1, 2, 5, 9, 12, 30, 70, 200].choose(&mut rng).unwrap());
        let mut values = heavy::<T>(count, dim, seed);
        (0..rng.random_range(0..3)).for_each(|_| spoil(&mut values, dim, &mut rng));
        let estimator = random_estimator(dim, &mut rng);
        let samples = [Samples::new(&values, dim).unwrap()];
        let result = if rng.random() {
            estimator.fit_screened(&samples[0], &Control::default()).map(|screened| screened.fit)
        } else {
            estimator.fit_batch(&samples[..]).and_then(|mut batch| batch.remove(0))
        };
        if let Ok(fit) = &result {
            check(
                &estimator,
                fit,
                &values,
                &format!("seed {seed}, {dim} × {count}, {estimator:?}"),
            );
        }
        fitted += u64::from(result.is_ok());
        unconverged += u64::from(matches!(result, Err(FitError::NotConverged { .. })));
    }
    assert!(
        fitted > CASES / 3 && unconverged < CASES / 50,
        "{fitted} fitted, {unconverged} unconverged"
    );
}
