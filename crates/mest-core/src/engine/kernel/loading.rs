//! From the user's rows to vectors.

use super::standardiser::Standardiser;
use super::tiles::DEPTH;
use crate::data::samples::RealRows;
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::{Isa, Lanes, Narrow, Wide};
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, Vector, vectorized};

/// Sums over the samples that were loaded.
#[derive(Clone, Copy)]
pub struct LoadSums<E> {
    pub weight: E,
    /// The number of samples of positive weight, and of those among them that are kept.
    pub offered: E,
    pub used: E,
    /// NaN if any value is not finite, and otherwise zero.
    pub probe: E,
}

impl<E: Lanes> LoadSums<E> {
    #[inline(always)]
    fn zero() -> Self {
        Self { weight: E::zero(), offered: E::zero(), used: E::zero(), probe: E::zero() }
    }

    pub fn sum<L: Layout<Entry = E>>(parts: impl IntoIterator<Item = Self>) -> Self {
        let add = |total: Self, sums: Self| {
            vectorized!(
                L,
                Self {
                    weight: total.weight + sums.weight,
                    offered: total.offered + sums.offered,
                    used: total.used + sums.used,
                    probe: total.probe + sums.probe,
                }
            )
        };
        parts.into_iter().reduce(add).unwrap_or_else(Self::zero)
    }
}

impl<S: Isa> LoadSums<Wide<S>> {
    /// Standardises a vector of samples, and counts it. Unless it is `WHOLE`, some may be absent.
    #[inline(always)]
    fn take<L: Layout<Isa = S>, const WHOLE: bool>(
        &mut self,
        values: &mut [Wide<S>],
        weight: &mut Wide<S>,
        (centre, inverse_scale, drops_zeros): (&[L::Entry], &[L::Entry], bool),
    ) {
        let (zero, one, mut size) = (Wide::<S>::zero(), Wide::<S>::one(), Wide::<S>::zero());
        for ((value, &centre), &inverse) in values.iter_mut().zip(centre).zip(inverse_scale) {
            let standard = (*value - L::spread(centre)) * L::spread(inverse);
            *value = if WHOLE { standard } else { weight.if_positive(standard, zero) };
            size = size + value.abs();
        }
        self.offered = self.offered + weight.if_positive(one, zero);
        if drops_zeros {
            *weight = size.if_positive(*weight, zero);
        }
        self.weight = self.weight + *weight;
        self.used = self.used + weight.if_positive(one, zero);
        self.probe = self.probe + size * zero;
    }
}

