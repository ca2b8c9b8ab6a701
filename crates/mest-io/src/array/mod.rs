//! A file's numbers, with their shape and what is selected of them.

pub mod bytes;
pub mod part;
pub mod spool;
pub mod strided;

use std::fmt;

use num_complex::Complex64;
use rayon::prelude::*;

use crate::error::Result;
use crate::view::element::{Element, Value};
use bytes::Bytes;
use part::{Part, Scale};
use strided::{Strided, row_axes};

/// The fewest rows that one thread converts, so that a band-by-band layout reads whole cache lines.
const LEAST_STRIP: usize = 256;

/// Numbers in their stored type and layout, seen as rows whose last axis holds the variables.
///
/// The leading axes count rows in C order: pixel (y, x) of a cube is row `y * width + x`. An array
/// with one axis is one column. Clones share the data, and any thread may read at any time.
#[derive(Clone)]
pub struct Array {
    shape: Vec<usize>,
    /// They have the same rows, and their columns follow each other.
    parts: Vec<Part>,
}

impl From<Strided> for Array {
    fn from(stored: Strided) -> Self {
        Self::of_part(Part::new(stored))
    }
}

impl Array {
    fn of_part(part: Part) -> Self {
        Self { shape: part.stored.shape.clone(), parts: vec![part] }
    }

    fn of_parts(row_shape: &[usize], parts: Vec<Part>) -> Self {
        let columns = parts.iter().map(|part| part.stored.columns()).sum();
        Self { shape: [row_shape, &[columns]].concat(), parts }
    }

    /// The columns of `arrays`, whose rows must have one shape.
    pub(crate) fn side_by_side(arrays: &[Self]) -> Self {
        Self::of_parts(
            arrays[0].row_shape(),
            arrays.iter().flat_map(|own| own.parts.clone()).collect(),
        )
    }

    /// With these `scales`: one for all columns, or one for each.
    pub(crate) fn with_scales(mut self, scales: &[Scale]) -> Self {
        self.parts.iter_mut().for_each(|part| part.set_scales(scales));
        self
    }

    /// A row reads as NaN where its byte of `has_data` is zero.
    #[cfg(feature = "geotiff")]
    pub(crate) fn with_mask(mut self, has_data: &Bytes) -> Self {
        self.parts.iter_mut().for_each(|part| part.has_data = Some(has_data.clone()));
        self
    }

    /// The same values in one part, whose axes may be changed.
    fn uniform(&self) -> Part {
        match &self.parts[..] {
            [only] if only.is_uniform() => only.clone(),
            _ => {
                let bytes = match self.is_complex() {
                    true => Bytes::of_values(self.to_vec::<Complex64>()),
                    false => Bytes::of_values(self.to_vec::<f64>()),
                };
                let stored =
                    Strided::dense(&bytes, Element::native(self.is_complex()), &self.shape);
                Part::new(stored.expect("the values fill their shape"))
            }
        }
    }

    /// With its axes changed.
    pub(crate) fn rearranged(
        &self,
        change: impl FnOnce(Strided) -> Result<Strided>,
    ) -> Result<Self> {
        let mut part = self.uniform();
        part.stored = change(part.stored)?;
        Ok(Self::of_part(part))
    }

    /// With its last two axes as one, as pulses × channels are in a space–time sample.
    ///
    /// # Panics
    /// If it has fewer than three axes.
    #[must_use]
    pub fn with_merged_columns(&self) -> Self {
        let mut part = self.uniform();
        part.stored = part.stored.with_merged_columns();
        Self::of_part(part)
    }

    /// The same values as one column, so that an image of rows × columns has a single band.
    /// `None` if only some of the columns are in view.
    pub fn as_one_band(&self) -> Option<Self> {
        let mut part = self.uniform();
        part.stored = part.stored.as_one_band()?;
        Some(Self::of_part(part))
    }

    /// The same rows with only these columns, counted from 0.
    ///
    /// # Panics
    /// If a column does not exist.
    pub fn select_columns(&self, columns: &[usize]) -> Self {
        assert!(columns.iter().all(|&column| column < self.columns()), "no such column");
        if let [only] = &self.parts[..] {
            return Self::of_part(only.select_columns(columns));
        }
        let each = self.parts.iter().enumerate();
        let places = Vec::from_iter(
            each.flat_map(|(at, part)| (0..part.stored.columns()).map(move |own| (at, own))),
        );
        let runs = columns.chunk_by(|&a, &b| places[a].0 == places[b].0).map(|run| {
            let own = Vec::from_iter(run.iter().map(|&column| places[column].1));
            self.parts[places[run[0]].0].select_columns(&own)
        });
        Self::of_parts(self.row_shape(), runs.collect())
    }

    /// Reads `value` as NaN from now on. It is compared with the values as they are stored.
    #[must_use]
    pub fn with_nodata(mut self, value: f64) -> Self {
        self.parts.iter_mut().for_each(|part| part.add_nodata(value));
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
        &self.shape[..row_axes(&self.shape)]
    }

    /// The number of rows or pixels.
    pub fn rows(&self) -> usize {
        self.row_shape().iter().product()
    }

    /// The number of variables.
    pub fn columns(&self) -> usize {
        self.shape.get(row_axes(&self.shape)).copied().unwrap_or(1)
    }

    /// Whether the values have imaginary parts.
    pub fn is_complex(&self) -> bool {
        self.parts.iter().any(|part| part.stored.is_complex())
    }

    /// The values, row after row, if they are stored exactly so. Nothing is copied.
    pub fn as_slice<T: Value>(&self) -> Option<&[T]> {
        self.parts.first().filter(|_| self.parts.len() == 1)?.as_slice()
    }

    /// Fills `out` with the rows from `first` on, row after row. No-data values become NaN.
    ///
    /// # Panics
    /// If `out` is not a whole number of existing rows, or is real while the array is complex.
    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        assert!(T::COMPLEX || !self.is_complex(), "a complex array cannot be read as real");
        if let [only] = &self.parts[..] {
            return only.read_rows(first, out);
        }
        let (width, mut own, mut left) = (self.columns(), Vec::new(), 0);
        for part in &self.parts {
            let dim = part.stored.columns();
            own.resize(out.len() / width * dim, T::zeroed());
            part.read_rows(first, &mut own);
            for column in 0..dim {
                let rows = out.chunks_exact_mut(width).zip(own.chunks_exact(dim));
                rows.for_each(|(row, own)| row[left + column] = own[column]);
            }
            left += dim;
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
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", &self.shape)
            .field("complex", &self.is_complex())
            .finish_non_exhaustive()
    }
}
