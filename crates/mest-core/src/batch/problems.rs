//! Sources of problems.

use ces_models::Scalar;

use crate::engine::MAX_PROBLEMS;
use crate::memory::prefetch;
use crate::{FitError, Samples};

const MAX_PREFETCHED: usize = 1024;

/// A source of problems: a stack in memory, the windows of an image, simulated trials.
///
/// Problems are gathered as the engine needs them, so they never all exist at once.
pub trait Problems<T: Scalar>: Sync {
    /// What gathering a problem learns, for whoever receives its fit.
    type Context;

    /// The number of problems.
    fn len(&self) -> usize;

    /// Whether there are none.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The most samples that a problem has, and the number of variables that all have.
    fn shape(&self) -> (usize, usize);

    /// One problem's samples, borrowed from the source or put into `buffer`.
    fn gather<'a>(
        &'a self,
        index: usize,
        buffer: &'a mut Vec<T>,
    ) -> (Samples<'a, T>, Self::Context);
}

/// Problems of one shape that follow each other in memory.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'a, T> {
    values: &'a [T],
    samples: usize,
    dim: usize,
}

impl<'a, T: Scalar> Stack<'a, T> {
    /// From problems of `samples` rows of `dim` values.
    ///
    /// # Errors
    /// If the shape is empty, or the values are not whole problems.
    pub fn new(values: &'a [T], samples: usize, dim: usize) -> Result<Self, FitError> {
        match samples.saturating_mul(dim) {
            0 => Err(FitError::Empty),
            size if values.len().is_multiple_of(size) => Ok(Self { values, samples, dim }),
            _ => Err(FitError::Shape(format!(
                "{} values are not whole problems of {samples} × {dim}",
                values.len()
            ))),
        }
    }
}

impl<T: Scalar> Problems<T> for Stack<'_, T> {
    type Context = ();

    fn len(&self) -> usize {
        self.values.len() / self.samples / self.dim
    }

    fn shape(&self) -> (usize, usize) {
        (self.samples, self.dim)
    }

    fn gather<'a>(&'a self, index: usize, _: &'a mut Vec<T>) -> (Samples<'a, T>, ()) {
        let size = self.samples * self.dim;
        // Small problems are read across each other, in an order that the processor cannot foresee.
        let ahead = self.values.get((index + MAX_PROBLEMS) * size..).unwrap_or_default();
        prefetch(&ahead[..size.min(ahead.len()).min(MAX_PREFETCHED)]);
        (Samples::from_whole_rows(&self.values[index * size..][..size], self.samples, self.dim), ())
    }
}

/// Problems with their own sizes, weights or starts.
impl<T: Scalar> Problems<T> for [Samples<'_, T>] {
    type Context = ();

    fn len(&self) -> usize {
        <[_]>::len(self)
    }

    fn shape(&self) -> (usize, usize) {
        (self.iter().map(Samples::len).max().unwrap_or(0), self.first().map_or(1, Samples::dim))
    }

    fn gather<'a>(&'a self, index: usize, _: &'a mut Vec<T>) -> (Samples<'a, T>, ()) {
        (self[index].clone(), ())
    }
}
