//! Random shapes, scales, ties and bad values: a clear error, or a verdict that adds up.

use std::ops::Range;

use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::rand::seq::IndexedRandom;
use ces_models::rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::harness::Folder;

fn random_table(rng: &mut ChaCha8Rng) -> String {
    let (rows, dim) = (*[1, 4, 30, 80, 200].choose(rng).unwrap(), rng.random_range(1..6));
    let scale = *[1.0, 1e-40, 1e40].choose(rng).unwrap();
    let share = *[0.0, 0.02, 0.3, 0.8].choose(rng).unwrap();
    let spoilt = *["", "NA", "0", "-9999", "1e300", "inf", "oops"].choose(rng).unwrap();
    let (spoilt_columns, mut text) = (rng.random_range(1..=dim), String::new());
    for _ in 0..rows {
        let kept_from = if rng.random_bool(share) { spoilt_columns } else { 0 };
        let cell = |column| {
            let value = scale * (0..3).map(|_| rng.random_range(-1.0..1.0)).sum::<f64>();
            if column < kept_from { spoilt.into() } else { format!("{value:e}") }
        };
        text += &((0..dim).map(cell).collect::<Vec<_>>().join(",") + "\n");
    }
    text
}

#[test]
fn every_outcome_is_an_error_or_a_verdict() {
    check(0..30);
}

#[test]
#[ignore = "slow, so only .ci/run runs it"]
fn slow_further_tables_get_an_error_or_a_verdict() {
    check(30..120);
}

fn check(seeds: Range<u64>) {
    let (folder, mut verdicts) = (Folder::new(), 0);
    for seed in seeds.clone() {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        folder.write("x.csv", random_table(&mut rng));
        let estimator = ["mcd", "tyler", "huber", "scm"].choose(&mut rng).unwrap();
        let command = ["outliers", "outliers", "scan --window 21"].choose(&mut rng).unwrap();
        let arguments = format!("{command} x.csv --estimator {estimator} --pfa 0.1 --json");
        let output = folder.command(&arguments).output().unwrap();
        let case = format!("seed {seed}, {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            assert!(output.status.code() == Some(1) && case.contains("error: "), "{case}");
            continue;
        }
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        let is_small = |p: &Value| p.as_f64().is_some_and(|p| (0.0..=0.1).contains(&p));
        if let Some(detections) = report["detections"].as_array() {
            assert!(detections.iter().all(|found| is_small(&found["p_value"])), "{case}");
        } else {
            let rows = (1_usize..).zip(report["p_values"].as_array().unwrap());
            let small: Value = rows.filter(|(_, p)| is_small(p)).map(|(row, _)| row).collect();
            assert_eq!(report["outliers"], small, "{case}");
        }
        verdicts += 1;
    }
    assert!(verdicts > seeds.count() / 4, "only {verdicts} tables got a verdict");
}
