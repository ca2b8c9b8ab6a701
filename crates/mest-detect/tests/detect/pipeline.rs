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
        let scan =
            detector.scan_with(&cube.scene(), Some(&clean.scene()), &Control::default()).unwrap();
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
