//! Tests of every reader and writer.

mod containers;
mod misreadings;
mod mutation;
#[cfg(all(feature = "geotiff", feature = "netcdf", feature = "parquet", feature = "workbooks"))]
mod products;
mod public_data;
mod rasters;
mod signals;
mod tables;
mod views;
mod writers;

use std::path::{Path, PathBuf};

use mest_io::{Complex64, ReadOptions};

/// A file from `make_fixtures.py`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/fixtures").join(name)
}

/// The values of the fixtures' cube, of shape (2, 3, 4).
fn cube() -> Vec<f64> {
    (0..24).map(f64::from).collect()
}

fn complex_cube() -> Vec<Complex64> {
    cube().into_iter().map(|k| Complex64::new(k, -2.0 * k)).collect()
}

/// `options` after a `change`.
fn with(mut options: ReadOptions, change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    change(&mut options);
    options
}

fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    with(ReadOptions::default(), change)
}

fn variable(name: &str) -> ReadOptions {
    options(|o| o.variable = Some(name.into()))
}

fn columns(names: &[&str]) -> ReadOptions {
    options(|o| o.columns = names.iter().map(|&name| name.into()).collect())
}
