//! Preparations and calibrations that release 0.1.0 stored, with the values that it gave.

use ces_models::{Complex64, Scalar};
use mest_core::{Control, Samples};
use mest_detect::{Calibration, Preparation, Scene};
use serde::Deserialize;

use crate::clutter::assert_close;

#[derive(Deserialize)]
#[serde(bound = "T: Scalar")]
struct Values<T> {
    bands: usize,
    columns: usize,
    pixels: Vec<T>,
    score: Vec<Option<f64>>,
    samples: Vec<u32>,
    status: Vec<u8>,
    signature: Vec<u16>,
    calibration: Calibration,
    p_value: Vec<Option<f64>>,
}

fn check<T: Scalar>(name: &str, has_named_law: bool) {
    let read = |ending| {
        let path =
            format!("{}/tests/detect/released/v1/{name}.{ending}", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(path).unwrap()
    };
    let preparation: Preparation<T> = serde_json::from_str(&read("json")).unwrap();
    let values: Values<T> = serde_json::from_str(&read("values.json")).unwrap();
    let numbers =
        |values: &[Option<f64>]| Vec::from_iter(values.iter().map(|x| x.unwrap_or(f64::NAN)));
    let scene =
        Scene::new(Samples::new(&values.pixels, values.bands).unwrap(), values.columns).unwrap();
    let scores = preparation.score(&scene, 0..scene.shape()[0], &Control::default()).unwrap();
    // Windows stop at a residual of 1e-4, at a point that depends on the instruction set.
    assert_close(&scores.score, &numbers(&values.score), 2e-3);
    assert_eq!((&scores.samples, &scores.signature), (&values.samples, &values.signature));
    assert!(scores.status.iter().map(|&status| status as u8).eq(values.status));

    let mut p_values = vec![0.0; scores.score.len()];
    values.calibration.fill_p_values(&numbers(&values.score), &values.samples, &mut p_values);
    assert_close(&p_values, &numbers(&values.p_value), 1e-9);
    let again = preparation.calibrate(&scores.score, &scores.samples, &Control::default()).unwrap();
    if has_named_law {
        again.fill_p_values(&scores.score, &scores.samples, &mut p_values);
        // Two simulations, each with a standard error of 2%.
        assert_close(&p_values, &numbers(&values.p_value), 0.12);
    }
    let stored = serde_json::to_string(&(&preparation, &again)).unwrap();
    assert_eq!(serde_json::from_str::<(_, _)>(&stored).unwrap(), (preparation, again));
}

#[test]
fn released_preparations_give_their_values() {
    check::<f64>("preparation-whole-scene", false);
    check::<f64>("preparation-windows", true);
    check::<Complex64>("preparation-doppler", true);
}
