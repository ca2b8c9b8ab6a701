//! Runs problems through the engine, and takes those that it cannot finish down the careful path.

use std::ops::ControlFlow;

use ces_models::Scalar;

use crate::data::samples::RealRows;
use crate::engine::{self, Engine, Failure, FewSamples, Plan, Poll};
use crate::few_samples;
use crate::subspace::diagnosis::{explain, too_uneven};
use crate::subspace::far_rows::FarRows;
use crate::subspace::frame::Frame;
use crate::subspace::rank::{spanned_frame, varying_frame};
use crate::subspace::ties::Ties;
use crate::{Fit, FitError, Samples, Shrinkage, Target};

/// Fits one block after another, for a real-time loop. It borrows nothing and keeps its memory.
///
/// On the calling thread, a block of the same size as the last allocates nothing. The exceptions are
/// a block that fails, overflows or lies in a subspace, an estimated ν, a low-rank structure, a given shrinkage
/// target, non-linear shrinkage, loading, a block so long that it is swept in place, and 128 or more real variables (64 complex ones).
///
/// ```
/// use mest_core::{Control, Estimator, Samples};
///
/// let mut fitter = Estimator::tyler().refitter(2, &Control::sequential())?;
/// let stream: Vec<f32> = (0..400).map(|at| (at as f32).powi(2).sin()).collect();
/// for block in stream.windows(80).step_by(2) {
///     let fit = fitter.refit(&Samples::widening(block, 2)?)?;
///     assert!(fit.ellipsoid().squared_distance(&[9.0, 0.0]) > 50.0);
/// }
/// # Ok::<(), mest_core::FitError>(())
/// ```
pub struct Refitter<T> {
    plan: Plan,
    route: Route<T>,
    pub(crate) fit: Fit<T>,
    is_fitted: bool,
    /// A block that does not come as a slice of `T`.
    converted: Vec<f64>,
}

enum Route<T> {
    Direct(Box<dyn Engine>),
    /// In the coordinates where the given shrinkage target is the identity.
    Whitened(Box<Frame<T>>),
    /// In the subspace of a stated rank.
    Reduced,
}

impl<T> Route<T> {
    fn run(&mut self, plan: &Plan, problems: &[&RealRows], poll: Poll) -> Result<(), FitError> {
        let Self::Direct(engine) = self else { return Ok(()) };
        if problems.iter().all(|rows| few_samples::way_for(plan, rows).is_some()) {
            return Ok(());
        }
        engine.fit(problems, poll).continue_value().ok_or(FitError::Cancelled)
    }
}

impl<T: Scalar> Refitter<T> {
    pub(crate) fn new(plan: Plan, in_lanes: bool) -> Result<Self, FitError> {
        let route = match &plan.shrinkage {
            Some(Shrinkage { target: Target::Given(target), .. }) => {
                Route::Whitened(Box::new(Frame::of_target(target, plan.known_location())?))
            }
            _ if plan.rank.is_some_and(|rank| rank < plan.dim) => Route::Reduced,
            _ => Route::Direct(engine::build(plan.clone(), in_lanes)?),
        };
        Ok(Self { plan, route, fit: Fit::empty(), is_fitted: false, converted: Vec::new() })
    }

    /// What [`Estimator::fit`](crate::Estimator::fit) gives, to the bit.
    ///
    /// # Errors
    /// Names the cause, with its row or column where there is one.
    pub fn fit(&mut self, samples: &Samples<T>) -> Result<&Fit<T>, FitError> {
        self.is_fitted = false;
        self.refit(samples)
    }

