//! Saved detectors, streams and windows in time.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::cells::csv;
use crate::harness::{Folder, assert_close, numbers, public_data};
use crate::real_tables::rows;

/// With train.csv, new.csv, and the detector d.json.
fn trained() -> Folder {
    let (folder, values) = (Folder::new(), rows(500, 3, |_, _| ()));
    folder.write("train.csv", csv(&values[..1200], 3));
    folder.write("new.csv", csv(&values[1200..], 3));
    folder.run("outliers train.csv --save d.json");
    folder
}

#[test]
fn a_saved_detector_gives_the_p_values_of_train_and_is_no_data() {
    let folder = trained();
    for options in ["", "--persist 2/4"] {
        let p_values = |source| {
            folder.json(&format!("outliers new.csv {source} {options}"))["p_values"].clone()
        };
        assert_eq!(p_values("--detector d.json"), p_values("--train train.csv"));
    }
    folder.run("fit train.csv -o fit.json");
    assert!(folder.failure("outliers new.csv --train fit.json").contains("a fit that mest saved"));
    assert!(folder.failure("fit d.json").contains("a detector that mest saved"));
    assert!(folder.failure("outliers new.csv --detector fit.json").contains("a saved fit"));
    folder.write("other.csv", "a,b,z\n1,2,3\n");
    assert!(
        folder.failure("outliers other.csv --detector d.json").contains("its columns are a, b, c")
    );
}

#[test]
fn a_stream_is_answered_line_by_line_and_outlives_a_bad_line() {
    let folder = trained();
    let mut child = folder.spawn("outliers --detector d.json --follow --json");
    let (mut input, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |text: &str| -> Value {
        writeln!(input, "{text}").unwrap();
        serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap()
    };
    let first = ask("Plant 7\ntime;c;b;a\n12:00;0,5;0;1");
    folder.write("one.csv", "a,b,c\n1,0,0.5\n");
    assert_eq!(first["p_value"], folder.json("outliers one.csv --detector d.json")["p_values"][0]);
    let far = ask("12:01;oops;0;0\n12:02;;40;0");
    assert_eq!(
        [&far["row"], &far["time"], &far["causes"]],
        [&json!(3), &json!("12:02"), &json!(["b"])]
    );
    assert_eq!(ask(";;;\r")["row"], 4);
    assert_eq!(ask("oops\r12:03;0;0;0")["time"], "12:03");
    drop(input);
    let end = child.wait_with_output().unwrap();
    assert!(
        end.status.success()
            && String::from_utf8(end.stderr).unwrap().contains("line 4: column \"c\"")
    );
}

#[test]
fn a_stream_keeps_the_time_of_day_beside_its_date() {
    let folder = trained();
    for text in ["2026-01-01 10:00:00 1 0 1", "date,time,a,b,c\n2026-01-01,10:00:00,1,0,1"] {
        folder.write("live.txt", text);
        let answer = folder.json("outliers live.txt --detector d.json --follow");
        assert_eq!(answer["time"], "2026-01-01 10:00:00");
    }
}

#[test]
fn trailing_windows_keep_their_dates() {
    let values = rows(120, 2, |number, row| row[0] += if number == 90 { 30.0 } else { 0.0 });
    let dated = |(line, text): (usize, &str)| match line {
        0 => format!("date,{text}\n"),
        _ => format!("{}-01-01,{text}\n", 1900 + line),
    };
    let folder = Folder::new();
    folder.write("x.csv", csv(&values, 2).lines().enumerate().map(dated).collect::<String>());
    assert!(
        folder.run("outliers x.csv --trailing 50 --plot chart.svg").0.contains("90 (1990-01-01)")
    );
    assert!(std::fs::read_to_string(folder.path("chart.svg")).unwrap().contains("1950-01-01"));
    let rolled = folder.json("fit x.csv --trailing 50 --step 35 -o fits.csv");
    assert_eq!(rolled["names"], json!(["1950-01-01", "1985-01-01", "2020-01-01"]));
    folder.write("part.csv", csv(&values[70..170], 2));
    assert_close(
        &numbers(&rolled["scatter"][1]),
        &numbers(&folder.json("fit part.csv")["scatter"]),
        1e-7,
    );
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_tennessee_eastman_keeps_the_rate_and_its_faults_are_blamed() {
    let folder = Folder::new();
    folder.run("outliers $DATA/process/d00.dat --transpose --save d.json");
    let test = |fault: u32| {
        folder.json(&format!("outliers $DATA/process/d{fault:02}_te.dat --detector d.json"))
    };
    assert!(numbers(&test(0)["outliers"]).len() <= 960 / 50);
    let mut found = 0;
    for (fault, blamed) in
        [(1, &[][..]), (4, &["51"]), (6, &["44", "1"]), (7, &["45"]), (11, &[]), (14, &[])]
    {
        let report = test(fault);
        let (rows, causes) = (numbers(&report["outliers"]), report["causes"].as_array().unwrap());
        found += rows.iter().filter(|&&row| row > 160.0).count();
        // After ten hours, fault 6 has driven other valves to their limits.
        let faulty = 161.0..if fault == 6 { 361.0 } else { 961.0 };
        let judged = Vec::from_iter(rows.iter().zip(causes).filter(|own| faulty.contains(own.0)));
        let right = judged.iter().filter(|own| blamed.iter().any(|name| own.1[0] == *name)).count();
        assert!(
            blamed.is_empty() || 2 * right > judged.len(),
            "fault {fault}: {right} of {}",
            judged.len()
        );
    }
    assert!(found as f64 >= 0.93 * 6.0 * 800.0, "{found}");
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_a_drifting_pump_keeps_the_rate_in_the_median() {
    let (folder, mut rates) = (Folder::new(), Vec::new());
    for entry in std::fs::read_dir(public_data().join("process/skab")).unwrap() {
        let text = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        let lines = Vec::from_iter(text.lines());
        let is_clean = |line: &&&str| line.rsplit(';').nth(1).unwrap().starts_with('0');
        let clean = lines[401..].iter().take_while(is_clean).count();
        folder.write("train.csv", lines[..401].join("\n"));
        folder.write("new.csv", [&lines[..1], &lines[401..401 + clean]].concat().join("\n"));
        let report =
            folder.json("outliers new.csv --train train.csv --exclude anomaly,changepoint");
        rates.push(numbers(&report["outliers"]).len() as f64 / clean as f64);
    }
    rates.sort_by(f64::total_cmp);
    assert!(rates[rates.len() / 2] <= 0.02, "{rates:?}");
}
