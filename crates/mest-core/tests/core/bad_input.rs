//! Bad input gets an error that names its cause.

use mest_core::{Amount, Estimator, FitError, Samples, Scalar, Structure, Target};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::data::{all_estimators, fit, fit_gap, heavy, white};

in_both_fields!(
    bad_data_is_named,
    invalid_options_are_named,
    the_last_iterate_is_kept,
    zero_samples_are_counted,
    ties_are_named,
    every_flag_at_fault_is_named,
    no_fit_rests_on_rounding,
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
        (Estimator::tyler().with_rank(0), "from 1 to the 4"),
        (Estimator::tyler().with_rank(5), "from 1 to the 4"),
        (
            Estimator::tyler().with_rank(3).with_shrinkage(Amount::Auto, Target::Diagonal),
            "combined",
        ),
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
            matches!(flagged, FitError::TiedColumn { column: 2, count: 190, samples: 200, .. }),
            "{estimator:?}: {flagged}"
        );
        let filled = error(&estimator, &changed(130, &|row| row.fill(T::from(0.5))), 4);
        assert!(
            matches!(filled, FitError::RepeatedRow { row: 0, count: 130, samples: 200 }),
            "{estimator:?}: {filled}"
        );
        let flat = error(&estimator, &changed(190, &|row| row[3] = row[0] - row[1]), 4);
        assert!(
            matches!(&flat, FitError::RelatedColumns { columns } if columns == &[0, 1, 3]),
            "{estimator:?}: {flat}"
        );
    }
}

/// Two continuous columns, and then a flag for each share of zeros.
fn with_flags<T: Scalar>(count: usize, zeros: &[f64], seed: u64) -> Vec<T> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let continuous = white::<T>(count, 2, seed);
    let rows = continuous.chunks(2).map(|row| {
        let flags = zeros.iter().map(|&share| T::from(f64::from(!rng.random_bool(share))));
        row.iter().copied().chain(flags).collect::<Vec<T>>()
    });
    rows.flatten().collect()
}

fn every_flag_at_fault_is_named<T: Scalar>() {
    let values = with_flags::<T>(1000, &[0.6, 0.97, 0.93, 0.78], 3);
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Fixed(0.1), Target::Diagonal);
    // Tyler bears ties in 1 − 1/m of the samples: 78% are too many only once two columns are gone.
    let cases = [
        (Estimator::tyler(), vec![3, 4, 5]),
        (shrunk, vec![3, 4, 5]),
        (Estimator::mcd(), vec![3, 4, 5, 2]),
        (Estimator::mcd().with_support_fraction(0.85), vec![3, 4]),
        (Estimator::mm(), vec![3, 4, 5, 2]),
    ];
    for (estimator, expected) in cases {
        let found = error(&estimator, &values, 6);
        let FitError::TiedColumn { column, others, .. } = &found else { panic!("{found}") };
        let named: Vec<_> =
            [*column].into_iter().chain(others.iter().map(|tie| tie.column)).collect();
        assert_eq!(named, expected, "{estimator:?}");
        let rest = values.iter().enumerate().filter(|(at, _)| !named.contains(&(at % 6)));
        let (rest, dim): (Vec<T>, _) = (rest.map(|(_, &value)| value).collect(), 6 - named.len());
        assert_eq!(fit(&estimator, &rest, dim).rank(), dim);
    }
}

fn no_fit_rests_on_rounding<T: Scalar>() {
    let shrunk = Estimator::huber(0.9).with_shrinkage(Amount::Auto, Target::Diagonal);
    for (seed, zeros) in (0..).zip([[0.52, 0.5], [0.7, 0.5], [0.62, 0.64], [0.8, 0.7], [0.95, 0.5]])
    {
        let values = with_flags::<T>(200, &zeros, seed);
        for estimator in [all_estimators(), vec![shrunk.clone()]].concat() {
            match estimator.fit(&Samples::new(&values, 4).unwrap()) {
                Ok(fit) => assert!(
                    (0..4).all(|i| fit.scatter()[(i, i)].re() > 1e-4),
                    "{estimator:?} with {zeros:?}: {:?}",
                    fit.scatter()
                ),
                Err(error) => assert!(
                    matches!(error, FitError::TiedColumn { column: 2 | 3, .. })
                        || matches!(&error, FitError::RelatedColumns { columns } if columns == &[2, 3]),
                    "{estimator:?} with {zeros:?}: {error}"
                ),
            }
        }
    }
}
