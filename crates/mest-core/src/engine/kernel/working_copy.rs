//! The one copy of the samples that a fit holds: standardised, and laid out for the kernels.

use rayon::prelude::*;

use super::loading::{LoadSums, load, narrow_rows};
use super::quantile::Quantiles;
use super::standardiser::Standardiser;
use super::tiles::DEPTH;
use crate::data::samples::RealRows;
use crate::data::spread::equivalent_size;
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::{Lanes, Narrow};
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, Vector, vectorized};
use crate::memory::Buffer;

/// Chunks are the units that threads share, so they depend on the problem's shape alone.
const MAX_CHUNKS: usize = 32;
/// Vector operations that make a chunk worth another thread's waking up.
const CHUNK_WORK: usize = 100_000;
/// Up to this many values also keep an `f32` copy. Larger problems round each block as they go,
/// which pays from this order on.
const NARROW_COPY_LIMIT: usize = 1 << 17;
const LEAST_ORDER_TO_ROUND_BLOCKS: usize = 12;

/// Absent samples are zero, and so are their shares.
pub struct WorkingCopy<L: Layout> {
    pub values: Buffer<Vector<L>>,
    /// Each sample's share of its problem's total weight.
    pub shares: Buffer<Vector<L>>,
    pub narrow_values: Buffer<Narrow<L::Isa>>,
    pub narrow_shares: Buffer<Narrow<L::Isa>>,
    /// From the last pass in `f64`.
    pub distances: Buffer<Vector<L>>,
    /// φ(t) times the share, from the last sweep in `f64`.
    pub weights: Buffer<Vector<L>>,
    /// Vectors of samples in a chunk.
    pub chunk: usize,
    pub threads: usize,
    pub suits_narrow: bool,
    pub standardiser: Standardiser<L>,
    pub census: [Census; MAX_PROBLEMS],
    quantiles: Quantiles<L>,
}

/// What one problem turned out to hold.
#[derive(Clone, Copy, Default)]
pub struct Census {
    /// Samples of positive weight.
    pub used: usize,
    /// The sample size for small-sample constants. Whole-number weights count as repetitions, and
    /// others as the equal ones that they are worth.
    pub effective: usize,
    /// Samples left out for lying exactly at a known location.
    pub zero_samples: usize,
    pub finite: bool,
    /// Whether the positive weights differ.
    weighted: bool,
}

impl Census {
    #[inline]
    pub fn of<E: Lanes>(rows: &RealRows, sums: &LoadSums<E>, lane: usize) -> Self {
        let used = sums.used.lane(lane) as usize;
        let weights = rows.weights.unwrap_or_default();
        let mut positive = weights.iter().filter(|&&weight| weight > 0.0);
        let repeats = weights.iter().all(|&weight| f64::from(weight as u32) == weight);
        Self {
            used,
            effective: if repeats {
                sums.weight.lane(lane) as usize
            } else {
                equivalent_size(weights).min(used)
            },
            zero_samples: sums.offered.lane(lane) as usize - used,
            finite: sums.probe.lane(lane) == 0.0,
            weighted: positive.next().is_some_and(|first| positive.any(|weight| weight != first)),
        }
    }
}

impl<L: Layout> WorkingCopy<L> {
    pub fn new(order: usize) -> Self {
        Self {
            values: Buffer::new(),
            shares: Buffer::new(),
            narrow_values: Buffer::new(),
            narrow_shares: Buffer::new(),
            distances: Buffer::new(),
            weights: Buffer::new(),
            chunk: 0,
            threads: 1,
            suits_narrow: false,
            standardiser: Standardiser::new(order),
            census: Default::default(),
            quantiles: Quantiles::new(),
        }
    }

