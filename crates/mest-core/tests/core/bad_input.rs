//! Bad input gets an error that names its cause.

use mest_core::{Amount, Estimator, FitError, Samples, Scalar, Structure, Target};

use crate::data::{all_estimators, fit, fit_gap, heavy, white};

in_both_fields!(
    bad_data_is_named,
    invalid_options_are_named,
    the_last_iterate_is_kept,
    zero_samples_are_counted,
    ties_are_named
);

fn error<T: Scalar>(estimator: &Estimator, values: &[T], dim: usize) -> FitError {
    estimator.fit(&Samples::new(values, dim).unwrap()).expect_err(&format!("{estimator:?}"))
}

fn bad_data_is_named<T: Scalar>() {
    let values = heavy::<T>(50, 4, 1);
    assert!(matches!(Samples::new(&values[..7], 4), Err(FitError::Shape(_))));
    for estimator in all_estimators() {
        assert!(matches!(error::<T>(&estimator, &[], 4), FitError::Empty));
        assert!(matches!(
            error(&estimator, &values[..16], 4),
            FitError::TooFewSamples { samples: 4, dim: 4, .. }
        ));
        for bad in [f64::NAN, f64::INFINITY] {
            let mut values = values.clone();
            values[4 * 25 + 2] = T::from(bad);
            assert!(matches!(
                error(&estimator, &values, 4),
                FitError::NotFinite { row: 25, column: 2, .. }
            ));
        }
        for scale in [1e200, 1e-200] {
            let scaled: Vec<T> = values.iter().map(|&value| value * scale).collect();
            assert!(
                matches!(error(&estimator, &scaled, 4), FitError::OutOfRange),
                "{estimator:?} at {scale:e}"
            );
        }
    }
    assert!(matches!(error(&Estimator::tyler(), &[T::from(2.5); 40], 4), FitError::Constant));
    let mut weights = [1.0; 50];
    weights[7] = -1.0;
    let weighted =
        Estimator::tyler().fit(&Samples::new(&values, 4).unwrap().with_weights(&weights));
    assert!(matches!(weighted, Err(FitError::InvalidWeight { row: 7, .. })));
}

fn invalid_options_are_named<T: Scalar>() {
    let values = heavy::<T>(20, 4, 1);
    let cases = [
        (Estimator::huber(1.5), "q must"),
        (Estimator::student(f64::NAN), "nu must"),
        (Estimator::student(0.1), "collapses"),
        (Estimator::tyler().with_tolerance(0.0), "tolerance"),
        (Estimator::tyler().with_known_location(&[1.0]), "known location"),
        (Estimator::tyler().with_shrinkage(Amount::Fixed(2.0), Target::Identity), "from 0 to 1"),
        (Estimator::mcd().with_shrinkage(Amount::Auto, Target::Identity), "not with MCD"),
        (Estimator::tyler().with_structure(Structure::LowRank { rank: 4 }), "rank"),
    ];
    for (estimator, words) in cases {
        let message = error(&estimator, &values, 4).to_string();
        assert!(message.contains(words), "{message}");
    }
}

fn the_last_iterate_is_kept<T: Scalar>() {
    let values = heavy::<T>(50, 4, 1);
    let FitError::NotConverged { iterations: 6, residual, last, .. } =
        error(&Estimator::tyler().with_max_iterations(6), &values, 4)
    else {
        panic!("six sweeps are too few");
    };
    let gap = fit_gap(last.get().unwrap(), &fit(&Estimator::tyler(), &values, 4));
    assert!(residual > 1e-9 && gap < 0.05, "{residual:e}, {gap:e}");
}

fn zero_samples_are_counted<T: Scalar>() {
    let (estimator, values) = (Estimator::tyler().zero_mean(), heavy::<T>(40, 3, 1));
    let padded = fit(&estimator, &[vec![T::default(); 3 * 60], values.clone()].concat(), 3);
    assert_eq!((padded.zero_samples(), padded.samples_used()), (60, 40));
    assert!(fit_gap(&padded, &fit(&estimator, &values, 3)) < 1e-8);
}

fn ties_are_named<T: Scalar>() {
    let clean = white::<T>(200, 4, 2);
    let changed = |rows: usize, change: &dyn Fn(&mut [T])| {
        let mut values = clean.clone();
        values.chunks_mut(4).take(rows).for_each(change);
        values
    };
    for estimator in
        [Estimator::tyler(), Estimator::student(1.0), Estimator::mcd(), Estimator::mm()]
    {
        let flagged = error(&estimator, &changed(190, &|row| row[2] = T::from(1.0)), 4);
        assert!(
            matches!(flagged, FitError::TiedColumn { column: 2, count: 190, samples: 200 }),
            "{estimator:?}: {flagged}"
        );
        let filled = error(&estimator, &changed(130, &|row| row.fill(T::from(0.5))), 4);
        assert!(
            matches!(filled, FitError::RepeatedRow { row: 0, count: 130, samples: 200 }),
            "{estimator:?}: {filled}"
        );
        let flat = error(&estimator, &changed(190, &|row| row[3] = row[0] - row[1]), 4);
        assert!(matches!(flat, FitError::Subspace), "{estimator:?}: {flat}");
    }
}
