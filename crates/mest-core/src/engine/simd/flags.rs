//! A yes or no for each problem in flight.

use std::ops::{BitAnd, BitOr, Not};

use super::lanes::Lanes;

/// Held as ones and zeros, which any [`Lanes`] can select by.
#[derive(Clone, Copy)]
pub struct Flags<E>(E);

impl<E: Lanes> Flags<E> {
    #[inline(always)]
    pub fn from_fn(mut holds: impl FnMut(usize) -> bool) -> Self {
        Self(E::from_fn(|lane| f64::from(holds(lane))))
    }

    #[inline(always)]
    pub fn all(value: bool) -> Self {
        Self::from_fn(|_| value)
    }

    /// False where either is NaN.
    #[inline(always)]
    pub fn less(left: E, right: E) -> Self {
        Self(left.if_less(right, E::one(), E::zero()))
    }

    #[inline(always)]
    pub fn pick(self, then: E, otherwise: E) -> E {
        self.0.if_positive(then, otherwise)
    }

    /// One for yes and zero for no.
    #[inline(always)]
    pub fn count(self) -> E {
        self.0
    }

    #[inline(always)]
    pub fn get(self, lane: usize) -> bool {
        self.0.lane(lane) > 0.0
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        let mut any = false;
        for lane in 0..E::COUNT {
            any |= self.get(lane);
        }
        any
    }

    pub fn lanes(self) -> impl Iterator<Item = usize> {
        (0..E::COUNT).filter(move |&lane| self.get(lane))
    }
}

impl<E: Lanes> BitAnd for Flags<E> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.pick(other.0, E::zero()))
    }
}

impl<E: Lanes> BitOr for Flags<E> {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.pick(E::one(), other.0))
    }
}

impl<E: Lanes> Not for Flags<E> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(self.pick(E::zero(), E::one()))
    }
}
