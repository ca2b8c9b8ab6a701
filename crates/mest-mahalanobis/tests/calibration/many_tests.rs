//! Conformal p-values, corrections and the self-check, on values worked out by hand.

use mest_mahalanobis::{Correction, NullLaw, SelfCheck, Verdict};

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
