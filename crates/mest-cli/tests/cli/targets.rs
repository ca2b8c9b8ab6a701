//! Spectra, radar data, objects and designs on the command line.

use ces_models::{Complex64, Scatter};
use mest_detect::doppler_steering;
use serde_json::{Value, json};

use crate::harness::{Folder, assert_close, noise, numbers};

fn paint(nanometres: f64) -> f64 {
    20.0 * (nanometres / 60.0).sin()
}

/// 30 × 40 pixels of 12 bands, from 400 to 950 nm, with paint at rows 10 and 11 of column 25.
fn painted() -> Folder {
    let (folder, mut cube) = (Folder::new(), noise::<f64>(30 * 40 * 12));
    let centres = Vec::from_iter((0..12).map(|band| 400.0 + 50.0 * f64::from(band)));
    for pixel in [10 * 40 + 25, 11 * 40 + 25] {
        cube[pixel * 12..].iter_mut().zip(&centres).for_each(|(value, &own)| *value += paint(own));
    }
    folder.write("scene.img", Vec::from_iter(cube.iter().flat_map(|own| own.to_le_bytes())));
    let listed = Vec::from_iter(centres.iter().map(f64::to_string)).join(", ");
    let layout =
        "samples = 40\nlines = 30\nbands = 12\ndata type = 5\ninterleave = bip\nbyte order = 0";
    let map = "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84}";
    folder.write("scene.hdr", format!("ENVI\n{layout}\n{map}\nwavelength = {{{listed}}}\n"));
    folder.write_npy("scene.npy", &[30, 40, 12], &cube);
    folder.write_npy("bands.npy", &[12], &centres);
    folder
}

#[track_caller]
fn assert_paint_found(report: &Value) {
    let best = &report["objects"][0];
    assert_eq!([&best["row"], &best["column"]], [10.5, 25.0]);
    assert_close(&numbers(&best["amplitude"]), &[1.0], 0.1);
}

#[test]
fn a_signature_is_matched_by_wavelength() {
    let folder = painted();
    let table = |header: &str, unit: f64, steps: &mut dyn Iterator<Item = i32>| {
        let lines = steps.map(f64::from).map(|own| format!("{},{}\n", own / unit, paint(own)));
        folder.write("paint.csv", header.to_owned() + &String::from_iter(lines));
    };
    let scan = "scan scene.hdr --target paint.csv --pfa 1e-4";
    table("wavelength,reflectance\n", 1.0, &mut (300..1100));
    assert_paint_found(&folder.json(scan));
    assert!(folder.failure("scan scene.npy --target paint.csv").contains("--wavelengths"));
    assert_paint_found(&folder.json(&format!("{scan} --columns 12,11,10,9,8,7,6,5,4,3,2,1")));
    assert_paint_found(&folder.json(&format!("{scan} --columns 9,3,12,1,5")));
    let indexed = (300..1100).map(|own| {
        format!("{},{own},{}\n", own - 300, if own == 777 { -1.23e34 } else { paint(own.into()) })
    });
    folder.write("indexed.csv", ",wavelength,paint\n".to_owned() + &String::from_iter(indexed));
    assert_paint_found(&folder.json("scan scene.hdr --target indexed.csv --pfa 1e-4"));
    assert_paint_found(
        &folder.json("scan scene.npy --target paint.csv --pfa 1e-4 --wavelengths bands.npy"),
    );

    table("", 1e3, &mut (0..12).rev().map(|band| 400 + 50 * band));
    assert_paint_found(&folder.json(scan));
    assert!(folder.failure("scan scene.npy --target paint.csv").contains("fall"));

    table("nm,paint\n", 1.0, &mut (490..1500).step_by(7));
    assert_paint_found(&folder.json(scan));
    assert!(folder.run(scan).1.contains("does not cover, 2 in all: column 1, column 2"));
    table("nm,paint\n", 1.0, &mut (1000..1120).step_by(10));
    assert!(folder.failure(scan).contains("covers 0 of the bands"));
}

#[test]
fn a_librarys_bad_bands_are_left_out() {
    let folder = painted();
    let centres = Vec::from_iter((0..12).map(|band| 400.0 + 50.0 * f64::from(band)));
    let value = |&own: &f64| if own == 500.0 { 1e6 } else { paint(own) };
    folder.write("paint.sli", Vec::from_iter(centres.iter().map(value).flat_map(f64::to_le_bytes)));
    let listed = Vec::from_iter(centres.iter().map(|own| (own / 1e3).to_string())).join(", ");
    let layout = "file type = ENVI Spectral Library\nsamples = 12\nlines = 1\nbands = 1\ndata type = 5\nbyte order = 0";
    folder.write(
        "paint.hdr",
        format!("ENVI\n{layout}\nwavelength = {{{listed}}}\nbbl = {{1,1,0,1,1,1,1,1,1,1,1,1}}\n"),
    );
    let report = folder.json("scan scene.hdr --target paint.sli --pfa 1e-4");
    assert_paint_found(&report);
    assert_eq!(report["dim"], 11);
}

#[test]
#[cfg(unix)]
fn a_signature_may_come_through_a_pipe() {
    let folder = painted();
    let mut child = folder.spawn("scan scene.npy --target /dev/stdin --pfa 1e-4 --json");
    let lines = (0..12).map(|band| format!("{}\n", paint(400.0 + 50.0 * f64::from(band))));
    std::io::Write::write_all(
        &mut child.stdin.take().unwrap(),
        String::from_iter(lines).as_bytes(),
    )
    .unwrap();
    assert_paint_found(&serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap());
}

