//! ENVI.

use std::fs;
use std::io::Write;

use mest_io::{Complex64, Dataset, ReadOptions, Result, read};

use crate::{columns, complex_cube, cube};

pub const SHAPE: &str = "ENVI\nsamples = 3\nlines = 2\nbands = 4\n";

fn open(header: &str, data: &[u8], options: &ReadOptions) -> Result<Dataset> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("scene.hdr"), format!("{SHAPE}{header}")).unwrap();
    fs::write(folder.path().join("scene.img"), data).unwrap();
    let by_header = read(folder.path().join("scene.hdr"), options)?;
    assert_eq!(
        read(folder.path().join("scene.img"), options)?.array.shape(),
        by_header.array.shape()
    );
    Ok(by_header)
}

#[test]
fn every_interleave_gives_the_same_pixels() {
    for (interleave, [line, sample, band]) in
        [("bsq", [3, 1, 6]), ("BIL", [12, 1, 3]), ("bip", [12, 4, 1])]
    {
        let mut stored = [[0; 8]; 24];
        for (index, value) in complex_cube().iter().enumerate() {
            let slot = &mut stored[index / 12 * line + index / 4 % 3 * sample + index % 4 * band];
            slot[..4].copy_from_slice(&(value.re as f32).to_be_bytes());
            slot[4..].copy_from_slice(&(value.im as f32).to_be_bytes());
        }
        let header = format!(
            "; a comment = {{\r\nData Type = 6\r\nbyte order=1\r\nheader offset = 3\r\ninterleave = {interleave}"
        );
        let data = [b"abc", stored.as_flattened()].concat();
        let array = open(&header, &data, &ReadOptions::default()).unwrap().array;
        assert_eq!((array.shape(), array.to_vec::<Complex64>()), (&[2, 3, 4][..], complex_cube()));
    }
}

#[test]
fn bad_bands_and_the_ignore_value_are_honoured() {
    let header = "data type = 4\nbyte order = 0\ninterleave = bip\ndata ignore value = -9999.9\n\
                  bbl = {1, 0,\n 1.0, 1}\nband names = {\na, b,\nc, d}\n";
    let mut values: Vec<f32> = cube().iter().map(|&value| value as f32).collect();
    values[4] = -9999.9;
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let dataset = open(header, &data, &ReadOptions::default()).unwrap();
    assert_eq!(dataset.column_names, ["a", "c", "d"]);
    assert_eq!(
        dataset.kept_columns,
        Some(mest_io::KeptColumns { positions: vec![0, 2, 3], out_of: 4 })
    );
    assert_eq!(format!("{:?}", &dataset.array.to_vec::<f64>()[..5]), "[0.0, 2.0, 3.0, NaN, 6.0]");
    assert_eq!(
        open(header, &data, &columns(&["2"])).unwrap().array.to_vec::<f64>()[..2],
        [1.0, 5.0]
    );
}

#[test]
fn gzip_data_is_inflated() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&(0..24).collect::<Vec<u8>>()).unwrap();
    let header = "data type = 1\ninterleave = bip\nfile compression = 1";
    let dataset = open(header, &packed.finish().unwrap(), &ReadOptions::default()).unwrap();
    assert_eq!(dataset.array.to_vec::<f64>(), cube());
}

#[test]
fn faults_are_named() {
    for (header, cause) in [
        ("data type = 2\nbyte order = 0\ninterleave = bsq", "claims 48 bytes"),
        ("data type = 1", "lacks \"interleave\""),
        ("data type = 7", "no data type 7"),
        ("data type = 1\ninterleave = bsq\nbbl = {1, 0}", "\"bbl\""),
        ("description = {never", "never closed"),
    ] {
        let error = open(header, &[0; 24], &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_cube_of_many_blocks_converts_in_parallel() {
    let (lines, samples, bands) = (70, 61, 37);
    let value = |pixel: usize, band: usize| (pixel * bands + band) as u32;
    let data: Vec<u8> = (0..bands)
        .flat_map(|band| {
            (0..lines * samples).flat_map(move |pixel| value(pixel, band).to_le_bytes())
        })
        .collect();
    let header = format!(
        "lines = {lines}\nsamples = {samples}\nbands = {bands}\ndata type = 13\nbyte order = 0\ninterleave = bsq"
    );
    let values = open(&header, &data, &ReadOptions::default()).unwrap().array.to_vec::<f64>();
    assert!(values.into_iter().eq((0..lines * samples * bands).map(|index| index as f64)));
}
