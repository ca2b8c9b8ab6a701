//! Tables as they really come, through `mest outliers` with no options.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Elliptical, Law, Scatter};
use serde_json::{Value, json};

use crate::harness::{Folder, numbers, public_data};

/// Independent Gaussian rows, each changed given its number from 1.
pub fn rows(count: usize, dim: usize, change: impl Fn(usize, &mut [f64])) -> Vec<f64> {
    let mut values = vec![0.0; count * dim];
    let law = Elliptical::new(Law::Gaussian, Scatter::<f64>::identity(dim)).unwrap();
    law.fill(&mut ChaCha8Rng::seed_from_u64(12), &mut values);
    (1..).zip(values.chunks_mut(dim)).for_each(|(number, row)| change(number, row));
    values
}

/// The report, and the notices.
fn outliers(values: &[f64], dim: usize, options: &str) -> (Value, String) {
    let folder = Folder::new();
    folder.write_npy("x.npy", &[values.len() / dim, dim], values);
    let (report, notices) = folder.run(&format!("outliers x.npy --json {options}"));
    (serde_json::from_str(&report).unwrap(), notices)
}

/// Every row is tested, the `known` ones are flagged, and the others within three standard errors of 1%.
#[track_caller]
fn assert_flags(report: &Value, known: impl IntoIterator<Item = usize>) {
    let (mut others, p_values) =
        (numbers(&report["outliers"]), report["p_values"].as_array().unwrap());
    assert!(p_values.iter().all(Value::is_number));
    for row in known {
        others.remove(
            others.iter().position(|&flagged| flagged == row as f64).expect("it is flagged"),
        );
    }
    let expected = 0.01 * p_values.len() as f64;
    assert!(others.len() as f64 <= expected + 3.0 * expected.sqrt(), "{others:?}");
}

#[test]
fn whole_numbers_flags_and_setpoints_are_data() {
    let counts = rows(1000, 1, |number, row| {
        row[0] = if number == 7 { 50.0 } else { (7.0 + 1.5 * row[0]).round() }
    });
    assert_flags(&outliers(&counts, 1, "").0, [7]);
    assert_flags(&outliers(&rows(200, 4, |_, row| row[3] = f64::from(row[3] > 0.5)), 4, "").0, []);
    let setpoint = rows(300, 1, |number, row| {
        row[0] = if number == 101 {
            95.0
        } else if number % 5 > 0 {
            20.0
        } else {
            20.0 + row[0]
        }
    });
    assert_flags(&outliers(&setpoint, 1, "").0, [101]);
}

#[test]
fn a_column_that_is_mostly_zero_hides_no_outlier_of_the_others() {
    let mostly_zero = |value: f64| if value > 1.2 { (4.0 * value).exp() } else { 0.0 };
    let small = rows(100, 3, |number, row| {
        row[2] = mostly_zero(row[2]);
        row[0] = [9.0, 13.0, 16.0].get(number - 1).copied().unwrap_or(row[0]);
    });
    assert_flags(&outliers(&small, 3, "").0, 1..=3);
    // Each of this row's values is common, but not their pair.
    let large = rows(2000, 3, |number, row| {
        row[1] = row[0] + 0.3 * row[1];
        row[2] = f64::from(row[2] > 1.7);
        if number == 5 {
            row.copy_from_slice(&[1.0, -1.0, 0.0]);
        }
    });
    assert_flags(&outliers(&large, 3, "").0, [5]);
}

#[test]
fn a_stuck_sensor_and_the_largest_number_are_flagged() {
    let stuck = rows(300, 3, |number, row| {
        if (101..=108).contains(&number) {
            row.fill(15.0)
        }
    });
    let report = outliers(&stuck, 3, "").0;
    assert_flags(&report, 101..=108);
    assert_eq!(report["groups"][0]["rows"], json!(Vec::from_iter(101..=108)));
    let huge = rows(200, 4, |number, row| {
        if number == 1 {
            row[2] = f64::MAX
        }
    });
    assert_flags(&outliers(&huge, 4, "").0, [1]);
}

#[test]
fn a_row_that_breaks_a_relation_is_flagged_and_the_relation_is_named() {
    let ledger = rows(500, 3, |number, row| {
        row.iter_mut().for_each(|amount| *amount = (1e5 * *amount).round() / 100.0);
        row[2] = row[0] + row[1] + if number == 1 { 5.0 } else { 0.0 };
    });
    let (report, notices) = outliers(&ledger, 3, "");
    assert_flags(&report, [1]);
    assert!(notices.contains("column 3 = column 1 + column 2"), "{notices}");
}

