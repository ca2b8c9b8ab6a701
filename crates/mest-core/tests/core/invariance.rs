//! What a fit must not depend on.

use mest_core::faer::MatRef;
use mest_core::{
    Complex32, Control, Ellipsoid, Estimator, Location, Method, Samples, Scalar, Scatter,
    TylerScale, Widen,
};

use crate::data::{
    all_estimators, fit, fit_gap, heavy, in_both_locations, largest_gap, m_estimators, white,
};

in_both_fields!(
    m_and_s_estimators_are_affine_equivariant,
    units_and_overall_scale_do_not_matter,
    tylers_shape_ignores_each_samples_scale,
    joint_tyler_does_not_depend_on_its_start,
    a_warm_start_saves_sweeps,
    whole_weights_are_repetitions,
    the_memory_layout_does_not_matter,
    a_refitter_forgets_its_earlier_blocks,
);

fn m_and_s_estimators_are_affine_equivariant<T: Scalar>() {
    for (dim, seed) in [(2, 0), (5, 1), (11, 2)] {
        let (values, mixing) = (heavy::<T>(90, dim, seed), white::<T>(dim + 1, dim, seed + 10));
        let (matrix, offset) = mixing.split_at(dim * dim);
        for estimator in [m_estimators(), in_both_locations([Estimator::new(Method::S)])].concat() {
            let shift = if estimator.location == Location::Joint { 100.0 } else { 0.0 };
            let map = |row: &[T]| -> Vec<T> {
                let dot = |weights: &[T]| weights.iter().zip(row).map(|(&a, &b)| a * b).sum::<T>();
                matrix
                    .chunks(dim)
                    .zip(offset)
                    .map(|(weights, &offset)| dot(weights) + offset * shift)
                    .collect()
            };
            let mapped: Vec<T> = values.chunks(dim).flat_map(map).collect();
            let (before, after) = (fit(&estimator, &values, dim), fit(&estimator, &mapped, dim));
            assert!(
                largest_gap(before.squared_distances(), after.squared_distances()) < 1e-5,
                "{estimator:?}"
            );
            assert!(
                after.ellipsoid().squared_distance(&map(before.location())) < 1e-11,
                "{estimator:?}"
            );
        }
    }
}

fn units_and_overall_scale_do_not_matter<T: Scalar>() {
    let values = heavy::<T>(120, 5, 4);
    for estimator in all_estimators() {
        let plain = fit(&estimator, &values, 5);
        for units in [[1e-12, 1e12, 1.0, 1e-5, 1e7], [1e150; 5], [1e-150; 5]] {
            let scaled: Vec<T> = values
                .iter()
                .zip(units.iter().cycle())
                .map(|(&value, &unit)| value * unit)
                .collect();
            let scaled = fit(&estimator, &scaled, 5);
            assert!(
                largest_gap(plain.squared_distances(), scaled.squared_distances()) < 1e-6,
                "{estimator:?}"
            );
            for (i, j) in [(0, 0), (1, 0), (4, 2)] {
                let error =
                    scaled.scatter()[(i, j)] / units[i] / units[j] - plain.scatter()[(i, j)];
                assert!(error.norm_sqr() < 1e-12, "{estimator:?} in units {units:?}");
            }
        }
    }
}

fn tylers_shape_ignores_each_samples_scale<T: Scalar>() {
    let estimator = Estimator::tyler().zero_mean().with_tyler_scale(TylerScale::Trace);
    let values = heavy::<T>(60, 4, 6);
    for decades in [1, 8, 50] {
        let factor =
            |row: usize| 10_f64.powi((row * 37 % (2 * decades + 1)) as i32 - decades as i32);
        let scaled: Vec<T> =
            values.iter().enumerate().map(|(index, &value)| value * factor(index / 4)).collect();
        assert!(
            fit_gap(&fit(&estimator, &values, 4), &fit(&estimator, &scaled, 4)) < 1e-8,
            "{decades} decades"
        );
    }
}

fn joint_tyler_does_not_depend_on_its_start<T: Scalar>() {
    for (dim, count) in [
        (1, 3),
        (1, 4),
        (1, 50),
        (2, 6),
        (2, 10),
        (2, 40),
        (3, 9),
        (5, 15),
        (2, 20),
        (6, 20),
        (10, 12),
        (10, 30),
        (20, 56),
    ] {
        for seed in 0..60 {
            let values = heavy::<T>(count, dim, seed);
            let cold = fit(&Estimator::tyler(), &values, dim);
            // Starts on a sample are the ones most likely to stay there.
            for row in values.chunks(dim).take(6) {
                let start = Ellipsoid::new(row, &Scatter::identity(dim)).unwrap();
                let warm = Estimator::tyler()
                    .fit(&Samples::new(&values, dim).unwrap().with_start(&start))
                    .unwrap();
                assert!(
                    fit_gap(&cold, &warm) < 1e-5,
                    "{dim} × {count}, seed {seed}: {}",
                    fit_gap(&cold, &warm)
                );
            }
        }
    }
}

