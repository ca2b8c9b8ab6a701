//! A file of signatures, with their wavelengths if it has any.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use ces_models::Complex64;
use ces_models::linalg::transpose;
use mest_io::{Dataset, KeptColumns, ReadOptions, parse_number};

use super::option_files::{in_field, read_quietly, read_vector, tell_notices};
use super::source::Source;
use crate::output::notice;

/// Whole numbers that count up from below this are the bands' numbers, and no wavelengths.
const LEAST_NANOMETRES: f64 = 100.0;

pub struct Library {
    /// One signature after another, with NaN in the bands that the file marks as bad.
    pub values: Vec<Complex64>,
    /// The values in each.
    pub length: usize,
    pub wavelengths: Option<Vec<f64>>,
}

impl Library {
    /// The signatures of a file, which are taken by position and must have `dim` values each.
    pub fn of_length(name: &str, dim: usize, sources: &mut Vec<PathBuf>) -> Result<Vec<Complex64>> {
        let Self { values, length, .. } = Self::read(name, [dim; 2], sources)?;
        ensure!(length == dim, "a signature has {length} values, and not {dim}");
        Ok(values)
    }

    /// Without wavelengths, a signature has one of the `lengths`.
    pub fn read(name: &str, lengths: [usize; 2], sources: &mut Vec<PathBuf>) -> Result<Self> {
        let mut options = ReadOptions::default();
        options.expected_len = Some(lengths[0]);
        let mut file = read_quietly(name, options.clone(), sources)?;
        // Whole wavelengths that count up may have passed for a second column of row names. A pipe
        // cannot be read again.
        if file.row_names.is_some() && Path::new(name).is_file() {
            options.label = Some("wavelength".into());
            file = read_quietly(name, options, sources).unwrap_or(file);
        }
        tell_notices(name, file.notices.iter().filter(|text| !text.ends_with("(row names)")));
        let (values, width) = with_bad_bands(&file);
        let height = values.len() / width;
        let in_rows = |values: &[Complex64], wavelengths| Self {
            values: values.to_vec(),
            length: width,
            wavelengths,
        };
        let in_columns = |skipped: usize, wavelengths| Self {
            values: transpose(&values, width)[skipped * height..].to_vec(),
            length: height,
            wavelengths,
        };
        if let Some(stated) = file.wavelengths.map(|own| own.centres) {
            return Ok(if stated.len() == width {
                in_rows(&values, Some(stated))
            } else {
                in_columns(0, Some(stated))
            });
        }
        let parsed = |names: Vec<&str>| {
            names.into_iter().map(|own| own.trim().parse().ok()).collect::<Option<Vec<f64>>>()
        };
        if let Some(labels) = &file.labels {
            return Ok(in_columns(
                0,
                Some(
                    labels
                        .iter()
                        .map(|own| parse_number(own).map_or(f64::NAN, |own| own.re))
                        .collect(),
                ),
            ));
        }
        let header = parsed(file.column_names.iter().map(String::as_str).collect())
            .filter(|own| is_ordered(own));
        let names = file
            .row_names
            .as_ref()
            .and_then(|names| parsed(names.iter().collect()))
            .filter(|own| is_ordered(own));
        let real = |value: &Complex64| if value.im == 0.0 { value.re } else { f64::NAN };
        let (first_column, first_row) = (
            Vec::from_iter(values.iter().step_by(width).map(real)),
            Vec::from_iter(values[..width].iter().map(real)),
        );
        let is_titled = |name: &String| width > 1 && name.to_lowercase().contains("wavelength");
        if let Some(column) = file.column_names.iter().position(is_titled) {
            let mut library = in_columns(0, None);
            let titled = library.values.drain(column * height..(column + 1) * height);
            library.wavelengths = Some(titled.map(|own| real(&own)).collect());
            return Ok(library);
        }
        Ok(match (header.and_then(unless_counting), names.and_then(unless_counting)) {
            (Some(header), _) => in_rows(&values, Some(header)),
            (_, Some(names)) => in_columns(0, Some(names)),
            _ if lengths.contains(&width) => in_rows(&values, None),
            _ if width > 1
                && height > 2
                && is_ordered(&first_column)
                && (lengths.contains(&height) || height > width) =>
            {
                notice(
                    "--target: the first column only rises or falls, so it was taken for the wavelengths; if it is a signature, save the signatures as rows",
                );
                in_columns(1, unless_counting(first_column))
            }
            _ if lengths.contains(&height) => in_columns(0, None),
            _ if height > 1 && width > height && is_ordered(&first_row) => {
                in_rows(&values[width..], unless_counting(first_row))
            }
            _ => bail!(
                "its shape is {:?}, but a signature needs its wavelengths, or a value for each of the {} bands in use",
                file.array.shape(),
                lengths[0]
            ),
        })
    }
}

/// Numbers, a file of them, or a file that states its bands' wavelengths.
pub fn read_wavelengths(name: &str, sources: &mut Vec<PathBuf>) -> Result<Vec<f64>> {
    if !Source::exists(name) || Source::new(&[name])?.has_variable() {
        return in_field(&read_vector(name, sources)?);
    }
    let file = read_quietly(name, ReadOptions::default(), sources)?;
    if let Some(stated) = file.wavelengths {
        return Ok(stated.centres);
    }
    tell_notices(name, file.notices.iter());
    in_field(&file.array.to_vec())
}

/// The file's values, and how many are in a row.
fn with_bad_bands(file: &Dataset) -> (Vec<Complex64>, usize) {
    let values: Vec<Complex64> = file.array.to_vec();
    let Some(KeptColumns { positions, out_of }) = &file.kept_columns else {
        return (values, file.array.columns());
    };
    let mut whole = vec![Complex64::from(f64::NAN); file.array.rows() * out_of];
    for (whole, kept) in whole.chunks_exact_mut(*out_of).zip(values.chunks_exact(positions.len())) {
        positions.iter().zip(kept).for_each(|(&band, &value)| whole[band] = value);
    }
    (whole, *out_of)
}

fn is_ordered(values: &[f64]) -> bool {
    values.len() > 1 && (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b))
}

fn unless_counting(values: Vec<f64>) -> Option<Vec<f64>> {
    let is_counting = values[0] < LEAST_NANOMETRES
        && values.iter().all(|own| own.fract() == 0.0)
        && values[0] < values[1];
    (!is_counting).then_some(values)
}
