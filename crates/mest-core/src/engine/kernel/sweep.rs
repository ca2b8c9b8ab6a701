//! One pass over the samples: whiten, weigh and accumulate, fused block by block.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::loading::narrow_rows;
use super::matrix::Matrix;
use super::tiles::{self, DEPTH};
use super::weighting::{Totals, Weighting};
use super::working_copy::WorkingCopy;
use crate::engine::simd::lanes::{Lanes, Narrow};
use crate::engine::simd::layout::{Double, Layout, Precision, Single, Vector, vectorized};

/// Sweeps over more than this wait for memory, unless they fetch ahead.
const CACHED_BYTES: usize = 4 << 20;

/// What a pass computes.
#[derive(Clone, Copy)]
pub struct Pass<'a, L: Layout> {
    /// Whitens the samples.
    pub map: &'a Matrix<L>,
    /// Without a weighting, the pass stops at the distances.
    pub weighting: Option<&'a Weighting<'a, L::Entry>>,
    pub located: bool,
    /// In `f32`, which leaves the stored distances and weights as they were.
    pub narrow: bool,
}

/// The weighted moments of the whitened samples.
pub struct Sums<L: Layout> {
    pub moments: Matrix<L>,
    pub totals: Totals<L::Entry>,
}

pub struct Sweeper<L: Layout> {
    /// The result, and then the partial sums of all later chunks.
    sums: Vec<Sums<L>>,
    workers: Vec<Worker<L>>,
    order: usize,
}

pub struct Worker<L: Layout> {
    double: Scratch<L, Double>,
    single: Scratch<L, Single>,
    narrowed: Vec<Narrow<L::Isa>>,
}

struct Scratch<L: Layout, P: Precision<L>> {
    map: Vec<P::Coefficient>,
    /// The location's weights, the weighted strip, and then the whitened strips.
    vectors: Vec<P::Vector>,
}

/// The consecutive chunks that one thread takes.
struct Portion<'a, L: Layout> {
    /// The first vector of samples.
    first: usize,
    distances: &'a mut [Vector<L>],
    weights: &'a mut [Vector<L>],
    /// One for each chunk.
    sums: &'a mut [Sums<L>],
}

/// What all threads read.
#[derive(Clone, Copy)]
struct Inputs<'a, L: Layout> {
    wide: [&'a [Vector<L>]; 2],
    narrow: [&'a [Narrow<L::Isa>]; 2],
    chunk: usize,
}

impl<'a, L: Layout> Inputs<'a, L> {
    /// The `f64` samples from this vector on, unless all of them fit the cache.
    #[inline(always)]
    fn uncached(&self, first: usize) -> &'a [Vector<L>] {
        let values = self.wide[0];
        values.get(first..).filter(|_| size_of_val(values) > CACHED_BYTES).unwrap_or_default()
    }
}

/// Samples in the precision of a pass, and where their results go.
struct Run<'a, L: Layout, V> {
    values: &'a [V],
    /// The samples from the second block on, if they are not in the cache.
    upcoming: &'a [Vector<L>],
    shares: &'a [V],
    distances: &'a mut [V],
    weights: &'a mut [V],
}

impl<L: Layout> Sums<L> {
    pub fn zeros(order: usize) -> Self {
        Self { moments: Matrix::zeros(order), totals: Totals::zero() }
    }

    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        self.totals.add(other.totals);
        for (total, &part) in self.moments.vectors_mut().iter_mut().zip(other.moments.vectors()) {
            *total = *total + part;
        }
    }
}

impl<L: Layout> Sweeper<L> {
    pub fn new(order: usize) -> Self {
        Self { sums: Vec::new(), workers: Vec::new(), order }
    }

    /// The result of the last pass that had a weighting.
    #[inline(always)]
    pub fn sums(&mut self) -> &mut Sums<L> {
        &mut self.sums[0]
    }

    /// Takes the result of a pass that was made elsewhere.
    pub fn exchange(&mut self, sums: &mut Sums<L>) {
        if self.sums.is_empty() {
            self.sums.push(Sums::zeros(self.order));
        }
        std::mem::swap(self.sums(), sums);
    }

