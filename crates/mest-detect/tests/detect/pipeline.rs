//! What scans share with tables.

use ces_models::Law;
use mest_core::{Amount, Control, Estimator, Samples, Target};
use mest_detect::{Correction, Detector, LawChoice, Window};
use mest_mahalanobis::{Source, Verdict};

use crate::clutter::{Cube, assert_close, assert_rate};

const STUDENT: Law = Law::Student { nu: 4.0 };

#[test]
fn a_whole_scene_has_the_p_values_of_its_table() {
    let mut cube = Cube::<f64>::new(STUDENT, [20, 15], 4, 1);
    (0..8).for_each(|pixel| cube.pixel(30 * pixel)[1] += 200.0);
    let samples = Samples::new(&cube.values, 4).unwrap();
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Fixed(0.3), Target::Diagonal);
    for estimator in [Estimator::tyler(), Estimator::scm(), shrunk] {
        for law in [LawChoice::Auto, STUDENT.into(), LawChoice::ChiSquared] {
            let table = mest_mahalanobis::Detector::new().with_estimator(estimator.clone());
            let (_, report) = table.with_law(law).report(&samples, &Control::default()).unwrap();
            let scan = cube.scan(&Detector::new(estimator.clone()).with_law(law));
            assert_close(&scan.p_value, &report.p_values, 1e-6);
            assert_eq!(
                (&scan.findings.outliers, scan.findings.law),
                (&report.outliers, report.law)
            );
            assert_eq!(scan.findings.groups, report.groups);
        }
    }
}

#[test]
fn conformal_p_values_hold_in_a_skewed_scene() {
    let skewed = |seed| {
        let mut cube = Cube::<f64>::new(Law::Gaussian, [150, 150], 3, seed);
        cube.values.iter_mut().for_each(|value| *value = value.exp());
        cube
    };
    let (cube, clean) = (skewed(1), skewed(2));
    for window in [None, Some(Window::square(7, 1))] {
        let detector = Detector::default().with_window(window);
        let scan = detector
            .scan_with(
                &cube.scene(),
                &mest_detect::Clean { training: None, calibration: Some(clean.scene()) },
                &Control::default(),
            )
            .unwrap();
        assert_eq!(scan.findings.source, Source::Conformal);
        // The clean scene's own count has a standard error of 7%.
        assert_rate(scan.p_value, 0.01, 0.2, "log-normal pixels");
    }
}

#[test]
fn a_scan_is_corrected_and_checks_itself() {
    let mut cube = Cube::<f64>::new(Law::Gaussian, [100, 100], 3, 3);
    cube.pixel(77)[0] += 30.0;
    let mut detector = Detector::default().with_law(Law::Gaussian);
    detector.policy.correction = Correction::Fwer;
    let findings = cube.scan(&detector).findings;
    assert_eq!((findings.outliers, findings.self_check.verdict), (vec![77], Verdict::Fits));
    let spiky = Cube::<f64>::new(STUDENT, [100, 100], 3, 3).scan(&detector);
    assert_eq!(spiky.findings.self_check.verdict, Verdict::HeavierTail);
}

/// A target in every cell is its own background, unless there is a clean one.
#[test]
fn clean_data_shows_a_lasting_target_and_sets_the_rate() {
    let draw = |seed| Cube::<f64>::new(Law::K { nu: 1.0 }, [200, 150], 4, seed);
    let (clean, mut cube) = (draw(1), draw(2));
    (0..12_000).for_each(|pixel| cube.pixel(pixel)[0] += 40.0);
    let is_clean = Vec::from_iter((0..30_000).map(|pixel| pixel >= 12_000));
    let (detector, control) = (Detector::new(mest_core::Estimator::scm()), Control::default());
    let flagged = |p_value: &[f64]| p_value.iter().filter(|&&p| p <= 0.01).count();
    assert!(flagged(&cube.scan(&detector).p_value[..12_000]) < 600);
    let training = mest_detect::Clean { training: Some(clean.scene()), calibration: None };
    for scan in [
        detector.scan_with(&cube.scene(), &training, &control).unwrap(),
        detector.scan(&cube.scene().with_background(&is_clean).unwrap(), &control).unwrap(),
    ] {
        assert_eq!(flagged(&scan.p_value[..12_000]), 12_000);
        assert_rate(scan.p_value[12_000..].iter().copied(), 0.01, 0.1, "beside the target");
    }
}

