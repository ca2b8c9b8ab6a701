//! The verdicts on every row and every cell, in files.

use anyhow::Result;
use mest_io::{ArrayRef, Cell, Destination, OutputFormat};
use mest_mahalanobis::Report;

use super::causes;
use super::cell_map::CellMap;
use crate::input::data::Input;
use crate::pictures::chart::Chart;

pub fn save_rows(destination: &Destination, input: &Input, report: &Report) -> Result<()> {
    let Report { squared_distances, p_values, .. } = report;
    let mut flags: Vec<f64> =
        p_values.iter().map(|p| if p.is_nan() { f64::NAN } else { 0.0 }).collect();
    report.outliers.iter().for_each(|&row| flags[row] = 1.0);
    let columns =
        [("squared_distance", squared_distances), ("p_value", p_values), ("outlier", &flags)];
    if destination.format() == Some(OutputFormat::Npz) {
        let shape = input.dataset.array.row_shape();
        return Ok(destination
            .write_npz(&columns.map(|(name, values)| (name, ArrayRef::new(shape, values))))?);
    }
    let names = input.column_names();
    let header = titles(input).chain(columns.map(|column| column.0)).chain(["causes"]);
    Ok(destination.write_table(header, |table| {
        (0..flags.len()).try_for_each(|row| {
            let own = report.outliers.binary_search(&row).map_or(&[][..], |at| &report.causes[at]);
            let causes = causes::describe(&causes::named(own, &names, input.field()));
            let values = [
                squared_distances[row].into(),
                p_values[row].into(),
                flag(flags[row]),
                Cell::Text(&causes),
            ];
            table.row(identity(input, row).chain(values))
        })
    })?)
}

/// 0 or 1, and nothing for NaN.
pub fn flag(value: f64) -> Cell<'static> {
    if value.is_nan() { Cell::Missing } else { Cell::Count(value as usize) }
}

pub fn save_cells(
    destination: &Destination,
    input: &Input,
    p_values: &[f64],
    pfa: f64,
) -> Result<()> {
    if matches!(destination.format(), Some(OutputFormat::Svg | OutputFormat::Png)) {
        return CellMap::new(input, p_values, pfa).save(destination);
    }
    let names = input.column_names();
    Ok(destination.write_table(titles(input).chain(names.iter().map(String::as_str)), |table| {
        let mut rows = p_values.chunks(names.len()).enumerate();
        rows.try_for_each(|(row, cells)| {
            table.row(identity(input, row).chain(cells.iter().map(|&p| p.into())))
        })
    })?)
}

fn titles(input: &Input) -> impl Iterator<Item = &str> {
    ["row"].into_iter().chain(input.row_name(0).map(|_| "name"))
}

fn identity(input: &Input, row: usize) -> impl Iterator<Item = Cell<'_>> {
    [Cell::Count(row + 1)].into_iter().chain(input.row_name(row).map(Cell::Text))
}
