//! A view of stored numbers as rows of variables.

pub mod bytes;
pub mod element;

use std::fmt;
use std::sync::Arc;

use num_complex::Complex64;
use rayon::prelude::*;

use crate::error::{Result, fault};
use bytes::Bytes;
use element::{Convert, Element, NumberType, dispatch};

/// NumPy's own limit.
pub(crate) const MAX_AXES: usize = 64;

/// Rows converted together, so that a band-by-band layout reads whole cache lines.
const BLOCK_ROWS: usize = 256;

/// Columns converted together, so that whole cache lines are written too.
const BLOCK_COLUMNS: usize = 16;

const NATIVE_BIG_ENDIAN: bool = cfg!(target_endian = "big");

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl Sealed for num_complex::Complex64 {}
}

/// What an [`Array`] converts to: `f64` or [`Complex64`].
pub trait Value: sealed::Sealed + bytemuck::Pod + Send + Sync {}
impl Value for f64 {}
impl Value for Complex64 {}

const fn parts<T: Value>() -> usize {
    size_of::<T>() / size_of::<f64>()
}

/// The real or the imaginary parts of an array.
#[derive(Clone)]
struct Plane {
    bytes: Bytes,
    number: NumberType,
    big_endian: bool,
    /// Bytes from one element to the next.
    pitch: usize,
}

/// Numbers in their stored type and layout, seen as rows whose last axis holds the variables.
///
/// The leading axes count rows in C order: pixel (y, x) of a cube is row `y * width + x`. An array
/// with one axis is one column. Clones share the data, and any thread may read at any time.
#[derive(Clone)]
pub struct Array {
    real: Plane,
    imaginary: Option<Plane>,
    shape: Vec<usize>,
    /// In elements.
    strides: Vec<usize>,
    /// The positions along the last axis that are in view, unless all are.
    picked: Option<Arc<[usize]>>,
    nodata: Vec<f64>,
}

/// The size in bytes of a dense array, unless it cannot be addressed.
pub(crate) fn byte_size(shape: &[usize], element_size: usize) -> Result<usize> {
    if shape.len() > MAX_AXES {
        return Err(fault!(TooLarge, "{} axes are past the limit of {MAX_AXES}", shape.len()));
    }
    shape
        .iter()
        .try_fold(element_size, |size, &length| size.checked_mul(length.max(1)))
        .map(|size| if shape.contains(&0) { 0 } else { size })
        .ok_or_else(|| fault!(Malformed, "corrupt: the header claims the shape {shape:?}"))
}

impl Array {
    /// A dense array in C order at the start of `bytes`.
    pub(crate) fn dense(bytes: &Bytes, element: Element, shape: &[usize]) -> Result<Self> {
        let bytes = bytes.part(0, byte_size(shape, element.size())?)?;
        let Element { number, big_endian, complex } = element;
        let plane = |bytes| Plane { bytes, number, big_endian, pitch: element.size() };
        let second_part = bytes.after(number.size().min(bytes.len()))?;
        let shape = if shape.is_empty() { vec![1] } else { shape.to_vec() };
        Ok(Self {
            imaginary: complex.then(|| plane(second_part)),
            real: plane(bytes),
            strides: (1..=shape.len()).map(|next| shape[next..].iter().product()).collect(),
            shape,
            picked: None,
            nodata: Vec::new(),
        })
    }

    /// A dense array whose first axis varies fastest.
    pub(crate) fn fortran(bytes: &Bytes, element: Element, shape: &[usize]) -> Result<Self> {
        let reversed: Vec<_> = shape.iter().rev().copied().collect();
        let mut array = Self::dense(bytes, element, &reversed)?;
        array.shape.reverse();
        array.strides.reverse();
        Ok(array)
    }

    pub(crate) fn from_parts(values: Vec<f64>, complex: bool, shape: &[usize]) -> Result<Self> {
        let element = Element { number: NumberType::F64, big_endian: NATIVE_BIG_ENDIAN, complex };
        Self::dense(&Bytes::from_floats(values), element, shape)
    }

    /// Takes the imaginary parts from a real array of the same layout.
    pub(crate) fn with_imaginary(self, parts: Self) -> Self {
        Self { imaginary: Some(parts.real), ..self }
    }

