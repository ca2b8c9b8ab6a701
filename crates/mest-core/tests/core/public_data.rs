//! Real tables against published results. They are read from the folder in `MEST_TEST_DATA`.

use mest_core::{Estimator, Fit, TylerScale};
use serde_json::Value;

use crate::data::fit;

/// The first `dim` variables, after the header and the row names.
fn table(name: &str, dim: usize) -> Vec<f64> {
    let folder = std::env::var("MEST_TEST_DATA").expect("MEST_TEST_DATA must name the public data");
    let text = std::fs::read_to_string(format!("{folder}/tables/{name}.csv")).unwrap();
    let fields = text.lines().skip(1).flat_map(|line| line.split(',').skip(1).take(dim));
    fields.map(|field| field.parse().unwrap()).collect()
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn stackloss_matches_r() {
    let values = table("stackloss", 4);
    let reference: Value = serde_json::from_str(include_str!("fits.json")).unwrap();
    let numbers = |value: &Value| serde_json::from_value::<Vec<f64>>(value.clone()).unwrap();
    let assert_close = |ours: &[f64], theirs: Vec<f64>| {
        assert_eq!(ours.len(), theirs.len());
        assert!(
            ours.iter().zip(&theirs).all(|(a, b)| (a / b - 1.0).abs() < 1e-8),
            "{ours:?} against {theirs:?}"
        );
    };
    let assert_scatter = |fit: &Fit<f64>, case: &Value| {
        assert_close(
            fit.ellipsoid().scatter_entries(),
            case["scatter"].as_array().unwrap().iter().flat_map(numbers).collect(),
        );
    };

    let case = &reference["student_nu_5_joint_location"];
    let student = fit(&Estimator::student(5.0).with_tolerance(1e-13), &values, 4);
    assert_close(student.location(), numbers(&case["location"]));
    assert_scatter(&student, case);

    let case = &reference["tyler_determinant_1"];
    let tyler = Estimator::tyler().with_known_location(&numbers(&case["known_location"]));
    assert_scatter(
        &fit(&tyler.with_tyler_scale(TylerScale::Determinant).with_tolerance(1e-13), &values, 4),
        case,
    );
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn mcd_ranks_known_outliers_first() {
    let cases = [
        ("hbk", 3, (1..=14).collect::<Vec<usize>>()),
        ("bushfire", 5, (7..=11).chain(31..=38).collect()),
        ("starsCYG", 2, vec![11, 20, 30, 34]),
        ("stackloss", 3, vec![1, 2, 3, 21]),
        ("wood", 5, vec![4, 6, 8, 19]),
    ];
    for (name, dim, outliers) in cases {
        let values = table(name, dim);
        let fit = fit(&Estimator::mcd(), &values, dim);
        let mut rows: Vec<usize> = (1..=fit.samples_used()).collect();
        rows.sort_by(|&a, &b| {
            fit.squared_distances()[b - 1].total_cmp(&fit.squared_distances()[a - 1])
        });
        rows.truncate(outliers.len());
        rows.sort_unstable();
        assert_eq!(rows, outliers, "{name}");
    }
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn mcd_reaches_scikit_learns_determinant_on_wood() {
    let found = fit(&Estimator::mcd(), &table("wood", 5), 5).raw_ln_det().unwrap();
    assert!((found + 36.67).abs() < 0.005, "{found}");
}
