//! `mest fit`, and the options and messages that all commands share.

use ces_models::Complex64;
use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, numbers};

/// Its mean is (3, 2), and its covariance, divided by K, is [[2, 1], [1, 2]].
const TABLE: &str = "site,x,y\na,1,0\nb,2,3\nc,3,1\nd,4,4\ne,5,2\n";

fn with_table() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", TABLE);
    folder
}

#[track_caller]
fn assert_fits_table(fit: &Value) {
    assert_close(&numbers(&fit["location"]), &[3.0, 2.0], 1e-12);
    assert_close(&numbers(&fit["scatter"]), &[2.0, 1.0, 1.0, 2.0], 1e-12);
}

#[test]
fn json_and_text_give_the_fit() {
    let folder = with_table();
    let fit = folder.json("fit t.csv --estimator scm");
    assert_fits_table(&fit);
    assert_eq!(
        [&fit["columns"], &fit["samples_used"], &fit["rank"]],
        [&json!(["x", "y"]), &json!(5), &json!(2)]
    );
    let (text, notes) = folder.run("fit t.csv --estimator scm");
    assert!(
        text.contains("columns    x, y\n") && text.ends_with("y        1.00000  2.00000\n"),
        "{text}"
    );
    assert_eq!(notes, "note: left out column \"site\" (text)\n");
}

#[test]
fn complex_entries_are_z_i_times_conj_z_j() {
    let folder = Folder::new();
    let rows = [
        (1.0, 0.0),
        (0.0, 1.0),
        (2.0, 0.0),
        (0.0, 0.0),
        (0.0, 0.0),
        (3.0, 0.0),
        (1.0, 0.0),
        (0.0, 1.0),
    ];
    folder.write_npy("z.npy", &[2, 2, 2], &rows.map(|(re, im)| Complex64::new(re, im)));
    let fit = folder.json("fit z.npy --estimator scm --zero-mean");
    assert_close(&numbers(&fit["scatter"]), &[1.5, 0.0, 0.0, -0.5, 0.0, 0.5, 2.75, 0.0], 1e-12);
}

#[test]
fn skipped_rows_keep_their_numbers() {
    let folder = Folder::new();
    folder.write("t.csv", "x,y\n1,0\n,7\n2,3\n-9999,1\n3,1\n80,90\n4,4\n5,2\n");
    folder.write("mask.txt", "1\n1\n1\n1\n1\n0\n1\n1\n");
    let arguments = "fit t.csv --estimator scm --nodata -9999 --mask mask.txt --missing drop";
    let fit = folder.json(arguments);
    assert_fits_table(&fit);
    assert_eq!(fit["skipped"], json!({"missing": [2, 4], "masked": [6], "fill": []}));
    assert!(folder.run(arguments).1.contains("left out 2 rows with a missing value: 2, 4"));
}

#[test]
fn weights_act_as_repetitions() {
    let folder = Folder::new();
    folder.write("repeated.csv", format!("{TABLE}f,7,1\nf,7,1\n"));
    folder.write("weighted.csv", "x,n,y\n1,1,0\n2,1,3\n3,1,1\n4,1,4\n5,1,2\n7,2,1\n9,0,9\n8,,8\n");
    folder.write_npy("n.npy", &[8], &[1_u8, 1, 1, 1, 1, 2, 0, 0]);
    let expected = numbers(&folder.json("fit repeated.csv --nu 4")["scatter"]);
    for weights in ["--weights n", "--weights n.npy --columns x,y"] {
        let fit = folder.json(&format!("fit weighted.csv --nu 4 {weights}"));
        assert_close(&numbers(&fit["scatter"]), &expected, 1e-7);
    }
}

#[test]
fn estimator_options_take_effect() {
    let folder = with_table();
    folder.write("target.csv", "4,0\n0,1\n");
    folder.write("centre.csv", "-1,2\n");
    let scatter = |options: &str| numbers(&folder.json(&format!("fit t.csv {options}"))["scatter"]);
    for location in ["-1,2", "centre.csv"] {
        assert_close(
            &scatter(&format!("--estimator scm --location {location}")),
            &[18.0, 1.0, 1.0, 2.0],
            1e-12,
        );
    }
    assert_close(
        &scatter("--estimator scm --zero-mean --persymmetric"),
        &[8.5, 7.0, 7.0, 8.5],
        1e-9,
    );
    assert_close(&scatter("--estimator scm --low-rank 0"), &[2.0, 0.0, 0.0, 2.0], 1e-9);
    assert_close(
        &scatter("--zero-mean --scale trace --shrinkage 1 --shrink-to target.csv"),
        &[1.6, 0.0, 0.0, 0.4],
        1e-8,
    );
    let unit = scatter("--zero-mean --scale determinant");
    assert_close(&[unit[0] * unit[3] - unit[1] * unit[2]], &[1.0], 1e-9);
    assert_eq!(
        folder.json("fit t.csv --q 0.8")["estimator"]["method"],
        json!({"name": "huber", "q": 0.8})
    );
}

