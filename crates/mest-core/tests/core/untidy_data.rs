//! Singular, ill-conditioned and dirty data gives the right fit.

use mest_core::{Amount, Control, Estimator, Samples, Scalar, Screened, Stack, Target};

use crate::data::{all_estimators, fit, fit_gap, heavy, largest_gap, m_estimators, white};

in_both_fields!(
    a_dependent_column_changes_no_distance,
    rounding_to_f32_does_not_hide_a_subspace,
    poor_conditioning_is_not_rank_deficiency,
    rescaled_single_precision_does_not_hide_a_subspace,
    a_small_direction_beside_a_time_axis_stays,
    a_stated_rank_is_used,
    huge_outliers_cost_no_digits,
    the_largest_number_pulls_as_any_far_value_does,
    gross_rows_do_not_set_students_nu,
    missing_rows_are_left_out_and_spikes_count_once,
    ordinary_repeats_stay,
);

fn to_single<T: Scalar>(value: T) -> T {
    T::from_parts(f64::from(value.re() as f32), f64::from(value.im() as f32))
}

fn a_dependent_column_changes_no_distance<T: Scalar>() {
    let values = heavy::<T>(150, 3, 1);
    let extras: [fn(&[T]) -> T; 2] =
        [|_| T::default(), |row| row[0] * 1e6 - row[2] * T::from_parts(2e6, 1e6)];
    for extra in extras {
        let widened: Vec<T> =
            values.chunks(3).flat_map(|row| [row[0], extra(row), row[1], row[2]]).collect();
        for estimator in m_estimators() {
            let (plain, singular) = (fit(&estimator, &values, 3), fit(&estimator, &widened, 4));
            assert_eq!(singular.rank(), 3);
            assert!(
                largest_gap(plain.squared_distances(), singular.squared_distances()) < 1e-6,
                "{estimator:?}"
            );
            assert!((singular.scatter()[(3, 0)] - plain.scatter()[(2, 0)]).norm_sqr() < 1e-12);
            assert!((singular.location()[2] - plain.location()[1]).norm_sqr() < 1e-12);

            let mut new = widened[..8].to_vec();
            new[5] += T::from(100.0);
            let distances =
                singular.ellipsoid().squared_distances(&Samples::new(&new, 4).unwrap()).unwrap();
            assert!((distances[0] / plain.squared_distances()[0] - 1.0).abs() < 1e-6);
            assert_eq!(distances[1], f64::INFINITY);
        }
    }
}

fn rounding_to_f32_does_not_hide_a_subspace<T: Scalar>() {
    let reference = |row: &[T]| -> Vec<T> {
        let mean = to_single(row.iter().map(|&value| to_single(value * 1e-5)).sum::<T>() / 16.0);
        row.iter().map(|&value| to_single(to_single(value * 1e-5) - mean)).collect()
    };
    let values: Vec<T> = heavy::<T>(400, 16, 2).chunks(16).flat_map(reference).collect();
    for estimator in all_estimators() {
        let fit = fit(&estimator, &values[..300 * 16], 16);
        assert_eq!(fit.rank(), 15, "{estimator:?}");
        let unseen = fit
            .ellipsoid()
            .squared_distances(&Samples::new(&values[300 * 16..], 16).unwrap())
            .unwrap();
        assert!(unseen.iter().all(|distance| distance.is_finite()));
    }
}

fn poor_conditioning_is_not_rank_deficiency<T: Scalar>() {
    let values = white::<T>(500, 6, 3);
    for (smallest, single, allowed) in
        [(1e-6_f64, false, 1e-6), (1e-9, false, 1e-4), (1e-4, true, 1e-2)]
    {
        // Shrinks the axes geometrically, and mixes them by a Householder reflection.
        let distort = |row: &[T]| -> Vec<T> {
            let shrunk: Vec<T> = (0..6).map(|j| row[j] * smallest.powf(j as f64 / 5.0)).collect();
            let along = shrunk.iter().copied().sum::<T>() / 3.0;
            shrunk
                .iter()
                .map(|&value| if single { to_single(value - along) } else { value - along })
                .collect()
        };
        let distorted: Vec<T> = values.chunks(6).flat_map(distort).collect();
        for estimator in m_estimators() {
            let fitted = fit(&estimator, &distorted, 6);
            assert_eq!(fitted.rank(), 6);
            let gap = largest_gap(
                fitted.squared_distances(),
                fit(&estimator, &values, 6).squared_distances(),
            );
            assert!(gap < allowed, "{estimator:?} at {smallest:e}: {gap:e}");
        }
    }
}

