//! Order statistics of each problem's samples.

use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Vector, vectorized};
use crate::memory::Buffer;

/// Shares that differ by less than this are equal but for rounding.
pub const SHARE_ROUNDING: f64 = 1e-11;

/// Batcher's odd–even merge sort, which sorts every lane at once.
#[derive(Default)]
struct SortingNetwork {
    length: usize,
    exchanges: Vec<[u16; 2]>,
}

impl SortingNetwork {
    pub fn new(length: usize) -> Self {
        let mut exchanges = Vec::with_capacity(4 * length);
        for run in (0..usize::BITS).map(|power| 1 << power).take_while(|&run| run < length) {
            for gap in (0..=run.ilog2()).rev().map(|power| 1 << power) {
                let lows = (0..length - gap).filter(|&low| is_exchanged(low, run, gap));
                exchanges.extend(lows.map(|low| [low as u16, (low + gap) as u16]));
            }
        }
        Self { length, exchanges }
    }

    #[inline(always)]
    pub fn sort<V: Lanes>(&self, values: &mut [V]) {
        for &[low, high] in &self.exchanges {
            let (a, b) = (values[usize::from(low)], values[usize::from(high)]);
            (values[usize::from(low)], values[usize::from(high)]) = (a.min(b), a.max(b));
        }
    }
}

/// Whether Batcher's network compares `low` with the element `gap` further on, while it merges
/// sorted runs of length `run`.
#[inline(always)]
pub fn is_exchanged(low: usize, run: usize, gap: usize) -> bool {
    (low & gap == 0) == (gap == run) && (low ^ (low + gap)) < 2 * run
}

/// Finds quantiles. Where a quantile falls between two samples, it is their midpoint.
pub struct Quantiles<L: Layout> {
    /// The samples, with infinity for those that are absent.
    values: Buffer<Vector<L>>,
    network: SortingNetwork,
    /// One problem's values with their shares.
    pairs: Vec<(f64, f64)>,
}

impl<L: Layout> Quantiles<L> {
    pub fn new() -> Self {
        Self { values: Buffer::new(), network: SortingNetwork::default(), pairs: Vec::new() }
    }

    /// Takes the values of the samples that have a share, or their distances from a `centre`.
    pub fn fill<'a>(
        &mut self,
        shares: &[Vector<L>],
        values: impl Iterator<Item = &'a Vector<L>>,
        centre: Option<L::Entry>,
    ) {
        self.values.set_length(shares.len());
        vectorized!(L, {
            let absent = Vector::<L>::splat(f64::INFINITY);
            for ((slot, share), &value) in self.values.iter_mut().zip(shares).zip(values) {
                let value = if let Some(centre) = centre {
                    (value - L::spread(centre)).abs()
                } else {
                    value
                };
                *slot = share.if_positive(value.min(absent), absent);
            }
        })
    }

    /// For `counts` samples of equal weight. Reorders the values.
    pub fn unweighted(&mut self, fraction: L::Entry, counts: L::Entry) -> L::Entry {
        let ranks = |lane| {
            let (fraction, count) = (fraction.lane(lane), counts.lane(lane));
            let rank = |fraction: f64| {
                ((fraction * count) as usize).min((count as usize).saturating_sub(1))
            };
            (rank(fraction - SHARE_ROUNDING), rank(fraction + SHARE_ROUNDING))
        };
        if L::PROBLEMS == 1 {
            let (low, high) = ranks(0);
            let values: &mut [f64] = bytemuck::cast_slice_mut(&mut self.values);
            let (below, &mut upper, _) = values.select_nth_unstable_by(high, f64::total_cmp);
            let lower =
                if low == high { upper } else { below.iter().copied().fold(f64::MIN, f64::max) };
            return L::Entry::uniform(0.5 * (lower + upper));
        }
        if self.network.length != self.values.len() {
            self.network = SortingNetwork::new(self.values.len());
        }
        vectorized!(L, {
            let values = &mut *self.values;
            self.network.sort(values);
            L::Entry::from_fn(|lane| {
                let (low, high) = ranks(lane);
                0.5 * (values[low].lane(lane) + values[high].lane(lane))
            })
        })
    }

    /// For one problem, whose `shares` add up to one.
    pub fn weighted(&mut self, lane: usize, fraction: f64, shares: &[L::Entry]) -> f64 {
        let values = L::entries(&self.values).iter().map(|value| value.lane(lane));
        let shares = shares.iter().map(|share| share.lane(lane));
        let samples = &mut self.pairs;
        samples.clear();
        samples.reserve(shares.len());
        samples.extend(values.zip(shares).filter(|&(_, share)| share > 0.0));
        samples.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let last = samples.last().map_or(f64::NAN, |own| own.0);
        let [low, high] = [-SHARE_ROUNDING, SHARE_ROUNDING]
            .map(|side| first_past(samples, fraction + side).unwrap_or(last));
        low.midpoint(high)
    }
}

/// The value at which `sorted` values' weights add up to more than `weight`.
pub fn first_past(sorted: &[(f64, f64)], weight: f64) -> Option<f64> {
    let mut below = 0.0;
    let found = sorted.iter().find(|(_, own)| {
        below += own;
        below > weight
    });
    found.map(|own| own.0)
}

#[cfg(test)]
mod tests {
    use super::SortingNetwork;

    #[test]
    fn the_network_sorts_every_length() {
        for length in 0..140 {
            let mut values: Vec<f64> =
                (0..length).map(|i| ((i * i * 7919 + 13 * i) % 101) as f64).collect();
            let mut expected = values.clone();
            expected.sort_by(f64::total_cmp);
            SortingNetwork::new(length).sort(&mut values);
            assert_eq!(values, expected);
        }
    }
}
