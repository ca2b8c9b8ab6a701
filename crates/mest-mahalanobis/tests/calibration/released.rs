//! Detectors that release 0.1.0 stored, with the values that it gave.

use mest_mahalanobis::{Complex64, FittedDetector, LawChoice, Samples, Scalar};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(bound = "T: Scalar")]
struct Values<T> {
    rows: Vec<T>,
    squared_distances: Vec<f64>,
    p_values: Vec<f64>,
    outliers: Vec<usize>,
    threshold: f64,
    law: LawChoice,
}

fn check<T: Scalar>(name: &str) {
    let read = |ending| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/calibration/released/v1");
        std::fs::read_to_string(format!("{folder}/{name}.{ending}")).unwrap()
    };
    let detector: FittedDetector<T> = serde_json::from_str(&read("json")).unwrap();
    let values: Values<T> = serde_json::from_str(&read("values.json")).unwrap();
    let report = detector.test(&Samples::new(&values.rows, 3).unwrap()).unwrap();
    let found = [&report.squared_distances[..], &report.p_values, &[detector.threshold()]].concat();
    let expected = [values.squared_distances, values.p_values, vec![values.threshold]].concat();
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(&expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-10),
        "{name}: {found:?}"
    );
    assert_eq!((&report.outliers, detector.law()), (&values.outliers, values.law));
}

#[test]
fn released_detectors_give_their_values() {
    ["detector-learnt", "detector-closed-form", "detector-conformal"]
        .into_iter()
        .for_each(check::<f64>);
    check::<Complex64>("detector-complex");
}