fn huge_outliers_cost_no_digits<T: Scalar>() {
    let with_outliers = |size: f64| {
        let mut values = heavy::<T>(300, 4, 4);
        values.chunks_mut(4).step_by(20).flatten().for_each(|value| *value *= size);
        values
    };
    for estimator in [
        Estimator::tyler(),
        Estimator::huber(0.9),
        Estimator::student(3.0),
        Estimator::mcd(),
        Estimator::mm(),
    ] {
        let gap = fit_gap(
            &fit(&estimator, &with_outliers(1e10), 4),
            &fit(&estimator, &with_outliers(1e100), 4),
        );
        assert!(gap < 1e-7, "{estimator:?}: {gap:e}");
    }
}

fn the_largest_number_pulls_as_any_far_value_does<T: Scalar>() {
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Auto, Target::Diagonal);
    let robust = all_estimators().into_iter().filter(|estimator| estimator.method.is_robust());
    for estimator in robust.chain([shrunk]) {
        for (unit, gross) in [(1.0, f64::MAX), (1.0, 1e160), (1e-120, 1e60), (1e100, f64::MAX)] {
            let with = |size: f64| {
                let mut values: Vec<T> = white::<T>(200, 4, 7).iter().map(|&z| z * unit).collect();
                (values[1], values[8], values[10]) = (T::from(size), T::from(-size), T::from(size));
                values
            };
            let (far, values) = (fit(&estimator, &with(1e15 * unit), 4), with(gross));
            let batch = estimator.fit_batch(&Stack::new(&values, 200, 4).unwrap()).unwrap();
            for found in [&fit(&estimator, &values, 4), batch[0].as_ref().unwrap()] {
                assert!(fit_gap(found, &far) < 1e-6, "{estimator:?} with {gross:e}");
                let distances = found.squared_distances();
                assert_eq!([distances[0], distances[2]], [f64::INFINITY; 2]);
                assert!(largest_gap(&distances[3..], &far.squared_distances()[3..]) < 1e-5);
            }
        }
    }
}

fn gross_rows_do_not_set_students_nu<T: Scalar>() {
    for clean in [white::<T>(200, 4, 8), heavy::<T>(200, 4, 8)] {
        for (rows, size) in [(1, 1e4), (1, 1e10), (8, 1e10), (3, 1e80)] {
            let mut values = clean.clone();
            values[..4 * rows].iter_mut().for_each(|value| *value *= size);
            let [found, rest] = [&values[..], &clean[4 * rows..]]
                .map(|values| fit(&Estimator::student_auto(), values, 4));
            assert!(fit_gap(&found, &rest) < 1e-6, "{rows} rows at {size:e}: {:?}", found.nu());
            assert_eq!(found.weights()[..rows], vec![0.0; rows]);
        }
    }
}

/// Rows of 16 variables that span 12 dimensions.
fn mixed<T: Scalar>(count: usize) -> Vec<T> {
    let (sources, mixing) = (white::<T>(count, 12, 9), white::<T>(16, 12, 10));
    let dot = |row: &[T], weights: &[T]| row.iter().zip(weights).map(|(&a, &b)| a * b).sum::<T>();
    sources
        .chunks(12)
        .flat_map(|row| mixing.chunks(12).map(move |weights| dot(row, weights)))
        .collect()
}

fn rescaled_single_precision_does_not_hide_a_subspace<T: Scalar>() {
    for count in [60, 600, 3000] {
        for (before, unit, after) in [(0.0, 1e-5, 0.0), (0.0, 0.3048, 27.3), (300.0, 1.8, -540.0)] {
            let stored = mixed::<T>(count).into_iter().map(|z| to_single(z + T::from(before)));
            let converted = stored
                .zip((1..=16).cycle())
                .map(|(value, column)| (value * unit + T::from(after)) / f64::from(column).sqrt());
            let found = fit(&Estimator::tyler(), &converted.collect::<Vec<T>>(), 16);
            assert_eq!(found.rank(), 12, "{count} rows, {before}, {unit}, {after}");
        }
    }
}

fn a_small_direction_beside_a_time_axis_stays<T: Scalar>() {
    let noise = white::<T>(5000, 2, 11);
    let rows = (0..).zip(noise.chunks(2)).flat_map(|(step, noise)| {
        let time = T::from(f64::from(step) / 4999.0);
        [time, time + noise[0] * 1e-8, noise[1]]
    });
    assert_eq!(fit(&Estimator::huber(0.9), &rows.collect::<Vec<T>>(), 3).rank(), 3);
}

