//! `mest scan`.

use ces_models::rand::{SeedableRng, rngs::ChaCha8Rng};
use ces_models::{Complex64, Elliptical, Law, Scalar, Scatter};
use mest_io::ReadOptions;
use serde_json::{Value, json};

use crate::harness::Folder;

const ANOMALY: usize = 12 * 30 + 20;

fn clutter<T: Scalar>(pixels: usize, bands: usize) -> Vec<T> {
    let mut values = vec![T::default(); pixels * bands];
    let law =
        Elliptical::new(Law::Student { nu: 5.0 }, Scatter::toeplitz(bands, 0.8.into()).unwrap());
    law.unwrap().fill(&mut ChaCha8Rng::seed_from_u64(1), &mut values);
    values
}

/// `cube.npy` is 24 × 30 × 4, with one anomaly and one missing pixel.
fn folder() -> (Folder, Vec<f64>) {
    let (folder, mut cube) = (Folder::new(), clutter::<f64>(24 * 30, 4));
    cube[ANOMALY * 4..][..4].copy_from_slice(&[40.0, -30.0, 10.0, 20.0]);
    cube[4..8].fill(f64::NAN);
    folder.write_npy("cube.npy", &[24, 30, 4], &cube);
    (folder, cube)
}

/// As bits, so that NaN equals itself.
fn read(folder: &Folder, name: &str, variable: Option<&str>) -> (Vec<usize>, Vec<u64>) {
    let mut options = ReadOptions::default();
    options.variable = variable.map(str::to_owned);
    let array = mest_io::read(folder.path(name), &options).unwrap().array;
    (array.shape().to_vec(), array.to_vec::<f64>().into_iter().map(f64::to_bits).collect())
}

fn first_detection(report: &Value) -> [&Value; 2] {
    ["row", "column"].map(|key| &report["detections"][0][key])
}

#[test]
fn every_output_holds_the_same_maps() {
    let (folder, _) = folder();
    let scan = "scan cube.npy --window 11 --guard 3";
    let report = folder.json(&format!("{scan} -o out.npz --detections found.csv --plot map.png"));
    assert_eq!(first_detection(&report), [12, 20]);
    assert_eq!((&report["samples"], &report["skipped"]["missing"]), (&json!(112), &json!(1)));
    let [score, p_value, status] =
        ["score", "p_value", "status"].map(|name| read(&folder, "out.npz", Some(name)));
    assert_eq!(score.0, [24, 30]);
    assert_eq!(report["detections"][0]["p_value"], f64::from_bits(p_value.1[ANOMALY]));
    assert!(f64::from_bits(score.1[1]).is_nan() && f64::from_bits(status.1[1]) == 2.0);

    folder.run(&format!("{scan} -o out.npy --threads 1"));
    assert_eq!(read(&folder, "out.npy", None), (vec![2, 24, 30], [score.1, p_value.1].concat()));
    let listed = std::fs::read_to_string(folder.path("found.csv")).unwrap();
    assert!(listed.starts_with("row,column,score,p_value\n12,20,"), "{listed}");
    assert_eq!(listed.lines().count() - 1, report["detections"].as_array().unwrap().len());

    let picture = std::io::Cursor::new(std::fs::read(folder.path("map.png")).unwrap());
    let mut decoder = png::Decoder::new(picture).read_info().unwrap();
    let mut colours = vec![0; decoder.output_buffer_size().unwrap()];
    decoder.next_frame(&mut colours).unwrap();
    let (width, zoom, [top, left]) = (decoder.info().width as usize, 20, [30, 72]);
    let colour = |row: usize, column: usize| {
        &colours[((top + row * zoom + 10) * width + left + column * zoom + 10) * 3..][..3]
    };
    assert!(colour(12, 20)[0] > colour(12, 20)[2] && colour(0, 1)[0] < colour(0, 1)[2]);
}

#[test]
fn envi_keeps_its_map_and_a_signature_loses_the_bad_bands() {
    let (folder, cube) = folder();
    let with_bad_band = cube
        .chunks(4)
        .flat_map(|pixel| [pixel[0], 1e9 * pixel[0].sin(), pixel[1], pixel[2], pixel[3]]);
    folder.write("scene.img", with_bad_band.flat_map(f64::to_le_bytes).collect::<Vec<_>>());
    let map = "map info = {UTM, 1, 1, 500000, 4000000, 30, 30, 11, North, WGS-84}";
    let layout =
        "samples = 30\nlines = 24\nbands = 5\ndata type = 5\ninterleave = bip\nbyte order = 0";
    folder.write("scene.hdr", format!("ENVI\n{layout}\nbbl = {{1, 0, 1, 1, 1}}\n{map}\n"));
    folder.write("library.csv", "nm,paint\n400,40\n500,0\n600,-30\n700,10\n800,20\n");
    folder.write_npy("paint.npy", &[4], &[40.0, -30.0, 10.0, 20.0]);

    let report = folder.json("scan scene.hdr --target library.csv --statistic AMF -o out.img");
    let plain = folder.json("scan cube.npy --target paint.npy --statistic amf");
    assert_eq!(report["detections"], plain["detections"]);
    assert_eq!(first_detection(&report), [12, 20]);
    assert!(std::fs::read_to_string(folder.path("out.hdr")).unwrap().contains(map));
    assert_eq!(read(&folder, "out.img", None).0, [24, 30, 3]);
    assert!(folder.failure("scan scene.hdr -o scene.dat").contains("scene.hdr"));
}