fn a_warm_start_saves_sweeps<T: Scalar>() {
    let values: Vec<T> = heavy::<T>(200, 7, 1)
        .into_iter()
        .map(|value| value * 3.0 + T::from_parts(5.0, -2.0))
        .collect();
    for estimator in
        [Estimator::huber(0.9), Estimator::student(2.0), Estimator::tyler().zero_mean()]
    {
        let cold = fit(&estimator, &values, 7);
        let warm =
            estimator.fit(&Samples::new(&values, 7).unwrap().with_start(cold.ellipsoid())).unwrap();
        assert!(fit_gap(&cold, &warm) < 1e-7);
        assert!(warm.iterations() <= 2, "{} sweeps after {}", warm.iterations(), cold.iterations());
    }
}

fn whole_weights_are_repetitions<T: Scalar>() {
    let mut values = heavy::<T>(90, 3, 9);
    let weights: Vec<f64> = (0..90).map(|row| f64::from(row % 3)).collect();
    let repeated: Vec<T> = values
        .chunks(3)
        .zip(&weights)
        .flat_map(|(row, &weight)| row.repeat(weight as usize))
        .collect();
    values[0] = T::from(f64::NAN);
    for estimator in all_estimators() {
        let samples = [Samples::new(&values, 3).unwrap().with_weights(&weights)];
        let expected = fit(&estimator, &repeated, 3);
        for weighted in
            [estimator.fit(&samples[0]), estimator.fit_batch(&samples[..]).unwrap().remove(0)]
        {
            let weighted = weighted.unwrap();
            assert!(fit_gap(&weighted, &expected) < 1e-6, "{estimator:?}");
            assert!(weighted.squared_distances()[0].is_nan());
            let unused = expected.ellipsoid().squared_distance(&values[9..12]);
            assert!((weighted.squared_distances()[3] / unused - 1.0).abs() < 1e-5);
        }
    }
}

fn the_memory_layout_does_not_matter<T: Scalar>() {
    let values = heavy::<T>(700, 6, 2);
    let by_column = MatRef::from_row_major_slice(&values, 700, 6).to_owned();
    let strided = Estimator::tyler().fit(&Samples::from(by_column.as_ref())).unwrap();
    assert_eq!(strided, fit(&Estimator::tyler(), &values, 6));
}

fn single_precision_is_widened<T: Scalar, E: Widen<Wide = T>>() {
    let singles: Vec<E> = heavy::<T>(700, 6, 2).into_iter().map(E::narrow).collect();
    let doubles: Vec<T> = singles.iter().map(|value| value.widen()).collect();
    let found = Estimator::tyler().fit(&Samples::widening(&singles, 6).unwrap()).unwrap();
    assert_eq!(found, fit(&Estimator::tyler(), &doubles, 6));
    let (location, scatter) = found.ellipsoid().to_vecs::<E>();
    assert_eq!(location[5], E::narrow(found.location()[5]));
    assert_eq!(scatter[6 + 4], E::narrow(found.scatter()[(1, 4)]));
}

#[test]
fn single_precision_gives_the_fit_of_the_same_values() {
    single_precision_is_widened::<_, f32>();
    single_precision_is_widened::<_, Complex32>();
}

#[test]
fn a_closure_is_a_weight() {
    let values = heavy::<f64>(90, 3, 1);
    let closure = fit(&Estimator::custom(|t: f64| 8.0 / (t + 5.0)), &values, 3);
    assert!(fit_gap(&closure, &fit(&Estimator::student(5.0), &values, 3)) < 1e-7);
}

fn a_refitter_forgets_its_earlier_blocks<T: Scalar>() {
    let mut flat = heavy::<T>(70, 4, 0);
    flat.iter_mut().step_by(4).for_each(|value| *value = T::default());
    let blocks =
        [heavy(90, 4, 1), flat, vec![T::from(f64::NAN); 80], heavy(2, 4, 2), heavy(40, 4, 3)];
    for estimator in all_estimators() {
        let mut fitter = estimator.refitter(4, &Control::sequential()).unwrap();
        for block in &blocks {
            let samples = Samples::new(block, 4).unwrap();
            let expected = estimator.fit(&samples).map_err(|error| error.to_string());
            assert_eq!(fitter.fit(&samples).cloned().map_err(|error| error.to_string()), expected);
            assert_eq!(fitter.last(), expected.as_ref().ok());
        }
        let (last, samples) =
            (fitter.last().unwrap().clone(), Samples::new(&blocks[0], 4).unwrap());
        let warm = estimator.fit(&samples.clone().with_start(last.ellipsoid())).unwrap();
        assert_eq!(fitter.refit(&samples).unwrap(), &warm);
        assert!(fitter.refit(&Samples::new(&blocks[0], 3).unwrap()).is_err());
    }
}
