//! The one copy of the samples that a fit holds: standardised, and laid out for the kernels.

use std::ops::Range;

use rayon::prelude::*;

use super::layout::{Layout, MAX_PROBLEMS, Vector};
use super::pilot::Pilot;
use super::plan::Plan;
use super::quantile::Quantiles;
use super::simd::{Lanes, Narrow, vectorized};
use super::tiles::DEPTH;
use crate::samples::Rows;

/// Chunks are the units that threads share, so they depend on the problem's shape alone.
const MAX_CHUNKS: usize = 32;
/// Vector operations that make a chunk worth another thread's waking up.
const CHUNK_WORK: usize = 100_000;
/// Up to this many values also keep an `f32` copy. Larger problems round each block as they go.
const NARROW_COPY_LIMIT: usize = 1 << 17;

pub struct WorkingCopy<L: Layout> {
    pub chunks: Vec<Chunk<L>>,
    pub threads: usize,
    pub pilot: Pilot<L>,
    pub census: [Census; MAX_PROBLEMS],
    quantiles: Quantiles<L>,
}

/// What one problem turned out to hold.
#[derive(Clone, Copy, Default)]
pub struct Census {
    /// Samples of positive weight.
    pub used: usize,
    /// The sample size for small-sample constants. Whole-number weights count as repetitions.
    pub effective: usize,
    /// Samples left out for lying exactly at a known location.
    pub zero_samples: usize,
    pub finite: bool,
    /// Whether the positive weights differ.
    weighted: bool,
}

/// Consecutive samples. Absent ones are zero, and so are their shares.
pub struct Chunk<L: Layout> {
    pub values: Vec<Vector<L>>,
    /// Each sample's share of its problem's total weight.
    pub shares: Vec<Vector<L>>,
    pub narrow_values: Vec<Narrow<L::Isa>>,
    pub narrow_shares: Vec<Narrow<L::Isa>>,
    pub distances: Vec<Vector<L>>,
    /// φ(t) times the share.
    pub weights: Vec<Vector<L>>,
    tally: Tally<L::Entry>,
}

#[derive(Clone, Copy)]
struct Tally<E> {
    weight: E,
    offered: E,
    used: E,
    /// NaN if any value is not finite, and otherwise zero.
    probe: E,
}

impl<E: Lanes> Tally<E> {
    #[inline(always)]
    fn zero() -> Self {
        Self { weight: E::zero(), offered: E::zero(), used: E::zero(), probe: E::zero() }
    }
}

impl<L: Layout> WorkingCopy<L> {
    pub fn new(order: usize) -> Self {
        Self {
            chunks: Vec::new(),
            threads: 1,
            pilot: Pilot::new(order),
            census: Default::default(),
            quantiles: Quantiles::new(),
        }
    }

    /// Takes one problem for each lane.
    pub fn load(&mut self, problems: &[&Rows], plan: &Plan) {
        let order = plan.order();
        let vectors = problems.iter().map(|rows| rows.count).max().unwrap_or(0).div_ceil(L::SPAN);
        let per_chunk = if L::PROBLEMS > 1 {
            vectors
        } else {
            let worthwhile = (CHUNK_WORK / (order * order + 16)).max(order / 2);
            vectors
                .div_ceil((vectors / worthwhile.max(1)).clamp(1, MAX_CHUNKS))
                .next_multiple_of(2 * DEPTH)
        };
        self.chunks.resize_with(vectors.div_ceil(per_chunk), Chunk::new);
        let shared = plan.parallel && self.chunks.len() > 1;
        self.threads = if shared { rayon::current_num_threads().min(self.chunks.len()) } else { 1 };

        self.pilot.estimate(problems, plan);
        let pilot = &self.pilot;
        let load = |(index, chunk): (usize, &mut Chunk<L>)| {
            chunk.load(
                problems,
                index * per_chunk..vectors.min((index + 1) * per_chunk),
                pilot,
                plan,
            );
        };
        if self.threads > 1 {
            self.chunks.par_iter_mut().enumerate().for_each(load);
        } else {
            self.chunks.iter_mut().enumerate().for_each(load);
        }

        let keep_narrow = plan.starts_narrow()
            && (L::PROBLEMS > 1 || vectors * L::SPAN * order <= NARROW_COPY_LIMIT);
        let total = vectorized!(L, {
            let mut total = Tally::<L::Entry>::zero();
            for Chunk { tally, .. } in &self.chunks {
                total.weight = total.weight + tally.weight;
                total.offered = total.offered + tally.offered;
                total.used = total.used + tally.used;
                total.probe = total.probe + tally.probe;
            }
            for chunk in &mut self.chunks {
                chunk.normalise(total.weight, order, keep_narrow);
            }
            total
        });
        for (lane, (census, rows)) in self.census.iter_mut().zip(problems).enumerate() {
            let used = total.used.lane(lane) as usize;
            let weights = rows.weights.unwrap_or_default();
            let mut positive = weights.iter().filter(|&&weight| weight > 0.0);
            let weighted =
                positive.next().is_some_and(|first| positive.any(|weight| weight != first));
            let repeats = weights.iter().all(|&weight| weight as u32 as f64 == weight);
            *census = Census {
                used,
                effective: if repeats { total.weight.lane(lane) as usize } else { used },
                zero_samples: total.offered.lane(lane) as usize - used,
                finite: total.probe.lane(lane) == 0.0,
                weighted,
            };
        }
    }