/// The training pixels' own distances would give several times the rate.
#[test]
fn a_small_training_scene_is_calibrated_on_held_out_pixels() {
    let scan = |seed| {
        let [clean, cube] = [(120, seed), (1000, seed + 100)]
            .map(|(cells, seed)| Cube::<f64>::new(Law::Gaussian, [cells, 1], 30, seed));
        let training = mest_detect::Clean { training: Some(clean.scene()), calibration: None };
        let detector = Detector::new(mest_core::Estimator::scm()).with_pfa(0.05);
        detector.scan_with(&cube.scene(), &training, &Control::default()).unwrap().p_value
    };
    // Each scene's rate has a standard error of about 40%.
    assert_rate((0..30).flat_map(scan), 0.05, 0.25, "120 × 30");
}

#[test]
fn windows_hold_only_the_background() {
    let mut cube = Cube::<f64>::new(Law::Gaussian, [40, 40], 3, 3);
    let is_clean = Vec::from_iter((0..1600).map(|pixel| !(17..24).contains(&(pixel / 40))));
    (0..1600).filter(|&pixel| !is_clean[pixel]).for_each(|pixel| cube.pixel(pixel)[1] += 30.0);
    let detector = Detector::default().with_window(Window::square(13, 1));
    let scan = detector
        .scan(&cube.scene().with_background(&is_clean).unwrap(), &Control::default())
        .unwrap();
    assert!((0..1600).all(|pixel| is_clean[pixel] || scan.p_value[pixel] < 1e-3));
    assert_eq!(scan.scores.samples[20 * 40 + 20], 6 * 13);
}

#[test]
fn the_border_of_a_smooth_scene_gets_the_interiors_rate() {
    const SIDE: usize = 120;
    let smooth = |seed| {
        let noise = Cube::<f64>::new(Law::Gaussian, [SIDE + 6; 2], 3, seed);
        let mean = |at: usize| {
            let first = (at / 3 / SIDE * (SIDE + 6) + at / 3 % SIDE) * 3 + at % 3;
            (0..49)
                .map(|near| noise.values[first + (near / 7 * (SIDE + 6) + near % 7) * 3])
                .sum::<f64>()
        };
        Cube {
            values: (0..SIDE * SIDE * 3).map(mean).collect(),
            ..Cube::new(Law::Gaussian, [SIDE; 2], 3, 0)
        }
    };
    for detector in [Detector::default().with_window(Window::square(11, 3)), Detector::combined()] {
        let is_outer =
            |at: &usize| [at / SIDE, at % SIDE].iter().any(|own| !(2..SIDE - 2).contains(own));
        let border = |seed| {
            let p_value = smooth(seed).scan(&detector).p_value;
            Vec::from_iter((0..SIDE * SIDE).filter(is_outer).map(|at| p_value[at]))
        };
        // Alarms come in patches, which doubles their standard error.
        assert_rate((0..12).flat_map(border), 0.01, 0.35, "the outer two pixels");
    }
}

#[test]
fn a_calibration_scenes_border_is_no_clean_data() {
    let [cube, mut bordered] =
        [1, 2].map(|seed| Cube::<f64>::new(Law::Gaussian, [50, 50], 4, seed));
    let mut masked = bordered.clone();
    (0..300).for_each(|pixel| bordered.pixel(pixel).fill(-9999.0));
    masked.has_data[..300].fill(false);
    let [found, expected] = [&bordered, &masked].map(|own| {
        let clean = mest_detect::Clean { training: None, calibration: Some(own.scene()) };
        Detector::default()
            .with_components(3)
            .scan_with(&cube.scene(), &clean, &Control::default())
            .unwrap()
            .p_value
    });
    assert_eq!(found, expected);
}
