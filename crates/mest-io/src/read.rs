//! Recognising a file's format, and applying the options that all formats share.

use std::path::Path;

use crate::array::bytes::Bytes;
use crate::error::{Remedy, Result, fault, list};
use crate::format::{envi, iq, matlab, numpy};
use crate::{Dataset, KeptColumns, MapInfo, ReadOptions, RowNames, columns, table};

/// Reads a file of any supported format.
///
/// Uncompressed binary data is memory-mapped, so the file must not change while the array lives.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset> {
    let path = path.as_ref();
    let mut dataset = read_file(path, options).map_err(|error| error.in_file(path))?;
    dataset.sources.push(path.into());
    Ok(dataset)
}

/// Reads a text table, a .npy, .npz or MATLAB file, or bare samples from memory.
pub fn read_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Dataset> {
    read_contents(&Bytes::new(bytes), "", options)
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn read_file(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let extension = extension(path);
    let bytes = Bytes::open(path, options.inflate_limit)?;
    if options.raw.is_some() {
        return read_contents(&bytes, &extension, options);
    }
    let dataset = match extension.as_str() {
        "hdr" => envi::read(path, &envi::find_data(path)?, options)?,
        "sigmf-meta" | "sigmf-data" => iq::read_recording(path, options)?,
        "sigmf" => iq::read_archive(&bytes)?,
        "csv" | "tsv" | "txt" | "npy" | "npz" | "mat" => {
            return read_contents(&bytes, &extension, options);
        }
        _ => match envi::find_header(path) {
            Some(header) => envi::read(&header, path, options)?,
            None => return read_contents(&bytes, &extension, options),
        },
    };
    refuse_variable(options)?;
    arrange(dataset, options)
}

fn read_contents(bytes: &Bytes, extension: &str, options: &ReadOptions) -> Result<Dataset> {
    if bytes.is_empty() {
        return Err(fault!(Malformed, "the file is empty"));
    }
    let dataset = if let Some(name) = options.raw.as_deref().or(iq::type_of_extension(extension)) {
        refuse_variable(options)?;
        iq::read_raw(bytes, name, options.channels)?
    } else if options.channels != 1 {
        return Err(
            fault!(Options, "only bare samples take a number of channels").with_remedy(Remedy::Raw)
        );
    } else if bytes.starts_with(numpy::MAGIC) || extension == "npy" {
        refuse_variable(options)?;
        Dataset::new(numpy::read_npy(bytes)?)
    } else if bytes.starts_with(b"PK\x03\x04") || extension == "npz" {
        numpy::read_npz(bytes, options)?
    } else if matlab::has_header(bytes) || extension == "mat" {
        matlab::read(bytes, options)?
    } else {
        refuse_variable(options)?;
        return read_table(bytes, options);
    };
    arrange(dataset, options)
}

fn read_table(bytes: &[u8], options: &ReadOptions) -> Result<Dataset> {
    let ([columns, excluded, expected], [aside, label]) = Default::default();
    let unselected = ReadOptions { columns, excluded, expected, aside, label, ..options.clone() };
    if options.variable_axis == Some(0) {
        arrange(table::read(bytes, &unselected)?, options)
    } else {
        // A table selects while it parses, since its other columns need not hold numbers.
        let table = table::read(bytes, options)?;
        arrange(table, &unselected)
    }
}

fn refuse_variable(options: &ReadOptions) -> Result<()> {
    match &options.variable {
        Some(name) => Err(fault!(
            Options,
            "there is no variable {name:?}: only MATLAB and .npz files hold named arrays"
        )),
        None => Ok(()),
    }
}

fn arrange(mut dataset: Dataset, options: &ReadOptions) -> Result<Dataset> {
    let shape = dataset.array.shape();
    if dataset.array.is_empty() {
        return Err(fault!(Unsupported, "the array is empty: its shape is {shape:?}"));
    }
    match options.variable_axis {
        Some(axis) if axis >= shape.len() => {
            return Err(fault!(Options, "the shape {shape:?} has no axis {axis}, counting from 0"));
        }
        Some(axis) if axis + 1 < shape.len() => {
            let labels = dataset.row_names.take().unwrap_or_default();
            dataset.column_names = labels.iter().map(str::to_owned).collect();
            dataset.map_info = MapInfo::default();
            dataset.bad_columns.clear();
            dataset.array = dataset.array.with_last_axis(axis);
        }
        _ => {}
    }
    select(&mut dataset, options)?;
    if let Some(length) = options.block {
        let total = dataset.array.len();
        dataset.array = dataset.array.into_blocks(length)?;
        if let left @ 1.. = total - dataset.array.len() {
            dataset.notices.push(format!("left out {left} value(s) after the last whole block"));
        }
        (dataset.wavelengths, dataset.map_info) = (None, MapInfo::default());
        if dataset.aside.is_some() || dataset.labels.is_some() {
            return Err(fault!(Options, "another column cannot follow a series into blocks"));
        }
        (dataset.column_names, dataset.kept_columns, dataset.row_names) = (Vec::new(), None, None);
    }
    Ok(dataset)
}

fn select(dataset: &mut Dataset, options: &ReadOptions) -> Result<()> {
    let bad = std::mem::take(&mut dataset.bad_columns);
    let (names, count) = (&dataset.column_names, dataset.array.columns());
    let (apart, label) = columns::set_apart(options, names, count)?;
    if options.columns.is_empty() && options.aside.is_none() && bad.is_empty() && apart.is_empty() {
        return Ok(());
    }
    let mut kept = columns::resolve(&options.columns, names, count)?;
    if kept.is_empty() {
        kept.extend((0..count).filter(|column| bad.binary_search(column).is_err()));
        if !bad.is_empty() {
            let numbers = list(bad.iter().map(|band| (band + 1).to_string()));
            dataset.notices.push(format!("left out the bands marked bad: {numbers}"));
        }
    }
    kept.retain(|column| !apart.contains(column));
    if kept.is_empty() {
        return Err(fault!(Options, "no column is left"));
    }
    if let Some(label) = label {
        let values: Vec<num_complex::Complex64> = dataset.array.select_columns(&[label]).to_vec();
        dataset.labels = Some(RowNames::of_numbers(
            dataset.column_name(label),
            values.iter().map(|value| value.re),
        ));
    }
    if let Some(aside) = &options.aside {
        let aside = columns::resolve_one(aside, names, count)?;
        dataset.aside = Some(dataset.array.select_columns(&[aside]));
        kept.retain(|&column| column != aside);
        if kept.is_empty() {
            return Err(fault!(Options, "no column is left beside {}", dataset.column_name(aside)));
        }
    }
    dataset.keep_columns(&kept);
    dataset.kept_columns = Some(KeptColumns { positions: kept, out_of: count });
    Ok(())
}
