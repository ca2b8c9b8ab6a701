//! Where an array's numbers lie among a file's bytes.

use std::sync::Arc;

use num_complex::Complex64;

use super::bytes::Bytes;
use crate::error::{Result, fault};
use crate::view::element::{Element, Value};
use crate::view::{Axis, View};

/// NumPy's own limit.
pub(crate) const MAX_AXES: usize = 64;

#[derive(Clone)]
struct Plane {
    bytes: Bytes,
    element: Element,
}

#[derive(Clone)]
pub(crate) struct Strided {
    values: Plane,
    /// Imaginary parts that are stored apart from the `values`, as in MATLAB's level 5.
    imaginary: Option<Plane>,
    pub shape: Vec<usize>,
    /// In elements.
    strides: Vec<usize>,
    /// The positions along the last axis that are in view, unless all are.
    picked: Option<Arc<[usize]>>,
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

/// How many axes of a `shape` count rows. An array with one axis is one column.
pub(super) fn row_axes(shape: &[usize]) -> usize {
    (shape.len() - 1).max(1)
}

impl Strided {
    /// A dense array in C order at the start of `bytes`.
    pub fn dense(bytes: &Bytes, element: Element, shape: &[usize]) -> Result<Self> {
        let bytes = bytes.part(0, byte_size(shape, element.size())?)?;
        let shape = if shape.is_empty() { vec![1] } else { shape.to_vec() };
        Ok(Self {
            values: Plane { bytes, element },
            imaginary: None,
            strides: (1..=shape.len()).map(|next| shape[next..].iter().product()).collect(),
            shape,
            picked: None,
        })
    }

    /// A dense array whose first axis varies fastest.
    pub fn fortran(bytes: &Bytes, element: Element, shape: &[usize]) -> Result<Self> {
        let reversed: Vec<_> = shape.iter().rev().copied().collect();
        let mut array = Self::dense(bytes, element, &reversed)?;
        array.shape.reverse();
        array.strides.reverse();
        Ok(array)
    }

    /// The same with so many `bytes` from one position along the first axis to the next.
    #[cfg(feature = "netcdf")]
    pub fn in_records(
        all: &Bytes,
        element: Element,
        shape: &[usize],
        bytes: usize,
    ) -> Result<Self> {
        let mut array = Self::dense(all, element, shape)?;
        let record = byte_size(&shape[1..], element.size())?;
        let span = shape[0].saturating_sub(1).saturating_mul(bytes).saturating_add(record);
        if !bytes.is_multiple_of(element.size()) {
            let records = (0..shape[0])
                .map(|at| all.part(at.saturating_mul(bytes), record).map(|own| own.to_vec()));
            return Self::dense(
                &Bytes::new(records.collect::<Result<Vec<_>>>()?.concat()),
                element,
                shape,
            );
        }
        (array.values.bytes, array.strides[0]) = (all.part(0, span)?, bytes / element.size());
        Ok(array)
    }

    /// Without the axes of length 1 among the first `leading` ones.
    pub fn squeezed(mut self, leading: usize) -> Self {
        for axis in (0..leading).rev() {
            if self.shape[axis] == 1 {
                self.shape.remove(axis);
                self.strides.remove(axis);
            }
        }
        self
    }

    /// Takes the imaginary parts from a real array of the same layout.
    pub fn with_imaginary(self, parts: Self) -> Self {
        Self { imaginary: Some(parts.values), ..self }
    }

    /// Moves an axis to the end, and keeps the order of the others.
    pub fn with_last_axis(mut self, axis: usize) -> Self {
        assert!(self.picked.is_none());
        self.shape[axis..].rotate_left(1);
        self.strides[axis..].rotate_left(1);
        self
    }

    /// Cuts series into blocks of `length` consecutive values, and drops the remainder. A single one gives
    /// rows, and those in the columns of a table give blocks × series.
    pub fn into_blocks(mut self, length: usize) -> Result<Self> {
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

    /// With its last two axes as one.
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

    /// With a new last axis of length 1, unless only some of the columns are in view.
    pub fn as_one_band(&self) -> Option<Self> {
        let mut array = self.clone();
        array.shape.push(1);
        array.strides.push(1);
        self.picked.is_none().then_some(array)
    }

    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut array = self.clone();
        if !columns.iter().copied().eq(0..self.columns()) {
            array.shape.resize(row_axes(&self.shape), 1);
            array.shape.push(columns.len());
            array.strides.resize(array.shape.len(), 1);
            array.picked = Some(columns.iter().map(|&column| self.position(column)).collect());
        }
        array
    }

    pub fn columns(&self) -> usize {
        self.shape.get(row_axes(&self.shape)).copied().unwrap_or(1)
    }

    pub fn element(&self) -> Element {
        self.values.element
    }

    pub fn is_complex(&self) -> bool {
        self.values.element.complex || self.imaginary.is_some()
    }

    pub fn as_slice<T: Value>(&self) -> Option<&[T]> {
        self.view(&self.values).as_slice().filter(|_| self.imaginary.is_none())
    }

    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        self.view(&self.values).read_rows(first, out);
        if let Some(plane) = &self.imaginary {
            let mut parts = vec![0.0; out.len()];
            self.view(plane).read_rows(first, &mut parts);
            let values: &mut [Complex64] = bytemuck::cast_slice_mut(out);
            values.iter_mut().zip(parts).for_each(|(value, part)| value.im = part);
        }
    }

    fn view<'a>(&'a self, plane: &'a Plane) -> View<'a> {
        let axis =
            |len, stride: usize| Axis { len, stride: (stride * plane.element.size()) as isize };
        let rows = self.shape[..row_axes(&self.shape)]
            .iter()
            .zip(&self.strides)
            .map(|(&len, &stride)| axis(len, stride));
        let stride = self.strides.get(row_axes(&self.shape)).copied().unwrap_or(1);
        let view = View::new(&plane.bytes, 0, plane.element, rows, axis(self.columns(), stride));
        self.picked.as_deref().into_iter().fold(view, View::with_columns)
    }

    fn position(&self, column: usize) -> usize {
        self.picked.as_ref().map_or(column, |picked| picked[column])
    }
}
