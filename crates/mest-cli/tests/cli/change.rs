//! Change and covariance maps on the command line.

use ces_models::Complex64;
use serde_json::json;

use crate::harness::{Folder, assert_close, noise, numbers, public_data};

#[test]
fn change_has_a_scans_outputs_and_a_date() {
    let (folder, mut values) = (Folder::new(), noise::<Complex64>(3 * 40 * 50 * 2));
    for row in 10..20 {
        values[2 * 4000 + (row * 50 + 30) * 2..][..20].iter_mut().for_each(|own| *own *= 10.0);
    }
    for (name, date) in ["a.npy", "b.npy", "c.npy"].into_iter().zip(values.chunks(4000)) {
        folder.write_npy(name, &[40, 50, 2], date);
    }
    let change = "change a.npy b.npy c.npy --window 5 --pfa 1e-6";
    let report = folder.json(&format!("{change} -o maps.npz --objects found.csv --plot map.png"));
    assert_eq!(report["change"], json!({"dates": 3, "sensor": "sar", "window": [5, 5]}));
    let best = &report["objects"][0];
    assert_close(&[numbers(&best["row"]), numbers(&best["column"])].concat(), &[14.5, 34.5], 0.02);
    assert_eq!(best["date"], 2);
    let ((shape, dates), (_, p_values)) =
        (folder.read::<f64>("maps.npz", "date"), folder.read::<f64>("maps.npz", "p_value"));
    assert_eq!((shape, dates[15 * 50 + 35]), (vec![40, 50], 2.0));
    assert!(p_values[15 * 50 + 35] < 1e-10);
    assert!(folder.run(&format!("{change} -o maps.hdr")).0.contains("dates       3, SAR"));
    assert!(std::fs::read_to_string(folder.path("maps.hdr")).unwrap().contains("date"));

    folder.write_npy("small.npy", &[20, 100, 2], &values[..4000]);
    assert!(folder.failure("change a.npy small.npy").contains("[20, 100, 2]"));
    assert!(folder.failure("change a.npy b.npy --sensor optical").contains("two dates of real"));
    assert!(folder.failure("change a.npy b.npy --window 1").contains("wider window"));
    assert!(folder.failure("change a.npy b.npy -o b.npy").contains("replace the input"));
}

#[test]
fn dates_on_other_grids_are_refused() {
    let folder = Folder::new();
    for (name, east) in [("a", 500_000), ("b", 500_090)] {
        folder.write(
            &format!("{name}.img"),
            Vec::from_iter(noise::<f64>(800).iter().flat_map(|own| own.to_le_bytes())),
        );
        let layout =
            "samples = 20\nlines = 20\nbands = 2\ndata type = 5\ninterleave = bip\nbyte order = 0";
        folder.write(
            &format!("{name}.hdr"),
            format!(
                "ENVI\n{layout}\nmap info = {{UTM, 1, 1, {east}, 4000000, 30, 30, 11, North}}\n"
            ),
        );
    }
    assert!(folder.failure("change a.hdr b.hdr").contains("3.0 pixels apart"));
}

#[test]
fn a_covariance_map_holds_each_windows_sample_covariance() {
    let (folder, cube) = (Folder::new(), noise::<f64>(6 * 8 * 2));
    folder.write_npy("cube.npy", &[6, 8, 2], &cube);
    folder.write_npy("mask.npy", &[6, 8], &Vec::from_iter((0..48).map(|at| u8::from(at != 9))));
    let report = folder
        .json("fit cube.npy --window 3 --estimator scm --zero-mean --mask mask.npy -o map.npz");
    let (shape, scatter) = folder.read::<f64>("map.npz", "scatter");
    assert_eq!((shape, &report["fitted"]), (vec![6, 8, 2, 2], &json!(47)));
    let products = [0, 1, 2, 8, 10, 16, 17, 18].map(|at| cube[2 * at] * cube[2 * at + 1]);
    assert_close(&scatter[1..2], &[products.iter().sum::<f64>() / 8.0], 1e-12);
    assert!(scatter[9 * 4].is_nan());

    assert!(folder.failure("fit cube.npy --window 3").contains("--output"));
    assert!(folder.failure("fit cube.npy --window 1 -o other.npz").contains("wider window"));
    assert!(!folder.path("other.npz").exists());
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn changes_in_the_public_data_are_found() {
    let folder = Folder::new();
    let labels = public_data().join("change/taizhou_truth.npz");
    let [changed, unchanged] =
        ["changed", "unchanged"].map(|name| folder.read::<f64>(labels.to_str().unwrap(), name).1);
    let truth = changed
        .iter()
        .zip(unchanged)
        .map(|(&own, other)| if own + other > 0.0 { own } else { f64::NAN });
    folder.write_npy("truth.npy", &[400, 400], &Vec::from_iter(truth));
    let report = folder.json(
        "change $DATA/change/taizhou_2000.hdr $DATA/change/taizhou_2003.hdr --truth truth.npy",
    );
    let figure = |name: &str| report[name].as_f64().unwrap();
    assert!(
        figure("auc") >= 0.993
            && figure("detected") >= 0.8 * figure("targets")
            && figure("false_alarm_rate") <= 0.02
    );

    let bern = "$DATA/change/bern.npz";
    let report = folder.json(&format!("change {bern}:before {bern}:after --truth {bern}:changed"));
    assert!(report["auc"].as_f64().unwrap() >= 0.99);
}
