//! A stack of problems, whose results go straight into NumPy's arrays.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, Estimator, Fit, FitError, Fitter, Problems, Samples, Stack, run_tasks};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::empty;
use crate::convert::error::{describe, from_fit, invalid};
use crate::convert::field::{NumpyScalar, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::screening::Screening;
use crate::fit::{Weights, as_slice};
use crate::job::{Extent, Job};

/// The most values in a problem that is converted whole. Larger ones are read piece by piece.
const MAX_GATHERED: usize = 1 << 16;
/// Multiply-adds in one sweep over the problems that a thread takes at a time.
const TASK_WORK: usize = 1 << 18;
/// A multiple of every lane count, so that no task ends with idle lanes.
const LANES: usize = 16;

/// The figures of a problem that are whole numbers, and the others. Each set is a row of one array,
/// since tiny problems would spend their time on writing to six.
const COUNTS: [&str; 3] = ["iterations", "rank", "samples_used"];
const MEASURES: [&str; 3] = ["residual", "nu", "shrinkage"];

/// What went wrong with a problem: its index, and a message unless skipping rows was enough.
type Incident = (usize, Option<String>);

/// The fields of Python's `BatchFit`, with `incidents` for its `errors`.
#[pyfunction]
pub fn fit_batch<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    options: Options,
    screening: Screening,
    per_sample: bool,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (estimator, rows) = (&options.apply(Estimator::tyler())?, Rows::new(data)?);
    let &[ref leading @ .., samples @ 1..=usize::MAX, _] = data.shape() else {
        return Err(from_fit(FitError::Empty));
    };
    let weights = as_slice(&weights)?;
    if weights.is_some_and(|weights| weights.len() != rows.count()) {
        return Err(invalid("there must be one weight for each sample"));
    }
    let kept = if per_sample { samples } else { 0 };
    with_scalar!(rows.field(), T => {
        let packed = rows.as_slice().and_then(|values| Stack::new(values, samples, rows.dim()).ok());
        Batch::<T> { estimator, rows: &rows, packed, weights, samples, screening }
            .fit(data.py(), leading, kept, &job)
    })
}

struct Batch<'a, T> {
    estimator: &'a Estimator,
    rows: &'a Rows<'a>,
    packed: Option<Stack<'a, T>>,
    weights: Option<&'a [f64]>,
    samples: usize,
    screening: Screening,
}

impl<T: NumpyScalar> Problems<T> for Batch<'_, T> {
    type Context = ();

    fn len(&self) -> usize {
        self.rows.count() / self.samples
    }

    fn shape(&self) -> (usize, usize) {
        (self.samples, self.rows.dim())
    }

    #[inline]
    fn gather<'a>(&'a self, index: usize, buffer: &'a mut Vec<T>) -> (Samples<'a, T>, ()) {
        let (rows, dim) = (index * self.samples..(index + 1) * self.samples, self.rows.dim());
        let weights = self.weights.map(|weights| &weights[rows.clone()]);
        let samples = match &self.packed {
            Some(stack) => stack.gather(index, buffer).0,
            None if self.samples * dim > MAX_GATHERED => self.rows.samples_in(rows),
            None => {
                buffer.resize(self.samples * dim, T::default());
                self.rows.read(rows.start, buffer);
                Samples::new(buffer, dim).expect("these are whole rows")
            }
        };
        (self.screening.apply(samples, weights), ())
    }
}