/// Fills `values` with the standardised samples from the vector `first` on, and `weights` with
/// their weights.
pub fn load<L: Layout>(
    problems: &[&RealRows],
    first: usize,
    standardiser: &Standardiser<L>,
    plan: &Plan,
    values: &mut [Vector<L>],
    weights: &mut [Vector<L>],
) -> LoadSums<L::Entry> {
    let mut buffers: [Vec<f64>; MAX_PROBLEMS] = Default::default();
    vectorized!(L, {
        let (order, problems, drops_zeros) =
            (standardiser.order(), &problems[..L::PROBLEMS], plan.drops_zero_samples());
        let (centre, inverse_scale) =
            (&standardiser.centre()[..order], &standardiser.inverse_scale()[..order]);
        let (one, scales) = (Vector::<L>::one(), (centre, inverse_scale, drops_zeros));
        let mut sums = LoadSums::<Vector<L>>::zero();
        for (block, (values, weights)) in
            values.chunks_mut(DEPTH * order).zip(weights.chunks_mut(DEPTH)).enumerate()
        {
            let first = (first + block * DEPTH) * L::SPAN;
            let mut sources: [(&[f64], Option<&[f64]>); MAX_PROBLEMS] = Default::default();
            let mut whole = true;
            for ((source, rows), buffer) in sources.iter_mut().zip(problems).zip(&mut buffers) {
                let range = first.min(rows.count)..rows.count.min(first + weights.len() * L::SPAN);
                whole &= rows.weights.is_none() && range.len() == weights.len() * L::SPAN;
                *source =
                    (rows.read(range.clone(), buffer), rows.weights.map(|weights| &weights[range]));
            }
            let sample = |vector: usize, lane: usize| vector * L::SPAN + lane / L::PROBLEMS;
            // The common cases need no test for each sample.
            if whole && L::SPAN == 1 {
                transpose::<L>(std::array::from_fn(|lane| sources[lane % L::PROBLEMS].0), values);
            }
            let vectors = values.chunks_exact_mut(order).zip(weights).enumerate();
            if whole && L::SPAN > 1 && order == 2 {
                for ((_, (values, weight)), rows) in
                    vectors.zip(sources[0].0.chunks_exact(2 * L::SPAN))
                {
                    let (mut pair, mut own) = (Vector::<L>::unzipped(rows), one);
                    sums.take::<L, true>(&mut pair, &mut own, scales);
                    (values[0], values[1], *weight) = (pair[0], pair[1], own);
                }
            } else if whole {
                for (vector, (values, weight)) in vectors {
                    if L::SPAN > 1 {
                        transpose_packed::<L>(&sources[0].0[sample(vector, 0) * order..], values);
                    }
                    *weight = one;
                    sums.take::<L, true>(values, weight, scales);
                }
            } else {
                for (vector, (values, weight)) in vectors {
                    let mut rows = [standardiser.blank_row(); MAX_PROBLEMS];
                    *weight = Lanes::from_fn(|lane| {
                        let ((source, weights), sample) =
                            (sources[lane % L::PROBLEMS], sample(vector, lane));
                        let Some(row) = source.get(sample * order..(sample + 1) * order) else {
                            return 0.0;
                        };
                        rows[lane] = row;
                        weights.map_or(1.0, |weights| weights[sample])
                    });
                    transpose::<L>(rows, values);
                    sums.take::<L, false>(values, weight, scales);
                }
            }
        }
        LoadSums {
            weight: L::fold(sums.weight),
            offered: L::fold(sums.offered),
            used: L::fold(sums.used),
            probe: L::fold(sums.probe),
        }
    })
}

/// Puts each of the first `rows`, which follow each other, into its lane of `values`.
#[inline(always)]
fn transpose_packed<L: Layout>(rows: &[f64], values: &mut [Vector<L>]) {
    let (lanes, order) = (Vector::<L>::COUNT, values.len());
    if order < lanes {
        let rows = &rows[..lanes * order];
        for (j, value) in values.iter_mut().enumerate() {
            *value = Lanes::from_fn(|lane| rows[lane * order + j]);
        }
        return;
    }
    // The last square overlaps the one before.
    for square in 0..order.div_ceil(lanes) {
        let first = (square * lanes).min(order - lanes);
        let columns = Vector::<L>::columns(
            #[inline(always)]
            |lane| &rows[lane * order + first..],
        );
        values[first..][..lanes].copy_from_slice(&columns[..lanes]);
    }
}

/// Puts the start of each of the rows into its lane of `values`.
#[inline(always)]
fn transpose<L: Layout>(rows: [&[f64]; MAX_PROBLEMS], values: &mut [Vector<L>]) {
    let (lanes, mut shortest) = (Vector::<L>::COUNT, usize::MAX);
    for row in &rows[..lanes] {
        shortest = shortest.min(row.len());
    }
    let mut done = 0;
    while done + lanes <= shortest && done + 2 < values.len() {
        let columns = Vector::<L>::columns(
            #[inline(always)]
            |lane| &rows[lane][done..],
        );
        for (j, &column) in columns[..lanes].iter().enumerate() {
            if let Some(value) = values.get_mut(done + j) {
                *value = column;
            }
        }
        done += lanes;
    }
    for (j, value) in values.iter_mut().enumerate().skip(done) {
        *value = Lanes::from_fn(|lane| rows[lane][j]);
    }
}

/// Rounds each pair of rows of `width` vectors into one. An odd last row is paired with zeros.
pub fn narrow_rows<L: Layout>(wide: &[Vector<L>], width: usize, narrow: &mut [Narrow<L::Isa>]) {
    vectorized!(L, {
        for (pair, narrow) in wide.chunks(2 * width).zip(narrow.chunks_mut(width)) {
            let (low, high) = pair.split_at(width);
            for (j, (narrow, &low)) in narrow.iter_mut().zip(low).enumerate() {
                *narrow =
                    Narrow::from_halves(low, if j < high.len() { high[j] } else { Lanes::zero() });
            }
        }
    })
}