#[test]
fn a_mask_and_a_truth_map_count() {
    let (folder, _) = folder();
    let map =
        |value: fn(usize) -> bool| (0..720).map(|pixel| u8::from(value(pixel))).collect::<Vec<_>>();
    folder.write_npy("mask.npy", &[24, 30], &map(|pixel| pixel < 690));
    folder.write_npy("truth.npy", &[24, 30], &map(|pixel| pixel == ANOMALY));
    let report = folder.json("scan cube.npy --mask mask.npy --truth truth.npy --law student:5");
    assert_eq!(
        ["auc", "background", "detected"].map(|key| report[key].as_f64().unwrap()),
        [1.0, 688.0, 1.0]
    );
    assert_eq!((&report["skipped"]["masked"], &report["law"]), (&json!(30), &json!("student:5")));
    assert!(
        folder.run("scan cube.npy --truth truth.npy").0.contains("1 of 1 detected, AUC 1.0000")
    );
}

#[test]
fn a_doppler_bank_names_the_bin_in_a_series() {
    let (folder, mut pulses) = (Folder::new(), clutter::<Complex64>(400, 4));
    for (echo, target) in
        pulses[4 * 123..].iter_mut().zip(mest_detect::doppler_steering(4, &[-0.25]))
    {
        *echo += target * 50.0;
    }
    folder.write_npy("pulses.npy", &[1600], &pulses);
    let report = folder.json("scan pulses.npy --block 4 --zero-mean --window 21 --guard 3 --doppler-bins 4 --plot map.png -o out.npz");
    assert_eq!(["row", "signature"].map(|key| &report["detections"][0][key]), [123, 3]);
    assert_eq!(read(&folder, "out.npz", Some("signature")).1[123], 3.0_f64.to_bits());
}

#[test]
fn a_whole_scene_has_the_p_values_of_its_table() {
    let (folder, _) = folder();
    for options in ["--estimator tyler", "--estimator huber --law student:5 --correction fdr"] {
        let table = folder.json(&format!("outliers cube.npy {options} -o table.npz"));
        let scene = folder.json(&format!("scan cube.npy {options} -o scene.npz"));
        let [of_table, of_scene] = ["table.npz", "scene.npz"].map(|file| {
            Vec::from_iter(read(&folder, file, Some("p_value")).1.into_iter().map(f64::from_bits))
        });
        let same = |(a, b): (&f64, &f64)| a.is_nan() && b.is_nan() || (a / b - 1.0).abs() < 1e-6;
        assert!(of_table.len() == 720 && of_table.iter().zip(&of_scene).all(same), "{options}");
        for key in ["law", "calibration", "self_check"] {
            assert_eq!(table[key], scene[key], "{options}");
        }
    }
}

#[test]
fn mistakes_name_their_cause_and_lose_nothing() {
    let (folder, _) = folder();
    folder.write("short.csv", "1,2,3\n");
    let before = std::fs::read(folder.path("cube.npy")).unwrap();
    for (options, cause) in [
        ("-o cube.npy", "input"),
        ("-o out.csv", "--detections"),
        ("--plot map.pdf", ".png"),
        ("--window 10", "must be odd"),
        ("--window 3x1", "--components"),
        ("--guard 3", "--window"),
        ("--target short.csv", "each of the 4 bands"),
        ("--doppler 0.1", "complex data"),
        ("--statistic kelly", "--target"),
        ("--train short.csv", "3 bands"),
        ("--each-signature", "--target"),
        ("--loading 500", "dB"),
        ("--objects out.shp", ".geojson"),
        ("--pfa 1", "between 0 and 1"),
    ] {
        let message = folder.failure(&format!("scan cube.npy {options}"));
        assert!(message.contains(cause), "{options}: {message}");
    }
    assert_eq!(std::fs::read(folder.path("cube.npy")).unwrap(), before);
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn scenes_of_the_public_data_hold_their_rate() {
    let folder = Folder::new();
    for (name, window, least_aucs) in [
        ("HYDICE_data", "15 --guard 5", [0.997, 0.97]),
        ("sandiego_plane", "21 --guard 15", [0.97, 0.955]),
    ] {
        let scan = format!("scan $DATA/scenes/{name}.mat --truth $DATA/scenes/{name}.mat:map");
        let windowed = folder.json(&format!("{scan} --components 10 --window {window}"));
        for (report, least_auc) in [windowed, folder.json(&scan)].iter().zip(least_aucs) {
            assert!(report["auc"].as_f64().unwrap() >= least_auc, "{name}: {}", report["auc"]);
            let rate = report["false_alarm_rate"].as_f64().unwrap();
            assert!((0.005..=0.02).contains(&rate), "{name}: {rate}");
        }
    }

    let muufl = "$DATA/scenes/an_hsi_image_sub_for_demo.mat";
    let (plain, masked) = (
        folder.json(&format!("scan {muufl}")),
        folder.json(&format!("scan {muufl} --mask {muufl}:mask_sub")),
    );
    assert_eq!(
        (&plain["skipped"]["fill"], &masked["skipped"]["masked"]),
        (&json!(604), &json!(604))
    );
    assert_eq!(first_detection(&plain), first_detection(&masked));
    assert_eq!(
        first_detection(&folder.json("scan $DATA/complex/alos_rio_branco_quadpol.npy")),
        [50, 25]
    );

    let ipix = "scan $DATA/complex/ipix_dartmouth_hi.npy --block 8 --window 37 --guard 5 --zero-mean --law gaussian";
    for steering in ["--doppler 0.125", "--doppler-bins 8"] {
        let flagged =
            folder.json(&format!("{ipix} {steering}"))["detections"].as_array().unwrap().len();
        assert!((110..=245).contains(&flagged), "{steering}: {flagged} of 16384");
    }
}
