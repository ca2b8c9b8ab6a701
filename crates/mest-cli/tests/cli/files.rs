//! Naming files, and the formats of results.

use crate::harness::{Folder, assert_close, noise, numbers};

fn with_bands() -> Folder {
    let (folder, values) = (Folder::new(), noise::<f64>(30 * 40 * 2));
    folder.write_npy("cube.npy", &[30, 40, 2], &values);
    for (band, name) in ["vv.npy", "vh.npy"].into_iter().enumerate() {
        folder.write_npy(
            name,
            &[30, 40],
            &Vec::from_iter(values[band..].iter().step_by(2).copied()),
        );
    }
    folder
}

#[test]
fn several_files_stack_as_bands() {
    let folder = with_bands();
    let whole = folder.json("fit cube.npy");
    for names in ["vv.npy vh.npy", "vv.npy+vh.npy", "cube.npy:columns=1 vh.npy"] {
        assert_close(
            &numbers(&folder.json(&format!("fit {names}"))["scatter"]),
            &numbers(&whole["scatter"]),
            1e-12,
        );
    }
    assert_eq!(folder.json("fit vv.npy vh.npy --columns vh")["columns"][0], "vh");
    folder.write_npy("small.npy", &[2, 2], &[0.0; 4]);
    assert!(
        folder.failure("scan vv.npy small.npy").contains("its shape is [2, 2], and not [30, 40]")
    );
    assert!(folder.failure("fit cube.npy:axis=x").contains("cube.npy:axis=x"));
}

#[test]
fn an_option_after_a_name_is_for_that_file_alone() {
    let (folder, values) = (Folder::new(), noise::<f64>(600));
    folder.write_npy("rows.npy", &[200, 3], &values);
    folder.write_npy("columns.npy", &[3, 200], &ces_models::linalg::transpose(&values, 3));
    let threshold = |train: &str| {
        folder.json(&format!("outliers rows.npy --train {train}"))["threshold"].clone()
    };
    assert_eq!(threshold("columns.npy:transpose"), threshold("rows.npy"));
}

#[test]
fn every_plot_is_svg_or_png_and_every_table_csv_or_parquet() {
    let folder = with_bands();
    folder.run("sample --dim 3 --samples 100 -o t.parquet");
    for (end, start) in [("png", &b"\x89PNG"[..]), ("svg", b"<svg")] {
        folder.run(&format!("outliers t.parquet --plot a.{end} --cells b.{end}"));
        folder.run(&format!("scan cube.npy --plot c.{end}"));
        for name in ["a", "b", "c"] {
            assert!(
                std::fs::read(folder.path(&format!("{name}.{end}"))).unwrap().starts_with(start)
            );
        }
    }
    let saved = ["csv", "parquet"].map(|end| {
        folder.run(&format!("outliers t.parquet -o rows.{end}"));
        folder.json(&format!("fit rows.{end} --columns p_value,squared_distance"))
    });
    assert_eq!(saved[0], saved[1]);
}

#[test]
fn a_geotiff_holds_the_maps() {
    let folder = with_bands();
    folder.run("scan cube.npy -o maps.tif");
    folder.run("scan cube.npy -o maps.npz");
    let maps = mest_io::read(folder.path("maps.tif"), &Default::default()).unwrap();
    assert_eq!(maps.column_names, ["score", "p_value"]);
    assert_eq!(
        maps.array.select_columns(&[1]).to_vec::<f64>(),
        folder.read::<f64>("maps.npz", "p_value").1
    );
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::new().run("completions fish").0.contains("-l shrink-to"));
}

#[cfg(unix)]
#[test]
fn standard_input_may_be_a_socket() {
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    std::io::Write::write_all(&mut ours, b"1\n2\n6\n").unwrap();
    drop(ours);
    let folder = Folder::new();
    let output = folder
        .command("fit - --estimator scm --json")
        .stdin(std::os::fd::OwnedFd::from(theirs))
        .output();
    let report: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_close(&numbers(&report["location"]), &[3.0], 1e-15);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_temporary_file() {
    let (folder, is_empty) =
        (Folder::new(), |folder: &Folder| folder.path("").read_dir().unwrap().count() == 0);
    let mut child = folder.spawn("sample --dim 10 --samples 2000000 -o big.csv");
    while is_empty(&folder) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    std::process::Command::new("kill").arg(child.id().to_string()).status().unwrap();
    assert!(!child.wait().unwrap().success() && is_empty(&folder));
}

#[test]
fn naming_a_studys_estimator_keeps_its_tuning() {
    let folder = Folder::new();
    folder.write("study.toml", "field = 'real'\ndim = 2\nsamples = 20\ntrials = 50\n[estimator]\nmethod = { name = 'huber', q = 0.7 }\n");
    assert_eq!(
        folder.json("simulate study.toml --estimator huber"),
        folder.json("simulate study.toml")
    );
}

/// To redraw it, add `--plot docs/figures/outliers.svg` to the README's first command.
#[test]
fn the_readmes_picture_is_what_its_command_draws() {
    let folder = Folder::new();
    folder.write("sensors.csv", include_bytes!("../../../../examples/sensors.csv"));
    folder.run("outliers sensors.csv --pfa 0.001 --plot out.svg");
    let drawn = std::fs::read_to_string(folder.path("out.svg")).unwrap();
    assert!(drawn == include_str!("../../../../docs/figures/outliers.svg"));
}
