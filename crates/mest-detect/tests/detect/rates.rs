//! False alarms, counted in simulated clutter.

use ces_models::{Complex64, Law};
use mest_core::{Amount, Estimator};
use mest_detect::{
    Detector, SCAN_TOLERANCE, Scan, Statistic, Target, Window, doppler_frequencies,
    doppler_steering,
};

use crate::clutter::{Cube, assert_rate};

const STUDENT: Law = Law::Student { nu: 3.0 };

fn radar(
    estimator: Estimator,
    pulses: usize,
    frequencies: &[f64],
    statistic: Statistic,
) -> Detector<Complex64> {
    let target = Target::new(doppler_steering(pulses, frequencies)).with_statistic(statistic);
    Detector::new(estimator.with_tolerance(SCAN_TOLERANCE)).with_target(target)
}

fn check_tylers_anmf(pulses: usize, samples: usize, cells: usize, margin: f64) {
    let detector = radar(Estimator::tyler().zero_mean(), pulses, &[0.2], Statistic::Anmf)
        .with_window(Window::line(samples + 3, 3))
        .with_pfa(1e-3);
    for (seed, law) in (1..).zip([Law::Gaussian, Law::Student { nu: 2.0 }, Law::K { nu: 0.5 }]) {
        let scan = Cube::new(law, [cells, 1], pulses, seed).scan(&detector);
        assert_eq!(scan.calibration.law(), Law::Gaussian.into());
        assert_rate(scan.p_value, 1e-3, margin, &format!("m = {pulses}, K = {samples}, {law}"));
    }
}

#[test]
fn tylers_anmf_holds_its_rate_in_any_clutter() {
    check_tylers_anmf(3, 6, 120_000, 0.05);
}

#[test]
#[ignore = "takes minutes; it prints the figures in docs/detection.md"]
fn tylers_anmf_holds_its_rate_closely() {
    for (pulses, samples) in [(4, 8), (8, 16), (8, 32)] {
        check_tylers_anmf(pulses, samples, 2_000_000, 0.02);
    }
}

/// Checks the pixels with few samples apart from those with many.
fn check_by_size<T>(scan: &Scan<T>, margin: f64, case: &str) {
    let mut sizes: Vec<u32> =
        scan.scores.samples.iter().copied().filter(|&size| size > 0).collect();
    sizes.sort_unstable();
    let few = sizes[sizes.len() / 4];
    for (name, range) in [("few", 0..=few), ("many", few + 1..=u32::MAX)] {
        let chosen =
            scan.p_value.iter().zip(&scan.scores.samples).filter(|(_, size)| range.contains(size));
        assert_rate(chosen.map(|(&p, _)| p), 0.01, margin, &format!("{case}, {name} samples"));
    }
}

#[test]
fn borders_and_masks_keep_the_rate() {
    let cube = |law| Cube::<f64>::new(law, [8000, 8], 4, 4).shifted(3.0).masked(0.2);
    let detector = Detector::default().with_window(Window::square(9, 3));
    check_by_size(&cube(STUDENT).scan(&detector.clone().with_law(STUDENT)), 0.05, "named law");
    check_by_size(&cube(STUDENT).scan(&detector), 0.1, "learnt law");
    for statistic in [Statistic::Anmf, Statistic::Amf, Statistic::Kelly] {
        let target = Target::new(vec![40.0, -30.0, 20.0, 50.0]).with_statistic(statistic);
        let exact =
            Detector::new(Estimator::scm()).with_window(detector.window).with_law(Law::Gaussian);
        check_by_size(
            &cube(Law::Gaussian).scan(&exact.with_target(target)),
            0.01,
            &format!("SCM, {statistic}"),
        );
    }
}

