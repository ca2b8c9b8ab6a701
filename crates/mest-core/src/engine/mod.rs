//! The solver. It is not generic over the scalar: complex data is real data of twice the width.

pub mod kernel;
pub mod methods;
mod plan;
mod simd;
pub mod solve;

use std::ops::ControlFlow;

use ces_models::Field;
use methods::dispatch::Dispatcher;
pub use plan::Plan;
pub use simd::layout::MAX_PROBLEMS;
use simd::layout::{AcrossProblems, AcrossSamples};

use crate::data::samples::{RealRows, Start};
use crate::model::fit::Summary;
use crate::{Estimator, FitError, InstructionSet};

/// Asked between sweeps whether to go on.
pub type Poll<'a> = &'a dyn Fn() -> ControlFlow<()>;

pub trait Engine: Send {
    /// How many problems one call fits.
    fn capacity(&self) -> usize;

    /// Fits from one to [`Self::capacity`] problems, none of them empty.
    fn fit(&mut self, problems: &[&RealRows], poll: Poll) -> ControlFlow<()>;

    /// Takes one result of the last call. An unconverged problem also writes its last iterate.
    fn result(&mut self, problem: usize, output: &mut Output) -> Result<(), Failure>;
}

/// The parts of a fit, with complex numbers as pairs.
pub struct Output<'a> {
    pub location: &'a mut [f64],
    pub scatter: &'a mut [f64],
    pub whitener: &'a mut [f64],
    pub squared_distances: &'a mut [f64],
    pub weights: &'a mut [f64],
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

/// Whether problems of this shape are fitted faster side by side than one at a time.
pub fn suits_lanes(samples: usize, order: usize) -> bool {
    order <= 24 && samples <= 512 && samples * order <= 6000
}

/// Evaluates `body` with `S` as the [`simd::lanes::Isa`] of an instruction set, if this processor has it.
macro_rules! with_isa {
    ($set:expr, $S:ident => $body:expr) => {
        match $set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 if pulp::x86::V4::is_available() => {
                type $S = pulp::x86::V4;
                Ok($body)
            }
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 if pulp::x86::V3::is_available() => {
                type $S = pulp::x86::V3;
                Ok($body)
            }
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon if pulp::aarch64::Neon::is_available() => {
                type $S = pulp::aarch64::Neon;
                Ok($body)
            }
            InstructionSet::Portable => {
                type $S = pulp::Scalar128b;
                Ok($body)
            }
            missing => Err(FitError::MissingInstructionSet(missing)),
        }
    };
}

/// An engine for one problem at a time, or for one in each lane.
pub fn build(
    plan: Plan,
    instruction_set: InstructionSet,
    in_lanes: bool,
) -> Result<Box<dyn Engine>, FitError> {
    with_isa!(instruction_set, S => if in_lanes {
        Box::new(Dispatcher::<AcrossProblems<S>>::new(plan)) as Box<dyn Engine>
    } else {
        Box::new(Dispatcher::<AcrossSamples<S>>::new(plan))
    })
}

/// Each row's squared distance from an ellipsoid of full rank.
pub fn squared_distances(
    rows: &RealRows,
    ellipsoid: Start,
    field: Field,
) -> Result<Vec<f64>, FitError> {
    let plan = Plan::new(&Estimator::scm(), field, rows.width / field.parts())?;
    let mut found = Vec::with_capacity(rows.count);
    with_isa!(InstructionSet::widest(), S => {
        kernel::distances::measure::<AcrossSamples<S>>(rows, ellipsoid, &plan, &mut found);
        found
    })
}