    /// Moves an axis to the end, and keeps the order of the others.
    pub(crate) fn with_last_axis(mut self, axis: usize) -> Self {
        debug_assert!(self.picked.is_none());
        self.shape[axis..].rotate_left(1);
        self.strides[axis..].rotate_left(1);
        self
    }

    /// Cuts a single series into rows of `length` consecutive values, and drops the remainder.
    pub(crate) fn into_blocks(self, length: usize) -> Result<Self> {
        let total = self.len();
        let axis = self.shape.iter().position(|&n| n == total).ok_or_else(|| {
            fault!(Options, "only a single series is cut into blocks, not {:?}", self.shape)
        })?;
        if length == 0 || length > total {
            return Err(fault!(Options, "{total} values make no block of {length}"));
        }
        let (step, mut array) = (self.strides[axis], self);
        if let Some(picked) = array.picked.take() {
            if picked.len() > 1 {
                return Err(fault!(Options, "only a single column is cut into blocks"));
            }
            let first = picked[0] * array.strides[array.strides.len() - 1];
            for plane in std::iter::once(&mut array.real).chain(&mut array.imaginary) {
                plane.bytes = plane.bytes.after(first * plane.pitch)?;
            }
        }
        Ok(Self {
            shape: vec![total / length, length],
            strides: vec![step * length, step],
            ..array
        })
    }

    /// The same rows with only these columns, counted from 0.
    ///
    /// # Panics
    /// If a column does not exist.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        assert!(columns.iter().all(|&column| column < self.columns()), "no such column");
        let mut array = self.clone();
        if !columns.iter().copied().eq(0..self.columns()) {
            array.shape.resize(self.row_axes(), 1);
            array.shape.push(columns.len());
            array.strides.resize(array.shape.len(), 1);
            array.picked = Some(columns.iter().map(|&column| self.position(column)).collect());
        }
        array
    }

    /// Reads `value` as NaN from now on. It is compared at the stored precision.
    #[must_use]
    pub fn with_nodata(mut self, value: f64) -> Self {
        let single = self.real.number == NumberType::F32;
        self.nodata.push(if single { f64::from(value as f32) } else { value });
        self
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The lengths of the axes that count rows: a cube's height and width.
    pub fn row_shape(&self) -> &[usize] {
        &self.shape[..self.row_axes()]
    }

    /// The number of rows or pixels.
    pub fn rows(&self) -> usize {
        self.row_shape().iter().product()
    }

    /// The number of variables.
    pub fn columns(&self) -> usize {
        self.shape.get(self.row_axes()).copied().unwrap_or(1)
    }

    /// Whether the values have imaginary parts.
    pub fn is_complex(&self) -> bool {
        self.imaginary.is_some()
    }

    /// The values, row after row, if they are stored exactly so. Nothing is copied.
    pub fn as_slice<T: Value>(&self) -> Option<&[T]> {
        let Plane { bytes, number, big_endian, pitch } = &self.real;
        let native = *number == NumberType::F64 && *big_endian == NATIVE_BIG_ENDIAN;
        let same_type = *pitch == size_of::<T>() && self.is_complex() == (parts::<T>() == 2);
        let c_order = (0..self.shape.len()).all(|axis| {
            self.shape[axis] == 1
                || self.strides[axis] == self.shape[axis + 1..].iter().product::<usize>()
        });
        (native && same_type && c_order && self.picked.is_none() && self.nodata.is_empty())
            .then(|| bytemuck::try_cast_slice(&bytes[..self.len() * pitch]).ok())?
    }

    /// Fills `out` with the rows from `first` on, row after row. No-data values become NaN.
    ///
    /// # Panics
    /// If `out` is not a whole number of existing rows, or is real while the array is complex.
    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        self.read_parts(first, bytemuck::cast_slice_mut(out), parts::<T>());
    }

    /// All values, row after row, converted in parallel.
    ///
    /// # Panics
    /// If `T` is real while the array is complex.
    pub fn to_vec<T: Value>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.len()];
        self.read_all_parts(bytemuck::cast_slice_mut(&mut values), parts::<T>());
        values
    }

    fn read_all_parts(&self, out: &mut [f64], parts: usize) {
        let width = (self.columns() * parts).max(1);
        let rows = ((1 << 17) / width).max(BLOCK_ROWS);
        if self.rows() <= rows {
            return self.read_parts(0, out, parts);
        }
        out.par_chunks_mut(rows * width)
            .enumerate()
            .for_each(|(strip, out)| self.read_parts(strip * rows, out, parts));
    }

    fn read_parts(&self, first: usize, out: &mut [f64], parts: usize) {
        assert!(parts == 2 || !self.is_complex(), "a complex array cannot be read as real");
        if out.is_empty() {
            return;
        }
        let width = self.columns() * parts;
        assert!(
            out.len().is_multiple_of(width) && first + out.len() / width <= self.rows(),
            "the buffer must hold a whole number of existing rows"
        );
        if parts == 2 && !self.is_complex() {
            out.fill(0.0);
        }
        let mut starts = [0; BLOCK_ROWS];
        for (block, out) in out.chunks_mut(BLOCK_ROWS * width).enumerate() {
            let starts = &mut starts[..out.len() / width];
            self.find_rows(first + block * BLOCK_ROWS, starts);
            for (part, plane) in std::iter::once(&self.real).chain(&self.imaginary).enumerate() {
                let work = Gather { array: self, plane, starts, parts, out: &mut out[part..] };
                dispatch(plane.number, plane.big_endian, work);
            }
            for &nodata in &self.nodata {
                for value in out.chunks_exact_mut(parts) {
                    if value[0] == nodata && value[1..].iter().all(|&x| x == 0.0 || x == nodata) {
                        value[0] = f64::NAN;
                    }
                }
            }
        }
    }

    fn row_axes(&self) -> usize {
        (self.shape.len() - 1).max(1)
    }

    fn position(&self, column: usize) -> usize {
        self.picked.as_ref().map_or(column, |picked| picked[column])
    }

    /// Where consecutive rows start, in elements.
    fn find_rows(&self, mut row: usize, mut starts: &mut [usize]) {
        let inner = self.row_axes() - 1;
        while !starts.is_empty() {
            let (mut rest, mut start) = (row, 0);
            for axis in (0..=inner).rev() {
                start += rest % self.shape[axis] * self.strides[axis];
                rest /= self.shape[axis];
            }
            let run = starts.len().min(self.shape[inner] - row % self.shape[inner]);
            let (line, later) = starts.split_at_mut(run);
            for (step, slot) in line.iter_mut().enumerate() {
                *slot = start + step * self.strides[inner];
            }
            (row, starts) = (row + run, later);
        }
    }
}

