//! The most multiply-adds that one core can do.

use std::hint::black_box;

use mest_core::InstructionSet;
use pulp::{Simd, WithSimd};

use super::clock::seconds;

/// Independent sums: enough to hide the latency, and few enough for AVX2's registers.
const CHAINS: usize = 12;
const ROUNDS: usize = 100_000;

/// In f64 each second. f32 has twice as many.
pub fn multiply_adds(set: InstructionSet) -> f64 {
    let run = || match set {
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 if let Some(avx2) = pulp::x86::V3::try_new() => {
            Simd::vectorize(avx2, Chains)
        }
        _ => pulp::Arch::new().dispatch(Chains),
    };
    run() as f64 / seconds(run)
}

struct Chains;

impl WithSimd for Chains {
    /// The multiply-adds done.
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (factor, term) = (simd.splat_f64s(black_box(0.5)), simd.splat_f64s(black_box(1.0)));
        let mut sums = black_box([term; CHAINS]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f64s(*sum, factor, term);
            }
        }
        black_box(sums);
        ROUNDS * CHAINS * size_of::<S::f64s>() / size_of::<f64>()
    }
}
