//! What the lanes of a register mean. Every kernel is written once against these two traits.
//!
//! Small problems in a batch take one lane each. A larger problem spreads its samples over the lanes,
//! and its fixed chunks over threads.

use std::marker::PhantomData;

use super::lanes::{Isa, Lanes, MOST_LANES, Narrow, Wide};

/// Compiles a block for the instruction set of a [`Layout`].
macro_rules! vectorized {
    ($layout:ty, $body:expr) => {
        <<$layout as $crate::engine::simd::layout::Layout>::Isa as $crate::engine::simd::lanes::Isa>::enable(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use vectorized;

/// The most problems that any layout fits at once.
pub const MAX_PROBLEMS: usize = MOST_LANES;

/// One register of `f64` in the layout `L`.
pub type Vector<L> = Wide<<L as Layout>::Isa>;

pub trait Layout: Copy + Send + Sync + 'static {
    type Isa: Isa;
    /// One number for each problem in flight.
    type Entry: Lanes<Element = f64>;
    type NarrowEntry: Lanes;

    const PROBLEMS: usize = Self::Entry::COUNT;
    /// How many consecutive entries (samples, or columns of a matrix) one vector holds.
    const SPAN: usize = Vector::<Self>::COUNT / Self::PROBLEMS;

    /// Repeats an entry over a vector.
    fn spread(entry: Self::Entry) -> Vector<Self>;
    /// Adds up the entries of a vector.
    fn fold(vector: Vector<Self>) -> Self::Entry;

    fn narrow(entry: Self::Entry) -> Self::NarrowEntry;
    fn spread_narrow(entry: Self::NarrowEntry) -> Narrow<Self::Isa>;
    fn fold_narrow(vector: Narrow<Self::Isa>) -> Self::Entry;

    /// In the vector that holds entry `index` of a row: one at that entry, and zero elsewhere.
    #[inline(always)]
    fn unit_pattern(index: usize) -> Vector<Self> {
        Self::step_pattern_within(index % Self::SPAN + 1) - Self::step_pattern(index)
    }

    /// In the vector that holds entry `index` of a row: one before that entry, and zero from it on.
    #[inline(always)]
    fn step_pattern(index: usize) -> Vector<Self> {
        Self::step_pattern_within(index % Self::SPAN)
    }

    #[inline(always)]
    fn step_pattern_within(ones: usize) -> Vector<Self> {
        let position = Vector::<Self>::from_fn(|lane| (lane / Self::PROBLEMS) as f64);
        position.if_less(Lanes::splat(ones as f64), Lanes::one(), Lanes::zero())
    }

    #[inline(always)]
    fn entries(vectors: &[Vector<Self>]) -> &[Self::Entry] {
        bytemuck::cast_slice(vectors)
    }

    #[inline(always)]
    fn entries_mut(vectors: &mut [Vector<Self>]) -> &mut [Self::Entry] {
        bytemuck::cast_slice_mut(vectors)
    }
}

/// Each lane is another problem: for many small ones.
#[derive(Clone, Copy)]
pub struct AcrossProblems<S>(PhantomData<S>);

#[rustfmt::skip]
impl<S: Isa> Layout for AcrossProblems<S> {
    type Isa = S;
    type Entry = Wide<S>;
    type NarrowEntry = Narrow<S>;

    #[inline(always)] fn spread(entry: Wide<S>) -> Wide<S> { entry }
    #[inline(always)] fn fold(vector: Wide<S>) -> Wide<S> { vector }
    #[inline(always)] fn narrow(entry: Wide<S>) -> Narrow<S> { Narrow::from_halves(entry, entry) }
    #[inline(always)] fn spread_narrow(entry: Narrow<S>) -> Narrow<S> { entry }
    #[inline(always)] fn fold_narrow(vector: Narrow<S>) -> Wide<S> { vector.add_halves() }
}

/// Each lane is another sample of one problem.
#[derive(Clone, Copy)]
pub struct AcrossSamples<S>(PhantomData<S>);

#[rustfmt::skip]
impl<S: Isa> Layout for AcrossSamples<S> {
    type Isa = S;
    type Entry = f64;
    type NarrowEntry = f32;

    #[inline(always)] fn spread(entry: f64) -> Wide<S> { Wide::splat(entry) }
    #[inline(always)] fn fold(vector: Wide<S>) -> f64 { vector.sum() }
    #[inline(always)] fn narrow(entry: f64) -> f32 { entry as f32 }
    #[inline(always)] fn spread_narrow(entry: f32) -> Narrow<S> { Narrow::splat(entry.into()) }
    #[inline(always)] fn fold_narrow(vector: Narrow<S>) -> f64 { vector.sum() }
}

/// The floating-point type of a sweep.
pub trait Precision<L: Layout> {
    type Vector: Lanes;
    type Coefficient: Lanes;

    fn coefficient(entry: L::Entry) -> Self::Coefficient;
    fn spread(coefficient: Self::Coefficient) -> Self::Vector;
    fn fold(vector: Self::Vector) -> L::Entry;
}

pub struct Double;

#[rustfmt::skip]
impl<L: Layout> Precision<L> for Double {
    type Vector = Vector<L>;
    type Coefficient = L::Entry;

    #[inline(always)] fn coefficient(entry: L::Entry) -> L::Entry { entry }
    #[inline(always)] fn spread(coefficient: L::Entry) -> Vector<L> { L::spread(coefficient) }
    #[inline(always)] fn fold(vector: Vector<L>) -> L::Entry { L::fold(vector) }
}

/// `f32`, with twice the samples in each vector. Early sweeps need no more.
pub struct Single;

#[rustfmt::skip]
impl<L: Layout> Precision<L> for Single {
    type Vector = Narrow<L::Isa>;
    type Coefficient = L::NarrowEntry;

    #[inline(always)] fn coefficient(entry: L::Entry) -> L::NarrowEntry { L::narrow(entry) }
    #[inline(always)] fn spread(coefficient: L::NarrowEntry) -> Self::Vector { L::spread_narrow(coefficient) }
    #[inline(always)] fn fold(vector: Self::Vector) -> L::Entry { L::fold_narrow(vector) }
}
