//! What goes into an engine and what comes out, whatever its layout and instruction set.

use std::ops::ControlFlow;

use crate::FitError;
use crate::data::samples::RealRows;

/// Asked between sweeps whether to go on.
pub type Poll<'a> = &'a dyn Fn() -> ControlFlow<()>;

pub trait Engine: Send {
    /// How many problems one call fits.
    fn capacity(&self) -> usize;

    /// Fits from one to [`Self::capacity`] problems, none of them empty.
    fn fit(&mut self, problems: &[&RealRows], poll: Poll) -> ControlFlow<()>;

    /// Takes one result of the last call, which had so many `rows`. An unconverged problem also writes its last iterate,
    /// and a degenerate one its last distances.
    fn result(&mut self, problem: usize, rows: usize, output: &mut Output) -> Result<(), Failure>;
}

/// The parts of a fit, with complex numbers as pairs.
pub struct Output<'a> {
    pub location: &'a mut [f64],
    pub scatter: &'a mut [f64],
    pub whitener: &'a mut [f64],
    pub squared_distances: &'a mut Vec<f64>,
    pub weights: &'a mut Vec<f64>,
    pub summary: &'a mut Summary,
}

/// Why a problem has no fit. Finding the cause in the user's terms is left to the caller.
#[derive(Clone)]
pub enum Failure {
    Refused(FitError),
    /// A sample or a result is not finite.
    OutOfRange,
    /// The iterate came close to singular.
    Degenerate,
    Unconverged,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub iterations: usize,
    pub residual: f64,
    pub samples_used: usize,
    pub zero_samples: usize,
    pub nu: Option<f64>,
    pub raw_ln_det: Option<f64>,
    pub shrinkage: f64,
    pub loading: f64,
}
