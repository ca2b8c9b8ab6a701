//! The weight functions, as the kernels apply them to a block of squared distances.

use crate::Weight;
use crate::engine::simd::lanes::{Float, Lanes};
use crate::engine::simd::layout::{Layout, Precision};

/// The squared distance, as a multiple of the typical one, at which joint Tyler's scale equation
/// clips. With 2, half of the samples may be at either extreme.
const TYLER_SCALE_CLIP: f64 = 2.0;

/// A weight function φ(t), with its constants for each problem.
#[derive(Clone, Copy)]
pub enum Weighting<'a, E> {
    /// 1 up to `limit` and 0 beyond.
    Cut {
        limit: E,
    },
    /// `dim / t`, for a known location.
    Tyler {
        dim: E,
    },
    /// `dim / max(t, floor)`, with √φ for the location.
    JointTyler {
        dim: E,
        floor: E,
    },
    /// `gain / max(t, floor)`, with √φ for the location.
    Huber {
        gain: E,
        floor: E,
    },
    /// `gain / (t + shift)`.
    Student {
        gain: E,
        shift: E,
    },
    /// `max(1 − t/cutoff, 0)²`.
    Biweight {
        cutoff: E,
    },
    Custom(&'a dyn Weight),
}

/// Means over the samples.
#[derive(Clone, Copy)]
pub struct Totals<E> {
    /// Of the location's weights.
    pub location_weight: E,
    /// Of the function whose mean sets the scale, where that is not ψ.
    pub level: E,
    /// Of the derivative of that function, or of ψ, with respect to ln t.
    pub slope: E,
}

impl<E: Lanes> Totals<E> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self { location_weight: E::zero(), level: E::zero(), slope: E::zero() }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.location_weight = self.location_weight + other.location_weight;
        self.level = self.level + other.level;
        self.slope = self.slope + other.slope;
    }
}

impl<E: Lanes> Weighting<'_, E> {
    /// Whether the location's weights are √φ rather than φ.
    #[inline(always)]
    pub fn takes_root(&self) -> bool {
        matches!(self, Self::JointTyler { .. } | Self::Huber { .. })
    }

    /// Whether the scale follows another function than ψ.
    #[inline(always)]
    pub fn has_level(&self) -> bool {
        matches!(self, Self::Cut { .. } | Self::JointTyler { .. } | Self::Biweight { .. })
    }

    /// Fills in the samples' weights for the scatter and, if `located`, for the location. Both
    /// include the samples' shares of the problem.
    #[inline(always)]
    pub fn weigh<L: Layout<Entry = E>, P: Precision<L>>(
        &self,
        located: bool,
        distances: &[P::Vector],
        shares: &[P::Vector],
        weights: &mut [P::Vector],
        location_weights: &mut [P::Vector],
    ) -> Totals<E> {
        let (zero, one) = (P::Vector::zero(), P::Vector::one());
        let (mut level, mut slope) = (zero, zero);
        let samples =
            distances.iter().zip(shares).zip(weights.iter_mut().zip(&mut *location_weights));
        macro_rules! spread {
            ($($constant:ident),*) => { $(let $constant = P::spread(P::coefficient($constant));)* };
        }
        match *self {
            Self::Cut { limit } => {
                spread!(limit);
                for ((&t, &share), (weight, location)) in samples {
                    *weight = limit.if_less(t, zero, share);
                    level = level + *weight;
                    *location = *weight;
                }
            }
            Self::Tyler { dim } => {
                spread!(dim);
                let tiny = P::Vector::splat(<P::Vector as Lanes>::Element::TINY);
                for ((&t, &share), (weight, _)) in samples {
                    *weight = share * dim / t.max(tiny);
                }
            }
            Self::JointTyler { dim, floor } => {
                spread!(dim, floor);
                let clip = dim * P::Vector::splat(TYLER_SCALE_CLIP);
                for ((&t, &share), (weight, location)) in samples {
                    let phi = dim / t.max(floor);
                    (*weight, *location) = (share * phi, share * phi.sqrt());
                    level = level.add_product(share, t.min(clip));
                    slope = slope.add_product(share, t.if_less(clip, t, zero));
                }
            }
            Self::Huber { gain, floor } => {
                spread!(gain, floor);
                for ((&t, &share), (weight, location)) in samples {
                    let phi = gain / t.max(floor);
                    *weight = share * phi;
                    if located {
                        *location = share * phi.sqrt();
                    }
                    slope = slope.add_product(*weight, t.if_less(floor, t, zero));
                }
            }
            Self::Student { gain, shift } => {
                spread!(gain, shift);
                for ((&t, &share), (weight, location)) in samples {
                    let inverse = (t + shift).recip();
                    *weight = share * gain * inverse;
                    *location = *weight;
                    slope = slope.add_product(*weight * t, shift * inverse);
                }
            }
            Self::Biweight { cutoff } => {
                spread!(cutoff);
                let inverse_cutoff = cutoff.recip();
                for ((&t, &share), (weight, location)) in samples {
                    let used = (t * inverse_cutoff).min(one);
                    let left = one - used;
                    *weight = share * left * left;
                    *location = *weight;
                    level = level + share.sub_product(*weight, left);
                    slope = slope.add_product(*weight, used);
                }
                slope = slope * P::Vector::splat(3.0);
            }
            Self::Custom(function) => {
                slope = weigh_by_user(function, distances, shares, weights, location_weights);
            }
        }
        let mut location_weight = zero;
        if located {
            for &weight in &location_weights[..distances.len()] {
                location_weight = location_weight + weight;
            }
        }
        Totals {
            location_weight: P::fold(location_weight),
            level: P::fold(level),
            slope: P::fold(slope),
        }
    }
}

/// Returns the sum of t·ψ′(t), by a finite difference: it only steers the scale step.
#[inline(always)]
fn weigh_by_user<V: Lanes>(
    function: &dyn Weight,
    distances: &[V],
    shares: &[V],
    weights: &mut [V],
    location_weights: &mut [V],
) -> V {
    const STEP: f64 = 1e-5;
    assert_eq!(size_of::<V::Element>(), size_of::<f64>(), "a user's weight runs in f64");
    let location_weights = &mut location_weights[..distances.len()];
    let stretch = V::splat(1.0 + STEP);
    for (stretched, &t) in weights.iter_mut().zip(distances) {
        *stretched = t * stretch;
    }
    function.weights(bytemuck::cast_slice(weights), bytemuck::cast_slice_mut(location_weights));
    function.weights(bytemuck::cast_slice(distances), bytemuck::cast_slice_mut(weights));

    let mut slope = V::zero();
    for ((&t, &share), (weight, further)) in
        distances.iter().zip(shares).zip(weights.iter_mut().zip(location_weights))
    {
        // Padding sits at distance zero, where the user's function may be infinite.
        slope = slope + share.if_positive(share * t * (*further * stretch - *weight), V::zero());
        *weight = share.if_positive(share * *weight, V::zero());
        *further = *weight;
    }
    slope * V::splat(1.0 / STEP)
}