#[test]
fn a_training_scene_has_the_same_bands() {
    let folder = painted();
    let header = std::fs::read_to_string(folder.path("scene.hdr")).unwrap();
    std::fs::copy(folder.path("scene.img"), folder.path("other.img")).unwrap();
    folder.write("other.hdr", header.replace("950", "1950"));
    assert!(folder.failure("scan scene.hdr --train other.hdr").contains("a band at 1950"));
    folder.write("other.hdr", header + "bbl = {1,1,0,1,1,1,1,1,1,1,1,1}\n");
    assert!(folder.failure("scan scene.hdr --train other.hdr").contains("band 3 as bad"));
    assert_eq!(folder.json("scan other.hdr --train scene.hdr")["dim"], 11);
}

#[test]
fn objects_have_map_coordinates() {
    let folder = painted();
    folder.run("scan scene.hdr --pfa 1e-4 --objects found.csv");
    folder.run("scan scene.hdr --pfa 1e-4 --objects found.geojson");
    let read = |name| std::fs::read_to_string(folder.path(name)).unwrap();
    let listed = read("found.csv");
    assert!(
        listed.starts_with(
            "object,row,column,area,peak_row,peak_column,score,p_value,x,y\n1,10.5,25.0,2,"
        ),
        "{listed}"
    );
    let collection: Value = serde_json::from_str(&read("found.geojson")).unwrap();
    assert_eq!(collection["crs"]["properties"]["name"], "urn:ogc:def:crs:EPSG::32611");
    assert_eq!(
        collection["features"][0]["geometry"]["coordinates"],
        json!([500_765.0, 3_999_670.0])
    );
}

#[test]
fn pulses_by_range_become_a_range_doppler_map_of_each_burst() {
    let (folder, mut echoes) = (Folder::new(), noise::<Complex64>(25 * 60));
    for (pulse, own) in (8..16).zip(doppler_steering(8, &[0.24])) {
        echoes[pulse * 60 + 59] += own * 30.0;
    }
    folder.write_npy("echoes.npy", &[25, 60], &echoes);
    let scan = "scan echoes.npy --block 8 --zero-mean --window 35 --guard 3 --doppler-bins 8 --law gaussian";
    let report = folder.json(&format!("{scan} --each-signature -o maps.npz --plot maps.png"));
    assert_eq!((&report["shape"], &report["samples"]), (&json!([3, 60]), &json!(32)));
    assert_eq!(["row", "column", "signature"].map(|key| &report["detections"][0][key]), [1, 59, 2]);
}

#[test]
fn few_gates_of_many_channels_are_loaded() {
    let (folder, mut gates) = (Folder::new(), noise::<Complex64>(50 * 24));
    let steer = |doppler: f64, spatial: f64| {
        mest_detect::Steering::at(&[doppler])
            .with_array(4, &[spatial])
            .target::<Complex64>(24)
            .unwrap()
            .signatures
    };
    for (gate, size) in gates.chunks_mut(24).zip(noise::<Complex64>(50)) {
        gate.iter_mut().zip(steer(0.1, 0.1)).for_each(|(value, own)| *value += own * size * 300.0);
    }
    gates[20 * 24..].iter_mut().zip(steer(-0.25, 0.1)).for_each(|(value, own)| *value += own * 3.0);
    folder.write_npy("gates.npy", &[50, 6, 4], &gates);
    let scan = "scan gates.npy --zero-mean --window 13 --guard 3 --doppler -0.25 --spatial 0.1 --statistic amf";
    assert!(folder.failure(scan).contains("--loading"));
    assert_eq!(
        folder.json(&format!("{scan} --loading 10 --law gaussian"))["detections"][0]["row"],
        20
    );
}

#[test]
fn a_threshold_asks_for_what_it_depends_on() {
    let folder = Folder::new();
    let design = "threshold --field complex --dim 4 --samples 12 --zero-mean --statistic anmf --shrinkage auto";
    assert!(folder.failure(design).contains("--scatter"));
    folder.write_npy("clutter.npy", &[4, 4], Scatter::toeplitz(4, 0.9).unwrap().as_slice());
    assert!(folder.failure(&format!("{design} --scatter clutter.npy")).contains("--doppler"));
    let report = folder
        .json(&format!("{design} --scatter clutter.npy --doppler 0.25 --snr -40,40 --swerling 0"));
    // A target that is far too weak passes as often as clutter does.
    assert_close(&numbers(&report["detection_probabilities"]), &[0.01, 1.0], 0.002);
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn targets_of_the_public_data_are_found() {
    let (folder, muufl) = (Folder::new(), "$DATA/scenes/an_hsi_img_for_tgt_det_demo.mat");
    let report = folder.json(&format!(
        "scan {muufl} --target $DATA/scenes/muufl_brown_lab.csv --truth {muufl}:gtImg_sub --halo 2"
    ));
    assert_eq!(report["by_object"]["ranks"], json!([1, 2, 3]));

    let steering = "--doppler 0.25 --spatial 0.117 --statistic amf --loading 10";
    folder.run(&format!("scan $DATA/radar/mountaintop_stap.npy --window 45 --guard 5 --zero-mean {steering} -o gates.npy"));
    let scores: Vec<f64> =
        mest_io::read(folder.path("gates.npy"), &Default::default()).unwrap().array.to_vec();
    let far = scores[..141].iter().chain(&scores[153..303]).copied().fold(0.0, f64::max);
    assert!(scores[146].max(scores[147]) > 20.0 * far);
}