/// Converts one plane of a block of rows.
struct Gather<'a> {
    array: &'a Array,
    plane: &'a Plane,
    starts: &'a [usize],
    parts: usize,
    out: &'a mut [f64],
}

impl Convert for Gather<'_> {
    fn run<const SIZE: usize>(self, decode: impl Fn([u8; SIZE]) -> f64) {
        let Self { array, plane, starts, parts, out } = self;
        let (numbers, _) = plane.bytes.as_chunks::<SIZE>();
        let pitch = plane.pitch / SIZE;
        let column_stride = array.strides.get(array.row_axes()).copied().unwrap_or(1);
        let (columns, width) = (array.columns(), array.columns() * parts);
        if parts == 1 && pitch == 1 && column_stride == 1 && array.picked.is_none() {
            for (row, &start) in out.chunks_exact_mut(width).zip(starts) {
                for (value, &number) in row.iter_mut().zip(&numbers[start..start + columns]) {
                    *value = decode(number);
                }
            }
            return;
        }
        for first in (0..columns).step_by(BLOCK_COLUMNS) {
            let mut offsets = [0; BLOCK_COLUMNS];
            let offsets = &mut offsets[..BLOCK_COLUMNS.min(columns - first)];
            for (offset, column) in offsets.iter_mut().zip(first..) {
                *offset = array.position(column) * column_stride * pitch;
            }
            for (row, &start) in out.chunks_mut(width).zip(starts) {
                let (row, numbers) = (&mut row[first * parts..], &numbers[start * pitch..]);
                for (column, &offset) in offsets.iter().enumerate() {
                    row[column * parts] = decode(numbers[offset]);
                }
            }
        }
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", &self.shape)
            .field("stored", &self.real.number)
            .field("complex", &self.is_complex())
            .finish_non_exhaustive()
    }
}
