//! Reading each file format: from a path in the page cache to rows of 64-bit floats, on one core.

use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::Path;

use criterion::{Criterion, Throughput};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use mest_io::{Array, ArrayRef, Complex64, Destination, ReadOptions, Value};

use crate::data::heavy_tailed;

const LINES: usize = 100;
const SAMPLES: usize = 250;
const BANDS: usize = 32;
const ROWS: usize = LINES * SAMPLES;
const STRIP_ROWS: usize = 500;

fn table(values: &[f64], separator: &str, format: impl Fn(&f64) -> String) -> Vec<u8> {
    let line = |row: &[f64]| row.iter().map(&format).collect::<Vec<_>>().join(separator) + "\n";
    values.chunks(BANDS).map(line).collect::<String>().into()
}

fn matlab_header(version: u8) -> Vec<u8> {
    [format!("{:124}", "MATLAB").as_bytes(), &[0, version], b"IM"].concat()
}

fn matlab_element(kind: u32, data: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), &(data.len() as u32).to_le_bytes(), data].concat()
}

/// A level 5 matrix of doubles: its class, shape, name and values.
fn matlab_matrix(doubles: &[u8]) -> Vec<u8> {
    let shape = [ROWS, BANDS].map(|length| (length as u32).to_le_bytes());
    let parts =
        [(6, &6_u64.to_le_bytes()[..]), (5, shape.as_flattened()), (1, b"measured"), (9, doubles)];
    matlab_element(14, &parts.map(|(kind, data)| matlab_element(kind, data)).concat())
}

fn matlab_hdf5(values: &[f64]) -> Vec<u8> {
    let mut file = hdf5_pure::FileBuilder::new();
    file.with_userblock(512_u64.try_into().unwrap()).with_userblock_content(&matlab_header(2));
    file.create_dataset("measured").with_f64_data(values).with_shape(&[BANDS as u64, ROWS as u64]);
    file.finish().unwrap()
}

/// Writes the same number of values in every format, and returns the files' names.
fn write_files(folder: &Path) -> Vec<&'static str> {
    let values: Vec<f64> = heavy_tailed(ROWS, BANDS);
    let doubles: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let singles: Vec<u8> = values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect();
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::default());
    packed.write_all(&matlab_matrix(&doubles)).unwrap();
    let files = [
        ("4_decimals.csv", table(&values, ",", |value| format!("{value:.4}"))),
        (
            "decimal_commas.csv",
            table(&values, ";", |value| format!("{value:.4}").replace('.', ",")),
        ),
        ("17_digits.csv", table(&values, ",", f64::to_string)),
        ("v6.mat", [matlab_header(1), matlab_matrix(&doubles)].concat()),
        ("v7.mat", [matlab_header(1), matlab_element(15, &packed.finish().unwrap())].concat()),
        ("v7.3.mat", matlab_hdf5(&values)),
        ("bsq.img", singles.clone()),
        ("bil.img", singles.clone()),
        ("bip.img", singles.clone()),
        ("ci16.sigmf-data", singles),
    ];
    let write = |name: &str, bytes: &[u8]| fs::write(folder.join(name), bytes).unwrap();
    files.iter().for_each(|(name, bytes)| write(name, bytes));
    for interleave in ["bsq", "bil", "bip"] {
        let header = format!(
            "ENVI\nlines = {LINES}\nsamples = {SAMPLES}\nbands = {BANDS}\ndata type = 4\n\
             byte order = 0\ninterleave = {interleave}"
        );
        write(&format!("{interleave}.hdr"), header.as_bytes());
    }
    let metadata =
        format!(r#"{{"global": {{"core:datatype": "ci16_le", "core:num_channels": {BANDS}}}}}"#);
    write("ci16.sigmf-meta", metadata.as_bytes());
    let array = ArrayRef::new(&[ROWS, BANDS], &values);
    let destination = |name| Destination::new(folder.join(name), &[]).unwrap();
    destination("f64.npy").write_npy(&array).unwrap();
    destination("f64.npz").write_npz(&[("measured", array)]).unwrap();
    files.map(|(name, _)| name).into_iter().chain(["f64.npy", "f64.npz"]).collect()
}

fn convert<T: Value + Default>(array: &Array) {
    assert_eq!((array.rows(), array.columns()), (ROWS, BANDS));
    let mut strip = vec![T::default(); STRIP_ROWS * BANDS];
    for first in (0..ROWS).step_by(STRIP_ROWS) {
        array.read_rows(first, black_box(&mut strip));
    }
}

pub fn run(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut group = criterion.benchmark_group("reading");
    group.throughput(Throughput::Elements((ROWS * BANDS) as u64)).sample_size(10);
    for name in write_files(folder.path()) {
        let read = || {
            let array =
                mest_io::read(folder.path().join(name), &ReadOptions::default()).unwrap().array;
            if array.is_complex() { convert::<Complex64>(&array) } else { convert::<f64>(&array) }
        };
        group.bench_function(name, |bencher| bencher.iter(|| one_core.install(read)));
    }
    group.finish();
}
