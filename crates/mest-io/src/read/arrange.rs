//! The options that all formats share: the variables' axis, the columns, and blocks.

use crate::column::names as columns;
use crate::error::{Result, fault, list};
use crate::{Dataset, KeptColumns, MapInfo, ReadOptions, RowNames};

pub(super) fn arrange(mut dataset: Dataset, options: &ReadOptions) -> Result<Dataset> {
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
            dataset.array = dataset.array.rearranged(|stored| Ok(stored.with_last_axis(axis)))?;
        }
        _ => {}
    }
    select(&mut dataset, options)?;
    if let Some(length) = options.block {
        let total = dataset.array.len();
        dataset.array = dataset.array.rearranged(|stored| stored.into_blocks(length))?;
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
