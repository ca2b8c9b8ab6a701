//! Batches, threads and cancellation.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use mest_core::{Amount, Control, Estimator, FitError, Samples, Scalar, Stack, Structure, Target};

use crate::data::{all_estimators, fit, fit_gap, heavy};

in_both_fields!(a_batch_equals_its_single_fits, neighbours_change_no_bit, threads_change_no_bit);

fn estimators() -> Vec<Estimator> {
    let constrained = [
        Estimator::tyler().with_shrinkage(Amount::Auto, Target::Identity),
        Estimator::huber(0.8).with_shrinkage(Amount::Fixed(0.2), Target::Diagonal),
        Estimator::student(4.0).with_structure(Structure::Persymmetric),
        Estimator::tyler().zero_mean().with_structure(Structure::LowRank { rank: 1 }),
    ];
    [all_estimators(), constrained.to_vec()].concat()
}

fn a_batch_equals_its_single_fits<T: Scalar>() {
    for (dim, count) in [(3, 25), (10, 70), (26, 90)] {
        let values = heavy::<T>(11 * count, dim, 1);
        for estimator in estimators() {
            let batch = estimator.fit_batch(&Stack::new(&values, count, dim).unwrap()).unwrap();
            assert_eq!(batch.len(), 11);
            for (batched, values) in batch.into_iter().zip(values.chunks(count * dim)) {
                let gap = fit_gap(&batched.unwrap(), &fit(&estimator, values, dim));
                assert!(gap < 1e-5, "{estimator:?} at {dim} × {count}: {gap:e}");
            }
        }
    }
}

fn neighbours_change_no_bit<T: Scalar>() {
    let mut values = heavy::<T>(13 * 70, 4, 2);
    values[2 * 280 + 5] = T::from(f64::INFINITY);
    values[5 * 280..6 * 280].chunks_mut(4).for_each(|row| row[3] = row[0] + row[1]);
    let sizes = [70, 9, 33, 3, 0, 41, 70, 11, 64, 65, 20, 8, 50];
    let problems: Vec<_> = values
        .chunks(280)
        .zip(sizes)
        .map(|(rows, size)| Samples::new(&rows[..4 * size], 4).unwrap())
        .collect();
    for estimator in estimators() {
        for (together, index) in estimator.fit_batch(&problems[..]).unwrap().into_iter().zip(0..) {
            let alone = estimator.fit_batch(&problems[index..=index]).unwrap().remove(0);
            let describe = |error: FitError| error.to_string();
            assert_eq!(
                together.map_err(describe),
                alone.map_err(describe),
                "{estimator:?}, problem {index}"
            );
        }
    }
    let results = Estimator::tyler().fit_batch(&problems[..]).unwrap();
    assert!(matches!(results[2], Err(FitError::NotFinite { row: 1, column: 1, .. })));
    assert!(matches!(results[3], Err(FitError::TooFewSamples { samples: 3, .. })));
    assert!(matches!(results[4], Err(FitError::Empty)));
    assert_eq!(results[5].as_ref().unwrap().rank(), 3);
}

fn threads_change_no_bit<T: Scalar>() {
    let values = heavy::<T>(30_000, 12, 3);
    for estimator in [Estimator::tyler(), Estimator::student_auto(), Estimator::mcd()] {
        let run = |threads| {
            let stack = Stack::new(&values[..12 * 12_000], 60, 12).unwrap();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let batch = estimator.fit_batch(&stack).unwrap().into_iter().map(Result::unwrap);
                batch.chain([fit(&estimator, &values, 12)]).collect::<Vec<_>>()
            })
        };
        assert!(run(1) == run(3), "{estimator:?}");
    }
}

#[test]
fn progress_counts_every_problem_and_can_cancel() {
    let values = heavy::<f64>(2500, 3, 4);
    let (stack, finished) = (Stack::new(&values, 25, 3).unwrap(), AtomicUsize::new(0));
    let count = |more| {
        finished.fetch_add(more, Ordering::Relaxed);
        ControlFlow::Continue(())
    };
    Estimator::tyler()
        .map_batch(&stack, &Control { progress: Some(&count), ..Control::default() }, |_, (), _| ())
        .unwrap();
    assert_eq!(finished.into_inner(), 100);

    let cancelling = Control { progress: Some(&|_| ControlFlow::Break(())), ..Control::default() };
    assert!(matches!(
        Estimator::tyler().map_batch(&stack, &cancelling, |_, (), _| ()),
        Err(FitError::Cancelled)
    ));
    assert!(matches!(
        Estimator::mm().fit_with(&Samples::new(&values, 3).unwrap(), &cancelling),
        Err(FitError::Cancelled)
    ));
}