    pub fn run(&mut self, data: &mut WorkingCopy<L>, pass: Pass<L>) {
        let WorkingCopy {
            values,
            shares,
            narrow_values,
            narrow_shares,
            distances,
            weights,
            chunk,
            threads,
            ..
        } = data;
        let inputs = Inputs {
            wide: [values, shares],
            narrow: [narrow_values, narrow_shares],
            chunk: *chunk,
        };
        let (order, chunks) =
            (self.order, if *chunk == shares.len() { 1 } else { shares.len().div_ceil(*chunk) });
        if (self.sums.len(), self.workers.len()) != (chunks, *threads) {
            self.sums.resize_with(chunks, || Sums::zeros(order));
            self.workers.resize_with(*threads, Worker::new);
        }
        if *threads == 1 {
            self.workers[0].run(
                inputs,
                Portion { first: 0, distances, weights, sums: &mut self.sums },
                pass,
            );
        } else {
            // The last chunk may be short, so each portion ends at the edge that is nearest to its share.
            let (total, mut first) = (distances.len(), 0);
            let (mut distances, mut weights, mut sums) =
                (&mut distances[..], &mut weights[..], &mut self.sums[..]);
            let portion = |thread: usize| {
                let edge = (thread * total / *threads + *chunk / 2) / *chunk * *chunk;
                let length = if thread == *threads { total } else { edge.min(total) } - first;
                first += length;
                Portion {
                    first: first - length,
                    distances: distances.split_off_mut(..length).unwrap_or_default(),
                    weights: weights.split_off_mut(..length).unwrap_or_default(),
                    sums: sums.split_off_mut(..length.div_ceil(*chunk)).unwrap_or_default(),
                }
            };
            let portions = Vec::from_iter((1..=*threads).map(portion));
            (&mut self.workers, portions)
                .into_par_iter()
                .for_each(|(worker, own)| worker.run(inputs, own, pass));
        }
        if let [total, partials @ ..] = &mut self.sums[..]
            && !partials.is_empty()
        {
            // In a fixed order, so that the thread count changes no bit.
            vectorized!(L, {
                for partial in partials {
                    total.add(partial);
                }
            })
        }
    }
}

impl<L: Layout> Worker<L> {
    pub fn new() -> Self {
        Self { double: Scratch::new(), single: Scratch::new(), narrowed: Vec::new() }
    }

    #[inline(always)]
    fn run(&mut self, inputs: Inputs<L>, portion: Portion<L>, pass: Pass<L>) {
        // A tile needs its accumulators and its operands in registers.
        if const { L::Isa::REGISTER_COUNT >= 32 } {
            self.run_in_strips::<4>(inputs, portion, pass);
        } else {
            self.run_in_strips::<3>(inputs, portion, pass);
        }
    }

    /// Adds samples that are no part of a working copy to the `sums`, in `f64`. All calls are of one pass.
    /// Meanwhile it fetches the `upcoming` ones.
    pub fn add(
        &mut self,
        [values, shares, upcoming]: [&[Vector<L>]; 3],
        [distances, weights]: [&mut [Vector<L>]; 2],
        pass: Pass<L>,
        sums: &mut Sums<L>,
    ) {
        let (run, scratch) =
            (Run { values, upcoming, shares, distances, weights }, &mut self.double);
        let is_new = scratch.map.is_empty();
        if const { L::Isa::REGISTER_COUNT >= 32 } {
            vectorized!(L, is_new.then(|| scratch.prepare::<4>(pass.map)));
            scratch.run::<4>(run, pass, sums);
        } else {
            vectorized!(L, is_new.then(|| scratch.prepare::<3>(pass.map)));
            scratch.run::<3>(run, pass, sums);
        }
    }

    #[inline(always)]
    fn run_in_strips<const R: usize>(
        &mut self,
        inputs: Inputs<L>,
        portion: Portion<L>,
        pass: Pass<L>,
    ) {
        vectorized!(L, {
            if pass.narrow {
                self.single.prepare::<R>(pass.map);
            } else {
                self.double.prepare::<R>(pass.map);
            }
            let (order, [values, shares]) = (pass.map.order(), inputs.wide);
            for (index, sums) in portion.sums.iter_mut().enumerate() {
                sums.moments.clear_upper();
                sums.totals = Totals::zero();
                let own =
                    index * inputs.chunk..portion.distances.len().min((index + 1) * inputs.chunk);
                let first = portion.first + own.start;
                if pass.narrow {
                    self.run_narrow::<R>(inputs, first..first + own.len(), pass, sums);
                } else {
                    let (distances, weights) =
                        (&mut portion.distances[own.clone()], &mut portion.weights[own]);
                    let run = Run {
                        values: &values[first * order..],
                        upcoming: inputs.uncached((first + DEPTH) * order),
                        shares: &shares[first..],
                        distances,
                        weights,
                    };
                    self.double.run::<R>(run, pass, sums);
                }
            }
        })
    }

