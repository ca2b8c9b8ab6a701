//! From the user's rows to vectors.

use super::standardiser::Standardiser;
use super::tiles::DEPTH;
use crate::data::samples::RealRows;
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::{Lanes, Narrow};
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
        let (zero, one) = (Vector::<L>::zero(), Vector::<L>::one());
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
            if whole {
                // The common case needs no test for each sample.
                weights.fill(one);
                if L::SPAN == 1 {
                    transpose::<L>(
                        std::array::from_fn(|lane| sources[lane % L::PROBLEMS].0),
                        values,
                    );
                } else {
                    for (vector, values) in values.chunks_exact_mut(order).enumerate() {
                        let row = |lane| &sources[0].0[sample(vector, lane % L::SPAN) * order..];
                        transpose::<L>(std::array::from_fn(row), values);
                    }
                }
            } else {
                for (vector, (values, weight)) in
                    values.chunks_exact_mut(order).zip(&mut *weights).enumerate()
                {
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
                }
            }
            for (values, weight) in values.chunks_exact_mut(order).zip(weights) {
                let mut size = zero;
                for (j, value) in values.iter_mut().enumerate() {
                    *value = weight.if_positive(
                        (*value - L::spread(centre[j])) * L::spread(inverse_scale[j]),
                        zero,
                    );
                    size = size + value.abs();
                }
                sums.offered = sums.offered + weight.if_positive(one, zero);
                if drops_zeros {
                    *weight = size.if_positive(*weight, zero);
                }
                sums.weight = sums.weight + *weight;
                sums.used = sums.used + weight.if_positive(one, zero);
                sums.probe = sums.probe.add_product(size, zero);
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
