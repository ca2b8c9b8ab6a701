//! Parameters from NumPy arrays, and results to them.

use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use super::error::invalid;
use super::field::NumpyScalar;
use super::rows::Rows;

/// The values of a small array, in C order.
pub fn parameter<T: NumpyScalar>(array: &Bound<'_, PyUntypedArray>) -> PyResult<Vec<T>> {
    let rows = Rows::new(array)?;
    rows.require::<T>()?;
    let mut values = vec![T::default(); rows.count() * rows.dim()];
    rows.read(0, &mut values);
    Ok(values)
}

/// A square array as a checked scatter matrix.
pub fn scatter<T: NumpyScalar>(
    array: &Bound<'_, PyUntypedArray>,
) -> PyResult<ces_models::Scatter<T>> {
    let &[rows, columns] = array.shape() else {
        return Err(invalid(format!("a scatter matrix has 2 axes, not {}", array.ndim())));
    };
    let values = parameter(array)?;
    let matrix = ces_models::faer::MatRef::from_row_major_slice(&values, rows, columns);
    ces_models::Scatter::new(matrix).map_err(invalid)
}

/// A new array that NumPy allocates, so that too large a one raises `MemoryError`.
pub fn empty<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let arguments = (shape, numpy::dtype::<T>(py));
    Ok(py.import("numpy")?.call_method1("empty", arguments)?.cast_into()?)
}

pub fn vector<'py, T: Element>(py: Python<'py>, values: &[T]) -> Bound<'py, PyAny> {
    PyArray1::from_slice(py, values).into_any()
}

pub fn square<'py, T: Element>(py: Python<'py>, entries: &[T]) -> PyResult<Bound<'py, PyAny>> {
    let dim = entries.len().isqrt();
    Ok(PyArray1::from_slice(py, entries).reshape([dim, dim])?.into_any())
}

/// Row numbers, in the signed type that NumPy indexes with.
pub fn indices<'py>(py: Python<'py>, rows: &[usize]) -> Bound<'py, PyAny> {
    vector::<isize>(py, bytemuck::cast_slice(rows))
}
