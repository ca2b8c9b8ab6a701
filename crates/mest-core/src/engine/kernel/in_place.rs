//! A sweep over rows where they lie. Each block is loaded, used and forgotten, so no copy of them is held.

use std::ops::Range;

use rayon::prelude::*;

use super::loading::{LoadSums, load};
use super::quantile::{SHARE_ROUNDING, first_past};
use super::standardiser::Standardiser;
use super::sweep::{Pass, Sums, Worker};
use super::tiles::DEPTH;
use super::working_copy::Census;
use crate::data::samples::RealRows;
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector, vectorized};

/// The units that threads share. They depend on the number of rows alone.
const CHUNKS: usize = 32;
/// In a block, which stays in the first caches from its loading to its use.
const BLOCK_VALUES: usize = 1 << 12;
/// But a source that is band after band is read in runs of at least this many rows.
const FEWEST_BLOCK_ROWS: usize = 256;

/// What to keep of a pass, beside its sums.
#[derive(Default)]
pub struct Kept<'a> {
    /// Each row's squared distance, and its φ(t) times its own weight.
    pub rows: Option<[&'a mut [f64]; 2]>,
    /// Distances between which their median should lie.
    pub bracket: Option<[f64; 2]>,
}

pub struct Swept<L: Layout> {
    pub sums: Sums<L>,
    loaded: LoadSums<L::Entry>,
    /// The weight of the rows below the bracket, and the distances and weights of those within it.
    below: f64,
    within: Vec<(f64, f64)>,
}

impl<L: Layout> Swept<L> {
    pub fn census(&self, rows: &RealRows) -> Census {
        Census::of(rows, &self.loaded, 0)
    }

    pub fn total_weight(&self) -> f64 {
        self.loaded.weight.lane(0)
    }

    /// Unless it is outside the bracket.
    pub fn median(&mut self, is_weighted: bool) -> Option<f64> {
        let weights = [-1.0, 1.0]
            .map(|side| (0.5 + side * SHARE_ROUNDING) * self.total_weight() - self.below);
        let (within, order) =
            (&mut self.within, |a: &(f64, f64), b: &(f64, f64)| a.0.total_cmp(&b.0));
        if is_weighted {
            within.sort_unstable_by(order);
        }
        let [low, high] = weights.map(|weight| match weight as usize {
            _ if weight < 0.0 => None,
            _ if is_weighted => first_past(within, weight),
            rank => (rank < within.len()).then(|| within.select_nth_unstable_by(rank, order).1.0),
        });
        Some(low?.midpoint(high?))
    }
}

/// For one problem, whose sums are means as those of a working copy are.
pub fn sweep<L: Layout>(
    rows: &RealRows,
    (standardiser, plan): (&Standardiser<L>, &Plan),
    pass: Pass<L>,
    Kept { rows: outputs, bracket }: Kept,
) -> Swept<L> {
    let block =
        (BLOCK_VALUES / rows.width).max(FEWEST_BLOCK_ROWS).next_multiple_of(DEPTH * L::SPAN);
    let length = rows.count.div_ceil(CHUNKS).next_multiple_of(block);
    let mut outputs = outputs.map(|own| own.map(|values| values.chunks_mut(length)));
    let mut next = || {
        outputs.as_mut().map(|own| own.each_mut().map(|chunks| chunks.next().unwrap_or_default()))
    };
    let firsts = (0..rows.count).step_by(length);
    let chunks =
        Vec::from_iter(firsts.map(|first| (first..rows.count.min(first + length), next())));
    let chunk = Chunk { rows, standardiser, plan, pass, block, bracket };
    let run = |(range, outputs)| chunk.run(range, outputs);
    let parts: Vec<_> = match plan.parallel {
        true => chunks.into_par_iter().map(run).collect(),
        false => chunks.into_iter().map(run).collect(),
    };
    let add = |mut total: Swept<L>, mut part: Swept<L>| {
        vectorized!(L, total.sums.add(&part.sums));
        total.within.append(&mut part.within);
        Swept {
            loaded: LoadSums::sum::<L>([total.loaded, part.loaded]),
            below: total.below + part.below,
            ..total
        }
    };
    let mut swept = parts.into_iter().reduce(add).expect("there are rows");
    vectorized!(L, {
        let (share, totals) = (swept.loaded.weight.recip(), &mut swept.sums.totals);
        for total in [&mut totals.location_weight, &mut totals.level, &mut totals.slope] {
            *total = *total * share;
        }
        for moment in swept.sums.moments.vectors_mut() {
            *moment = *moment * L::spread(share);
        }
    });
    swept
}

struct Chunk<'a, L: Layout> {
    rows: &'a RealRows<'a>,
    standardiser: &'a Standardiser<L>,
    plan: &'a Plan,
    pass: Pass<'a, L>,
    block: usize,
    bracket: Option<[f64; 2]>,
}

impl<L: Layout> Chunk<'_, L> {
    fn run(&self, range: Range<usize>, mut outputs: Option<[&mut [f64]; 2]>) -> Swept<L> {
        let (order, vectors) = (self.rows.width, self.block / L::SPAN);
        let [mut values, mut shares, mut distances, mut weights] =
            [order, 1, 1, 1].map(|width| vec![Vector::<L>::zero(); vectors * width]);
        let (mut worker, mut buffer) = (Worker::new(), Vec::new());
        let mut swept = Swept {
            sums: Sums::zeros(order),
            loaded: LoadSums::sum::<L>([]),
            below: 0.0,
            within: Vec::new(),
        };
        for first in range.clone().step_by(self.block) {
            let block = first..range.end.min(first + self.block);
            let (count, used) = (block.len(), block.len().div_ceil(L::SPAN));
            let mut own = RealRows::of_slice(self.rows.read(block.clone(), &mut buffer), order);
            own.weights = self.rows.weights.map(|all| &all[block]);
            let loaded = load(
                &[&own],
                0,
                self.standardiser,
                self.plan,
                &mut values[..used * order],
                &mut shares[..used],
            );
            swept.loaded = LoadSums::sum::<L>([swept.loaded, loaded]);
            let upcoming = bytemuck::pod_align_to(self.rows.lying_from(first + count)).1;
            worker.add(
                [&values, &shares, upcoming],
                [&mut distances[..used], &mut weights[..used]],
                self.pass,
                &mut swept.sums,
            );
            let [distances, weights, shares] = [&distances, &weights, &shares]
                .map(|own| &bytemuck::cast_slice::<_, f64>(own)[..count]);
            for (output, found) in outputs.iter_mut().flatten().zip([distances, weights]) {
                output[first - range.start..][..count].copy_from_slice(found);
            }
            if let Some(bracket) = self.bracket {
                swept.sort_out(distances, shares, bracket);
            }
        }
        swept
    }
}

impl<L: Layout> Swept<L> {
    /// Without a branch, since the side of a row is anyone's guess.
    fn sort_out(&mut self, distances: &[f64], weights: &[f64], [low, high]: [f64; 2]) {
        let (mut kept, mut below) = (self.within.len(), [0.0; 4]);
        self.within.resize(kept + distances.len(), (0.0, 0.0));
        for (at, (&distance, &weight)) in distances.iter().zip(weights).enumerate() {
            below[at % 4] += f64::from_bits(weight.to_bits() * u64::from(distance < low));
            self.within[kept] = (distance, weight);
            kept += usize::from((distance >= low) & (distance <= high) & (weight > 0.0));
        }
        self.within.truncate(kept);
        self.below += below.iter().sum::<f64>();
    }
}
