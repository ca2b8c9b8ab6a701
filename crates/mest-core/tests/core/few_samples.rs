//! Loading, and fits of fewer samples than variables.

use mest_core::{Amount, Estimator, Fit, Samples, Scalar, Structure, Target};

use crate::data::{all_estimators, fit, fit_gap, heavy, in_both_locations, largest_gap, white};
use crate::naive::{self, Estimate};

in_both_fields!(
    loading_adds_white_noise_to_any_estimate,
    few_samples_give_their_weighted_moments_loaded,
    the_noise_floor_is_found_from_few_samples,
    the_samples_space_gives_the_engines_fit,
    a_low_rank_needs_few_samples_and_ignores_a_loud_one,
    a_target_among_few_samples_loses_its_weight,
);

#[track_caller]
fn assert_loaded<T: Scalar>(loaded: &Fit<T>, plain: &[T], values: &[T]) {
    let (dim, level) = (loaded.rank(), loaded.loading());
    assert!(level > 0.0 && dim * dim == plain.len());
    for (at, (&found, &entry)) in loaded.ellipsoid().scatter_entries().iter().zip(plain).enumerate()
    {
        let expected = entry + T::from(if at % (dim + 1) == 0 { level } else { 0.0 });
        assert!((found - expected).norm_sqr().sqrt() < 1e-8 * level, "entry {at}");
    }
    assert!(
        largest_gap(loaded.squared_distances(), &Estimate::of(loaded).distances(values)) < 1e-8
    );
}

fn loading_adds_white_noise_to_any_estimate<T: Scalar>() {
    let values = heavy::<T>(80, 5, 1);
    for plain in all_estimators() {
        let [low, high] =
            [0.0, 10.0].map(|decibels| fit(&plain.clone().with_loading(decibels), &values, 5));
        assert_loaded(&high, fit(&plain, &values, 5).ellipsoid().scatter_entries(), &values);
        assert!((high.loading() / low.loading() - 10.0).abs() < 1e-9, "{plain:?}");
    }
}

fn few_samples_give_their_weighted_moments_loaded<T: Scalar>() {
    let (dim, count) = (20, 9);
    let values = heavy::<T>(count, dim, 2);
    for plain in in_both_locations([Estimator::scm(), Estimator::tyler(), Estimator::huber(0.9)]) {
        for structure in [Structure::Free, Structure::Persymmetric] {
            let loaded =
                fit(&plain.clone().with_loading(3.0).with_structure(structure), &values, dim);
            let centre =
                |row: &[T]| Vec::from_iter(row.iter().zip(loaded.location()).map(|(&a, &b)| a - b));
            let mut moments = naive::weighted_moments(
                &Vec::from_iter(values.chunks(dim).map(centre)),
                loaded.weights(),
            )
            .concat();
            if structure == Structure::Persymmetric {
                moments = moments
                    .iter()
                    .zip(moments.iter().rev())
                    .map(|(&a, b)| (a + b.conj()) * 0.5)
                    .collect();
            }
            assert_loaded(&loaded, &moments, &values);
            assert!(plain.method.is_robust() || largest_gap(loaded.weights(), &[1.0; 9]) < 1e-12);
        }
    }
}

/// Unit noise, and three strong directions.
fn clutter<T: Scalar>(count: usize, dim: usize, seed: u64) -> Vec<T> {
    let mut values = white::<T>(count, dim, seed);
    values.chunks_mut(dim).for_each(|row| row[..3].iter_mut().for_each(|value| *value *= 100.0));
    values
}

fn the_noise_floor_is_found_from_few_samples<T: Scalar>() {
    for count in [30, 1000] {
        let floor =
            fit(&Estimator::scm().zero_mean().with_loading(0.0), &clutter::<T>(count, 150, 3), 150)
                .loading();
        // The median of the Marchenko-Pastur law is a third of its ratio below the mean.
        assert!((0.8..1.1).contains(&floor), "{count} samples: {floor}");
    }
}

/// A given target takes the engine.
fn the_samples_space_gives_the_engines_fit<T: Scalar>() {
    let dim = 128 / T::FIELD.parts();
    let (values, identity) =
        (heavy::<T>(25, dim, 4), Target::given(&mest_core::Scatter::<T>::identity(dim)).unwrap());
    for plain in
        in_both_locations([Estimator::tyler(), Estimator::huber(0.8), Estimator::student(9.0)])
    {
        let [own, engines] = [Target::Identity, identity.clone()]
            .map(|target| fit(&plain.clone().with_shrinkage(Amount::Auto, target), &values, dim));
        assert!(fit_gap(&own, &engines) < 1e-6, "{plain:?}");
        assert!((own.shrinkage() - engines.shrinkage()).abs() < 1e-6, "{plain:?}");
        assert!(
            (own.ellipsoid().ln_det() - engines.ellipsoid().ln_det()).abs() < 1e-5,
            "{plain:?}"
        );
        assert!(largest_gap(own.weights(), engines.weights()) < 1e-6, "{plain:?}");
    }
}

fn a_low_rank_needs_few_samples_and_ignores_a_loud_one<T: Scalar>() {
    let (dim, structure) = (60, Structure::LowRank { rank: 3 });
    let mut values = clutter::<T>(24, dim, 5);
    values[3..dim].iter_mut().for_each(|value| *value *= 1e3);
    let noise = |estimator: Estimator| {
        let found = fit(&estimator.zero_mean().with_structure(structure), &values, dim);
        found
            .ellipsoid()
            .scatter_entries()
            .iter()
            .step_by(dim + 1)
            .skip(3)
            .map(|own| own.re())
            .sum::<f64>()
            / 57.0
    };
    assert!(noise(Estimator::scm()) > 1e4);
    assert!((0.3..30.0).contains(&noise(Estimator::tyler())), "{}", noise(Estimator::tyler()));
    let few = Samples::new(&values[..3 * dim], dim).unwrap();
    assert!(Estimator::tyler().zero_mean().with_structure(structure).fit(&few).is_err());
}

fn a_target_among_few_samples_loses_its_weight<T: Scalar>() {
    for seed in 0..60 {
        let mut values = white::<T>(20, 24, seed);
        values[..24].iter_mut().for_each(|value| *value += T::from(5.0));
        for plain in in_both_locations([Estimator::tyler(), Estimator::huber(0.95)]) {
            assert!(fit(&plain.with_loading(3.0), &values, 24).weights()[0] < 0.3);
        }
    }
}
