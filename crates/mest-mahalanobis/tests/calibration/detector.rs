//! From data to flags.

use ces_models::{Elliptical, Law, Scatter};
use mest_core::{Amount, Control, Estimator, Samples, Target};
use mest_mahalanobis::{Detection, Detector, FittedDetector, LawChoice, Report};

fn table(law: Law, rows: usize) -> Vec<f64> {
    let mut values = vec![0.0; rows * 3];
    Elliptical::new(law, Scatter::identity(3))
        .unwrap()
        .fill(&mut mest_sim::trial_rng(5, 0), &mut values);
    values
}

fn detect(values: &[f64]) -> Detection<f64> {
    Detector::new().fit(&Samples::new(values, 3).unwrap(), &Control::default()).unwrap()
}

#[test]
fn the_law_of_the_bulk_is_learnt() {
    let learnt = |values: &[f64]| detect(values).detector.law();
    let student = learnt(&table(Law::Student { nu: 3.0 }, 20_000));
    assert!(matches!(student, LawChoice::Known(Law::Student { nu: 2.7..3.3 })), "{student}");
    let k = learnt(&table(Law::K { nu: 1.0 }, 20_000));
    assert!(matches!(k, LawChoice::Known(Law::K { nu: 0.85..1.15 })), "{k}");
    let mut clustered = table(Law::Gaussian, 20_000);
    clustered[..9000].iter_mut().for_each(|value| *value += 5.0);
    assert_eq!(learnt(&clustered), Law::Gaussian.into());
}

#[test]
fn only_a_missing_row_gets_no_verdict_and_an_infinite_one_is_flagged() {
    let mut values = table(Law::Gaussian, 200);
    values[..30].fill(-9999.0);
    values[30..34].fill(f64::NAN);
    let Detection { report, detector, .. } = detect(&values);
    assert!(report.p_values[..10].iter().all(|&p| p < 1e-4) && report.p_values[10].is_nan());
    assert!(report.p_values[11..].iter().all(|p| (0.0..=1.0).contains(p)));
    let new = [f64::NAN, 0.0, 0.0, f64::INFINITY, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert_eq!(detector.test(&Samples::new(&new, 3).unwrap()).unwrap().outliers, [1]);
}

#[test]
fn a_stored_detector_is_whole_and_a_later_format_is_refused() {
    let detector = detect(&table(Law::Gaussian, 100)).detector;
    let text = serde_json::to_string(&detector).unwrap();
    assert_eq!(serde_json::from_str::<FittedDetector<f64>>(&text).unwrap(), detector);
    let later = text.replacen("\"format_version\":2", "\"format_version\":3", 1);
    let refusal = serde_json::from_str::<FittedDetector<f64>>(&later).unwrap_err();
    assert!(refusal.to_string().contains("format version 3"), "{refusal}");
}

#[test]
fn a_stored_report_keeps_its_skipped_and_infinite_rows() {
    let new = [f64::NAN, 0.0, 0.0, f64::INFINITY, 0.0, 0.0, 0.0, 0.0, 1.0];
    let detector = detect(&table(Law::Gaussian, 100)).detector;
    let report = detector.test(&Samples::new(&new, 3).unwrap()).unwrap();
    let read: Report = serde_json::from_str(&serde_json::to_string(&report).unwrap()).unwrap();
    assert_eq!(format!("{read:?}"), format!("{report:?}"));
}

#[test]
fn shrinkage_keeps_the_rate_beside_constant_columns() {
    let values: Vec<f64> =
        table(Law::Gaussian, 20_500).chunks(3).flat_map(|row| [row, &[7.0; 3]].concat()).collect();
    let [training, new] =
        [&values[..3000], &values[3000..]].map(|rows| Samples::new(rows, 6).unwrap());
    let shrunk = Estimator::tyler().with_shrinkage(Amount::Fixed(0.7), Target::Identity);
    let detector = Detector::new().with_estimator(shrunk).with_law(Law::Gaussian).with_pfa(0.05);
    let trained = detector.fit(&training, &Control::default()).unwrap().detector;
    // One fit to 500 rows leaves a standard error of about a fifth of the rate.
    let rate = trained.test(&new).unwrap().outliers.len() as f64 / 20_000.0;
    assert!((0.025..0.08).contains(&rate), "{rate}");
}

#[test]
fn a_skewed_tail_is_not_taken_for_a_cluster() {
    // Half the sum of two squared normal variables is exponential.
    let values: Vec<f64> =
        table(Law::Gaussian, 4000).chunks(2).map(|pair| pair[0].hypot(pair[1]).powi(2)).collect();
    let found =
        Detector::new().fit(&Samples::new(&values, 1).unwrap(), &Control::default()).unwrap();
    assert!(found.report.outliers.len() < values.len() / 40, "{}", found.report.outliers.len());
}

#[test]
fn a_table_that_is_fitted_to_a_sample_has_all_rows_tested_and_grouped() {
    const ROWS: usize = 1_500_000;
    let mut values = table(Law::Gaussian, ROWS);
    let outlying = Vec::from_iter((0..ROWS).step_by(50));
    outlying.iter().for_each(|row| values[3 * row] += 40.0);
    values[2 * ROWS..].iter_mut().skip(1).step_by(3).for_each(|value| *value += 20.0);
    let (samples, control) = (Samples::new(&values, 3).unwrap(), Control::default());
    let (screened, report) = Detector::new().report(&samples, &control).unwrap();
    assert!(screened.fit.squared_distances().iter().all(|own| own.is_finite()));
    let grouped = |flagged: bool| {
        let groups = report.groups.iter().filter(|group| group.flagged == flagged);
        let mut rows = Vec::from_iter(groups.flat_map(|group| group.rows.clone()));
        rows.sort_unstable();
        rows
    };
    assert_eq!(grouped(true), outlying);
    assert_eq!(grouped(false), Vec::from_iter((2 * ROWS / 3..ROWS).filter(|row| row % 50 > 0)));
    let rate = report.isolated().len() as f64 / (ROWS - outlying.len()) as f64;
    assert!((rate / 0.01 - 1.0).abs() < 0.1, "{rate}");
}

#[test]
fn a_trailing_law_is_learnt_from_the_rows_that_have_the_weight() {
    let (mut values, weights) = (table(Law::Gaussian, 12_000), [1e-6, 1.0].repeat(6000));
    values.chunks_mut(3).step_by(2).flatten().for_each(|value| *value *= 3.0);
    let samples = Samples::new(&values, 3).unwrap().with_weights(&weights);
    let report =
        Detector::new().with_pfa(0.05).trailing(&samples, 400, &Control::default()).unwrap().0;
    // 290 are due, with a standard error of 17 from counting and as much from the laws.
    let alarms = report.outliers.iter().filter(|&row| row % 2 == 1).count();
    assert!((218..=362).contains(&alarms), "{alarms}");
}

#[test]
fn a_heavy_row_sets_off_no_alarms_in_the_trailing_windows_that_hold_it() {
    let values = table(Law::Gaussian, 15_000);
    for (dim, heavy) in [(3, 300.0), (3, 1e4), (30, 15.0), (30, 50.0)] {
        let mut weights = vec![1.0; 1500];
        weights[1000] = heavy;
        let samples = Samples::new(&values[..1500 * dim], dim).unwrap().with_weights(&weights);
        let (report, _) = Detector::new().trailing(&samples, 300, &Control::default()).unwrap();
        // 3 are expected, with a deviation of 1.7.
        let alarms = report.outliers.iter().filter(|row| (1001..1301).contains(*row)).count();
        assert!(alarms <= 10, "{alarms} after a weight of {heavy}");
    }
}
