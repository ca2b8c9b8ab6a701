//! `mest sample`, `mest theory` and `mest simulate`.

use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, numbers};

const STUDY: &str = "field = 'complex'\ndim = 3\nsamples = 400\nlaw = 'student:2'\ntrials = 1500\n\n\
    [estimator]\nmethod = { name = 'student', nu = 2 }\nlocation = 'zero'\n";

fn simulated(report: &Value) -> Vec<f64> {
    (0..5).flat_map(|figure| numbers(&report["figures"][figure]["simulated"]["value"])).collect()
}

#[test]
fn samples_have_the_scatter_and_location_asked_for() {
    let folder = Folder::new();
    folder.write("m.csv", "2,1j\n-1j,1\n");
    let sample = "sample --samples 40000 --field complex --scatter m.csv --location 5,-1j";
    folder.write("x.csv", folder.run(sample).0);
    folder.run(&format!("{sample} --threads 1 -o x.npy"));
    let fit = folder.json("fit x.csv --estimator scm");
    assert_eq!(fit["scatter"], folder.json("fit x.npy --estimator scm")["scatter"]);
    // Four standard errors are 2% of the largest entry.
    assert_close(&numbers(&fit["scatter"]), &[2.0, 0.0, 0.0, 1.0, 0.0, -1.0, 1.0, 0.0], 0.02);
    assert_close(&numbers(&fit["location"]), &[5.0, 0.0, 0.0, -1.0], 0.004);
}

#[test]
fn theory_gives_corollary_iii_1() {
    let found = Folder::new().json("theory --field complex --dim 5 --law student:2 --nu 2");
    let values = ["sigma", "sigma1", "sigma2"].map(|key| found[key].as_f64().unwrap());
    assert_close(&values, &[1.0, 1.0 / 6.0, 7.0 / 6.0], 1e-12);
}

#[test]
fn a_study_is_the_same_from_a_file_from_flags_merged_and_resumed() {
    let folder = Folder::new();
    folder.write("study.toml", STUDY);
    let whole = folder.json("simulate study.toml");
    let [value, error] = ["value", "standard_error"]
        .map(|key| whole["figures"][2]["simulated"][key].as_f64().unwrap());
    assert!((value - 0.25).abs() < 4.0 * error + 0.25 * 9.0 / 400.0, "{value} ± {error}");

    folder.run("simulate study.toml --range 0..600 -o a.json");
    folder.run("simulate study.toml --range 600..1500 -o b.json");
    for arguments in [
        "--field complex --dim 3 --samples 400 --law student:2 --trials 1500 --nu 2 --zero-mean",
        "--merge b.json a.json",
        "study.toml --max-iterations 200",
        "study.toml --location 5,5,5",
        "study.toml -o b.json",
    ] {
        let report = folder.json(&format!("simulate {arguments}"));
        assert_eq!(report["trials"], json!(1500));
        assert_close(&simulated(&report), &simulated(&whole), 1e-10);
    }

    folder.run("simulate study.toml --range 600..700 -o c.json");
    assert_eq!(folder.json("simulate --merge a.json -o c.json")["trials"], json!(700));

    let saved = std::fs::read(folder.path("a.json")).unwrap();
    assert!(folder.failure("simulate study.toml --dim 4 -o a.json").contains("would be lost"));
    assert!(folder.failure("simulate --merge a.json b.json").contains("twice"));
    assert_eq!(std::fs::read(folder.path("a.json")).unwrap(), saved);
}

#[test]
fn options_change_only_what_they_name_in_a_study() {
    let folder = Folder::new();
    let estimator = |table: &str, options: &str| {
        let sizes = "field = 'real'\ndim = 2\nsamples = 20\ntrials = 1";
        folder.write("study.toml", format!("{sizes}\n[estimator]\n{table}"));
        folder.json(&format!("simulate study.toml {options}"))["study"]["estimator"].take()
    };
    let huber = "method = { name = 'huber', q = 0.8 }\nshrinkage = { target = 'diagonal' }";
    let (mcd, student) = ("method = { name = 'mcd' }", "method = { name = 'student', nu = 3 }");
    for (table, options, method) in [
        (huber, "--estimator HUBER", json!({"name": "huber", "q": 0.8})),
        (huber, "--nu 4", json!({"name": "student", "nu": 4.0})),
        (student, "--nu auto", json!({"name": "student"})),
        ("method = { name = 'student', nu = 'auto' }", "", json!({"name": "student"})),
        (mcd, "--zero-mean", json!({"name": "mcd"})),
        (mcd, "--persymmetric", json!({"name": "tyler"})),
    ] {
        assert_eq!(estimator(table, options)["method"], method, "{table} {options}");
    }
    let shrinkage = json!({"amount": {"fixed": 0.5}, "target": "diagonal"});
    assert_eq!(estimator(huber, "--shrinkage 0.5")["shrinkage"], shrinkage);
}

#[test]
fn mistakes_name_their_cause() {
    let folder = Folder::new();
    folder.write("typo.toml", STUDY.replace("trials", "trails"));
    folder.write("key.toml", STUDY.replace("location", "locaton"));
    folder.write("q.toml", STUDY.replace("'student', nu = 2", "'tyler', q = 0.9"));
    for (arguments, cause) in [
        ("simulate key.toml", "locaton"),
        ("simulate q.toml", "q belongs to method huber, not to tyler"),
        ("theory --field real --dim 1 --zero-mean --location 1", "--zero-mean or --location"),
        ("theory --field real --dim 3 --persymmetric --low-rank 1", "--persymmetric or --low-rank"),
        ("theory --field real --dim 3 --shrink-to diagonal", "--shrink-to needs --shrinkage"),
        ("sample --samples 5 --dim 0", "--dim"),
        ("sample --samples 99999999999999 --dim 3", "--samples"),
        ("sample --samples 5 --dim 2 --location 1j,0", "complex"),
        ("theory --field real --dim 3 --law student:2 --estimator scm", "does not exist"),
        ("theory --field real --dim 3 --estimator mcd", "M-estimator"),
        ("simulate --dim 3", "--samples"),
        ("simulate typo.toml", "trails"),
        ("simulate --field real --dim 3 --samples 9 --range 0..20000", "--trials"),
        ("simulate --merge a.json --zero-mean", "cannot be used with"),
        ("threshold --field real --dim 3 --samples 9 --statistic amf --budget 0", "budget"),
    ] {
        let message = folder.failure(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}
