//! The rules by which the command reads a table's columns and an image's axes, for frames and xarray.

use mest_io::{Dimensions, Role};
use numpy::{Complex64, IntoPyArray, PyArray1, PyUntypedArray};
use pyo3::prelude::*;

use super::error::invalid;
use super::rows::Rows;

/// Rows that are converted at a time. The first few settle most columns.
const STRIP: usize = 16;

/// What a column that is no variable is, in words.
fn noun(role: Role) -> Option<&'static str> {
    (role != Role::Variable).then(|| role.noun())
}

/// That of each of a table's columns of real numbers, which have these `names`. The first perhaps `leads` the
/// table, or is `alone` in it.
#[pyfunction]
pub fn roles_of_numbers(
    data: &Bound<'_, PyUntypedArray>,
    names: Vec<String>,
    leads: bool,
    alone: bool,
) -> PyResult<Vec<Option<&'static str>>> {
    let rows = &Rows::new(data)?;
    rows.require::<f64>()?;
    let (count, dim) = (rows.count(), rows.dim());
    let role = |(column, name): (usize, &String)| {
        let strip = move |first: usize| {
            let mut values = [f64::NAN; STRIP];
            rows.read_column(column, first, &mut values[..STRIP.min(count - first)]);
            values
        };
        let values = || (0..count).step_by(STRIP).flat_map(strip);
        match values().all(f64::is_nan) && count > 0 {
            true => noun(Role::Empty),
            false => noun(Role::of_numbers(Some(name), leads && column == 0, alone, values)),
        }
    };
    Ok(names.iter().take(dim).enumerate().map(role).collect())
}

/// The same for a column of text, with its values if it is a variable.
#[pyfunction]
pub fn role_of_texts<'py>(
    py: Python<'py>,
    cells: Vec<String>,
    name: &str,
) -> PyResult<(Option<&'static str>, Bound<'py, PyArray1<Complex64>>)> {
    let (role, values) = Role::of_texts(&Vec::from_iter(cells.iter().map(|own| own.trim())))
        .map_err(|row| {
            invalid(format!(
                "column {name} has {:?} at index {row}, which is not a plain number",
                cells[row]
            ))
        })?;
    Ok((noun(role), values.into_pyarray(py)))
}

/// The axes that run down and across an image, and that of its bands.
#[pyfunction]
pub fn axes_by_name(
    names: Vec<String>,
    shape: Vec<usize>,
) -> PyResult<(Option<[usize; 2]>, Option<usize>)> {
    let found = Dimensions::of(&Vec::from_iter(names.iter().map(String::as_str)), &shape)
        .map_err(invalid)?;
    Ok((found.grid, found.bands))
}

/// The stored values that a no-data `value` marks.
#[pyfunction]
pub fn no_data_values(value: f64) -> Vec<f64> {
    mest_io::no_data_values(value, value).collect()
}
