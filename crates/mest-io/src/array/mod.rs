//! A file's numbers, with their shape and what is selected of them.

pub mod bytes;

use std::fmt;
use std::sync::Arc;

use num_complex::Complex64;
use rayon::prelude::*;

use crate::error::{Result, fault};
use crate::view::element::{Element, NumberType, Value};
use crate::view::{Axis, View};
use bytes::Bytes;

/// NumPy's own limit.
pub(crate) const MAX_AXES: usize = 64;

/// The fewest rows that one thread converts, so that a band-by-band layout reads whole cache lines.
const LEAST_STRIP: usize = 256;

#[derive(Clone)]
struct Plane {
    bytes: Bytes,
    element: Element,
}

/// Numbers in their stored type and layout, seen as rows whose last axis holds the variables.
///
/// The leading axes count rows in C order: pixel (y, x) of a cube is row `y * width + x`. An array
/// with one axis is one column. Clones share the data, and any thread may read at any time.
#[derive(Clone)]
pub struct Array {
    values: Plane,
    /// Imaginary parts that are stored apart from the `values`, as in MATLAB's level 5.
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
        let shape = if shape.is_empty() { vec![1] } else { shape.to_vec() };
        Ok(Self {
            values: Plane { bytes, element },
            imaginary: None,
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
        Self::dense(&Bytes::from_floats(values), Element::native(complex), shape)
    }

    /// Takes the imaginary parts from a real array of the same layout.
    pub(crate) fn with_imaginary(self, parts: Self) -> Self {
        Self { imaginary: Some(parts.values), ..self }
    }

    /// Moves an axis to the end, and keeps the order of the others.
    pub(crate) fn with_last_axis(mut self, axis: usize) -> Self {
        debug_assert!(self.picked.is_none());
        self.shape[axis..].rotate_left(1);
        self.strides[axis..].rotate_left(1);
        self
    }

    /// Cuts series into blocks of `length` consecutive values, and drops the remainder. A single one gives
    /// rows, and those in the columns of a table give blocks × series.
    pub(crate) fn into_blocks(mut self, length: usize) -> Result<Self> {
        if let Some(picked) = self.picked.take() {
            if picked.windows(2).any(|pair| pair[1] != pair[0] + 1) {
                return Err(fault!(
                    Options,
                    "only columns that follow each other are cut into blocks"
                ));
            }
            let first = picked[0] * self.strides[self.strides.len() - 1];
            for plane in std::iter::once(&mut self.values).chain(&mut self.imaginary) {
                plane.bytes = plane.bytes.after(first * plane.element.size())?;
            }
        }
        let axes = self.shape.iter().copied().zip(self.strides.iter().copied());
        let (series, (total, step)) = match Vec::from_iter(axes.filter(|axis| axis.0 > 1))[..] {
            [] => (None, (1, 1)),
            [along] => (None, along),
            [along, across] => (Some(across), along),
            _ => {
                return Err(fault!(
                    Options,
                    "only series are cut into blocks, not {:?}",
                    self.shape
                ));
            }
        };
        if length == 0 || length > total {
            return Err(fault!(Options, "{total} values make no block of {length}"));
        }
        let axes = [Some((total / length, step * length)), series, Some((length, step))];
        (self.shape, self.strides) = axes.into_iter().flatten().unzip();
        Ok(self)
    }

    /// With its last two axes as one, as pulses × channels are in a space–time sample.
    ///
    /// # Panics
    /// If it has fewer than three axes.
    #[must_use]
    pub fn with_merged_columns(&self) -> Self {
        let (mut array, last) = (self.clone(), self.shape.len() - 1);
        assert!(last >= 2, "no axis would be left for the rows");
        let offset = |at: usize| {
            at / self.shape[last] * self.strides[last - 1]
                + self.position(at % self.shape[last]) * self.strides[last]
        };
        let offsets = Vec::from_iter((0..self.shape[last - 1] * self.shape[last]).map(offset));
        array.shape.splice(last - 1.., [offsets.len()]);
        array.strides.splice(last - 1.., [1]);
        array.picked = (!offsets.iter().copied().eq(0..offsets.len())).then(|| offsets.into());
        array
    }

    /// The same values as one column, so that an image of rows × columns has a single band.
    /// `None` if only some of the columns are in view.
    pub fn as_one_band(&self) -> Option<Self> {
        let mut array = self.clone();
        array.shape.push(1);
        array.strides.push(1);
        self.picked.is_none().then_some(array)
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
        let single = self.values.element.number == NumberType::F32;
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
        self.values.element.complex || self.imaginary.is_some()
    }

    /// The values, row after row, if they are stored exactly so. Nothing is copied.
    pub fn as_slice<T: Value>(&self) -> Option<&[T]> {
        let is_whole = self.imaginary.is_none() && self.nodata.is_empty();
        self.view(&self.values).as_slice().filter(|_| is_whole)
    }

    /// Fills `out` with the rows from `first` on, row after row. No-data values become NaN.
    ///
    /// # Panics
    /// If `out` is not a whole number of existing rows, or is real while the array is complex.
    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        assert!(T::COMPLEX || !self.is_complex(), "a complex array cannot be read as real");
        self.view(&self.values).read_rows(first, out);
        if let Some(plane) = &self.imaginary {
            let mut parts = vec![0.0; out.len()];
            self.view(plane).read_rows(first, &mut parts);
            let values: &mut [Complex64] = bytemuck::cast_slice_mut(out);
            values.iter_mut().zip(parts).for_each(|(value, part)| value.im = part);
        }
        for &nodata in &self.nodata {
            let parts: &mut [f64] = bytemuck::cast_slice_mut(out);
            for value in parts.chunks_exact_mut(1 + usize::from(T::COMPLEX)) {
                if value[0] == nodata && value[1..].iter().all(|&x| x == 0.0 || x == nodata) {
                    value[0] = f64::NAN;
                }
            }
        }
    }

    /// All values, row after row, converted in parallel.
    ///
    /// # Panics
    /// If `T` is real while the array is complex.
    pub fn to_vec<T: Value>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.len()];
        let width = self.columns().max(1);
        let rows = ((1 << 17) / width).max(LEAST_STRIP);
        if self.rows() <= rows {
            self.read_rows(0, &mut values);
        } else {
            let strips = values.par_chunks_mut(rows * width).enumerate();
            strips.for_each(|(strip, out)| self.read_rows(strip * rows, out));
        }
        values
    }

    fn view<'a>(&'a self, plane: &'a Plane) -> View<'a> {
        let axis =
            |len, stride: usize| Axis { len, stride: (stride * plane.element.size()) as isize };
        let rows =
            self.row_shape().iter().zip(&self.strides).map(|(&len, &stride)| axis(len, stride));
        let stride = self.strides.get(self.row_axes()).copied().unwrap_or(1);
        let view = View::new(&plane.bytes, 0, plane.element, rows, axis(self.columns(), stride));
        self.picked.as_deref().into_iter().fold(view, View::with_columns)
    }

    fn row_axes(&self) -> usize {
        (self.shape.len() - 1).max(1)
    }

    fn position(&self, column: usize) -> usize {
        self.picked.as_ref().map_or(column, |picked| picked[column])
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", &self.shape)
            .field("stored", &self.values.element.number)
            .field("complex", &self.is_complex())
            .finish_non_exhaustive()
    }
}
