//! MCD, S and MM.

use ces_models::Law;
use mest_core::faer::MatRef;
use mest_core::{Estimator, Method, Samples, Scalar, Scatter, Stack};

use crate::data::{draw, fit, fit_gap, heavy, in_both_locations, toeplitz, white};
use crate::naive::{self, Estimate};

in_both_fields!(
    they_are_consistent_at_the_gaussian,
    a_distant_third_of_the_samples_ranks_first,
    they_fit_twice_as_many_samples_as_variables,
    fits_are_the_moments_under_their_weights,
    mm_has_its_stated_efficiency,
    mcd_finds_what_exhaustive_search_finds,
    mcd_has_a_mean_variance_of_one_on_few_samples,
    the_support_fraction_sets_the_subset,
);

fn estimators() -> [Estimator; 3] {
    [Estimator::mcd(), Estimator::new(Method::S), Estimator::mm()]
}

fn they_are_consistent_at_the_gaussian<T: Scalar>() {
    let (dim, count) = (3, 100_000);
    let values = draw(Law::Gaussian, toeplitz::<T>(dim), count, 1);
    for estimator in in_both_locations(estimators()) {
        let fit = fit(&estimator, &values, dim);
        // None is less than a third as efficient as the sample covariance, whose variance is 2/K.
        let allowed = 4.0 * (6.0 / count as f64).sqrt();
        for (&entry, &expected) in
            fit.ellipsoid().scatter_entries().iter().zip(toeplitz::<T>(dim).as_slice())
        {
            assert!(
                (entry - expected).norm_sqr().sqrt() < allowed,
                "{estimator:?}: {entry} for {expected}"
            );
        }
    }
}

fn a_distant_third_of_the_samples_ranks_first<T: Scalar>() {
    for dim in [1, 2, 5, 10, 20] {
        for (seed, scatter) in (0..).zip([Scatter::identity(dim), toeplitz(dim)]) {
            let mut values = draw::<T>(Law::Gaussian, scatter, 30 * dim, seed);
            values.chunks_mut(dim).step_by(3).flatten().for_each(|value| *value += T::from(20.0));
            for estimator in estimators() {
                let fit = fit(&estimator, &values, dim);
                let nearest_outlier =
                    fit.squared_distances().iter().copied().step_by(3).fold(f64::MAX, f64::min);
                let beyond = fit
                    .squared_distances()
                    .iter()
                    .filter(|&&distance| distance >= nearest_outlier)
                    .count();
                assert_eq!(beyond, 10 * dim, "{estimator:?} in {dim} variables");
            }
        }
    }
}

fn they_fit_twice_as_many_samples_as_variables<T: Scalar>() {
    for dim in [2, 3, 5, 10, 25] {
        let values = white::<T>(40 * 2 * dim, dim, 2);
        for estimator in in_both_locations(estimators()) {
            for result in estimator.fit_batch(&Stack::new(&values, 2 * dim, dim).unwrap()).unwrap()
            {
                assert_eq!(
                    result.unwrap_or_else(|error| panic!("{estimator:?} in {dim}: {error}")).rank(),
                    dim
                );
            }
        }
    }
}

fn fits_are_the_moments_under_their_weights<T: Scalar>() {
    let (dim, count) = (4, 150);
    let values = draw::<T>(Law::contaminated(0.2), toeplitz(dim), count, 3);
    let [mcd, s, mm] = estimators().map(|estimator| fit(&estimator, &values, dim));
    for fit in [&mcd, &s, &mm] {
        let estimate = Estimate::of(fit);
        assert!(estimate.location_residual(&values, fit.weights()) < 2e-9);
        // MCD's factor for consistency is part of its weights.
        assert!(estimate.scatter_residual(&values, fit.weights()) < 2e-9);
    }
    let top = mcd.weights().iter().copied().fold(0.0, f64::max);
    assert!(mcd.weights().iter().all(|&weight| weight == 0.0 || weight == top));
    assert!((mm.ellipsoid().ln_det() - s.ellipsoid().ln_det()).abs() < 1e-8);

    // √w falls linearly to zero at the cutoff c, and the mean of 1 − (1 − t/c)³ is the breakdown point.
    let (t, w) = (Estimate::of(&s).distances(&values), s.weights());
    let [i, j] = [0, 1].map(|nth| (0..count).filter(|&row| w[row] > 0.0).nth(nth).unwrap());
    let cutoff = (t[i] * w[j].sqrt() - t[j] * w[i].sqrt()) / (w[j].sqrt() - w[i].sqrt());
    let level =
        t.iter().map(|t| 1.0 - (1.0 - t / cutoff).max(0.0).powi(3)).sum::<f64>() / count as f64;
    assert!((level - (1.0 - dim as f64 / count as f64) / 2.0).abs() < 1e-7, "{level}");
    assert!(naive::median(&t) < cutoff);
}

