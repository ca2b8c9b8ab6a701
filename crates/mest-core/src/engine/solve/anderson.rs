//! Anderson's (1965) acceleration of the fixed point, from the last three whitening maps.
//!
//! It acts on the map, not on log-weights, so no sample needs a logarithm. Any combination of
//! triangular maps stands for a positive definite scatter, so an extrapolation never leaves the
//! domain. It can still be a poor step, which the safeguard then takes back.

use super::safeguard::Moves;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector};

/// How many earlier iterates are kept.
const MEMORY: usize = 3;
/// Keeps the least-squares problem solvable when residuals are nearly parallel.
const RIDGE: f64 = 1e-8;

/// Earlier residuals and the plain steps that they led to, newest first.
pub struct Anderson<L: Layout> {
    residuals: Vec<[Vector<L>; MEMORY]>,
    steps: Vec<[Vector<L>; MEMORY]>,
}

// Its loops over constant ranges unroll into registers.
impl<L: Layout> Anderson<L> {
    pub fn new(residual_length: usize, step_length: usize) -> Self {
        let unknown = [Lanes::zero(); MEMORY];
        Self { residuals: vec![unknown; residual_length], steps: vec![unknown; step_length] }
    }

    /// Also clears the values, since an earlier problem may have left NaN behind.
    #[inline(always)]
    pub fn forget(&mut self) {
        self.residuals.fill([Lanes::zero(); MEMORY]);
        self.steps.fill([Lanes::zero(); MEMORY]);
    }

    /// Updates the vectors of `iterate` at `positions`, given its residual and its plain step. The
    /// `rounded` iterates become `f32` numbers, so that a sweep in `f32` sees them exactly.
    #[inline(always)]
    pub fn update(
        &mut self,
        (iterate, positions): (&mut [Vector<L>], &[u32]),
        (residual, step): (&[Vector<L>], &[Vector<L>]),
        moves: Moves<L::Entry>,
        rounded: Flags<L::Entry>,
    ) {
        let mixing = self.mixing(residual, &moves);
        let (stepping, retreating) =
            (L::spread(moves.step.count()), L::spread(moves.retreat.count()));
        let any_rounded = rounded.any();
        for (&position, earlier) in positions.iter().zip(&mut self.steps) {
            let (iterate, step) = (&mut iterate[position as usize], step[position as usize]);
            let mut mixed = step;
            for i in 0..MEMORY {
                mixed = mixed.sub_product(L::spread(mixing[i]), step - earlier[i]);
            }
            if any_rounded {
                mixed = L::spread(rounded.count()).if_positive(mixed.rounded(), mixed);
            }
            *iterate = stepping.if_positive(mixed, retreating.if_positive(earlier[0], *iterate));
            remember(earlier, step, stepping);
        }
    }

    /// The combination of differences from earlier residuals that comes closest to `residual`.
    #[inline(always)]
    fn mixing(&mut self, residual: &[Vector<L>], moves: &Moves<L::Entry>) -> [L::Entry; MEMORY] {
        // The normal equations, with their right-hand side as the last column.
        let mut sums = [[Vector::<L>::zero(); MEMORY + 1]; MEMORY];
        for (&current, earlier) in residual.iter().zip(&mut self.residuals) {
            let mut columns = [current; MEMORY + 1];
            for i in 0..MEMORY {
                columns[i] = current - earlier[i];
            }
            for i in 0..MEMORY {
                for j in i..MEMORY + 1 {
                    sums[i][j] = sums[i][j].add_product(columns[i], columns[j]);
                }
            }
            remember(earlier, current, L::spread(moves.step.count()));
        }

        let mut system = [[L::Entry::zero(); MEMORY + 1]; MEMORY];
        for i in 0..MEMORY {
            for j in i..MEMORY + 1 {
                system[i][j] = L::fold(sums[i][j]);
            }
            system[i][i] =
                system[i][i] * L::Entry::splat(1.0 + RIDGE) + L::Entry::splat(f64::MIN_POSITIVE);
        }
        // A zero in place of its inverse pivot leaves a forgotten column out.
        let mut inverse_pivots = [L::Entry::zero(); MEMORY];
        for i in 0..MEMORY {
            let age = L::Entry::splat(i as f64);
            inverse_pivots[i] = age.if_less(moves.memory, system[i][i].recip(), Lanes::zero());
            for below in i + 1..MEMORY {
                let multiple = system[i][below] * inverse_pivots[i];
                for j in below..MEMORY + 1 {
                    system[below][j] = system[below][j].sub_product(multiple, system[i][j]);
                }
            }
        }
        let mut mixing = [L::Entry::zero(); MEMORY];
        for i in (0..MEMORY).rev() {
            let mut sum = system[i][MEMORY];
            for j in i + 1..MEMORY {
                sum = sum.sub_product(system[i][j], mixing[j]);
            }
            mixing[i] = sum * inverse_pivots[i];
        }
        mixing
    }
}

#[inline(always)]
fn remember<V: Lanes>(earlier: &mut [V; MEMORY], newest: V, chosen: V) {
    // If the optimiser sees that a lane may keep its value, it stores under a mask, which is slow with AVX2.
    let old = *std::hint::black_box(&*earlier);
    for i in (1..MEMORY).rev() {
        earlier[i] = chosen.if_positive(old[i - 1], old[i]);
    }
    earlier[0] = chosen.if_positive(newest, old[0]);
}