    #[inline(always)]
    fn run_narrow<const R: usize>(
        &mut self,
        inputs: Inputs<L>,
        vectors: Range<usize>,
        pass: Pass<L>,
        sums: &mut Sums<L>,
    ) {
        let (order, [values, shares]) = (pass.map.order(), inputs.narrow);
        self.narrowed.resize(DEPTH * if shares.is_empty() { order + 3 } else { 2 }, Lanes::zero());
        for start in vectors.clone().step_by(2 * DEPTH) {
            let block = start..vectors.end.min(start + 2 * DEPTH);
            let (distances, rest) = self.narrowed.split_at_mut(DEPTH);
            let (weights, rest) = rest.split_at_mut(DEPTH);
            let (values, shares) = if shares.is_empty() {
                let (shares, values) = rest.split_at_mut(DEPTH);
                narrow_rows::<L>(
                    &inputs.wide[0][block.start * order..block.end * order],
                    order,
                    values,
                );
                narrow_rows::<L>(&inputs.wide[1][block.clone()], 1, shares);
                (&*values, &*shares)
            } else {
                (&values[start / 2 * order..], &shares[start / 2..])
            };
            let depth = block.len().div_ceil(2);
            let run = Run {
                values,
                upcoming: inputs.uncached(block.end * order),
                shares,
                distances: &mut distances[..depth],
                weights: &mut weights[..depth],
            };
            self.single.run::<R>(run, pass, sums);
        }
    }
}

impl<L: Layout, P: Precision<L>> Scratch<L, P> {
    fn new() -> Self {
        Self { map: Vec::new(), vectors: Vec::new() }
    }

    #[inline(always)]
    fn prepare<const R: usize>(&mut self, map: &Matrix<L>) {
        if self.map.is_empty() {
            let columns: usize =
                tiles::strips(map.order(), R).map(|(first, height)| 1 + first + height).sum();
            self.map = vec![Lanes::zero(); columns * R];
            self.vectors = vec![Lanes::zero(); DEPTH * (1 + R + map.order().next_multiple_of(R))];
        }
        tiles::pack::<L, P, R>(map, self.map.as_chunks_mut().0);
    }

    fn run<const R: usize>(&mut self, run: Run<L, P::Vector>, pass: Pass<L>, sums: &mut Sums<L>) {
        match pass.map.order() % R {
            1 => self.run_with_head::<R, 1>(run, pass, sums),
            2 => self.run_with_head::<R, 2>(run, pass, sums),
            3 => self.run_with_head::<R, 3>(run, pass, sums),
            _ => self.run_with_head::<R, R>(run, pass, sums),
        }
    }

    fn run_with_head<const R: usize, const HEAD: usize>(
        &mut self,
        run: Run<L, P::Vector>,
        pass: Pass<L>,
        sums: &mut Sums<L>,
    ) {
        let order = pass.map.order();
        let map = self.map.as_chunks::<R>().0;
        let (location_weights, strips) = self.vectors.split_at_mut(DEPTH);
        let strips = strips.as_chunks_mut::<R>().0.as_chunks_mut::<DEPTH>().0;
        let (weighted, whitened) = strips.split_first_mut().expect("prepared with a spare strip");
        let outputs = run.distances.chunks_mut(DEPTH).zip(run.weights.chunks_mut(DEPTH));
        for (block, (distances, weights)) in outputs.enumerate() {
            let values = &run.values[block * DEPTH * order..];
            vectorized!(L, tiles::whiten::<L, P, R, HEAD>(order, map, values, whitened, distances));
            let Some(weighting) = pass.weighting else { continue };
            let shares = &run.shares[block * DEPTH..];
            weigh::<L, P>(
                weighting,
                pass.located,
                [distances, shares],
                [weights, location_weights],
                &mut sums.totals,
            );
            let length = DEPTH * order * (P::Vector::COUNT / Vector::<L>::COUNT);
            let upcoming = run.upcoming.get(block * length..).unwrap_or_default();
            let located = pass.located.then_some(&location_weights[..weights.len()]);
            vectorized!(
                L,
                tiles::accumulate::<L, P, R, HEAD>(
                    whitened,
                    weights,
                    located,
                    weighted,
                    &mut sums.moments,
                    &upcoming[..length.min(upcoming.len())]
                )
            );
        }
    }
}

/// Apart from the tiles, so that the weightings are compiled once for all their sizes.
pub fn weigh<L: Layout, P: Precision<L>>(
    weighting: &Weighting<L::Entry>,
    located: bool,
    [distances, shares]: [&[P::Vector]; 2],
    [weights, location_weights]: [&mut [P::Vector]; 2],
    totals: &mut Totals<L::Entry>,
) {
    vectorized!(
        L,
        totals.add(weighting.weigh::<L, P>(located, distances, shares, weights, location_weights))
    )
}
