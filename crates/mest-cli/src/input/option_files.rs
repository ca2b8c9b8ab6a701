//! The small files that options name: masks, weights, locations and matrices.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ces_models::faer::MatRef;
use ces_models::{Complex64, Field, Scalar, Scatter};
use mest_io::{Array, Dataset, MapInfo, ReadOptions};

use super::source::Source;
use crate::output::notice;

/// Reads an option's `FILE[:VAR]`, and adds its files to `sources`. Without `VAR`, the array with
/// `expected_len` values is preferred.
pub fn read_option_file(
    name: &str,
    expected_len: Option<usize>,
    sources: &mut Vec<PathBuf>,
) -> Result<Dataset> {
    let mut options = ReadOptions::default();
    options.expected_len = expected_len;
    let dataset = read_quietly(name, options, sources)?;
    tell_notices(name, dataset.notices.iter());
    Ok(dataset)
}

pub fn tell_notices<'a>(name: &str, notices: impl Iterator<Item = &'a String>) {
    notices.for_each(|text| notice(format_args!("{name}: {text}")));
}

/// The same with these `options`, and without its notices told.
pub fn read_quietly(
    name: &str,
    options: ReadOptions,
    sources: &mut Vec<PathBuf>,
) -> Result<Dataset> {
    let dataset = Source::new(&[name])?.read(&options)?;
    sources.extend_from_slice(&dataset.sources);
    Ok(dataset)
}

/// Reads one real value for each row or pixel of `data`, in the same `place`: a mask, weights or a truth map.
pub fn read_per_row(
    name: &str,
    (data, place): (&Array, &MapInfo),
    sources: &mut Vec<PathBuf>,
) -> Result<Vec<f64>> {
    let Dataset { array, map_info, .. } = read_option_file(name, Some(data.rows()), sources)?;
    let (found, needed) = (array.shape(), data.row_shape());
    if !found.iter().filter(|&&n| n > 1).eq(needed.iter().filter(|&&n| n > 1)) {
        bail!("{name} has the shape {found:?}, but one value for each row needs {needed:?}");
    }
    if let Some(how) = place.difference(&map_info, needed) {
        bail!("{name} does not go with the data: {how}");
    }
    real_values(&array)
}

pub fn real_values(array: &Array) -> Result<Vec<f64>> {
    ensure!(!array.is_complex(), "the values must be real, not complex");
    Ok(array.to_vec())
}

/// Numbers separated by commas, or else a file of them.
pub fn read_vector(values: &str, sources: &mut Vec<PathBuf>) -> Result<Vec<Complex64>> {
    match values.split(',').map(mest_io::parse_number).collect() {
        Some(numbers) => Ok(numbers),
        None if values.contains(',') && !Path::new(values).exists() => {
            bail!("{values:?} is neither a list of numbers nor a file")
        }
        None => Ok(read_option_file(values, None, sources)?.array.to_vec()),
    }
}

pub fn read_scatter<T: Scalar>(file: &str, sources: &mut Vec<PathBuf>) -> Result<Scatter<T>> {
    let array = read_option_file(file, None, sources)?.array;
    let dim = array.columns();
    ensure!(array.rows() == dim, "{file} is not square: its shape is {:?}", array.shape());
    let entries = in_field(&array.to_vec())?;
    Ok(Scatter::new(MatRef::from_row_major_slice(&entries, dim, dim))?)
}

/// Refuses complex values for real data.
pub fn in_field<T: Scalar>(values: &[Complex64]) -> Result<Vec<T>> {
    let suits = T::FIELD == Field::Complex || values.iter().all(|value| value.im == 0.0);
    ensure!(suits, "it is complex, but the data is real");
    Ok(values.iter().map(|value| T::from_parts(value.re, value.im)).collect())
}
