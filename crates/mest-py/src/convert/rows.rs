//! NumPy arrays of any numeric type and strides, read in place.

use std::ffi::c_char;
use std::ops::Range;

use bytemuck::{Pod, pod_read_unaligned};
use ces_models::{Field, Scalar};
use mest_core::Samples;
use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::error::invalid;

/// Values in a piece of a column-major array, which stays in the first cache while it is turned.
const TILE_VALUES: usize = 2048;

/// An array as rows: its last axis holds the variables, and the others count the rows in C order.
pub struct Rows<'a> {
    bytes: &'a [u8],
    /// Where the first value is. Negative strides put others before it.
    origin: isize,
    kind: Kind,
    /// The axes that count rows, the fastest first, merged where they follow each other in memory.
    axes: Vec<Axis>,
    columns: Axis,
}

#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    stride: isize,
}

trait Stored: Pod {
    fn widen<T: Scalar>(self) -> T;
}

macro_rules! kinds {
    ($($kind:ident: $stored:ty = $($code:literal)|+, $value:pat => ($re:expr, $im:expr);)*) => {
        #[derive(Clone, Copy, PartialEq)]
        enum Kind { $($kind),* }

        $(impl Stored for $stored {
            #[inline]
            fn widen<T: Scalar>(self) -> T {
                let $value = self;
                T::from_parts($re as f64, $im as f64)
            }
        })*

        impl Kind {
            fn of(code: u8, size: usize) -> Option<Self> {
                match code {
                    $($($code)|+ if size == size_of::<$stored>() => Some(Self::$kind),)*
                    _ => None,
                }
            }
        }

        impl Rows<'_> {
            fn read_run<T: Scalar>(&self, start: isize, stride: isize, rows: &mut [T]) {
                match self.kind {
                    $(Kind::$kind => self.convert::<$stored, T>(start, stride, rows),)*
                }
            }
        }
    };
}

kinds! {
    F64: f64 = b'f', x => (x, 0);
    F32: f32 = b'f', x => (x, 0);
    C128: [f64; 2] = b'c', [re, im] => (re, im);
    C64: [f32; 2] = b'c', [re, im] => (re, im);
    I8: i8 = b'i', x => (x, 0);
    I16: i16 = b'i', x => (x, 0);
    I32: i32 = b'i', x => (x, 0);
    I64: i64 = b'i', x => (x, 0);
    U8: u8 = b'u' | b'b', x => (x, 0);
    U16: u16 = b'u', x => (x, 0);
    U32: u32 = b'u', x => (x, 0);
    U64: u64 = b'u', x => (x, 0);
}

impl<'a> Rows<'a> {
    pub fn new(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let dtype = array.dtype();
        let kind = Kind::of(dtype.kind(), dtype.itemsize())
            .filter(|_| dtype.is_native_byteorder() != Some(false))
            .ok_or_else(|| PyTypeError::new_err(format!("cannot read values of type {dtype}")))?;
        let shape = array.shape().iter().zip(array.strides());
        let mut all = shape.map(|(&len, &stride)| Axis { len, stride }).rev();
        let (bytes, origin) = memory(array, all.clone(), dtype.itemsize());
        let mut columns = all
            .next()
            .filter(|columns| columns.len > 0)
            .ok_or_else(|| invalid("the data is empty: it has no variables"))?;
        if columns.len == 1 {
            columns.stride = dtype.itemsize() as isize;
        }
        let mut axes: Vec<Axis> = Vec::new();
        for axis in all.filter(|axis| axis.len != 1) {
            match axes.last_mut() {
                Some(last) if last.stride * last.len as isize == axis.stride => {
                    last.len *= axis.len
                }
                _ => axes.push(axis),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { len: 1, stride: columns.stride * columns.len as isize });
        }
        Ok(Self { bytes, origin, kind, axes, columns })
    }

