//! The data of one problem.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use ces_models::{Scalar, Widen};

use super::spread::{spread_by_weight, spread_rows};
use crate::FitError;

/// Values that are read at a time from a source that is not a slice.
const BLOCK_VALUES: usize = 1 << 14;

/// K samples of m variables, one sample to a row. It borrows them.
#[derive(Clone)]
pub struct Samples<'a, T> {
    pub(crate) rows: RealRows<'a>,
    scalar: PhantomData<T>,
}

/// Samples with complex numbers as pairs of real ones.
#[derive(Clone)]
pub(crate) struct RealRows<'a> {
    pub count: usize,
    pub width: usize,
    pub weights: Option<&'a [f64]>,
    pub start: Option<Start<'a>>,
    pub keeps_repeats: bool,
    pub drops_incomplete: bool,
    /// Whether a fit must give each row its distance and its weight.
    pub needs_row_results: bool,
    source: Source<'a>,
}

type Reader<'a> = dyn Fn(usize, &mut [f64]) + Send + Sync + 'a;

#[derive(Clone)]
enum Source<'a> {
    Slice(&'a [f64]),
    Singles(&'a [f32]),
    Reader(Arc<Reader<'a>>),
}

/// A location, and a lower triangular whitener row by row.
#[derive(Clone, Copy)]
pub(crate) struct Start<'a> {
    pub location: &'a [f64],
    pub whitener: &'a [f64],
}

impl<'a, T: Scalar> Samples<'a, T> {
    /// From rows of `dim` values that follow each other.
    ///
    /// # Errors
    /// If `dim` is zero, or the values are not whole rows.
    pub fn new(values: &'a [T], dim: usize) -> Result<Self, FitError> {
        Self::widening(values, dim)
    }

    /// [`Self::new`] for `f32` and `Complex32` too, which are converted as they are read.
    ///
    /// # Errors
    /// As [`Self::new`].
    pub fn widening<E: Widen<Wide = T>>(values: &'a [E], dim: usize) -> Result<Self, FitError> {
        if dim == 0 {
            return Err(FitError::Empty);
        }
        if !values.len().is_multiple_of(dim) {
            return Err(FitError::Shape(format!(
                "{} values are not whole rows of {dim}",
                values.len()
            )));
        }
        Ok(Self::from_whole_rows(values, values.len() / dim, dim))
    }

    pub(crate) fn from_whole_rows<E: Widen<Wide = T>>(
        values: &'a [E],
        count: usize,
        dim: usize,
    ) -> Self {
        let source = if size_of::<E>() == size_of::<T>() {
            Source::Slice(bytemuck::cast_slice(values))
        } else {
            Source::Singles(bytemuck::cast_slice(values))
        };
        Self::from_source(count, dim, source)
    }

    /// The same samples as one slice, which is put into `buffer` unless they are one already.
    pub(crate) fn packed<'b>(&'b self, buffer: &'b mut Vec<f64>) -> Samples<'b, T> {
        let source = Source::Slice(self.rows.read(0..self.len(), buffer));
        Samples { rows: RealRows { source, ..self.rows }, scalar: PhantomData }
    }

    /// From a function that fills a buffer with the whole rows from a given one on. Data of another
    /// type or layout is then converted piece by piece, without a copy of it all.
    pub fn from_reader(
        count: usize,
        dim: usize,
        read: impl Fn(usize, &mut [T]) + Send + Sync + 'a,
    ) -> Self {
        let reader = move |first, parts: &mut [f64]| read(first, bytemuck::cast_slice_mut(parts));
        Self::from_source(count, dim, Source::Reader(Arc::new(reader)))
    }

    /// The variables of all `parts` in each row, without their weights.
    ///
    /// # Errors
    /// Unless there are some, and all have as many rows.
    pub fn side_by_side(parts: Vec<Self>) -> Result<Self, FitError> {
        let count = parts.first().ok_or(FitError::Empty)?.len();
        if parts.iter().any(|part| part.len() != count) {
            return Err(FitError::Shape("the parts differ in their number of rows".into()));
        }
        let dim: usize = parts.iter().map(Self::dim).sum();
        Ok(Self::from_reader(count, dim, move |first, out| {
            let (rows, mut buffer, mut column) = (first..first + out.len() / dim, Vec::new(), 0);
            for part in &parts {
                let own = part.read(rows.clone(), &mut buffer).chunks_exact(part.dim());
                for (row, own) in out.chunks_exact_mut(dim).zip(own) {
                    row[column..].iter_mut().zip(own).for_each(|(value, &own)| *value = own);
                }
                column += part.dim();
            }
        }))
    }

    fn from_source(count: usize, dim: usize, source: Source<'a>) -> Self {
        Self { rows: RealRows::new(count, dim * T::FIELD.parts(), source), scalar: PhantomData }
    }

    /// Gives each sample a weight. Whole numbers act as repetitions, and zero leaves a sample out,
    /// whatever it holds.
    pub fn with_weights<'b>(self, weights: &'b [f64]) -> Samples<'b, T>
    where
        'a: 'b,
    {
        self.with_any_weights(Some(weights))
    }

    /// [`Self::with_weights`] if there are any. Otherwise the samples keep those that they have.
    pub fn with_any_weights<'b>(self, weights: Option<&'b [f64]>) -> Samples<'b, T>
    where
        'a: 'b,
    {
        let weights = weights.or(self.rows.weights);
        Samples { rows: RealRows { weights, ..self.rows }, scalar: PhantomData }
    }

    /// Whether every row counts as often as it occurs, so that none is a [spike](Self::spikes).
    pub fn keeping_repeats(mut self, keeps: bool) -> Self {
        self.rows.keeps_repeats = keeps;
        self
    }

    /// Lets a fit of very many rows leave its [distances](crate::Fit::squared_distances) and weights empty.
    /// It then takes no memory that grows with the rows.
    pub fn without_row_results(mut self) -> Self {
        self.rows.needs_row_results = false;
        self
    }

    /// Checks that there are samples, and that their weights are valid.
    ///
    /// # Errors
    /// Names what is wrong.
    pub fn validate(&self) -> Result<(), FitError> {
        self.rows.validate(self.rows.width)
    }

    /// A copy of these `rows`, which is quickest if they are in ascending order.
    ///
    /// # Panics
    /// If one does not exist.
    pub fn gather(&self, rows: &[usize]) -> Vec<T> {
        let (mut values, mut buffer) = (Vec::with_capacity(rows.len() * self.dim()), Vec::new());
        for run in rows.chunk_by(|row, next| row + 1 == *next).flat_map(|run| run.chunks(1024)) {
            values.extend_from_slice(self.read(run[0]..run[0] + run.len(), &mut buffer));
        }
        values
    }

    /// Checks that there is memory for so many `copies` of the values, and so many `numbers` for each row.
    /// A job that holds them calls this first, with what it was measured to take.
    ///
    /// # Errors
    /// [`FitError::OutOfMemory`].
    pub fn require_room(&self, copies: usize, numbers: usize) -> Result<(), FitError> {
        self.require_room_for(self.len(), copies, numbers)
    }

    /// [`Self::require_room`] for a job on only so many `rows`.
    ///
    /// # Errors
    /// [`FitError::OutOfMemory`].
    pub fn require_room_for(
        &self,
        rows: usize,
        copies: usize,
        numbers: usize,
    ) -> Result<(), FitError> {
        let row = copies * self.dim() * size_of::<T>() + numbers * size_of::<f64>();
        crate::memory::require_memory(rows.saturating_mul(row))
    }

    /// Other `values` of as many variables, without weights, that are screened as these are.
    ///
    /// # Panics
    /// If they are not whole rows.
    pub fn alike<'b>(&self, values: &'b [T]) -> Samples<'b, T> {
        let mut other = Samples::new(values, self.dim()).expect("the values are whole rows");
        other.rows.keeps_repeats = self.rows.keeps_repeats;
        other.rows.drops_incomplete = self.rows.drops_incomplete;
        other
    }

    /// The same rows, in these `columns` alone.
    pub(crate) fn columns<'b>(&'b self, columns: &'b [usize]) -> Samples<'b, T> {
        let mut part =
            Samples::from_reader(self.len(), columns.len(), move |first, out: &mut [T]| {
                let mut buffer = Vec::new();
                let rows = self.read(first..first + out.len() / columns.len(), &mut buffer);
                for (row, out) in
                    rows.chunks_exact(self.dim()).zip(out.chunks_exact_mut(columns.len()))
                {
                    out.iter_mut().zip(columns).for_each(|(value, &column)| *value = row[column]);
                }
            });
        part.rows.weights = self.rows.weights;
        part
    }

    /// The number of samples, K.
    pub fn len(&self) -> usize {
        self.rows.count
    }

    /// Whether there are no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.rows.width / T::FIELD.parts()
    }

    /// The samples' weights, if they have any.
    pub fn weights(&self) -> Option<&'a [f64]> {
        self.rows.weights
    }

    /// One sample's weight, which is 1 if they have none.
    ///
    /// # Panics
    /// If there are weights, but none for this row.
    pub fn weight(&self, row: usize) -> f64 {
        self.rows.weight(row)
    }

    /// At most `most` of these `rows`, [spread by their weights](spread_by_weight), and the weights that they then need.
    ///
    /// # Panics
    /// If there are weights, but none for some row.
    pub fn spread(&self, rows: &[usize], most: usize) -> (Vec<usize>, Vec<f64>) {
        let Some(weights) = self.weights() else {
            return spread_rows(rows.len(), most).map(|at| (rows[at], 1.0)).unzip();
        };
        let (taken, weights) =
            spread_by_weight(&Vec::from_iter(rows.iter().map(|&row| weights[row])), most);
        (taken.into_iter().map(|at| rows[at]).collect(), weights)
    }

    /// A range of rows, which is put into `buffer` unless the samples are a slice.
    ///
    /// # Panics
    /// If the range goes past the last row.
    pub fn read<'b>(&'b self, rows: Range<usize>, buffer: &'b mut Vec<f64>) -> &'b [T] {
        bytemuck::cast_slice(self.rows.read(rows, buffer))
    }
}