#[test]
fn a_wide_table_is_shrunk_whatever_its_units() {
    let in_units = |unit: f64| {
        rows(30, 40, |_, row| {
            (0..).zip(row).for_each(|(column, value)| *value *= unit.powi(column % 7))
        })
    };
    let [(plain, notices), (scaled, _)] = [1.0, 8.0].map(|unit| outliers(&in_units(unit), 40, ""));
    assert!(notices.contains("30 rows are few for 40 columns"), "{notices}");
    assert_flags(&plain, []);
    assert_eq!(plain["p_values"], scaled["p_values"]);
    let moved = rows(60, 50, |number, row| {
        if number <= 10 {
            row.iter_mut().for_each(|value| *value += 100.0)
        }
    });
    assert_flags(&outliers(&moved, 50, "").0, 1..=10);
}

#[test]
fn a_group_is_flagged_up_to_a_quarter_and_is_a_population_beyond() {
    let with_group =
        |size| rows(400, 3, move |number, row| row[0] += if number <= size { 15.0 } else { 0.0 });
    for (size, options, flagged) in [(60, "", true), (160, "", false), (160, "--groups flag", true)]
    {
        let report = outliers(&with_group(size), 3, options).0;
        assert_flags(&report, (1..=size).filter(|_| flagged));
        let group =
            json!({"rows": Vec::from_iter(1..=size), "flagged": flagged, "explained_by": null});
        assert_eq!(report["groups"], json!([group]));
    }
}

#[test]
fn four_close_rows_of_twenty_are_the_farthest_although_they_mask_each_other() {
    let knot = rows(20, 5, |number, row| {
        if number <= 4 {
            row.iter_mut().for_each(|value| *value = 4.0 + 0.2 * *value);
        }
    });
    let distances = numbers(&outliers(&knot, 5, "").0["squared_distances"]);
    assert!(distances[..4].iter().all(|far| distances[4..].iter().all(|near| near < far)));
}

#[test]
fn a_population_is_named_by_the_text_that_explains_it() {
    let values = rows(200, 1, |number, row| row[0] += if number % 3 == 0 { 20.0 } else { 0.0 });
    let line = |(number, value): (usize, &f64)| {
        format!(
            "n{number},{},{},{value}\n",
            ["day", "night"][number % 2],
            ["north", "south", "west"][number % 3]
        )
    };
    let folder = Folder::new();
    folder.write(
        "x.csv",
        format!("name,shift,site,level\n{}", (1..).zip(&values).map(line).collect::<String>()),
    );
    let cause = json!({"column": "site", "labels": ["north"], "exceptions": 0});
    assert_eq!(folder.json("outliers x.csv")["groups"][0]["explained_by"], cause);
    assert!(folder.run("outliers x.csv").0.contains(r#"whose "site" is "north""#));
}

#[test]
fn weights_that_are_all_the_same_change_no_p_value() {
    let folder = Folder::new();
    folder.write_npy("x.npy", &[38, 5], &rows(38, 5, |_, _| ()));
    folder.write_npy("w.npy", &[38], &[128.0; 38]);
    for options in ["", "--estimator tyler"] {
        let p_values = |weights| {
            numbers(&folder.json(&format!("outliers x.npy {options} {weights}"))["p_values"])
        };
        crate::harness::assert_close(&p_values("--weights w.npy"), &p_values(""), 1e-6);
    }
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_ordinary_tables_have_few_isolated_outliers() {
    let folder = Folder::new();
    for entry in std::fs::read_dir(public_data().join("ordinary")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let report = folder.json(&format!("outliers $DATA/ordinary/{name}"));
        let groups = |flagged: bool| {
            report["groups"]
                .as_array()
                .unwrap()
                .iter()
                .filter(move |group| group["flagged"] == flagged)
        };
        let grouped = Vec::from_iter(groups(true).flat_map(|group| numbers(&group["rows"])));
        let isolated = numbers(&report["outliers"]).len() - grouped.len();
        let tested =
            report["p_values"].as_array().unwrap().iter().filter(|p| p.is_number()).count();
        assert!(25 * isolated <= tested, "{name}: {isolated} of {tested}");
        match &name[..] {
            "penguins.csv" | "faithful.csv" => assert_eq!(groups(false).count(), 1, "{name}"),
            "philips.csv" => assert!((491..=565).all(|row| grouped.contains(&f64::from(row)))),
            _ => {}
        }
    }
}