#[test]
fn a_bank_keeps_the_rate_of_its_best_match() {
    let cube = Cube::new(STUDENT, [30_000, 1], 4, 5);
    for (window, statistic) in [
        (Some(Window::line(25, 1)), Statistic::Anmf),
        (None, Statistic::Anmf),
        (None, Statistic::Amf),
    ] {
        let bank = radar(Estimator::tyler().zero_mean(), 4, &doppler_frequencies(12), statistic);
        let scan = cube.scan(&bank.with_law(STUDENT).with_window(window));
        assert_rate(scan.p_value, 0.01, 0.05, &format!("{statistic}, {window:?}"));
    }
}

#[test]
fn shrinkage_is_calibrated_at_the_scenes_scatter() {
    let estimator = Estimator::tyler()
        .zero_mean()
        .with_shrinkage(Amount::Fixed(0.4), mest_core::Target::Identity);
    let detector = radar(estimator, 6, &[0.05], Statistic::Anmf)
        .with_window(Window::line(13, 1))
        .with_law(Law::Gaussian);
    assert_rate(
        Cube::new(Law::Gaussian, [20_000, 1], 6, 6).scan(&detector).p_value,
        0.01,
        0.05,
        "shrinkage",
    );
}

#[test]
fn a_small_scene_is_its_own_background() {
    let kelly = Target::new(vec![1.0; 20]).with_statistic(Statistic::Kelly);
    for target in [None, Some(kelly)] {
        let detector = Detector::default().with_law(Law::Gaussian).with_target(target);
        let calibration =
            Cube::<f64>::new(Law::Gaussian, [8, 10], 20, 0).scan(&detector).calibration;
        let p_values = (1..400).flat_map(|seed| {
            let (cube, control) = (
                Cube::<f64>::new(Law::Gaussian, [8, 10], 20, seed),
                mest_core::Control::sequential(),
            );
            let scores = detector
                .prepare(&cube.scene(), &control)
                .unwrap()
                .score(&cube.scene(), 0..8, &control)
                .unwrap();
            scores.score.iter().map(|&score| calibration.p_value(score, 80)).collect::<Vec<_>>()
        });
        assert_rate(p_values, 0.01, 0.1, "80 pixels of 20 bands");
    }
}

#[test]
fn targets_do_not_explain_themselves_away() {
    for (law, every) in [(Law::Gaussian, 25), (STUDENT, 500), (STUDENT, 25)] {
        let mut cube = Cube::<f64>::new(law, [200, 200], 6, 7);
        (0..40_000).step_by(every).for_each(|pixel| cube.pixel(pixel)[pixel % 6] += 1e3);
        let scan = cube.scan(&Detector::default());
        assert!(scan.p_value.iter().step_by(every).all(|&p| p < 1e-3), "{law}, {every}");
        let background = scan.p_value.iter().enumerate().filter(|(pixel, _)| pixel % every > 0);
        let flagged = background.filter(|(_, p)| **p <= 0.01).count();
        println!("{law}, one target in {every}: {flagged} false alarms, {}", scan.calibration);
        assert!(flagged < 500 && (every < 500 || flagged > 280));
        assert_eq!(scan.calibration.law(), law.into());
    }
}

#[test]
fn a_learnt_law_holds_in_the_bulk_and_beyond_its_quantiles() {
    let scan = Cube::<f64>::new(STUDENT, [400, 400], 6, 8).scan(&Detector::default());
    for pfa in [0.7, 0.4, 0.1, 0.01, 0.001] {
        assert_rate(scan.p_value.iter().copied(), pfa, 0.02, "t(3)");
    }
}

#[test]
fn shrunk_windows_keep_the_rate_beside_constant_bands() {
    let plain = Cube::<f64>::new(Law::Gaussian, [8000, 1], 4, 5);
    let values = plain.values.chunks(4).flat_map(|pixel| [pixel, &[7.0; 3]].concat()).collect();
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Fixed(0.5), mest_core::Target::Identity);
    let detector = Detector::new(shrunk).with_window(Window::line(41, 1)).with_law(Law::Gaussian);
    let scan = Cube { values, bands: 7, ..plain }.scan(&detector);
    assert_rate(scan.p_value, 0.05, 0.05, "constant bands");
}
