//! Missing cells, causes and labels, through the command.

use serde_json::{Value, json};

use crate::harness::{Folder, numbers, public_data};
use crate::real_tables::rows;

/// With the columns a, b, c and so on, and nothing for NaN.
pub fn csv(values: &[f64], dim: usize) -> String {
    let field = |value: &f64| if value.is_nan() { String::new() } else { value.to_string() };
    let header = Vec::from_iter(('a'..).take(dim).map(String::from)).join(",");
    let lines = values.chunks(dim).map(|row| Vec::from_iter(row.iter().map(field)).join(","));
    [header].into_iter().chain(lines).map(|line| line + "\n").collect()
}

fn causes_of(report: &Value, row: usize) -> &Value {
    let place = numbers(&report["outliers"]).iter().position(|&flagged| flagged == row as f64);
    &report["causes"][place.unwrap_or_else(|| panic!("row {row} is not flagged"))]
}

#[test]
fn a_row_with_a_gap_is_fitted_and_flagged_for_its_other_cell_unless_it_is_dropped() {
    let folder = Folder::new();
    let values = rows(300, 5, |number, row| {
        row[number % 5] = if number % 10 == 0 { row[0] } else { f64::NAN };
        row[1] += if number == 4 { 12.0 } else { 0.0 };
    });
    folder.write("x.csv", csv(&values, 5));
    assert_eq!(folder.json("fit x.csv")["samples_used"], 300);
    assert_eq!(folder.json("fit x.csv --missing drop")["samples_used"], 30);
    for options in ["", "--estimator huber", "--estimator mcd"] {
        let report = folder.json(&format!("outliers x.csv -o out.csv {options}"));
        assert_eq!(causes_of(&report, 4), &json!(["b"]), "{options}");
        assert_eq!(report["skipped"]["missing"], json!([]));
    }
    let saved = std::fs::read_to_string(folder.path("out.csv")).unwrap();
    assert!(saved.lines().nth(4).unwrap().contains(",1,b = 1"), "{saved}");
    assert!(folder.run("outliers x.csv").0.contains("row 4: b = 1"));
    assert!(folder.json("outliers x.csv --missing drop")["p_values"][3].is_null());
}

#[test]
fn a_dead_sensor_does_not_switch_the_detector_off() {
    let folder = Folder::new();
    folder.write("train.csv", csv(&rows(200, 3, |_, _| ()), 3));
    folder.write("new.csv", "c,a,b,note\n,0,0.1,x\n,1000000,0.2,y\n");
    let report = folder.json("outliers new.csv --train train.csv");
    assert_eq!((&report["outliers"], &report["causes"]), (&json!([2]), &json!([["a"]])));
}

#[test]
fn a_row_of_another_site_is_flagged_by_label_also_by_a_saved_detector() {
    let values = rows(200, 3, |number, row| {
        row.iter_mut()
            .for_each(|value| *value += if number == 1 || number > 100 { 8.0 } else { 0.0 });
    });
    let site = |(line, text): (usize, &str)| {
        format!(
            "{},{text},{}\n",
            ["site", "north", "south"][line.div_ceil(100)],
            if line == 0 { "k" } else { "$5" }
        )
    };
    let folder = Folder::new();
    folder.write("x.csv", csv(&values, 3).lines().enumerate().map(site).collect::<String>());
    let report = folder.json("outliers x.csv --by site --exclude k --save d.json --pfa 1e-3");
    assert_eq!((&report["outliers"], &report["labels"]), (&json!([1]), &json!(["north", "south"])));
    assert_eq!(report["columns"], json!(["a", "b", "c"]));
    folder.write("new.csv", "a,b,c,site\n8,8,8,south\n8,8,8,north\n8,8,8,west\n");
    let (report, notices) = folder.run("outliers new.csv --detector d.json");
    assert!(report.contains("row 2: ") && notices.contains("same label: 3"), "{report}{notices}");
}

#[test]
fn cells_are_saved_and_drawn_and_their_names_stay_text() {
    let folder = Folder::new();
    let values = rows(100, 2, |number, row| row[1] += if number == 3 { 20.0 } else { 0.0 });
    folder.write("x.csv", csv(&values, 2).replacen("a,b", "=a,<b>", 1));
    folder.run("outliers x.csv --cells cells.csv --cells map.svg");
    let [table, map] =
        ["cells.csv", "map.svg"].map(|name| std::fs::read_to_string(folder.path(name)).unwrap());
    let cells: Vec<f64> =
        table.lines().nth(3).unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
    assert!(table.starts_with("row,'=a,<b>\n") && cells[1] > 0.01 && cells[2] < 1e-3, "{cells:?}");
    assert!(map.contains("&lt;b&gt;") && !map.contains("<b>"));
    assert_eq!(
        folder.json("fit x.csv --cellwise")["wrong_cells"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|cell| **cell == json!([3, 2]))
            .count(),
        1
    );
}

#[test]
fn a_scene_by_label_flags_a_pixel_of_the_other_class() {
    let folder = Folder::new();
    let shifted = |number: usize| f64::from(number == 6 || number > 450) * 10.0;
    folder.write_npy("x.npy", &[30, 30, 3], &rows(900, 3, |number, row| row[0] += shifted(number)));
    folder.write_npy(
        "classes.npy",
        &[30, 30],
        &Vec::from_iter((0..900).map(|at| f64::from(at >= 450))),
    );
    folder.run("scan x.npy --by classes.npy --detections found.csv");
    let found = std::fs::read_to_string(folder.path("found.csv")).unwrap();
    assert!(found.lines().nth(1).unwrap().starts_with("0,5,"), "{found}");
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn public_data_the_light_peugeot_and_four_tenfold_values_are_blamed() {
    let folder = Folder::new();
    assert_eq!(causes_of(&folder.json("outliers $DATA/ordinary/TopGear.csv"), 199)[0], "Weight");
    let text = std::fs::read_to_string(public_data().join("ordinary/College.csv")).unwrap();
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    // Counted from the end, since a name may hold a comma.
    let changes =
        [(100, 2, "Expend"), (200, 9, "Room.Board"), (300, 16, "Accept"), (400, 8, "Books")];
    for (row, from_end, _) in changes {
        let mut fields = Vec::from_iter(lines[row].split(',').map(str::to_owned));
        let place = fields.len() - from_end;
        fields[place] = (10.0 * fields[place].parse::<f64>().unwrap()).to_string();
        lines[row] = fields.join(",");
    }
    folder.write("x.csv", lines.join("\n"));
    let report = folder.json("outliers x.csv");
    let is_flagged = |row: usize| numbers(&report["outliers"]).contains(&(row as f64));
    let found =
        changes.iter().filter(|own| is_flagged(own.0) && causes_of(&report, own.0)[0] == own.2);
    assert!(found.count() >= 3, "{}", report["outliers"]);
}