fn mm_has_its_stated_efficiency<T: Scalar>() {
    let (dim, count, trials) = (3, 400, 500);
    let values = white::<T>(count * trials, dim, 4);
    let squared_error = |estimator: Estimator| {
        let fits = estimator
            .zero_mean()
            .with_tolerance(1e-4)
            .fit_batch(&Stack::new(&values, count, dim).unwrap())
            .unwrap();
        let identity = Scatter::<T>::identity(dim);
        fits.iter()
            .map(|fit| {
                naive::shape_error(
                    fit.as_ref().unwrap().ellipsoid().scatter_entries(),
                    identity.as_slice(),
                )
                .powi(2)
            })
            .sum::<f64>()
    };
    let efficiency = squared_error(Estimator::scm())
        / squared_error(Estimator::new(Method::Mm { efficiency: 0.9 }));
    // The paired ratio has a standard error of 2·√(0.1/(5·trials)) = 0.013.
    assert!((efficiency - 0.9).abs() < 0.05, "{efficiency}");
}

/// The smallest log-determinant of any `size` rows, from all subsets.
fn least_ln_det<T: Scalar>(values: &[T], dim: usize, size: usize, located: bool) -> f64 {
    let subsets =
        (0_u32..1 << (values.len() / dim)).filter(|bits| bits.count_ones() == size as u32);
    let ln_det = |bits: u32| {
        let rows = values.chunks(dim).enumerate().filter(|(row, _)| bits >> row & 1 == 1);
        let mut rows: Vec<Vec<T>> = rows.map(|(_, row)| row.to_vec()).collect();
        let ones = vec![1.0; size];
        if located {
            let mean = naive::weighted_mean(&rows, &ones);
            rows.iter_mut().for_each(|row| row.iter_mut().zip(&mean).for_each(|(z, &m)| *z -= m));
        }
        let moments = naive::weighted_moments(&rows, &ones).concat();
        Scatter::new(MatRef::from_row_major_slice(&moments, dim, dim)).unwrap().ln_det()
    };
    subsets.map(ln_det).fold(f64::INFINITY, f64::min)
}

fn mcd_finds_what_exhaustive_search_finds<T: Scalar>() {
    for seed in 0..60 {
        let (dim, count) = (1 + seed % 4, 11 + seed % 5);
        let mut values = heavy::<T>(count, dim, seed as u64);
        // Up to three rows in a tight cluster, which masks itself from the deterministic starts.
        values[..seed / 15 * dim].iter_mut().for_each(|value| *value = *value * 0.1 + T::from(2.0));
        for estimator in in_both_locations([Estimator::mcd()]) {
            let least =
                least_ln_det(&values, dim, (count + dim).div_ceil(2), estimator.is_located());
            let found = fit(&estimator, &values, dim).raw_ln_det().unwrap();
            assert!(
                (found - least).abs() < 1e-8,
                "seed {seed}, {estimator:?}: {found} for {least}"
            );
        }
    }
}

/// But for 20 × 2, none of these sizes is among those that the factor was fitted to.
fn mcd_has_a_mean_variance_of_one_on_few_samples<T: Scalar>() {
    let cases =
        [(20, 2, 0.5), (12, 1, 0.5), (25, 5, 0.5), (38, 5, 0.8), (60, 12, 0.5), (15, 3, 1.0)];
    for (count, dim, fraction) in cases {
        let trials = 100_000 / (count * dim * T::FIELD.parts());
        let values = white::<T>(trials * count, dim, 5);
        for estimator in in_both_locations([Estimator::mcd().with_support_fraction(fraction)]) {
            let fits = estimator.fit_batch(&Stack::new(&values, count, dim).unwrap()).unwrap();
            let traces = fits.into_iter().map(|fit| {
                let fit = fit.unwrap();
                (0..dim).map(|i| fit.scatter()[(i, i)].re()).sum::<f64>()
            });
            let mean = traces.sum::<f64>() / (trials * dim) as f64;
            // Within the factor's stated accuracy. The mean's standard error is about 0.007.
            assert!((mean - 1.0).abs() < 0.035, "{estimator:?} at {count} × {dim}: {mean}");
        }
    }
}

fn the_support_fraction_sets_the_subset<T: Scalar>() {
    let values = heavy::<T>(14, 2, 6);
    for (fraction, size) in [(0.5, 8), (0.75, 10), (0.9, 12), (1.0, 14)] {
        let found = fit(&Estimator::mcd().with_support_fraction(fraction), &values, 2);
        let least = least_ln_det(&values, 2, size, true);
        assert!((found.raw_ln_det().unwrap() - least).abs() < 1e-8, "{fraction}");
    }
    let ignored = fit(&Estimator::mm().with_support_fraction(0.9), &values, 2);
    assert_eq!(fit_gap(&ignored, &fit(&Estimator::mm(), &values, 2)), 0.0);
    let refused =
        Estimator::mcd().with_support_fraction(0.4).fit(&Samples::new(&values, 2).unwrap());
    assert!(refused.unwrap_err().to_string().contains("from 0.5 to 1"));
}
