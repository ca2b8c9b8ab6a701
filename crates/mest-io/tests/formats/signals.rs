//! SigMF and bare samples.

use std::fs;

use mest_io::{Complex64, ReadOptions, read, read_bytes};

pub const METADATA: &str = r#"{
    "global": {"core:datatype": "ci8", "core:num_channels": 2, "core:trailing_bytes": 1},
    "captures": [{"core:sample_start": 0, "core:header_bytes": 2},
                 {"core:sample_start": 1, "core:header_bytes": 1}]
}"#;
pub const DATA: [u8; 12] = [99, 99, 1, 255, 2, 254, 99, 3, 253, 4, 252, 99];

fn expected() -> Vec<Complex64> {
    (1..=4).map(f64::from).map(|k| Complex64::new(k, -k)).collect()
}

pub fn archive() -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in [("a/a.sigmf-meta", METADATA.as_bytes()), ("a/a.sigmf-data", &DATA)] {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn a_recording_reads_from_either_file_or_an_archive() {
    let folder = tempfile::tempdir().unwrap();
    let files =
        [("a.sigmf-meta", METADATA.as_bytes()), ("a.sigmf-data", &DATA), ("a.sigmf", &archive())];
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    for (name, _) in files {
        let array = read(folder.path().join(name), &ReadOptions::default()).unwrap().array;
        assert_eq!(
            (array.shape(), array.to_vec::<Complex64>()),
            (&[2, 2][..], expected()),
            "{name}"
        );
    }
}

#[test]
fn bare_samples_are_cut_into_blocks() {
    let bytes: Vec<u8> = (1..=5i16).flat_map(|k| [k, -k]).flat_map(i16::to_be_bytes).collect();
    let options = crate::options(|o| (o.raw, o.block) = (Some("ci16_be".into()), Some(2)));
    let dataset = read_bytes(bytes.clone(), &options).unwrap();
    assert_eq!(
        (dataset.array.shape(), dataset.array.to_vec::<Complex64>()),
        (&[2, 2][..], expected())
    );
    assert_eq!(dataset.notices, ["left out 1 value(s) after the last whole block"]);
    assert!(read_bytes(bytes[1..].into(), &options).unwrap_err().to_string().contains("truncated"));
}

#[test]
fn one_channel_of_several_is_cut_into_blocks() {
    let (raw, block) = (Some("ru8".into()), Some(2));
    let options =
        crate::with(crate::columns(&["2"]), |o| (o.raw, o.block, o.channels) = (raw, block, 2));
    let array = read_bytes((0..8).collect(), &options).unwrap().array;
    assert_eq!((array.shape(), array.to_vec::<f64>()), (&[2, 2][..], vec![1.0, 3.0, 5.0, 7.0]));
}
