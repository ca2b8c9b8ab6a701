//! Shrinkage and structure.

use mest_core::{
    Amount, Estimator, EstimatorOptions, Fit, FitError, Samples, Scalar, Scatter, Structure, Target,
};

use crate::data::{HEAVY, draw, fit, fit_gap, heavy, in_both_locations, largest_gap, toeplitz};
use crate::naive::{self, Estimate};

in_both_fields!(
    shrinkage_solves_its_equation,
    automatic_shrinkage_is_close_to_the_best_amount,
    the_default_target_ignores_units_and_constant_columns,
    persymmetric_fits_equal_fits_of_reflected_samples,
    low_rank_fits_keep_the_leading_eigenvectors,
);

/// The right-hand side of the plain equation, from the naive weights.
fn plain_moments<T: Scalar>(estimator: &Estimator, fit: &Fit<T>, values: &[T]) -> Vec<T> {
    let weights = naive::weights(&estimator.method, fit, &Estimate::of(fit).distances(values));
    let centre = |row: &[T]| {
        row.iter().zip(fit.location()).map(|(&value, &centre)| value - centre).collect()
    };
    naive::weighted_moments(&values.chunks(fit.rank()).map(centre).collect::<Vec<_>>(), &weights)
        .concat()
}

fn shrinkage_solves_its_equation<T: Scalar>() {
    // The last is fitted in its samples' own space.
    for (dim, count) in [(12, 8), (12, 12), (12, 60), (128 / T::FIELD.parts(), 30)] {
        let given = Scatter::toeplitz(dim, T::from_parts(0.3, -0.2)).unwrap();
        let fixed = if dim > 12 { 0.85 } else { 0.6 };
        let values = heavy::<T>(count, dim, count as u64);
        for plain in
            in_both_locations([Estimator::tyler(), Estimator::huber(0.9), Estimator::student(5.0)])
        {
            for target in [Target::Identity, Target::Diagonal, Target::given(&given).unwrap()] {
                for amount in [Amount::Fixed(fixed), Amount::Auto] {
                    let estimator = plain.clone().with_shrinkage(amount, target.clone());
                    let fit = fit(&estimator, &values, dim);
                    let (scatter, rho) = (fit.ellipsoid().scatter_entries(), fit.shrinkage());
                    assert!(amount == Amount::Auto || rho == fixed);
                    let target: Vec<T> = (0..dim * dim)
                        .map(|k| match target {
                            Target::Given(_) => given.as_slice()[k],
                            Target::Diagonal if k % (dim + 1) == 0 => scatter[k],
                            _ => T::from(f64::from(k % (dim + 1) == 0)),
                        })
                        .collect();
                    let precision = fit.ellipsoid().precision_entries();
                    let trace: f64 =
                        precision.iter().zip(&target).map(|(&p, &t)| (p * t.conj()).re()).sum();
                    for ((&moment, &target), &entry) in
                        plain_moments(&estimator, &fit, &values).iter().zip(&target).zip(scatter)
                    {
                        let error =
                            moment * (1.0 - rho) + target * (rho * dim as f64 / trace) - entry;
                        assert!(
                            error.norm_sqr().sqrt() < 1e-7,
                            "{estimator:?} with {count} samples"
                        );
                    }
                }
            }
        }
    }
}

fn automatic_shrinkage_is_close_to_the_best_amount<T: Scalar>() {
    let truth = toeplitz::<T>(50);
    for count in [25, 50, 100] {
        let mean_error = |amount| {
            let estimator = Estimator::tyler()
                .zero_mean()
                .with_shrinkage(amount, Target::Identity)
                .with_tolerance(1e-4);
            let error = |seed| {
                let fit = fit(&estimator, &draw(HEAVY, truth.clone(), count, seed), 50);
                naive::shape_error(fit.ellipsoid().scatter_entries(), truth.as_slice())
            };
            (0..4).map(error).sum::<f64>()
        };
        let amounts = (3..10)
            .map(|tenths| f64::from(tenths) / 10.0)
            .filter(|&rho| rho > 1.0 - count as f64 / 50.0);
        let best = amounts.map(|rho| mean_error(Amount::Fixed(rho))).fold(f64::MAX, f64::min);
        assert!(mean_error(Amount::Auto) < 1.1 * best, "{count} samples");
    }
}

