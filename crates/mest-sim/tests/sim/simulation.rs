use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use ces_models::{Elliptical, Law, Scatter};
use mest_core::{Control, Estimator, FitError, Samples};
use mest_sim::{
    Accumulator, Estimate, FnSampler, Histogram, Moments, Simulation, TrialRng, trial_rng,
};
use rand::RngExt;

fn gaussian() -> Elliptical<f64> {
    Elliptical::new(Law::Gaussian, Scatter::identity(2)).unwrap()
}

#[track_caller]
fn assert_within_error(estimate: Estimate, exact: f64) {
    assert!(
        (estimate.value - exact).abs() < 4.0 * estimate.standard_error,
        "{estimate} against {exact}"
    );
}

#[test]
fn figures_and_their_errors_match_the_chi_squared_law() {
    let (law, scm, trials) = (gaussian(), Estimator::scm().zero_mean(), 100_000);
    let empty = (Moments::default(), Histogram::new(0.0..8.0, 8));
    let outcome = Simulation::new(&law, &scm, 4).accumulate(
        0..trials,
        empty,
        |(moments, histogram), trial| {
            moments.add(4.0 * trial.fit.scatter()[(1, 1)]);
            histogram.add(4.0 * trial.fit.scatter()[(1, 1)]);
        },
    );
    let (moments, histogram) = outcome.unwrap().value;
    assert_within_error(moments.mean(), 4.0);
    assert_within_error(moments.variance(), 8.0);
    // χ²(4) has the fourth central moment 384.
    let root = (trials as f64).sqrt();
    assert!((moments.mean().standard_error * root / 8f64.sqrt() - 1.0).abs() < 0.02);
    assert!((moments.variance().standard_error * root / 320f64.sqrt() - 1.0).abs() < 0.06);
    let tail = |x: f64| (1.0 + x / 2.0) * (-x / 2.0).exp();
    histogram
        .densities()
        .for_each(|(bin, density)| assert_within_error(density, tail(bin.start) - tail(bin.end)));
}

#[test]
fn merged_moments_match_two_passes() {
    let values: Vec<f64> = (0..100).map(|i| 1e6 + f64::from(i * i % 37).powi(2)).collect();
    let mut parts = [Moments::default(); 3];
    values
        .iter()
        .enumerate()
        .for_each(|(at, &value)| parts[usize::from(at > 9) + usize::from(at > 30)].add(value));
    let mut whole = Moments::default();
    parts.into_iter().for_each(|part| whole.merge(part));
    let mean = values.iter().sum::<f64>() / 100.0;
    let [variance, fourth] = [(2, 99.0), (4, 100.0)]
        .map(|(power, n)| values.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / n);
    let error = ((fourth - variance * variance * 97.0 / 99.0) / 100.0).sqrt();
    for (ours, exact) in [
        (whole.mean().value, mean),
        (whole.variance().value, variance),
        (whole.variance().standard_error, error),
    ] {
        assert!((ours / exact - 1.0).abs() < 1e-11);
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    let (law, tyler) = (gaussian(), Estimator::tyler());
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let measure = |moments: &mut Moments, trial: mest_sim::Trial<f64>| {
            moments.add(trial.fit.scatter()[(0, 1)] + trial.rng.random::<f64>())
        };
        pool.install(|| {
            Simulation::new(&law, &tyler, 20)
                .accumulate(3..10_000, Moments::default(), measure)
                .unwrap()
        })
    };
    let alone = run(1);
    assert_eq!([run(2), run(5)], [alone.clone(), alone]);
}

#[test]
fn any_trial_can_be_drawn_again_on_its_own() {
    let (law, huber) = (gaussian(), Estimator::huber(0.9));
    // One size goes through the vector lanes, and the other does not.
    for (samples, trials) in [(15, 1000..1300), (5000, 7..10)] {
        let simulation = Simulation::new(&law, &huber, samples).with_seed(9).with_cores();
        let kept = simulation
            .collect(trials.clone(), |trial| {
                (trial.index, trial.samples.to_vec(), trial.fit.scatter()[(0, 1)])
            })
            .unwrap();
        assert!(kept.value.iter().map(|trial| trial.0).eq(trials));
        for (index, drawn, entry) in kept.value {
            let mut again = vec![0.0; 2 * samples];
            law.fill(&mut trial_rng(9, index), &mut again);
            assert_eq!(again, drawn);
            assert!(
                (huber.fit(&Samples::new(&again, 2).unwrap()).unwrap().scatter()[(0, 1)] - entry)
                    .abs()
                    < 1e-7
            );
        }
    }
}

#[test]
fn failed_fits_are_counted_and_explained() {
    let (law, tyler) = (gaussian(), Estimator::tyler());
    let is_spoilt = |rng: &mut TrialRng| rng.random_bool(0.1);
    let fill = |rng: &mut TrialRng, samples: &mut [f64]| {
        let spoilt = is_spoilt(rng);
        law.fill(rng, samples);
        samples[3] *= if spoilt { f64::NAN } else { 1.0 };
    };
    let outcome = Simulation::new(&FnSampler { dim: 2, fill }, &tyler, 20)
        .with_cores()
        .collect(0..1000, |trial| trial.cores.is_none())
        .unwrap();
    let spoilt: Vec<u64> = (0..1000).filter(|&trial| is_spoilt(&mut trial_rng(0, trial))).collect();
    assert_eq!(
        (outcome.failures.count, outcome.value),
        (spoilt.len() as u64, vec![true; 1000 - spoilt.len()])
    );
    let first = outcome.failures.first.unwrap();
    assert_eq!((first.trial, first.cause.as_str()), (spoilt[0], "row 2, column 2 is NaN"));

    let hopeless = Simulation::new(&law, &tyler, 2).collect(0..10, |_| ());
    assert!(matches!(hopeless, Err(FitError::TooFewSamples { .. })));
}

#[test]
fn progress_counts_trials_and_can_cancel_an_endless_run() {
    let (law, tyler, done) = (gaussian(), Estimator::tyler(), AtomicUsize::new(0));
    let progress = |count| {
        if done.fetch_add(count, Ordering::Relaxed) < 2000 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let simulation = Simulation::new(&law, &tyler, 20)
        .with_control(&Control { progress: Some(&progress), ..Control::default() });
    assert!(simulation.accumulate(0..1001, (), |(), _| ()).is_ok());
    assert_eq!(done.load(Ordering::Relaxed), 1001);
    assert!(matches!(simulation.accumulate(0..u64::MAX, (), |(), _| ()), Err(FitError::Cancelled)));
}
