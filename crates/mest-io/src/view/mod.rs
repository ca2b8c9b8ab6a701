//! Numbers of any type and strides, converted to rows on demand.

pub mod dimensions;
pub mod element;

use bytemuck::Pod;

use element::{Convert, Element, Value};

/// Values in a piece of a column-major array, which stays in the first cache while it is turned.
const TILE_VALUES: usize = 2048;

/// Rows and columns converted together when neither are neighbours in memory.
const BLOCK_ROWS: usize = 256;
const BLOCK_COLUMNS: usize = 16;

/// One axis of a [`View`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// How many positions it has.
    pub len: usize,
    /// The bytes from one position to the next. Any number will do.
    pub stride: isize,
}

/// Borrowed bytes as rows of variables. The values need not be aligned.
///
/// ```
/// use mest_io::{Axis, Element, View};
///
/// // Two rows of three bytes, column by column, with the last column first.
/// let (rows, columns) = (Axis { len: 2, stride: 1 }, Axis { len: 3, stride: -2 });
/// let byte = Element::from_numpy(b'u', 1, false).unwrap();
/// let mut values = [0.0; 6];
/// View::new(&[3, 6, 2, 5, 1, 4], 4, byte, [rows], columns).read_rows(0, &mut values);
/// assert_eq!(values, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
/// ```
#[derive(Clone)]
pub struct View<'a> {
    bytes: &'a [u8],
    origin: isize,
    element: Element,
    /// The axes that count rows are merged where they follow each other in memory. This is the
    /// fastest, and `outer` has the others from the fastest on.
    inner: Axis,
    outer: Vec<Axis>,
    columns: Axis,
    picked: Option<&'a [usize]>,
}

impl<'a> View<'a> {
    /// The first value is at byte `origin`, and `row_axes` count the rows in C order.
    pub fn new(
        bytes: &'a [u8],
        origin: usize,
        element: Element,
        row_axes: impl IntoIterator<Item = Axis, IntoIter: DoubleEndedIterator>,
        columns: Axis,
    ) -> Self {
        let mut axes = row_axes.into_iter().rev().filter(|axis| axis.len != 1);
        let one_row = Axis { len: 1, stride: (element.size() * columns.len) as isize };
        let (mut inner, mut outer) = (axes.next().unwrap_or(one_row), Vec::new());
        for axis in axes {
            let last = outer.last_mut().unwrap_or(&mut inner);
            if last.stride * last.len as isize == axis.stride {
                last.len *= axis.len;
            } else {
                outer.push(axis);
            }
        }
        Self { bytes, origin: origin as isize, element, inner, outer, columns, picked: None }
    }

    /// Only the columns at these positions.
    #[must_use]
    pub fn with_columns(self, positions: &'a [usize]) -> Self {
        Self { picked: Some(positions), ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.outer.iter().fold(self.inner.len, |rows, axis| rows * axis.len)
    }

    /// The number of variables.
    pub fn columns(&self) -> usize {
        self.picked.map_or(self.columns.len, <[usize]>::len)
    }

    /// Whether the values have imaginary parts.
    pub fn is_complex(&self) -> bool {
        self.element.complex
    }

    /// The values, row after row, if they are stored exactly so. Nothing is copied.
    pub fn as_slice<T: Value>(&self) -> Option<&'a [T]> {
        let packed = self.element == Element::native(T::COMPLEX) && self.has_packed_runs();
        let size = self.rows() * self.columns() * size_of::<T>();
        let bytes = self.bytes.get(self.origin as usize..)?.get(..size)?;
        bytemuck::try_cast_slice(bytes).ok().filter(|_| packed && self.outer.is_empty())
    }

    /// Fills `out` with the rows from `first` on, row after row.
    ///
    /// # Panics
    /// If `out` is not a whole number of existing rows, or is real while the values are complex,
    /// or if a value lies outside the bytes.
    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        self.read_parts(first, bytemuck::cast_slice_mut(out), T::COMPLEX);
    }

    /// Not generic, so that the loops for each stored type are compiled once, in this crate.
    fn read_parts(&self, mut first: usize, mut out: &mut [f64], complex: bool) {
        assert!(complex || !self.is_complex(), "a complex array cannot be read as real");
        let width = self.columns() * (1 + usize::from(complex));
        assert!(
            out.is_empty()
                || out.len().is_multiple_of(width) && first + out.len() / width <= self.rows(),
            "the buffer must hold a whole number of existing rows"
        );
        while !out.is_empty() {
            let (within, mut rest) = (first % self.inner.len, first / self.inner.len);
            let mut start = self.origin + within as isize * self.inner.stride;
            for axis in &self.outer {
                start += (rest % axis.len) as isize * axis.stride;
                rest /= axis.len;
            }
            let left = self.inner.len - within;
            let (run, later) = out.split_at_mut(out.len().min(left * width));
            self.element.dispatch(run, complex, Run { view: self, start });
            (first, out) = (first + left, later);
        }
    }

    fn has_packed_rows(&self) -> bool {
        let Axis { len, stride } = self.columns;
        self.picked.is_none() && (len == 1 || stride == self.element.size() as isize)
    }

    fn has_packed_runs(&self) -> bool {
        self.has_packed_rows()
            && self.inner.stride == (self.element.size() * self.columns()) as isize
    }
}