fn persymmetric_fits_equal_fits_of_reflected_samples<T: Scalar>() {
    for (dim, count) in [(5, 4), (8, 6), (8, 40)] {
        let values = heavy::<T>(count, dim, 3);
        let reflected =
            values.chunks(dim).flat_map(|row| row.iter().rev().map(|value| value.conj()));
        let doubled: Vec<T> = values.iter().copied().chain(reflected).collect();
        for plain in
            [Estimator::scm(), Estimator::tyler(), Estimator::huber(0.8), Estimator::student(2.0)]
        {
            let structured = plain.clone().zero_mean().with_structure(Structure::Persymmetric);
            let gap =
                fit_gap(&fit(&structured, &values, dim), &fit(&plain.zero_mean(), &doubled, dim));
            assert!(gap < 1e-7, "{structured:?} at {dim} × {count}: {gap:e}");
        }
    }
}

fn low_rank_fits_keep_the_leading_eigenvectors<T: Scalar>() {
    let (dim, rank, values) = (7, 2, heavy::<T>(60, 7, 4));
    for plain in in_both_locations([Estimator::scm(), Estimator::tyler(), Estimator::student(3.0)])
    {
        let estimator = plain.with_structure(Structure::LowRank { rank });
        let fit = fit(&estimator, &values, dim);
        // Power iteration with deflation takes the leading part off the weighted moments.
        let moments = plain_moments(&estimator, &fit, &values);
        let (mut rest, mut leading) = (moments.clone(), Vec::new());
        for _ in 0..rank {
            let (mut vector, mut value) = (values[..dim].to_vec(), 0.0);
            for _ in 0..500 {
                vector = rest
                    .chunks(dim)
                    .map(|row| row.iter().zip(&vector).map(|(&a, &b)| a * b).sum())
                    .collect();
                value = vector.iter().map(|entry| entry.norm_sqr()).sum::<f64>().sqrt();
                vector.iter_mut().for_each(|entry| *entry *= 1.0 / value);
            }
            (0..dim * dim)
                .for_each(|k| rest[k] -= vector[k / dim] * vector[k % dim].conj() * value);
            leading.push((vector, value));
        }
        let noise =
            rest.iter().step_by(dim + 1).map(|entry| entry.re()).sum::<f64>() / (dim - rank) as f64;
        for (k, &entry) in fit.ellipsoid().scatter_entries().iter().enumerate() {
            let signal: T = leading
                .iter()
                .map(|(vector, value)| vector[k / dim] * vector[k % dim].conj() * (value - noise))
                .sum();
            let expected = signal + T::from(noise * f64::from(k % (dim + 1) == 0));
            assert!((entry - expected).norm_sqr().sqrt() < 1e-7, "{estimator:?}");
        }
    }
}

#[test]
fn few_samples_need_enough_shrinkage() {
    let values = heavy::<f64>(25, 50, 1);
    let samples = Samples::new(&values, 50).unwrap();
    assert!(Estimator::tyler().fit(&samples).unwrap_err().to_string().contains("shrinkage"));
    let timid = Estimator::tyler().zero_mean().with_shrinkage(Amount::Fixed(0.5), Target::Identity);
    assert!(matches!(timid.fit(&samples), Err(FitError::TooLittleShrinkage { least: 0.5, .. })));
}

fn shrunk_by_default(estimator: Estimator) -> Estimator {
    let mut options = EstimatorOptions::default();
    options.shrinkage = "auto".parse().ok();
    options.apply(estimator).unwrap()
}

fn the_default_target_ignores_units_and_constant_columns<T: Scalar>() {
    for (count, dim) in [(60, 5), (12, 20)] {
        let values = heavy::<T>(count, dim, 3);
        let changed = values.chunks(dim).flat_map(|row| {
            let rescaled = row.iter().zip(-8..).map(|(&value, power)| value * 10_f64.powi(power));
            [T::default()].into_iter().chain(rescaled).chain([T::default()])
        });
        let changed: Vec<T> = changed.collect();
        let estimators = [Estimator::tyler(), Estimator::huber(0.9), Estimator::student_auto()];
        for estimator in in_both_locations(estimators.map(shrunk_by_default)) {
            let (plain, found) =
                (fit(&estimator, &values, dim), fit(&estimator, &changed, dim + 2));
            assert_eq!((found.rank(), found.scatter()[(0, 0)]), (dim, T::default()));
            let gap = largest_gap(plain.squared_distances(), found.squared_distances());
            assert!(gap < 1e-6, "{estimator:?} at {count} × {dim}: {gap:e}");
        }
    }
}

#[test]
fn a_structure_is_shrunk_to_the_identity_by_default() {
    for structure in [Structure::Persymmetric, Structure::LowRank { rank: 1 }] {
        let estimator = shrunk_by_default(Estimator::tyler().with_structure(structure));
        assert_eq!(estimator.shrinkage.unwrap().target, Target::Identity);
    }
}
