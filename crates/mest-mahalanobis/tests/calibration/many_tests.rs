//! Conformal p-values, corrections and the self-check, by hand and by counting.

use ces_models::{Elliptical, Law, Scatter};
use mest_mahalanobis::{
    Control, Correction, Detector, Estimator, NullLaw, Samples, SelfCheck, Verdict,
};

#[test]
fn a_conformal_p_value_is_a_rank() {
    let law = NullLaw::conformal(&[3.0, 1.0, f64::NAN, 2.0, 4.0]);
    assert_eq!(law.p_values(&[0.5, 2.0, 2.5, 9.0]), [1.0, 0.8, 0.6, 0.2]);
    assert_eq!([0.4, 0.2, 0.1].map(|pfa| law.threshold(pfa)), [3.0, 4.0, f64::INFINITY]);
}

#[test]
fn holm_steps_down_and_benjamini_hochberg_steps_up() {
    let p_values = [0.009, 0.012, 0.035, 0.039, 0.9, f64::NAN];
    let flagged = |correction: Correction| {
        let cutoff = correction.cutoff(&p_values, 0.05);
        p_values.iter().filter(|&&p| p <= cutoff).count()
    };
    assert_eq!([Correction::Fwer, Correction::Fdr].map(flagged), [2, 4]);
}

#[test]
fn the_self_check_tells_a_misfit_from_outliers() {
    let verdict = |bend: fn(f64) -> f64| {
        let p_values: Vec<f64> =
            (0..5000).map(|rank| bend((f64::from(rank) + 0.5) / 5000.0)).collect();
        SelfCheck::new(&p_values).verdict
    };
    assert_eq!(verdict(|p| p), Verdict::Fits);
    assert_eq!(verdict(|_| f64::NAN), Verdict::TooFew);
    assert_eq!(verdict(|p| if p < 0.1 { 0.1 * p } else { (p - 0.1) / 0.9 }), Verdict::NoGap);
    assert_eq!(verdict(|p| ((p - 0.1) / 0.9).max(0.0)), Verdict::Fits);
    assert_eq!(verdict(|p| p * p), Verdict::HeavierTail);
    assert_eq!(verdict(f64::sqrt), Verdict::LighterTail);
}

/// For each of many tables whose first rows are moved, the share of clean rows among the flagged.
fn false_shares(correction: Correction, moved: usize) -> Vec<f64> {
    let law = Elliptical::new(Law::Gaussian, Scatter::identity(3)).unwrap();
    let detector = Detector::new().with_estimator(Estimator::huber(0.95)).with_law(Law::Gaussian);
    let detector = detector.with_pfa(0.1).with_correction(correction);
    let share = |trial| {
        let mut values = vec![0.0; 3 * (100 + 50)];
        law.fill(&mut mest_sim::trial_rng(9, trial), &mut values);
        let (training, new) = values.split_at_mut(300);
        new[..3 * moved].iter_mut().for_each(|value| *value += 2.5);
        let (training, control) = (Samples::new(training, 3).unwrap(), Control::sequential());
        let report = match moved {
            0 => detector.report(&training, &control).unwrap().1,
            _ => {
                let fitted = detector.train(&training, &control).unwrap().2;
                let trained = fitted.calibrate(&training, &mut Vec::new(), &control).unwrap();
                trained.test(&Samples::new(new, 3).unwrap()).unwrap()
            }
        };
        let clean = report.outliers.iter().filter(|&&row| row >= moved).count();
        clean as f64 / report.outliers.len().max(1) as f64
    };
    (0..4000).map(share).collect()
}

#[track_caller]
fn assert_mean(values: &[f64], expected: f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
    // The calibration adds a standard error of 2%.
    let error = (variance / count).sqrt().hypot(0.02 * expected);
    assert!((mean - expected).abs() < 4.0 * error, "{mean} ± {error} is not {expected}");
}

#[test]
fn the_family_wise_error_rate_is_the_chance_of_any_false_alarm() {
    // Bonferroni's bound, less the tables with two alarms.
    assert_mean(&false_shares(Correction::Fwer, 0), 1.0 - (-0.1_f64).exp());
}

#[test]
fn the_false_discovery_rate_is_the_rate_times_the_clean_share() {
    assert_mean(&false_shares(Correction::Fdr, 10), 0.1 * 40.0 / 50.0);
}
