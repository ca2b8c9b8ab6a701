//! Scores against one plain fit for each pixel.

use ces_models::{Complex64, Law, Scalar};
use mest_core::{Amount, Control, Estimator, Location, Samples};
use mest_detect::{
    Detector, Evaluation, SignatureKind, Statistic, Target, Window, doppler_frequencies,
    doppler_steering,
};

use crate::clutter::{Cube, assert_close};

/// From the definitions, with the inverse of the scatter, in the scene's own coordinates.
fn naive_score<T: Scalar>(cube: &Cube<T>, detector: &Detector<T>, pixel: usize) -> (f64, usize) {
    let (columns, bands) = (cube.shape[1], cube.bands);
    let within = |other: usize, [high, wide]: [usize; 2]| {
        // The nearest place at which it lies inside the scene.
        let reaches = |other: usize, own: usize, width: usize, length: usize| {
            width >= length
                || other.abs_diff(own.clamp(width / 2, length - 1 - width / 2)) <= width / 2
        };
        reaches(other / columns, pixel / columns, high, cube.shape[0])
            && reaches(other % columns, pixel % columns, wide, columns)
    };
    let in_window = |other| {
        detector
            .window
            .is_none_or(|window| within(other, window.outer) && !within(other, window.guard))
    };
    let values = |index: usize| &cube.values[index * bands..][..bands];
    let others = (0..cube.has_data.len()).filter(|&other| cube.has_data[other] && in_window(other));
    let background: Vec<T> = others.flat_map(values).copied().collect();
    let fit = detector.estimator.fit(&Samples::new(&background, bands).unwrap());
    let Some(fit) = fit.ok().filter(|_| cube.has_data[pixel]) else { return (f64::NAN, 0) };

    let precision = fit.ellipsoid().precision_entries();
    let form = |left: &[T], right: &[T]| -> T {
        (0..bands * bands)
            .map(|at| left[at / bands].conj() * precision[at] * right[at % bands])
            .sum()
    };
    let centred = |vector: &[T]| -> Vec<T> {
        vector.iter().zip(fit.location()).map(|(&a, &b)| a - b).collect()
    };
    let cell = centred(values(pixel));
    let distance = form(&cell, &cell).re();
    let Some(target) = &detector.target else { return (distance, 0) };
    let samples = (background.len() / bands
        + usize::from(detector.estimator.location == Location::Joint)) as f64;
    let score = |signature: &[T]| {
        let signature = if target.kind == SignatureKind::Spectrum {
            centred(signature)
        } else {
            signature.to_vec()
        };
        let product = form(&signature, &cell);
        let side = if target.is_one_sided { product.re().signum() } else { 1.0 };
        let matched = side * product.norm_sqr() / form(&signature, &signature).re();
        match target.statistic {
            Statistic::Anmf => matched / distance,
            Statistic::Amf => matched,
            Statistic::Kelly => matched / (samples + distance),
        }
    };
    target.signatures.chunks(bands).map(score).zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn scores<T: Scalar>(cube: &Cube<T>, detector: &Detector<T>) -> mest_detect::Scores {
    let (scene, control) = (cube.scene(), Control::default());
    detector.prepare(&scene, &control).unwrap().score(&scene, 0..cube.shape[0], &control).unwrap()
}

#[track_caller]
fn check<T: Scalar>(cube: &Cube<T>, detector: &Detector<T>) {
    let found = scores(cube, detector);
    let (expected, best): (Vec<f64>, Vec<usize>) =
        (0..cube.has_data.len()).map(|pixel| naive_score(cube, detector, pixel)).unzip();
    assert!(expected.iter().filter(|score| !score.is_nan()).count() > expected.len() / 2);
    assert_close(&found.score, &expected, 1e-6);
    assert!(found.signature.iter().zip(best).all(|(&found, best)| usize::from(found) == best));
}

const WINDOWS: [Option<Window>; 4] = [
    None,
    Some(Window { outer: [7, 7], guard: [3, 3] }),
    Some(Window { outer: [5, 9], guard: [1, 3] }),
    Some(Window { outer: [21, 1], guard: [3, 1] }),
];

#[test]
fn anomalies_match_plain_fits_at_borders_and_masks() {
    let cube = Cube::<f64>::new(Law::Student { nu: 4.0 }, [14, 11], 3, 1).shifted(5.0).masked(0.15);
    let estimators = [
        Estimator::tyler(),
        Estimator::scm(),
        Estimator::huber(0.9).with_known_location(&[5.0, 5.1, 4.9]),
        Estimator::tyler().with_shrinkage(Amount::Fixed(0.3), mest_core::Target::Identity),
    ];
    for (estimator, window) in
        estimators.iter().flat_map(|estimator| WINDOWS.map(|window| (estimator, window)))
    {
        check(&cube, &Detector::new(estimator.clone()).with_window(window));
    }
}

#[test]
fn targets_match_plain_fits() {
    let real = Cube::<f64>::new(Law::Gaussian, [12, 9], 3, 2).shifted(5.0).masked(0.1);
    let complex = Cube::<Complex64>::new(Law::K { nu: 1.0 }, [12, 9], 4, 3).masked(0.1);
    for statistic in [Statistic::Anmf, Statistic::Amf, Statistic::Kelly] {
        for window in [WINDOWS[0], WINDOWS[1]] {
            for kind in [SignatureKind::Spectrum, SignatureKind::Direction] {
                let target = Target::new(vec![9.0, 2.0, 4.0, 1.0, 7.0, 7.5])
                    .with_kind(kind)
                    .with_statistic(statistic);
                check(
                    &real,
                    &Detector::new(Estimator::student(3.0)).with_target(target).with_window(window),
                );
            }
            let bank =
                Target::new(doppler_steering(4, &doppler_frequencies(4))).with_statistic(statistic);
            check(
                &complex,
                &Detector::new(Estimator::tyler().zero_mean())
                    .with_target(bank)
                    .with_window(window),
            );
        }
    }
}

#[test]
fn a_square_window_is_a_line_in_a_series() {
    let series = Cube::<Complex64>::new(Law::Gaussian, [300, 1], 3, 4).masked(0.05);
    let detector = Detector::new(Estimator::tyler().zero_mean()).with_window(Window::square(21, 5));
    check(&series, &detector);
    assert_eq!(scores(&series, &detector).samples.iter().max(), Some(&16));
}

#[test]
fn components_keep_the_strong_directions() {
    // Two strong signals, mixed into five bands with faint noise.
    let signals = Cube::<Complex64>::new(Law::Gaussian, [12, 12], 2, 5);
    let mut cube = Cube::<Complex64>::new(Law::Gaussian, [12, 12], 5, 6);
    let mixing = doppler_steering(5, &[0.1, 0.35]);
    for (pixel, signal) in cube.values.chunks_mut(5).zip(signals.values.chunks(2)) {
        for (band, value) in pixel.iter_mut().enumerate() {
            *value = *value * 1e-5 + signal[0] * mixing[band] + signal[1] * mixing[5 + band] + 3.0;
        }
    }
    let detector = Detector::new(Estimator::tyler()).with_window(Window::square(9, 3));
    let first_signal =
        detector.clone().with_target(Target::new(vec![Complex64::ONE, Complex64::ZERO]));
    let first_mixture = detector.clone().with_target(Target::new(mixing[..5].to_vec()));
    for (reduced, plain) in [(&detector, &detector), (&first_mixture, &first_signal)] {
        assert_close(
            &scores(&cube, &reduced.clone().with_components(2)).score,
            &scores(&signals, plain).score,
            1e-2,
        );
    }
}

#[test]
fn the_default_tolerance_barely_moves_a_score() {
    let cube = Cube::<f64>::new(Law::Student { nu: 2.0 }, [30, 30], 10, 7);
    let [rough, exact] = [Detector::default(), Detector::new(Estimator::tyler())]
        .map(|detector| scores(&cube, &detector.with_window(Window::square(15, 5))).score);
    assert_close(&rough, &exact, 2e-3);
}

#[test]
fn steering_follows_the_fft() {
    assert_eq!(doppler_frequencies(4), [0.0, 0.25, -0.5, -0.25]);
    let expected = [Complex64::ONE, Complex64::I, -Complex64::ONE];
    assert!(
        doppler_steering(3, &[0.25])
            .iter()
            .zip(expected)
            .all(|(found, expected)| (found - expected).norm() < 1e-15)
    );
}

#[test]
fn evaluation_counts_ties_and_skips_the_unknown() {
    let p_value = [0.001, 0.3, 0.3, 0.005, 0.9, f64::NAN, 0.002];
    let truth = [1.0, 2.0, 0.0, 0.0, 0.0, 1.0, f64::NAN];
    let expected = serde_json::json!({
        "auc": 4.5 / 6.0,
        "targets": 3,
        "detected": 1,
        "background": 3,
        "false_alarms": 1,
        "false_alarm_rate": 1.0 / 3.0,
    });
    let found = Evaluation::new(&p_value, &truth, 0.01).unwrap();
    assert_eq!(serde_json::to_value(found).unwrap(), expected);
    assert_eq!(mest_detect::detections(&p_value, 0.01).unwrap(), [0, 6, 3]);
}