#[test]
fn saved_results_read_back() {
    let folder = with_table();
    for (name, variable) in [("m.csv", None), ("m.npy", None), ("m.npz", Some("scatter".into()))] {
        folder.run(&format!("fit t.csv --estimator scm -o {name}"));
        let mut options = mest_io::ReadOptions::default();
        options.variable = variable;
        let saved = mest_io::read(folder.path(name), &options).unwrap().array;
        assert_close(&saved.to_vec(), &[2.0, 1.0, 1.0, 2.0], 1e-12);
    }
    let cold = folder.json("fit t.csv --nu 3 -o fit.json");
    let warm = folder.json("fit t.csv --nu 3 --start fit.json");
    assert!(warm["iterations"].as_u64() < cold["iterations"].as_u64());
    assert_close(&numbers(&warm["scatter"]), &numbers(&cold["scatter"]), 1e-7);
}

#[test]
fn errors_name_the_cause_and_the_option_that_helps() {
    let folder = with_table();
    folder.write("wide.csv", "1,2,4,1,0\n3,1,0,2,2\n0,5,1,1,7\n2,2,9,0,1\n");
    folder.write("infinite.csv", format!("{TABLE}far,inf,1\n"));
    folder.write("gaps.csv", "x,y\n1,\n2,5\n4,\n7,\n");
    for (arguments, expected) in [
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit wide.csv", "--shrinkage auto"),
        ("fit infinite.csv", "row 6 (far), column \"x\" is inf"),
        ("fit gaps.csv", "column \"y\" has 1 value"),
        ("fit gaps.csv --missing drop", "column \"y\" is missing in 3 of 4 rows"),
        ("fit t.csv --columns x,z", "the columns are \"site\", \"x\", \"y\""),
        ("fit t.csv --estimator tyler --q 0.9", "--q belongs to --estimator huber"),
        ("fit t.csv --q 2", "q must be"),
        ("fit t.csv --nu 3 --max-iterations 1", "--max-iterations"),
        ("fit t.csv --mask wide.csv", "one value for each row needs [5]"),
        ("fit t.csv -o t.csv", "would replace the input"),
        ("fit t.csv -o m.xls", "must end in"),
    ] {
        let message = folder.failure(arguments);
        assert!(message.contains(expected), "{arguments}: {message}");
    }
    assert_eq!(std::fs::read_to_string(folder.path("t.csv")).unwrap(), TABLE);
    assert_eq!(folder.json("fit wide.csv --shrinkage auto")["rank"], 5);
}

#[test]
fn a_table_comes_through_a_pipe_and_a_closed_one_is_no_failure() {
    let folder = Folder::new();
    let mut child = folder.spawn("fit - --estimator scm");
    drop((child.stdout.take(), child.stderr.take()));
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), TABLE.as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
}

/// Gaussian rows of four columns, as text, after `change` has seen each cell's row and column.
fn changed_table(count: usize, change: impl Fn(usize, usize, f64) -> f64) -> Folder {
    let folder = Folder::new();
    let (drawn, _) = folder.run(&format!("sample --samples {count} --dim 4 --correlation 0.5"));
    let rows = drawn.lines().rev().take(count).enumerate().map(|(row, line)| {
        let cells = line.split(',').map(|cell| cell.parse().unwrap()).enumerate();
        Vec::from_iter(cells.map(|(column, value)| format!("{:e}", change(row, column, value))))
            .join(",")
    });
    folder.write("t.csv", format!("a,b,c,d\n{}\n", Vec::from_iter(rows).join("\n")));
    folder
}

#[test]
fn every_column_that_makes_a_fit_singular_is_named() {
    let flags =
        changed_table(200, |_, column, z| if column % 2 == 1 { f64::from(z > 0.5) } else { z });
    let message = flags.failure("fit t.csv --estimator mcd");
    assert!(message.contains("column \"b\"") && message.contains("column \"d\""), "{message}");
    let kept = flags.json("fit t.csv --support-fraction 0.9");
    assert_eq!(kept["estimator"]["support_fraction"], 0.9);
    assert!(kept["raw_log_determinant"].is_f64());
}

#[test]
fn a_stated_rank_is_reported() {
    assert_eq!(changed_table(50, |_, _, z| z).json("fit t.csv --rank 3")["rank"], 3);
}

#[test]
fn shrinkage_hides_no_move_in_a_column_of_small_units() {
    let folder = changed_table(60, |row, column, z| match column {
        0 => 7.0,
        3 => 1e-4 * if row == 5 { 50.0 } else { z },
        _ => z,
    });
    let sixth = |options: &str| {
        let found =
            folder.json(&format!("outliers t.csv --shrinkage auto --law gaussian {options}"));
        found["p_values"][5].as_f64().unwrap()
    };
    assert!(sixth("") < 1e-4 && sixth("--shrink-to identity") > 0.01);
}