/// Rows along the fastest axis, from byte `start` on.
struct Run<'a> {
    view: &'a View<'a>,
    start: isize,
}

impl Convert for Run<'_> {
    /// Walks memory in its own order, as far as it has one.
    #[inline(never)]
    fn convert<S: Pod, V>(self, out: &mut [V], widen: impl Fn(S) -> V) {
        let Self { view, start } = self;
        let (bytes, dim, stride, size) =
            (view.bytes, view.columns(), view.inner.stride, size_of::<S>());
        let packed = |at: isize, count: usize| {
            let values = bytes[at as usize..][..count * size].chunks_exact(size);
            values.map(|value| widen(bytemuck::pod_read_unaligned(value)))
        };
        let one = |at: isize| widen(bytemuck::pod_read_unaligned(&bytes[at as usize..][..size]));
        let offset = |column: usize| {
            view.picked.map_or(column, |picked| picked[column]) as isize * view.columns.stride
        };
        if view.has_packed_rows() {
            let length = if view.has_packed_runs() { out.len() } else { dim };
            for (k, row) in (0..).zip(out.chunks_exact_mut(length)) {
                row.iter_mut().zip(packed(start + k * stride, length)).for_each(|(to, x)| *to = x);
            }
        } else if stride == size as isize && out.len() >= 8 * dim {
            let height = (TILE_VALUES / dim).max(16);
            for (top, tile) in (0..).step_by(height).zip(out.chunks_mut(height * dim)) {
                let count = tile.len() / dim;
                let column = |at: usize| packed(start + top * stride + offset(at), count);
                for left in (0..dim - 1).step_by(2) {
                    for (row, (a, b)) in
                        tile.chunks_exact_mut(dim).zip(column(left).zip(column(left + 1)))
                    {
                        (row[left], row[left + 1]) = (a, b);
                    }
                }
                if dim % 2 == 1 {
                    tile.chunks_exact_mut(dim)
                        .zip(column(dim - 1))
                        .for_each(|(row, x)| row[dim - 1] = x);
                }
            }
        } else if view.picked.is_none() && view.columns.stride.abs() < stride.abs() {
            let step = view.columns.stride;
            for (k, row) in (0..).zip(out.chunks_exact_mut(dim)) {
                (0..)
                    .zip(row)
                    .for_each(|(column, to)| *to = one(start + k * stride + column * step));
            }
        } else {
            for (top, block) in (0..).step_by(BLOCK_ROWS).zip(out.chunks_mut(BLOCK_ROWS * dim)) {
                for left in (0..dim).step_by(BLOCK_COLUMNS) {
                    let mut offsets = [0; BLOCK_COLUMNS];
                    let offsets = &mut offsets[..BLOCK_COLUMNS.min(dim - left)];
                    offsets.iter_mut().zip(left..).for_each(|(to, column)| *to = offset(column));
                    for (k, row) in (top..).zip(block.chunks_exact_mut(dim)) {
                        for (to, offset) in row[left..].iter_mut().zip(&*offsets) {
                            *to = one(start + k * stride + offset);
                        }
                    }
                }
            }
        }
    }
}

/// The stored values that a no-data `value` marks, given how it is `rounded` for storage. Headers often
/// give a float type's largest value to six digits only.
pub fn no_data_values(value: f64, rounded: f64) -> impl Iterator<Item = f64> {
    const SIX_DIGITS: f64 = 1e-5;
    let extremes = [f32::MAX.into(), f64::MAX].map(|largest: f64| largest.copysign(value));
    let meant = extremes.into_iter().filter(move |own| (value / own - 1.0).abs() < SIX_DIGITS);
    meant.chain(Some(rounded).filter(|own| !own.is_nan()))
}
