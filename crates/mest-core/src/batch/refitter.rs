//! Runs problems through the engine, and takes those that it cannot finish down the careful path.

use std::ops::ControlFlow;

use ces_models::Scalar;

use crate::data::samples::RealRows;
use crate::engine::{self, Engine, Failure, Plan, Poll};
use crate::subspace::diagnosis::explain;
use crate::subspace::frame::Frame;
use crate::subspace::rank::spanned_frame;
use crate::{Fit, FitError, Samples, Shrinkage, Target};

/// Fits one block after another, for a real-time loop. It borrows nothing and keeps its memory.
///
/// On the calling thread, a block of the same size as the last allocates nothing. The exceptions are
/// a block that fails or lies in a subspace, an estimated ν, a low-rank structure, a given shrinkage
/// target, and 128 or more real variables (64 complex ones).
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
}

impl<T> Route<T> {
    fn run(&mut self, problems: &[&RealRows], poll: Poll) -> Result<(), FitError> {
        let Self::Direct(engine) = self else { return Ok(()) };
        engine.fit(problems, poll).continue_value().ok_or(FitError::Cancelled)
    }
}

impl<T: Scalar> Refitter<T> {
    pub(crate) fn new(plan: Plan, in_lanes: bool) -> Result<Self, FitError> {
        let route = match &plan.shrinkage {
            Some(Shrinkage { target: Target::Given(target), .. }) => {
                Route::Whitened(Box::new(Frame::of_target(target, plan.known_location())?))
            }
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
        self.route
            .run(&[&start.into_iter().fold(samples.clone(), Samples::with_start).rows], &poll)?;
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
            Route::Whitened(_) => 1,
        }
    }

    pub(crate) fn run(&mut self, problems: &[&RealRows], poll: Poll) -> Result<(), FitError> {
        self.route.run(problems, poll)
    }

    /// Puts the result of one of the problems just run into `self.fit`.
    pub(crate) fn finish(
        &mut self,
        lane: usize,
        samples: &Samples<T>,
        poll: Poll,
    ) -> Result<(), FitError> {
        let Self { plan, route, fit, .. } = self;
        let outcome = match route {
            Route::Whitened(frame) => frame.fit(plan, samples, poll, fit),
            Route::Direct(engine) => {
                match engine.result(lane, &mut fit.output(samples.len(), plan.dim)) {
                    Err(Failure::Degenerate) if plan.has_equivariant_shape => {
                        spanned_frame(plan.known_location.as_deref(), samples)
                            .map_err(Failure::Refused)
                            .and_then(|frame| frame.fit(plan, samples, poll, fit))
                    }
                    outcome => outcome,
                }
            }
        };
        if matches!(outcome, Ok(()) | Err(Failure::Unconverged)) {
            fit.score_unused(samples);
            if plan.method.has_free_scale() {
                fit.rescale(plan.tyler_scale);
            }
        }
        outcome.map_err(|failure| explain(failure, plan, samples, fit))
    }
}