    /// [`Self::fit`] [from a start](Samples::with_start) at the [last fit](Self::last), if there is one.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn refit(&mut self, samples: &Samples<T>) -> Result<&Fit<T>, FitError> {
        let (is_warm, poll) = (std::mem::take(&mut self.is_fitted), || ControlFlow::Continue(()));
        samples.rows.validate(self.width())?;
        let mut converted = std::mem::take(&mut self.converted);
        let samples = samples.packed(&mut converted);
        let start = is_warm.then(|| self.fit.ellipsoid());
        self.route.run(
            &self.plan,
            &[&start.into_iter().fold(samples.clone(), Samples::with_start).rows],
            &poll,
        )?;
        let outcome = self.finish(0, &samples, &poll);
        drop(samples);
        (self.converted, self.is_fitted) = (converted, outcome.is_ok());
        outcome.map(|()| &self.fit)
    }

    /// The fit of the last block, unless that failed.
    pub fn last(&self) -> Option<&Fit<T>> {
        self.is_fitted.then_some(&self.fit)
    }

    /// The real numbers in a row.
    pub(crate) fn width(&self) -> usize {
        self.plan.order()
    }

    /// How many problems one run takes.
    pub(crate) fn capacity(&self) -> usize {
        match &self.route {
            Route::Direct(engine) => engine.capacity(),
            Route::Whitened(_) | Route::Reduced => 1,
        }
    }

    pub(crate) fn run(&mut self, problems: &[&RealRows], poll: Poll) -> Result<(), FitError> {
        self.route.run(&self.plan, problems, poll)
    }

    /// Puts the result of one of the problems just run into `self.fit`.
    pub(crate) fn finish(
        &mut self,
        lane: usize,
        samples: &Samples<T>,
        poll: Poll,
    ) -> Result<(), FitError> {
        let mut outcome = self.take_result(lane, samples, poll);
        if outcome.as_ref().is_err_and(|failure| !matches!(failure, Failure::Refused(_)))
            && self.plan.method.is_robust()
            && let Some(far) = FarRows::find(samples, self.plan.known_location.as_deref())
        {
            outcome = self.fit_moved_in(&far, samples, poll);
        }
        let Self { plan, fit, .. } = self;
        if let Some(error) = too_uneven(plan, samples, outcome.as_ref().map(|()| fit.rank())) {
            return Err(error);
        }
        if outcome.is_ok() && plan.shrinks_eigenvalues() {
            fit.shrink_eigenvalues(samples, plan.located(), plan.shrinks_to_diagonal())?;
        }
        if let Some(loading) = plan.loading.filter(|_| outcome.is_ok() && fit.loading() == 0.0) {
            fit.load(loading, samples, plan.directions(fit.samples_used()))?;
        }
        if matches!(outcome, Ok(()) | Err(Failure::Unconverged)) {
            fit.score_unused(samples);
            if plan.method.has_free_scale() {
                fit.rescale(plan.tyler_scale);
            }
        }
        outcome.map_err(|failure| explain(failure, plan, samples, fit))
    }

    fn take_result(
        &mut self,
        lane: usize,
        samples: &Samples<T>,
        poll: Poll,
    ) -> Result<(), Failure> {
        let Self { plan, route, fit, .. } = self;
        if let Some(way) = few_samples::way_for(plan, &samples.rows) {
            match (way, few_samples::fit(way, plan, samples, poll, fit), &mut *route) {
                // The engine solves the same equations, with more care. So large a problem is alone in it.
                (
                    FewSamples::Shrunk,
                    Err(Failure::Degenerate | Failure::Unconverged),
                    Route::Direct(engine),
                ) => {
                    let cancelled = Failure::Refused(FitError::Cancelled);
                    engine.fit(&[&samples.rows], poll).continue_value().ok_or(cancelled)?;
                }
                (_, outcome, _) => return outcome,
            }
        }
        let known = plan.known_location.as_deref();
        let frame = match route {
            Route::Whitened(frame) => return frame.fit(plan, samples, poll, fit),
            Route::Reduced => {
                samples_are_finite(samples)?;
                spanned_frame(known, plan.rank, samples)
            }
            Route::Direct(engine) => {
                match engine.result(lane, samples.len(), &mut fit.output(plan.dim)) {
                    // A frame mixes the columns, which could hide such ties from the search.
                    Err(Failure::Degenerate)
                        if plan.method.is_high_breakdown()
                            && !Ties::find(&samples.rows, plan).singular().is_empty() =>
                    {
                        return Err(Failure::Degenerate);
                    }
                    Err(Failure::Degenerate) if plan.has_equivariant_shape => {
                        spanned_frame(known, plan.rank, samples)
                    }
                    Err(Failure::Degenerate) if plan.drops_constant_columns() => {
                        varying_frame(known, samples)
                    }
                    outcome => return outcome,
                }
            }
        };
        let frame = frame.map_err(|error| match error {
            FitError::OutOfRange => Failure::OutOfRange,
            other => Failure::Refused(other),
        })?;
        frame.fit(plan, samples, poll, fit)?;
        if plan.rank.is_some() {
            fit.mark_rows_off_subspace(samples);
        }
        Ok(())
    }

    /// With an engine of its own, since the other lanes' results are still to be taken.
    #[cold]
    fn fit_moved_in(
        &mut self,
        far: &FarRows,
        samples: &Samples<T>,
        poll: Poll,
    ) -> Result<(), Failure> {
        let moved = far.moved_in(samples);
        let mut own = Self::new(self.plan.clone(), false).map_err(Failure::Refused)?;
        own.run(&[&moved.rows], poll).map_err(Failure::Refused)?;
        let outcome = own.take_result(0, &moved, poll);
        self.fit = own.fit;
        if outcome.is_ok() {
            for &(row, _) in &far.0 {
                self.fit.rescore(row, samples.read(row..row + 1, &mut Vec::new()));
            }
        }
        outcome
    }
}

/// What the engine checks as it loads, for samples that do not go there first.
fn samples_are_finite<T: Scalar>(samples: &Samples<T>) -> Result<(), Failure> {
    let mut finite = true;
    samples.rows.for_each_used(|_, row| finite &= row.iter().all(|value| value.is_finite()));
    if finite { Ok(()) } else { Err(Failure::OutOfRange) }
}