impl<'a> RealRows<'a> {
    fn new(count: usize, width: usize, source: Source<'a>) -> Self {
        let (keeps_repeats, drops_incomplete, needs_row_results) = (false, false, true);
        Self {
            count,
            width,
            weights: None,
            start: None,
            keeps_repeats,
            drops_incomplete,
            needs_row_results,
            source,
        }
    }

    /// Without weights or a start.
    pub fn of_slice(values: &'a [f64], width: usize) -> Self {
        Self::new(values.len() / width, width, Source::Slice(values))
    }

    #[inline]
    pub fn read<'b>(&'b self, rows: Range<usize>, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        match &self.source {
            Source::Slice(values) => &values[rows.start * self.width..rows.end * self.width],
            Source::Singles(values) => {
                let values = &values[rows.start * self.width..rows.end * self.width];
                buffer.clear();
                buffer.extend(values.iter().map(|&value| f64::from(value)));
                buffer
            }
            Source::Reader(read) => {
                buffer.resize(rows.len() * self.width, 0.0);
                if !buffer.is_empty() {
                    read(rows.start, buffer);
                }
                buffer
            }
        }
    }

    /// The values from this `row` on if they lie in a slice, and otherwise none.
    pub fn lying_from(&self, row: usize) -> &[f64] {
        match self.source {
            Source::Slice(values) => &values[row * self.width..],
            Source::Singles(_) | Source::Reader(_) => &[],
        }
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Ranges of rows that fit the cache.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (count, step) = (self.count, (BLOCK_VALUES / self.width).max(64));
        (0..count).step_by(step).map(move |first| first..count.min(first + step))
    }

    /// Visits each row of positive weight, with its index.
    #[inline]
    pub fn for_each_used(&self, mut visit: impl FnMut(usize, &[f64])) {
        let mut buffer = Vec::new();
        for block in self.blocks() {
            for (index, row) in
                block.clone().zip(self.read(block, &mut buffer).chunks_exact(self.width))
            {
                if self.weight(index) > 0.0 {
                    visit(index, row);
                }
            }
        }
    }

    /// At most `most` of all rows, each with the weight that it then needs.
    pub fn spread(&self, most: usize) -> (Vec<usize>, Vec<f64>) {
        match self.weights {
            Some(weights) => spread_by_weight(weights, most),
            None => spread_rows(self.count, most).map(|row| (row, 1.0)).unzip(),
        }
    }

    /// Evenly spread rows of positive weight, which repeat if there are too few.
    #[inline]
    pub fn spread_indices<const SIZE: usize>(&self) -> [usize; SIZE] {
        let spread = |used: usize| std::array::from_fn(|slot| (2 * slot + 1) * used / (2 * SIZE));
        let Some(weights) = self.weights else { return spread(self.count) };
        let (mut row, mut passed) = (0, 0);
        spread(weights.iter().filter(|&&weight| weight > 0.0).count()).map(|rank| {
            while passed < rank || weights[row] == 0.0 {
                passed += usize::from(weights[row] > 0.0);
                row += 1;
            }
            row
        })
    }

    /// Each variable's largest absolute deviation from `centre`, in any of its `parts`.
    pub fn largest_deviations(&self, centre: &[f64], parts: usize) -> Vec<f64> {
        let mut largest = vec![0.0_f64; self.width];
        self.for_each_used(|_, row| {
            for ((largest, value), centre) in largest.iter_mut().zip(row).zip(centre) {
                *largest = largest.max((value - centre).abs());
            }
        });
        largest.chunks(parts).map(|parts| parts.iter().copied().fold(0.0, f64::max)).collect()
    }

    /// Checks all that the engine takes for granted, given the `width` that it expects.
    #[inline]
    pub fn validate(&self, width: usize) -> Result<(), FitError> {
        if self.count == 0 {
            return Err(FitError::Empty);
        }
        if self.width != width || self.start.is_some_and(|start| start.location.len() != width) {
            return Err(FitError::Shape(
                "the samples, their start and their batch differ in the number of variables".into(),
            ));
        }
        let Some(weights) = self.weights else { return Ok(()) };
        if weights.len() != self.count {
            return Err(FitError::Shape(format!(
                "there are {} weights for {} samples",
                weights.len(),
                self.count
            )));
        }
        if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight))
        {
            return Err(FitError::InvalidWeight { row, weight: weights[row] });
        }
        match weights.iter().sum::<f64>() {
            0.0 => Err(FitError::Shape("every sample is left out or has a weight of zero".into())),
            total if total.is_normal() => Ok(()),
            total => Err(FitError::invalid(
                "the weights",
                format!("need rescaling: their sum is {total:e}"),
            )),
        }
    }
}
