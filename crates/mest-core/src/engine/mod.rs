//! The solver. The equations are the literature's (see `methods`), and this way to solve them is ours.
//!
//! Nothing here is generic over the scalar, so it is compiled once. A complex problem is a real one of
//! order 2m whose matrices keep the pattern [[a, −b], [b, a]]: a sweep costs the same, and the small
//! algebra works on the even rows alone.
//!
//! The iterate is the lower triangular affine map that whitens the samples, rather than the scatter.
//! A sweep (`kernel`) whitens a block of samples, weighs them, and adds up their products, which are
//! then close to the identity whatever the data's conditioning. That gives the affine-invariant
//! residual with no further work, and one Cholesky step gives the next map (`solve`).
//!
//! `pulp` chooses AVX-512, AVX2 or NEON at run time. Each thread keeps up to 16 MB of buffers from one
//! fit for the next (`memory`).

mod interface;
pub mod kernel;
pub mod methods;
mod plan;
mod simd;
pub mod solve;

use ces_models::Field;
pub use interface::{Engine, Failure, Output, Poll, Summary};
use methods::dispatch::Dispatcher;
pub use plan::{DEFAULT_MAX_ITERATIONS, FewSamples, Plan};
pub use simd::layout::MAX_PROBLEMS;
use simd::layout::{AcrossProblems, AcrossSamples};

use crate::data::samples::{RealRows, Start};
use crate::{FitError, InstructionSet};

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
pub fn build(plan: Plan, in_lanes: bool) -> Result<Box<dyn Engine>, FitError> {
    with_isa!(plan.instruction_set, S => if in_lanes {
        Box::new(Dispatcher::<AcrossProblems<S>>::new(plan)) as Box<dyn Engine>
    } else {
        Box::new(Dispatcher::<AcrossSamples<S>>::new(plan))
    })
}

/// The rows' squared distances from triangular ellipsoids, as [`kernel::distances::measure`] gives them.
pub fn measure(
    rows: &RealRows,
    ellipsoids: &[Start],
    field: Field,
    visit: kernel::distances::Visit,
) -> Result<(), FitError> {
    let plan = Plan::for_distances(field, rows.width / field.parts());
    with_isa!(plan.instruction_set, S => {
        kernel::distances::measure::<AcrossSamples<S>>(rows, ellipsoids, &plan, visit)
    })
}

#[cfg(test)]
mod tests {
    use super::simd::lanes::{Lanes, Narrow, Wide};
    use super::*;

    #[test]
    fn minima_and_maxima_with_nan_are_the_second_operand() {
        fn check<V: Lanes>() {
            let (nan, one) = (V::splat(f64::NAN), V::one());
            assert_eq!([nan.min(one), nan.max(one)].map(|own| own.lane(0)), [1.0; 2]);
            assert!(one.min(nan).lane(0).is_nan() && one.max(nan).lane(0).is_nan());
        }
        for set in InstructionSet::available() {
            with_isa!(set, S => (check::<Wide<S>>(), check::<Narrow<S>>())).unwrap();
        }
    }
}
