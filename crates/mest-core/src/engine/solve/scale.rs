//! The equation that fixes the scatter's size, and its solution.
//!
//! The step is ours. It uses the sums of the sweep that it comes with, so a sweep stays one pass.

use crate::engine::kernel::tiles::DEPTH;
use crate::engine::kernel::weighting::{Totals, Weighting};
use crate::engine::kernel::working_copy::WorkingCopy;
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Double, Layout, Vector, vectorized};

/// A step goes at most this factor beyond the plain one.
const MAX_STEP: f64 = 10.0;
/// Below this, the equation's slope says nothing about the distance to its root.
const MIN_ELASTICITY: f64 = 1e-4;
const MAX_EXACT_STEPS: usize = 60;

/// The scatter's shape always follows the weighted moments. This gives its size.
#[derive(Clone, Copy)]
pub enum Scale<E> {
    /// Every multiple is a solution.
    Free,
    /// The scatter is the weighted mean of the products.
    WeightedMean,
    /// mean ψ(t) = m, as Eq. (8) implies.
    MeanPsi,
    /// The weighting's level has this mean.
    Level(E),
    /// The whitening map keeps this log-determinant.
    LnDet(E),
}

/// The factor by which to multiply the scatter, given the equation's relative `gap` and the
/// derivative of that with respect to the logarithm of the distances.
///
/// It solves the equation as if its mean were a·t/(t + b), which is exact for the sample covariance,
/// and for Student's weight on equal distances. A redescending weight can have a negative slope, and
/// then takes the plain step.
#[inline(always)]
pub fn step<E: Lanes>(gap: E, elasticity: E) -> E {
    let (one, reach) = (E::one(), E::splat(MAX_STEP));
    let elasticity = elasticity.if_less(E::zero(), one, elasticity.max(E::splat(MIN_ELASTICITY)));
    let plain = (one + gap).max(E::splat(f64::EPSILON));
    (one + gap / elasticity).max(plain * E::splat(1.0 / MAX_STEP)).min(plain * reach)
}

/// The factor on the scatter that gives the weighting's level the mean `target`, at the stored
/// distances. It is exactly one outside the `wanted` problems.
pub fn solve<L: Layout>(
    data: &WorkingCopy<L>,
    weighting: &Weighting<L::Entry>,
    target: L::Entry,
    wanted: Flags<L::Entry>,
) -> L::Entry {
    let (zero, one) = (L::Entry::zero(), L::Entry::uniform(1.0));
    let (mut factor, mut unsolved) = (one, wanted);
    let (mut low, mut high) = (zero, L::Entry::uniform(f64::INFINITY));
    for _ in 0..MAX_EXACT_STEPS {
        let totals = totals_at(data, weighting, factor);
        vectorized!(L, {
            let gap = totals.level / target - one;
            unsolved = unsolved & Flags::less(L::Entry::splat(1e-14), gap.abs());
            (low, high) = (gap.if_positive(factor, low), gap.if_positive(high, factor));
            let (proposed, middle) =
                (factor * step(gap, totals.slope / target), (low * high).sqrt());
            let bracketed = low.if_less(proposed, proposed.if_less(high, proposed, middle), middle);
            factor = unsolved.pick(bracketed, factor);
        });
        if !unsolved.any() {
            break;
        }
    }
    // Without a root the factor runs off, and the iteration is better off without it.
    L::Entry::from_fn(|lane| {
        Some(factor.lane(lane)).filter(|factor| (1e-50..1e50).contains(factor)).unwrap_or(1.0)
    })
}

fn totals_at<L: Layout>(
    data: &WorkingCopy<L>,
    weighting: &Weighting<L::Entry>,
    factor: L::Entry,
) -> Totals<L::Entry> {
    vectorized!(L, {
        let [mut scaled, mut weights, mut unused] = [[Vector::<L>::zero(); DEPTH]; 3];
        let (inverse, mut totals) = (L::spread(factor.recip()), Totals::zero());
        for (distances, shares) in data.distances.chunks(DEPTH).zip(data.shares.chunks(DEPTH)) {
            let (scaled, weights) = (&mut scaled[..shares.len()], &mut weights[..shares.len()]);
            for (scaled, &t) in scaled.iter_mut().zip(distances) {
                *scaled = t * inverse;
            }
            crate::engine::kernel::sweep::weigh::<L, Double>(
                weighting,
                false,
                [scaled, shares],
                [weights, &mut unused],
                &mut totals,
            );
            if !weighting.has_level() {
                let mut psi = Vector::<L>::zero();
                for (&weight, &t) in weights.iter().zip(&*scaled) {
                    psi = psi.add_product(weight, t);
                }
                totals.level = totals.level + L::fold(psi);
            }
        }
        totals
    })
}