    /// A quantile of the squared distances that the last pass in `f64` stored.
    pub fn distance_quantile(&mut self, fraction: L::Entry) -> L::Entry {
        self.quantile(
            fraction,
            #[inline(always)]
            |chunk, vector| chunk.distances[vector],
        )
    }

    /// The median of one real variable.
    pub fn median(&mut self, variable: usize) -> L::Entry {
        let order = self.pilot.order();
        self.quantile(
            L::Entry::from_fn(|_| 0.5),
            #[inline(always)]
            |chunk, vector| chunk.values[vector * order + variable],
        )
    }

    /// The median absolute deviation of one real variable from `centre`.
    pub fn median_deviation(&mut self, variable: usize, centre: L::Entry) -> L::Entry {
        let order = self.pilot.order();
        self.quantile(
            L::Entry::from_fn(|_| 0.5),
            #[inline(always)]
            |chunk, vector| (chunk.values[vector * order + variable] - L::spread(centre)).abs(),
        )
    }

    fn quantile(
        &mut self,
        fraction: L::Entry,
        value: impl Fn(&Chunk<L>, usize) -> Vector<L>,
    ) -> L::Entry {
        let Self { chunks, census, quantiles, .. } = self;
        vectorized!(L, {
            let absent = Vector::<L>::splat(f64::INFINITY);
            quantiles.values.resize(chunks.iter().map(|chunk| chunk.shares.len()).sum(), absent);
            let mut slots = quantiles.values.iter_mut();
            for chunk in &*chunks {
                for ((vector, share), slot) in chunk.shares.iter().enumerate().zip(&mut slots) {
                    *slot = share.if_positive(value(chunk, vector).min(absent), absent);
                }
            }
        });
        let mut result = fraction;
        for lane in (0..L::PROBLEMS).filter(|&lane| census[lane].weighted) {
            let shares = chunks
                .iter()
                .flat_map(|chunk| L::entries(&chunk.shares))
                .map(|share| share.lane(lane));
            result.elements_mut()[lane] = quantiles.weighted(lane, fraction.lane(lane), shares);
        }
        if census[..L::PROBLEMS].iter().all(|census| census.weighted) {
            return result;
        }
        let unweighted =
            quantiles.unweighted(fraction, L::Entry::from_fn(|lane| census[lane].used as f64));
        L::Entry::from_fn(|lane| if census[lane].weighted { result } else { unweighted }.lane(lane))
    }
}

impl<L: Layout> Chunk<L> {
    fn new() -> Self {
        Self {
            values: Vec::new(),
            shares: Vec::new(),
            narrow_values: Vec::new(),
            narrow_shares: Vec::new(),
            distances: Vec::new(),
            weights: Vec::new(),
            tally: Tally::zero(),
        }
    }

