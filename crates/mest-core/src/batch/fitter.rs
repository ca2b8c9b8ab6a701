//! Fits many problems on one thread, side by side where they are small.

use std::ops::{ControlFlow, Range};

use ces_models::Scalar;

use crate::engine::{self, MAX_PROBLEMS};
use crate::{Control, Estimator, Fit, FitError, Problems, Refitter, run_tasks};

/// Multiply-adds in one sweep over the problems of a task that is handed to a thread.
const TASK_WORK: usize = 1 << 19;

/// Fits many problems in turn, on the calling thread, reusing its memory.
///
/// [`Estimator::map_batch`] runs one on each thread. Use it directly to feed accumulators or to
/// write into a shared output. For problems that come one at a time, see [`Refitter`].
pub struct Fitter<'a, T> {
    pub(crate) estimator: &'a Estimator,
    pub(crate) control: Control<'a>,
    refitter: Refitter<T>,
    buffers: [Vec<T>; MAX_PROBLEMS],
}

impl<'a, T: Scalar> Fitter<'a, T> {
    /// For problems of at most `samples` samples of `dim` variables. The shape alone chooses the
    /// kernel, so a problem's result does not depend on the batch that it is in.
    ///
    /// # Errors
    /// If the estimator's options are invalid.
    pub fn new(
        estimator: &'a Estimator,
        (samples, dim): (usize, usize),
        control: &Control<'a>,
    ) -> Result<Self, FitError> {
        let in_lanes = engine::suits_lanes(samples, dim * T::FIELD.parts());
        let refitter = Refitter::new(estimator.plan(T::FIELD, dim, control)?, in_lanes)?;
        Ok(Self { estimator, control: *control, refitter, buffers: Default::default() })
    }

    /// Fits a range of `problems`, and hands each one's index, context and result to `receive`,
    /// in order.
    ///
    /// # Errors
    /// Only if the progress callback cancels.
    pub fn fit_range<P: Problems<T> + ?Sized>(
        &mut self,
        problems: &P,
        range: Range<usize>,
        mut receive: impl FnMut(usize, P::Context, Result<&Fit<T>, FitError>),
    ) -> Result<(), FitError> {
        let Self { control, refitter, buffers, .. } = self;
        let (capacity, width) = (refitter.capacity(), refitter.width());
        let poll = || control.report(0);
        // Problems in lanes take microseconds, so asking when they are done is often enough.
        let between_sweeps = || if capacity > 1 { ControlFlow::Continue(()) } else { poll() };
        for first in range.clone().step_by(capacity) {
            let indices = first..range.end.min(first + capacity);
            let mut in_flight = [const { None }; MAX_PROBLEMS];
            for ((slot, buffer), index) in
                in_flight.iter_mut().zip(&mut *buffers).zip(indices.clone())
            {
                let (samples, context) = problems.gather(index, buffer);
                *slot = Some((samples.rows.validate(width).map(|()| samples), context));
            }
            let mut valid = in_flight
                .iter()
                .flatten()
                .flat_map(|(samples, _)| samples)
                .map(|samples| &samples.rows)
                .peekable();
            if let Some(&any) = valid.peek() {
                let mut rows = [any; MAX_PROBLEMS];
                let count = rows.iter_mut().zip(valid).map(|(slot, rows)| *slot = rows).count();
                refitter.run(&rows[..count], &between_sweeps)?;
            }
            let mut lanes = 0..;
            for (index, (samples, context)) in indices.clone().zip(in_flight.into_iter().flatten())
            {
                match samples.and_then(|samples| {
                    refitter.finish(lanes.next().unwrap_or_default(), &samples, &poll)
                }) {
                    Err(FitError::Cancelled) => return Err(FitError::Cancelled),
                    result => receive(index, context, result.map(|()| &refitter.fit)),
                }
            }
            control.report(indices.len()).continue_value().ok_or(FitError::Cancelled)?;
        }
        Ok(())
    }
}

impl Estimator {
    /// Fits every problem, and gives each its own result.
    ///
    /// # Errors
    /// If the options are invalid.
    pub fn fit_batch<T: Scalar, P: Problems<T> + ?Sized>(
        &self,
        problems: &P,
    ) -> Result<Vec<Result<Fit<T>, FitError>>, FitError> {
        self.map_batch(problems, &Control::default(), |_, _, fit| fit.cloned())
    }

    /// Fits every problem, and keeps only what `keep` makes of its index, context and result.
    ///
    /// # Errors
    /// If the options are invalid, or the progress callback cancels.
    pub fn map_batch<T: Scalar, P: Problems<T> + ?Sized, R: Send>(
        &self,
        problems: &P,
        control: &Control,
        keep: impl Fn(usize, P::Context, Result<&Fit<T>, FitError>) -> R + Sync,
    ) -> Result<Vec<R>, FitError> {
        let (count, shape @ (samples, dim)) = (problems.len(), problems.shape());
        let order = dim * T::FIELD.parts();
        let work = samples.saturating_mul(order.saturating_mul(order).saturating_add(16)).max(1);
        let per_task =
            if work > TASK_WORK { 1 } else { (TASK_WORK / work).next_multiple_of(MAX_PROBLEMS) };
        let run = |fitter: &mut Fitter<T>, range: Range<usize>| {
            let mut kept = Vec::with_capacity(range.len());
            fitter.fit_range(problems, range, |index, context, fit| {
                kept.push(keep(index, context, fit))
            })?;
            Ok::<_, FitError>(kept)
        };
        let tasks = (0..count).step_by(per_task).map(|first| first..count.min(first + per_task));
        let parts = run_tasks(tasks, control, |control| Fitter::new(self, shape, control), run)?;
        let mut kept = Vec::with_capacity(count);
        parts.into_iter().for_each(|part| kept.extend(part));
        Ok(kept)
    }
}
