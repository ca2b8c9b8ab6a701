//! Other projects' files, against what NumPy, SciPy, h5py, spectral, rasterio and xarray read (`make_digests.py`).

use std::path::PathBuf;

use mest_io::{Complex64, ReadOptions, read};

fn folder() -> PathBuf {
    std::env::var_os("MEST_TEST_DATA").expect("MEST_TEST_DATA names the public data").into()
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn every_array_reads_as_its_reference_reader_reads_it() {
    let folder = folder();
    for line in include_str!("digests.tsv").lines() {
        let [file, name, shape, digest] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let options = if name.is_empty() { ReadOptions::default() } else { crate::variable(name) };
        let array = read(folder.join(file), &options).unwrap().array;
        assert_eq!(format!("{:?}", array.shape()), shape, "{line}");
        let mut crc = flate2::Crc::new();
        for part in array.to_vec::<Complex64>().iter().flat_map(|value| [value.re, value.im]) {
            crc.update(&if part.is_nan() { f64::NAN } else { part + 0.0 }.to_le_bytes());
        }
        assert_eq!(crc.sum().to_string(), digest, "{line}");
    }
}

#[test]
#[ignore = "needs the public data in MEST_TEST_DATA"]
fn scenes_and_tables_need_no_options() {
    let folder = folder();
    for (file, shape) in [
        ("scenes/HYDICE_data.mat", &[100, 80, 162][..]),
        ("scenes/sandiego_plane.mat", &[100, 100, 189]),
        ("scenes/an_hsi_image_sub_for_demo.mat", &[51, 88, 72]),
        ("tables/hbk.csv", &[75, 4]),
        ("tables/EuStockMarkets.csv", &[1860, 4]),
    ] {
        assert_eq!(read(folder.join(file), &ReadOptions::default()).unwrap().array.shape(), shape);
    }
}