    fn load(&mut self, problems: &[&Rows], vectors: Range<usize>, pilot: &Pilot<L>, plan: &Plan) {
        let order = plan.order();
        self.values.resize(vectors.len() * order, Lanes::zero());
        for per_sample in [&mut self.shares, &mut self.distances, &mut self.weights] {
            per_sample.resize(vectors.len(), Lanes::zero());
        }
        let (centre, inverse_scale) = (&pilot.centre()[..order], &pilot.inverse_scale()[..order]);
        let problems = &problems[..L::PROBLEMS];
        let drops_zeros = plan.drops_zero_samples();
        let mut buffers: [Vec<f64>; MAX_PROBLEMS] = Default::default();
        vectorized!(L, {
            let (zero, one) = (Vector::<L>::zero(), Vector::<L>::one());
            let mut tally = Tally::<Vector<L>>::zero();
            let blocks = self.values.chunks_mut(DEPTH * order).zip(self.shares.chunks_mut(DEPTH));
            for (block, (values, shares)) in blocks.enumerate() {
                let first = (vectors.start + block * DEPTH) * L::SPAN;
                let mut sources: [(&[f64], Option<&[f64]>); MAX_PROBLEMS] = Default::default();
                for ((source, rows), buffer) in sources.iter_mut().zip(problems).zip(&mut buffers) {
                    let range =
                        first.min(rows.count)..rows.count.min(first + shares.len() * L::SPAN);
                    *source = (
                        rows.read(range.clone(), buffer),
                        rows.weights.map(|weights| &weights[range]),
                    );
                }
                for (vector, (values, share)) in
                    values.chunks_exact_mut(order).zip(shares).enumerate()
                {
                    let mut rows = [&pilot.blank_row()[..order]; MAX_PROBLEMS];
                    let weight = Vector::<L>::from_fn(
                        #[inline(always)]
                        |lane| {
                            let (source, weights) = sources[lane % L::PROBLEMS];
                            let sample = vector * L::SPAN + lane / L::PROBLEMS;
                            let Some(row) = source.get(sample * order..(sample + 1) * order) else {
                                return 0.0;
                            };
                            rows[lane] = row;
                            weights.map_or(1.0, |weights| weights[sample])
                        },
                    );
                    let mut size = zero;
                    for (j, value) in values.iter_mut().enumerate() {
                        let raw = Vector::<L>::from_fn(|lane| rows[lane][j]);
                        let standard = (raw - L::spread(centre[j])) * L::spread(inverse_scale[j]);
                        *value = weight.if_positive(standard, zero);
                        size = size + value.abs();
                    }
                    *share = if drops_zeros { size.if_positive(weight, zero) } else { weight };
                    tally.weight = tally.weight + *share;
                    tally.offered = tally.offered + weight.if_positive(one, zero);
                    tally.used = tally.used + share.if_positive(one, zero);
                    tally.probe = tally.probe.add_product(size, zero);
                }
            }
            self.tally = Tally {
                weight: L::fold(tally.weight),
                offered: L::fold(tally.offered),
                used: L::fold(tally.used),
                probe: L::fold(tally.probe),
            };
        })
    }

    #[inline(always)]
    fn normalise(&mut self, total_weight: L::Entry, order: usize, keep_narrow: bool) {
        let factor = L::spread(total_weight.recip());
        for share in &mut self.shares {
            *share = *share * factor;
        }
        let pairs = if keep_narrow { self.shares.len().div_ceil(2) } else { 0 };
        self.narrow_values.resize(pairs * order, Lanes::zero());
        self.narrow_shares.resize(pairs, Lanes::zero());
        narrow_rows::<L>(&self.values, order, &mut self.narrow_values);
        narrow_rows::<L>(&self.shares, 1, &mut self.narrow_shares);
    }
}

/// Rounds each pair of rows of `width` vectors into one. An odd last row is paired with zeros.
pub fn narrow_rows<L: Layout>(wide: &[Vector<L>], width: usize, narrow: &mut [Narrow<L::Isa>]) {
    vectorized!(L, {
        for (pair, narrow) in wide.chunks(2 * width).zip(narrow.chunks_exact_mut(width)) {
            let (low, high) = pair.split_at(width);
            for (j, (narrow, &low)) in narrow.iter_mut().zip(low).enumerate() {
                *narrow =
                    Narrow::from_halves(low, if j < high.len() { high[j] } else { Lanes::zero() });
            }
        }
    })
}