    pub fn field(&self) -> Field {
        if matches!(self.kind, Kind::C64 | Kind::C128) { Field::Complex } else { Field::Real }
    }

    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.len).product()
    }

    pub fn dim(&self) -> usize {
        self.columns.len
    }

    /// Refuses complex values where real ones are due, since reading would drop a part of each.
    pub fn require<T: Scalar>(&self) -> PyResult<()> {
        if self.field() == Field::Complex && T::FIELD == Field::Real {
            return Err(invalid("these values are complex, but the fit is of real data"));
        }
        Ok(())
    }

    /// The values themselves, if they are laid out as the engine reads them.
    pub fn as_slice<T: Scalar>(&self) -> Option<&'a [T]> {
        let size = size_of::<T>() as isize;
        let kind = if T::FIELD == Field::Real { Kind::F64 } else { Kind::C128 };
        let packed = self.columns.stride == size
            && matches!(self.axes[..], [rows] if rows.stride == size * self.dim() as isize);
        (self.kind == kind && packed).then(|| bytemuck::try_cast_slice(self.bytes).ok())?
    }

    pub fn samples<T: Scalar>(&self) -> Samples<'_, T> {
        self.samples_in(0..self.count())
    }

    /// [`Self::samples`] for a fit whose field is already settled.
    pub fn samples_of_fit<T: Scalar>(&self) -> PyResult<Samples<'_, T>> {
        self.require::<T>().map(|()| self.samples())
    }

    pub fn samples_in<T: Scalar>(&self, rows: Range<usize>) -> Samples<'_, T> {
        let dim = self.dim();
        match self.as_slice() {
            Some(values) => Samples::new(&values[rows.start * dim..rows.end * dim], dim)
                .expect("these are whole rows"),
            None => Samples::from_reader(rows.len(), dim, move |first, buffer| {
                self.read(rows.start + first, buffer)
            }),
        }
    }

    /// Fills `rows` with whole rows, from row `first` on.
    pub fn read<T: Scalar>(&self, mut first: usize, mut rows: &mut [T]) {
        let inner = self.axes[0];
        while !rows.is_empty() {
            let (start, within) = if self.axes.len() == 1 {
                (self.origin + first as isize * inner.stride, first)
            } else {
                let locate = |(start, rest): (isize, usize), axis: &Axis| {
                    (start + (rest % axis.len) as isize * axis.stride, rest / axis.len)
                };
                (self.axes.iter().fold((self.origin, first), locate).0, first % inner.len)
            };
            let left = inner.len - within;
            let (run, rest) = rows.split_at_mut(rows.len().min(left * self.dim()));
            self.read_run(start, inner.stride, run);
            (first, rows) = (first + left, rest);
        }
    }

    /// Converts rows that are `stride` bytes apart, walking memory in its own order.
    fn convert<S: Stored, T: Scalar>(&self, start: isize, stride: isize, rows: &mut [T]) {
        let (size, Axis { len: dim, stride: step }) = (size_of::<S>() as isize, self.columns);
        let run = |at: isize| {
            let values = self.bytes[at as usize..].chunks_exact(size_of::<S>());
            values.map(|bytes| pod_read_unaligned::<S>(bytes).widen::<T>())
        };
        let copy =
            |at, values: &mut [T]| values.iter_mut().zip(run(at)).for_each(|(to, x)| *to = x);
        if step == size && stride == size * dim as isize {
            copy(start, rows);
        } else if step == size {
            for (k, row) in (0..).zip(rows.chunks_exact_mut(dim)) {
                copy(start + k * stride, row);
            }
        } else if stride == size && rows.len() >= 8 * dim {
            let height = (TILE_VALUES / dim).max(16);
            for (top, tile) in (0..).step_by(height).zip(rows.chunks_mut(height * dim)) {
                for column in 0..dim {
                    let values = run(start + top * size + column as isize * step);
                    tile[column..].chunks_mut(dim).zip(values).for_each(|(to, x)| to[0] = x);
                }
            }
        } else {
            for (k, row) in (0..).zip(rows.chunks_exact_mut(dim)) {
                for (column, value) in (0..).zip(row) {
                    let bytes = &self.bytes[(start + k * stride + column * step) as usize..];
                    *value = pod_read_unaligned::<S>(&bytes[..size_of::<S>()]).widen();
                }
            }
        }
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
) -> (&'a [u8], isize) {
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
    (bytes, -low)
}