impl<T: NumpyScalar> Batch<'_, T> {
    fn fit<'py>(
        &self,
        py: Python<'py>,
        leading: &[usize],
        kept: usize,
        job: &Job,
    ) -> PyResult<Fields<'py>> {
        let dim = self.rows.dim();
        self.estimator.validate(T::FIELD, dim).map_err(from_fit)?;
        let needed = self.estimator.fewest_samples(dim);
        if self.samples < needed {
            return Err(from_fit(FitError::TooFewSamples { samples: self.samples, dim, needed }));
        }
        let shape = |trailing: &[usize]| [leading, trailing].concat();
        let (scatter, location) = (empty(py, &shape(&[dim, dim]))?, empty(py, &shape(&[dim]))?);
        let figures = |count| empty::<f64>(py, &shape(&[count]));
        let [measures, distances, weights]: [Bound<PyArrayDyn<f64>>; 3] =
            [figures(MEASURES.len())?, figures(kept)?, figures(kept)?];
        let counts = empty::<isize>(py, &shape(&[COUNTS.len()]))?;
        let incidents = {
            let mut counts = counts.readwrite();
            let mut estimates = [&scatter, &location].map(|array| array.readwrite());
            let mut others = [&measures, &distances, &weights].map(|array| array.readwrite());
            let ([scatter, location], [measures, distances, weights]) =
                (&mut estimates, &mut others);
            let output = Output {
                problems: 0..self.len(),
                dim,
                kept,
                scatter: scatter.as_slice_mut()?,
                location: location.as_slice_mut()?,
                counts: counts.as_slice_mut()?.as_chunks_mut().0,
                measures: measures.as_slice_mut()?.as_chunks_mut().0,
                distances: distances.as_slice_mut()?,
                weights: weights.as_slice_mut()?,
            };
            let extent = Extent::of_data(self.rows.count(), dim).counting_to(self.len());
            job.run(py, extent, |control| self.fit_all(output, control))?.map_err(from_fit)?
        };
        let fields = fields!(py, {
            scatter: scatter,
            location: location,
            squared_distances: (kept > 0).then_some(distances),
            weights: (kept > 0).then_some(weights),
            incidents: incidents,
        });
        for (names, rows) in [(&COUNTS[..], counts.as_any()), (&MEASURES, measures.as_any())] {
            for (column, name) in names.iter().enumerate() {
                fields.set_item(name, rows.get_item((py.Ellipsis(), column))?)?;
            }
        }
        Ok(fields)
    }

    fn fit_all(&self, mut output: Output<T>, control: &Control) -> Result<Vec<Incident>, FitError> {
        let work = self.samples * (self.rows.dim().pow(2) + 16);
        let per_task = (TASK_WORK / work).next_multiple_of(LANES).max(1);
        let parts = std::iter::from_fn(|| output.take(per_task));
        let incidents = run_tasks(
            parts,
            control,
            |control| Fitter::new(self.estimator, self.shape(), control),
            |fitter, part| self.fit_part(fitter, part),
        );
        Ok(incidents?.concat())
    }

    fn fit_part(
        &self,
        fitter: &mut Fitter<T>,
        mut output: Output<T>,
    ) -> Result<Vec<Incident>, FitError> {
        let mut incidents = Vec::new();
        fitter.fit_range_screened(self, output.problems.clone(), |index, result, left_out| {
            match result {
                Ok(fit) => {
                    output.write(index, fit);
                    incidents.extend(left_out.then_some((index, None)));
                }
                Err(error) => {
                    output.write_failure(index);
                    incidents.push((index, Some(describe(&error))));
                }
            }
        })?;
        Ok(incidents)
    }
}

/// The parts of the result's arrays that belong to a range of problems.
struct Output<'a, T> {
    problems: Range<usize>,
    dim: usize,
    /// How many distances and weights a problem keeps: all or none.
    kept: usize,
    scatter: &'a mut [T],
    location: &'a mut [T],
    counts: &'a mut [[isize; COUNTS.len()]],
    measures: &'a mut [[f64; MEASURES.len()]],
    distances: &'a mut [f64],
    weights: &'a mut [f64],
}

impl<T: Scalar> Output<'_, T> {
    /// Splits off the first `count` problems, or as many as are left.
    fn take(&mut self, count: usize) -> Option<Self> {
        let (first, count) = (self.problems.start, count.min(self.problems.len()));
        self.problems.start += count;
        (count > 0).then_some(Self {
            problems: first..first + count,
            dim: self.dim,
            kept: self.kept,
            scatter: self.scatter.split_off_mut(..count * self.dim * self.dim)?,
            location: self.location.split_off_mut(..count * self.dim)?,
            counts: self.counts.split_off_mut(..count)?,
            measures: self.measures.split_off_mut(..count)?,
            distances: self.distances.split_off_mut(..count * self.kept)?,
            weights: self.weights.split_off_mut(..count * self.kept)?,
        })
    }

    #[inline]
    fn write(&mut self, index: usize, fit: &Fit<T>) {
        let (at, dim, kept) = (index - self.problems.start, self.dim, self.kept);
        entry(self.scatter, at, dim * dim).copy_from_slice(fit.ellipsoid().scatter_entries());
        entry(self.location, at, dim).copy_from_slice(fit.location());
        self.counts[at] =
            [fit.iterations(), fit.rank(), fit.samples_used()].map(usize::cast_signed);
        self.measures[at] = [fit.residual(), fit.nu().unwrap_or(f64::NAN), fit.shrinkage()];
        if kept > 0 {
            entry(self.distances, at, kept).copy_from_slice(fit.squared_distances());
            entry(self.weights, at, kept).copy_from_slice(fit.weights());
        }
    }

    fn write_failure(&mut self, index: usize) {
        let (at, dim, kept) = (index - self.problems.start, self.dim, self.kept);
        entry(self.scatter, at, dim * dim).fill(T::from(f64::NAN));
        entry(self.location, at, dim).fill(T::from(f64::NAN));
        self.counts[at].fill(0);
        self.measures[at].fill(f64::NAN);
        entry(self.distances, at, kept).fill(f64::NAN);
        entry(self.weights, at, kept).fill(f64::NAN);
    }
}

fn entry<V>(values: &mut [V], at: usize, size: usize) -> &mut [V] {
    &mut values[at * size..][..size]
}
