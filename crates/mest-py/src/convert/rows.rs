//! NumPy arrays of any numeric type and strides, read in place.

use std::ffi::c_char;
use std::ops::Range;

use ces_models::Field;
use mest_core::Samples;
use mest_io::{Axis, Element, View};
use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::error::invalid;
use super::field::NumpyScalar;

/// An array as rows: its last axis holds the variables, and the others count the rows in C order.
pub struct Rows<'a>(View<'a>);

impl<'a> Rows<'a> {
    pub fn new(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        let big_endian =
            cfg!(target_endian = "big") != (dtype.is_native_byteorder() == Some(false));
        let element = Element::from_numpy(dtype.kind(), dtype.itemsize(), big_endian)
            .ok_or_else(|| PyTypeError::new_err(format!("cannot read values of type {dtype}")))?;
        let shape = array.shape().iter().zip(array.strides());
        let mut axes = shape.map(|(&len, &stride)| Axis { len, stride });
        let (bytes, origin) = memory(array, axes.clone(), element.size());
        let columns = axes.next_back().filter(|columns| columns.len > 0);
        let columns = columns.ok_or_else(|| invalid("the data is empty: it has no variables"))?;
        Ok(Self(View::new(bytes, origin, element, axes, columns)))
    }

    pub fn field(&self) -> Field {
        if self.0.is_complex() { Field::Complex } else { Field::Real }
    }

    pub fn count(&self) -> usize {
        self.0.rows()
    }

    pub fn dim(&self) -> usize {
        self.0.columns()
    }

    /// Refuses complex values where real ones are due, since reading would drop a part of each.
    pub fn require<T: NumpyScalar>(&self) -> PyResult<()> {
        if self.field() == Field::Complex && T::FIELD == Field::Real {
            return Err(invalid("these values are complex, but the fit is of real data"));
        }
        Ok(())
    }

    /// The values themselves, if they are laid out as the engine reads them.
    pub fn as_slice<T: NumpyScalar>(&self) -> Option<&'a [T]> {
        self.0.as_slice()
    }

    pub fn samples<T: NumpyScalar>(&self) -> Samples<'_, T> {
        self.samples_in(0..self.count())
    }

    /// [`Self::samples`] for a fit whose field is already settled.
    pub fn samples_of_fit<T: NumpyScalar>(&self) -> PyResult<Samples<'_, T>> {
        self.require::<T>().map(|()| self.samples())
    }

    pub fn samples_in<T: NumpyScalar>(&self, rows: Range<usize>) -> Samples<'_, T> {
        let dim = self.dim();
        match self.as_slice() {
            Some(values) => Samples::new(&values[rows.start * dim..rows.end * dim], dim)
                .expect("these are whole rows"),
            None => Samples::from_reader(rows.len(), dim, move |first, buffer| {
                self.read(rows.start + first, buffer)
            }),
        }
    }

    /// Fills `values` with one column's, from row `first` on.
    pub fn read_column(&self, column: usize, first: usize, values: &mut [f64]) {
        self.0.clone().with_columns(&[column]).read_rows(first, values);
    }

    /// Fills `rows` with whole rows, from row `first` on.
    pub fn read<T: NumpyScalar>(&self, first: usize, rows: &mut [T]) {
        self.0.read_rows(first, rows);
    }
}

/// The bytes from an array's lowest value to its highest, and the first value's place among them.
#[expect(
    unsafe_code,
    reason = "NumPy has no safe view of an array whose type is known at run time"
)]
fn memory<'a>(
    array: &'a Bound<'_, PyUntypedArray>,
    axes: impl Iterator<Item = Axis>,
    value_size: usize,
) -> (&'a [u8], usize) {
    if array.is_empty() {
        return (&[], 0);
    }
    let (low, high) = axes.fold((0, 0), |(low, high), axis| {
        let reach = (axis.len - 1) as isize * axis.stride;
        (low + reach.min(0), high + reach.max(0))
    });
    // SAFETY: every value of an array lies in one allocation, which lives as long as the array is
    // borrowed. As with NumPy's own functions, the caller must not write to that span during the call.
    let bytes = unsafe {
        let first: *const c_char =
            (*numpy::npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data;
        std::slice::from_raw_parts(first.offset(low).cast(), (high - low) as usize + value_size)
    };
    (bytes, low.unsigned_abs())
}
