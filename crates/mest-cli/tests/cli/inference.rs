//! Intervals, components, filters and tests on the command line.

use crate::harness::{Folder, assert_close, noise, numbers};

#[test]
fn a_fit_gives_its_components_intervals_and_filter() {
    let folder = Folder::new();
    folder.write("cross.csv", "a,b\n".to_owned() + &"3,3\n-3,-3\n1,-1\n-1,1\n".repeat(25));
    folder.write("target.csv", "1\n0\n");
    let fit = "fit cross.csv --estimator scm --intervals --components 1 --target target.csv";
    let report = folder.json(&format!("{fit} -o fit.npz"));
    assert_close(&numbers(&report["eigenvalues"]), &[9.0, 1.0], 1e-12);
    assert_close(&numbers(&report["correlation"]), &[1.0, 0.8, 0.8, 1.0], 1e-12);
    assert_close(&numbers(&report["adaptive_weights"]), &[1.0, -0.8], 1e-12);
    // Every row is as far out, so ϑ₁ is m/(m + 2), and Fisher's z has a variance of ϑ₁/(K − 3).
    assert_close(
        &numbers(&report["correlation_standard_error"])[1..2],
        &[0.36 * (0.5_f64 / 97.0).sqrt()],
        1e-9,
    );
    let [low, high] = ["eigenvalue_low", "eigenvalue_high"].map(|name| numbers(&report[name])[0]);
    assert!(
        low < 9.0
            && 9.0 < high
            && numbers(&folder.json(&format!("{fit} --level 99%"))["eigenvalue_low"])[0] < low
    );
    assert_close(
        &folder.read::<f64>("fit.npz", "orthogonal_distances").1[1..3],
        &[0.0, 2_f64.sqrt()],
        1e-12,
    );
    let text = folder.run(fit).0;
    assert!(text.contains("a, b") && text.contains("SINR loss"), "{text}");

    folder.write_npy("noise.npy", &[100, 3], &noise::<f64>(300));
    assert!(
        folder.failure("fit noise.npy --intervals --estimator mcd").contains("no theory for MCD")
    );
    folder.run("fit noise.npy --components 2 --estimator mcd");
}

#[test]
fn tests_compare_columns_by_name() {
    let (folder, values) = (Folder::new(), noise::<f64>(400));
    let table = |header: &str, values: &[f64], [a, b]: [f64; 2]| {
        header.to_owned()
            + &String::from_iter(
                values.chunks(2).map(|row| format!("{},{}\n", a * row[0], b * row[1])),
            )
    };
    folder.write("first.csv", table("x,y\n", &values[..200], [1.0, 4.0]));
    folder.write("second.csv", table("Y,X\n", &values[200..], [12.0, 3.0]));
    folder.write("other.csv", table("x,z\n", &values[200..], [1.0, 4.0]));
    let p_value = |command: &str| folder.json(command)["p_value"].as_f64().unwrap();
    assert!(p_value("sphericity first.csv") < 1e-6);
    assert!(p_value("equal-scatter first.csv second.csv") < 1e-6);
    assert!(p_value("equal-scatter first.csv second.csv --shape") > 0.01);
    assert!(folder.failure("equal-scatter first.csv other.csv").contains("x, z"));
    assert_eq!(folder.json("sources first.csv")["sources"], 1);
}
