//! Files that earlier releases wrote open, and give the values that they gave then.

use ces_models::{Complex64, Scalar};
use mest_core::{Ellipsoid, Samples};
use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, numbers};

/// A copy of the first release's files, since a study goes on in the file that it reads.
fn first_release() -> Folder {
    let folder = Folder::new();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/released/v1"));
    for file in files.unwrap().map(Result::unwrap) {
        folder.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    folder
}

fn read<V: serde::de::DeserializeOwned>(folder: &Folder, name: &str) -> V {
    serde_json::from_slice(&std::fs::read(folder.path(name)).unwrap()).unwrap()
}

fn check_fit<T: Scalar + mest_io::Writable>(name: &str) {
    let folder = first_release();
    let fit: Ellipsoid<T> = read(&folder, &format!("fit-{name}.json"));
    let values: Value = read(&folder, &format!("fit-{name}.values.json"));
    assert_eq!(numbers(&json!(fit.location())), numbers(&values["location"]));
    assert_eq!(numbers(&json!(fit.scatter_entries())), numbers(&values["scatter"]));
    assert_eq!(json!(fit.rank()), values["rank"]);
    let rows: Vec<T> = serde_json::from_value(values["rows"].clone()).unwrap();
    let distances = fit.squared_distances(&Samples::new(&rows, 3).unwrap()).unwrap();
    assert_close(&distances, &numbers(&values["squared_distances"]), 1e-12);

    folder.write_npy("rows.npy", &[6, 3], &rows);
    let [cold, warm] = [String::new(), format!("--start fit-{name}.json")]
        .map(|start| numbers(&folder.json(&format!("fit rows.npy --q 0.9 {start}"))["scatter"]));
    assert_close(&warm, &cold, 1e-7);
}

#[test]
fn saved_fits_score_rows_and_start_a_fit() {
    check_fit::<f64>("real");
    check_fit::<f64>("flat");
    check_fit::<Complex64>("complex");
}

#[test]
fn a_study_runs_and_its_results_merge_and_go_on() {
    let folder = first_release();
    let values: Value = read(&folder, "study.values.json");
    assert_eq!(folder.json("simulate --merge results.json")["figures"], values["first_half"]);
    let simulated = |figures: &Value, key: &str| -> Vec<f64> {
        (0..5).flat_map(|figure| numbers(&figures[figure]["simulated"][key])).collect()
    };
    let (continued, notices) = folder.run("simulate study.toml -o results.json --json");
    assert!(notices.contains("going on from the 200 trials"), "{notices}");
    for report in [folder.json("simulate study.toml"), serde_json::from_str(&continued).unwrap()] {
        assert_eq!(report["trials"], json!(400));
        for key in ["value", "standard_error"] {
            // Ten times the study's tolerance, within which instruction sets may differ.
            assert_close(
                &simulated(&report["figures"], key),
                &simulated(&values["whole"], key),
                1e-6,
            );
        }
    }
}
