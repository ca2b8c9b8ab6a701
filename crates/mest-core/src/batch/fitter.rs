//! Runs problems through the engine, and takes those that it cannot finish down the careful path.

use std::ops::Range;

use ces_models::Scalar;

use crate::engine::{self, Engine, Failure, MAX_PROBLEMS, Plan};
use crate::subspace::diagnosis::explain;
use crate::subspace::frame::Frame;
use crate::subspace::rank;
use crate::{Control, Estimator, Fit, FitError, Problems, Samples, Shrinkage, Target};

impl Estimator {
    /// Fits one problem. A large one uses rayon's current thread pool.
    ///
    /// Data that lies in a subspace is fitted within it; see [`Fit::rank`]. For a table that may
    /// hold missing or fill values, use [`Self::fit_screened`].
    ///
    /// # Errors
    /// Names the cause, with its row or column where there is one.
    pub fn fit<T: Scalar>(&self, samples: &Samples<T>) -> Result<Fit<T>, FitError> {
        self.fit_with(samples, &Control::default())
    }

    /// [`Self::fit`], with control over threads and cancellation.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn fit_with<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        // Before the engine takes memory for a table that has its samples in the columns.
        self.validate(T::FIELD, samples.dim())?;
        samples.rows.validate(samples.rows.width)?;
        let needed = self.fewest_samples(samples.dim());
        if samples.len() < needed {
            return Err(FitError::TooFewSamples {
                samples: samples.len(),
                dim: samples.dim(),
                needed,
            });
        }
        let mut fitter = Fitter::with_layout(self, samples.dim(), false, control)?;
        fitter.run(&[&samples.rows])?;
        fitter.finish(0, samples)?;
        Ok(fitter.fit)
    }
}

/// Fits many problems in turn, on the calling thread, reusing its memory.
///
/// [`Estimator::map_batch`] runs one on each thread. Use it directly to feed accumulators or to
/// write into a shared output.
pub struct Fitter<'a, T> {
    pub(crate) estimator: &'a Estimator,
    pub(crate) control: Control<'a>,
    dim: usize,
    route: Route<T>,
    fit: Fit<T>,
    buffers: [Vec<T>; MAX_PROBLEMS],
}

enum Route<T> {
    Direct(Box<dyn Engine>),
    /// In the coordinates where the given shrinkage target is the identity.
    Whitened(Box<Frame<T>>),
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
        Self::with_layout(
            estimator,
            dim,
            engine::suits_lanes(samples, dim * T::FIELD.parts()),
            control,
        )
    }

    fn with_layout(
        estimator: &'a Estimator,
        dim: usize,
        in_lanes: bool,
        control: &Control<'a>,
    ) -> Result<Self, FitError> {
        let mut plan = Plan::new(estimator, T::FIELD, dim)?;
        plan.parallel = control.parallel;
        let route = match &estimator.shrinkage {
            Some(Shrinkage { target: Target::Given(target), .. }) => {
                Route::Whitened(Box::new(Frame::of_target(target, plan.known_location())?))
            }
            _ => Route::Direct(engine::build(plan, control.instruction_set, in_lanes)?),
        };
        Ok(Self {
            estimator,
            control: *control,
            dim,
            route,
            fit: Fit::empty(),
            buffers: Default::default(),
        })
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
        let capacity = match &self.route {
            Route::Direct(engine) => engine.capacity(),
            Route::Whitened(_) => 1,
        };
        let width = self.dim * T::FIELD.parts();
        let mut buffers = std::mem::take(&mut self.buffers);
        for first in range.clone().step_by(capacity) {
            let indices = first..range.end.min(first + capacity);
            let mut group = [const { None }; MAX_PROBLEMS];
            for ((slot, buffer), index) in group.iter_mut().zip(&mut buffers).zip(indices.clone()) {
                let (samples, context) = problems.gather(index, buffer);
                *slot = Some((samples.rows.validate(width).map(|()| samples), context));
            }
            let mut valid = group
                .iter()
                .flatten()
                .flat_map(|(samples, _)| samples)
                .map(|samples| &samples.rows)
                .peekable();
            if let Some(&any) = valid.peek() {
                let mut rows = [any; MAX_PROBLEMS];
                let count = rows.iter_mut().zip(valid).map(|(slot, rows)| *slot = rows).count();
                self.run(&rows[..count])?;
            }
            let mut lanes = 0..;
            for (index, (samples, context)) in indices.clone().zip(group.into_iter().flatten()) {
                match samples
                    .and_then(|samples| self.finish(lanes.next().unwrap_or_default(), &samples))
                {
                    Err(FitError::Cancelled) => return Err(FitError::Cancelled),
                    result => receive(index, context, result.map(|()| &self.fit)),
                }
            }
            self.control.report(indices.len()).continue_value().ok_or(FitError::Cancelled)?;
        }
        self.buffers = buffers;
        Ok(())
    }

    fn run(&mut self, problems: &[&crate::data::samples::RealRows]) -> Result<(), FitError> {
        let Route::Direct(engine) = &mut self.route else { return Ok(()) };
        // Problems in lanes take microseconds, so asking after each group is often enough.
        let silent = Control { progress: None, ..self.control };
        let control = if engine.capacity() > 1 { &silent } else { &self.control };
        engine.fit(problems, &|| control.report(0)).continue_value().ok_or(FitError::Cancelled)
    }

    /// Puts the result of one of the problems just run into `self.fit`.
    fn finish(&mut self, lane: usize, samples: &Samples<T>) -> Result<(), FitError> {
        let Self { estimator, control, fit, .. } = self;
        let outcome = match &mut self.route {
            Route::Whitened(frame) => frame.fit(estimator, samples, control, fit),
            Route::Direct(engine) => {
                match engine.result(lane, &mut fit.output(samples.len(), self.dim)) {
                    Err(Failure::Degenerate) if estimator.has_equivariant_shape() => {
                        rank::spanned_frame(estimator, samples)
                            .map_err(Failure::Refused)
                            .and_then(|frame| frame.fit(estimator, samples, control, fit))
                    }
                    outcome => outcome,
                }
            }
        };
        if matches!(outcome, Ok(()) | Err(Failure::Unconverged)) {
            fit.score_unused(samples);
            if estimator.method.has_free_scale() {
                fit.rescale(estimator.tyler_scale);
            }
        }
        outcome.map_err(|failure| explain(failure, estimator, samples, fit))
    }
}