    /// Takes one problem for each lane, standardised by the [`Self::standardiser`] as it stands.
    pub fn load(&mut self, problems: &[&RealRows], plan: &Plan) {
        let order = plan.order();
        self.make_room(
            problems.iter().map(|rows| rows.count).max().unwrap_or(0).div_ceil(L::SPAN),
            plan,
        );

        let (chunk, standardiser) = (self.chunk, &self.standardiser);
        let load = |(index, (values, shares))| {
            load(problems, index * chunk, standardiser, plan, values, shares)
        };
        let sums = if self.threads > 1 {
            let chunks =
                self.values.par_chunks_mut(chunk * order).zip(self.shares.par_chunks_mut(chunk));
            LoadSums::sum::<L>(chunks.enumerate().map(load).collect::<Vec<_>>())
        } else {
            LoadSums::sum::<L>(
                self.values
                    .chunks_mut(chunk * order)
                    .zip(self.shares.chunks_mut(chunk))
                    .enumerate()
                    .map(load),
            )
        };
        vectorized!(L, {
            let factor = L::spread(sums.weight.recip());
            for share in &mut *self.shares {
                *share = *share * factor;
            }
        });
        narrow_rows::<L>(&self.values, order, &mut self.narrow_values);
        narrow_rows::<L>(&self.shares, 1, &mut self.narrow_shares);
        for (lane, (census, rows)) in self.census.iter_mut().zip(problems).enumerate() {
            *census = Census::of(rows, &sums, lane);
        }
    }

    fn make_room(&mut self, vectors: usize, plan: &Plan) {
        let order = plan.order();
        (self.chunk, self.threads) = (vectors, 1);
        let worthwhile = (CHUNK_WORK / (order * order + 16)).max(order / 2).max(1);
        if L::PROBLEMS == 1 && vectors >= 2 * worthwhile {
            let chunks = (vectors / worthwhile).min(MAX_CHUNKS) & !1;
            self.chunk = vectors.div_ceil(chunks).next_multiple_of(2 * DEPTH);
            if plan.parallel {
                self.threads = rayon::current_num_threads().min(vectors.div_ceil(self.chunk));
            }
        }
        let is_small = L::PROBLEMS > 1 || vectors * L::SPAN * order <= NARROW_COPY_LIMIT;
        self.suits_narrow =
            plan.starts_narrow() && (is_small || order >= LEAST_ORDER_TO_ROUND_BLOCKS);
        let pairs = if self.suits_narrow && is_small { vectors.div_ceil(2) } else { 0 };
        self.narrow_values.set_length(pairs * order);
        self.narrow_shares.set_length(pairs);
        self.values.set_length(vectors * order);
        for per_sample in [&mut self.shares, &mut self.distances, &mut self.weights] {
            per_sample.set_length(vectors);
        }
    }

    /// A quantile of the stored squared distances.
    pub fn distance_quantile(&mut self, fraction: L::Entry) -> L::Entry {
        self.quantiles.fill(&self.shares, self.distances.iter(), None);
        self.quantile(fraction)
    }

    /// The median of one real variable, or of its absolute deviation from a `centre`.
    pub fn median(&mut self, variable: usize, centre: Option<L::Entry>) -> L::Entry {
        self.quantiles.fill(
            &self.shares,
            self.values[variable..].iter().step_by(self.standardiser.order()),
            centre,
        );
        self.quantile(L::Entry::uniform(0.5))
    }

    /// The share of the samples whose real variables from `first` on have these values.
    pub fn share_at(&self, first: usize, values: &[L::Entry]) -> L::Entry {
        vectorized!(L, {
            let (zero, order) = (Vector::<L>::zero(), self.standardiser.order());
            let mut total = zero;
            for (sample, &share) in self.values.chunks_exact(order).zip(&*self.shares) {
                let mut gap = zero;
                for (&own, &value) in sample[first..].iter().zip(values) {
                    gap = gap + (own - L::spread(value)).abs();
                }
                total = total + gap.if_positive(zero, share);
            }
            L::fold(total)
        })
    }

    fn quantile(&mut self, fraction: L::Entry) -> L::Entry {
        let Self { shares, census, quantiles, .. } = self;
        let mut result = fraction;
        for lane in (0..L::PROBLEMS).filter(|&lane| census[lane].weighted) {
            result.elements_mut()[lane] =
                quantiles.weighted(lane, fraction.lane(lane), L::entries(shares));
        }
        if census[..L::PROBLEMS].iter().all(|census| census.weighted) {
            return result;
        }
        let unweighted =
            quantiles.unweighted(fraction, L::Entry::from_fn(|lane| census[lane].used as f64));
        L::Entry::from_fn(|lane| if census[lane].weighted { result } else { unweighted }.lane(lane))
    }
}