fn a_stated_rank_is_used<T: Scalar>() {
    let exact = mixed::<T>(600);
    let mut noisy: Vec<T> = exact
        .iter()
        .zip(white::<T>(600, 16, 12))
        .map(|(&value, noise)| value + noise * 1e-3)
        .collect();
    for estimator in all_estimators().into_iter().filter(|own| !own.method.searches_subsets()) {
        let found = fit(&estimator.clone().with_rank(12), &noisy, 16);
        let expected = fit(&estimator, &exact, 16);
        assert_eq!(found.rank(), 12);
        assert!(largest_gap(found.squared_distances(), expected.squared_distances()) < 0.01);
    }
    assert_eq!(fit(&Estimator::tyler().with_rank(12), &noisy[..14 * 16], 16).rank(), 12);
    noisy[5] += T::from(1.0);
    let broken = fit(&Estimator::mcd().with_rank(12), &noisy, 16);
    assert!(broken.squared_distances()[0].is_infinite());
    assert!(broken.squared_distances()[1..].iter().all(|distance| distance.is_finite()));

    let single: Vec<T> = exact.iter().copied().map(to_single).collect();
    assert_eq!(fit(&Estimator::scm().with_rank(16), &single, 16).rank(), 16);
    let refused = Estimator::scm().with_rank(13).fit(&Samples::new(&exact, 16).unwrap());
    assert!(refused.unwrap_err().to_string().contains("at most 12"));
}

fn screened<T: Scalar>(estimator: &Estimator, values: &[T], dim: usize) -> Screened<T> {
    estimator.fit_screened(&Samples::new(values, dim).unwrap(), &Control::default()).unwrap()
}

fn missing_rows_are_left_out_and_spikes_count_once<T: Scalar>() {
    let clean = white::<T>(500, 6, 5);
    for (count, fill) in [(10, -9999.0), (50, 0.0), (900, -3.4e38)] {
        let missing = vec![T::from(f64::NAN); 6];
        let values = [clean.clone(), missing, vec![T::from(fill); 6 * count]].concat();
        let once = [clean.clone(), vec![T::from(fill); 6]].concat();
        for estimator in [Estimator::tyler(), Estimator::student_auto(), Estimator::mm()] {
            let Screened { fit: fitted, missing, fills, .. } = screened(&estimator, &values, 6);
            assert_eq!(missing, [500]);
            assert_eq!((fills.len(), &fills[0].rows), (1, &(501..501 + count).collect()));
            assert!(fit_gap(&fitted, &fit(&estimator, &once, 6)) < 1e-6, "{estimator:?}, {fill}");
        }
        assert_eq!(screened(&Estimator::scm(), &values, 6).fit.samples_used(), 500 + count);
        let kept = Samples::new(&values, 6).unwrap().keeping_repeats(true);
        assert!(kept.spikes().is_empty());
    }
}

fn ordinary_repeats_stay<T: Scalar>() {
    let clean = white::<T>(2000, 2, 6);
    let discrete: Vec<T> = clean
        .iter()
        .map(|value| T::from_parts((2.0 * value.re()).round(), (2.0 * value.im()).round()))
        .collect();
    let a_few_zeros = [clean.clone(), vec![T::default(); 2 * 5]].concat();
    for values in [clean.repeat(2), discrete, a_few_zeros] {
        let screened = screened(&Estimator::tyler(), &values, 2);
        assert_eq!((screened.fills.len(), screened.fit.samples_used()), (0, values.len() / 2));
    }
}

#[test]
fn a_total_that_was_rounded_for_export_lowers_the_rank() {
    let rows = white::<f64>(500, 2, 8);
    let exact = rows.chunks(2).map(|row| [50.0 + 10.0 * row[0], 20.0 + 5.0 * row[1]]);
    let exact: Vec<f64> = exact.flat_map(|[a, b]| [a, b, a + b]).collect();
    for digits in [2, 4, 6, 8, 10] {
        let decimals = exact.iter().map(|value| format!("{value:.digits$}"));
        let significant = exact.iter().map(|value| format!("{value:.0$e}", digits + 2));
        for texts in [decimals.collect::<Vec<_>>(), significant.collect()] {
            let values: Vec<f64> = texts.iter().map(|text| text.parse().unwrap()).collect();
            let fitted = fit(&Estimator::mcd(), &values, 3);
            assert_eq!(fitted.rank(), 2, "{}", texts[0]);
            assert!(fitted.squared_distances().iter().all(|&distance| distance < 25.0));
        }
    }
}
