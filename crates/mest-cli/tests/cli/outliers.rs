//! `mest outliers` and `mest threshold`.

use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, numbers};

fn with_cluster() -> Folder {
    let folder = Folder::new();
    folder.run("sample --samples 300 --dim 3 --correlation 0.8 --outliers 5 -o x.csv");
    folder
}

/// The farthest rows, counted from 1, in ascending order.
fn farthest(report: &Value, count: usize) -> Vec<usize> {
    let distances = numbers(&report["squared_distances"]);
    let mut rows: Vec<usize> = (1..=distances.len()).collect();
    rows.sort_by(|a, b| distances[b - 1].total_cmp(&distances[a - 1]));
    rows.truncate(count);
    rows.sort_unstable();
    rows
}

#[test]
fn a_cluster_is_flagged_in_the_table_and_as_new_rows() {
    let folder = with_cluster();
    let report = folder.json("outliers x.csv --pfa 0.01%");
    assert_eq!(
        [&report["outliers"], &report["law"]],
        [&json!([1, 2, 3, 4, 5]), &json!("gaussian")]
    );
    assert!(folder.run("outliers x.csv --correction fwer").0.contains("5 of 300 rows: 1-5"));

    folder.run("sample --samples 20000 --dim 3 --correlation 0.8 --seed 1 -o train.npy");
    folder.run("sample --samples 20000 --dim 3 --correlation 0.8 --seed 2 -o clean.npy");
    for options in ["", "--calibration clean.npy"] {
        let tested = folder.json(&format!("outliers x.csv --train train.npy --pfa 1e-4 {options}"));
        assert_eq!(tested["outliers"], report["outliers"]);
    }
}

#[test]
fn names_stay_text_and_skipped_rows_keep_their_place() {
    let folder = with_cluster();
    let text = std::fs::read_to_string(folder.path("x.csv")).unwrap();
    let names = ["name", "=HYPERLINK(1)"].map(String::from).into_iter();
    let names = names.chain((2..).map(|row| format!("<script>&{row}")));
    let named: String =
        names.zip(text.lines()).map(|(name, row)| format!("{name},{row}\n")).collect();
    folder.write("named.csv", named + "gap,,,\n");
    let report = folder.json("outliers named.csv -o out.csv --plot out.svg");
    assert_eq!(report["p_values"][300], Value::Null);
    let [table, picture] =
        ["out.csv", "out.svg"].map(|name| std::fs::read_to_string(folder.path(name)).unwrap());
    assert!(
        table.starts_with("row,name,squared_distance,p_value,outlier,causes\n1,'=HYPERLINK(1),")
    );
    assert!(table.ends_with("301,gap,,,,\n"));
    assert!(picture.contains("&lt;script&gt;") && !picture.contains("<script"));
}

#[test]
fn mistakes_name_their_cause() {
    let folder = with_cluster();
    folder.write("other.csv", "x2,x1,x4\n1,2,3\n4,5,7\n");
    let sizes = "threshold --field real --dim 5";
    for (arguments, cause) in [
        ("outliers x.csv -o x.csv", "replace the input"),
        ("outliers x.csv --plot x.pdf", "must end in .svg or .png"),
        ("outliers x.csv --pfa 5", "between 0 and 1"),
        ("outliers x.csv --train other.csv", "its columns are x2, x1, x4"),
        (&format!("{sizes} --samples 4"), "too few"),
        (&format!("{sizes} --samples 40 --law auto"), "name a law"),
        (&format!("{sizes} --samples 40 --statistic anmf --law chi2"), "needs a law"),
    ] {
        let message = folder.failure(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn thresholds_match_their_closed_forms() {
    let folder = Folder::new();
    let threshold = |options: &str| {
        let sizes = "--field complex --dim 3 --samples 25 --pfa 0.01 --estimator scm --zero-mean";
        numbers(&folder.json(&format!("threshold {sizes} {options}"))["threshold"])
    };
    assert_close(&threshold(""), &[10.507_840_041_689_026], 1e-9);
    assert_close(&threshold("--statistic kelly"), &[1.0 - 0.01_f64.powf(1.0 / 23.0)], 1e-9);
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn the_known_outliers_of_the_public_data_rank_first() {
    let folder = Folder::new();
    let outliers = |table: &str| folder.json(&format!("outliers $DATA/{table}"));
    let bushfire: Vec<usize> = (7..=11).chain(31..=38).collect();
    for (table, known) in [
        ("tables/hbk.csv --columns X1,X2,X3", (1..=14).collect()),
        ("tables/hbk.csv --columns X1,X2,X3 --estimator tyler", (1..=14).collect()),
        ("tables/bushfire.csv", bushfire.clone()),
        ("tables/bushfire.csv --estimator mcd", bushfire),
    ] {
        assert_eq!(outliers(table)["outliers"], json!(known), "{table}");
    }
    for (table, known) in [
        ("tables/starsCYG.csv", &[11, 20, 30, 34][..]),
        (
            "tables/stackloss.csv --columns Air.Flow,Water.Temp,Acid.Conc. --estimator mcd",
            &[1, 2, 3, 21],
        ),
        ("complex/alos_rio_branco_quadpol.npy", &[50 * 50 + 25 + 1]),
    ] {
        assert_eq!(farthest(&outliers(table), known.len()), known, "{table}");
    }
}
