//! Takes MCD's subsets to local optima by exchanges of single rows, from seeded random starts.
//!
//! Concentration steps stall on small tables, since a row inside the subset has pulled the ellipsoid
//! towards itself. An exchange allows for that. Each start is a few random rows, which grow into a
//! subset by taking the nearest row, again and again. It exchanges rows until none helps, grows past
//! its size and shrinks back to get out of a local optimum, and exchanges again.

use std::ops::Range;

use crate::engine::kernel::exchange::{Move, Subsets};
use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::{Isa, Lanes, Wide};
use crate::estimator::search_effort::STARTS_IN_ROUND;

/// A start grows past its size by this share of the rows outside it.
const EXCURSION: f64 = 1.0 / 3.0;
/// A smaller fall of the log-determinant is rounding.
const LEAST_GAIN: f64 = 1e-6;

pub struct Climber<S: Isa> {
    pub subsets: Subsets<S>,
    /// The rows of the best subset so far.
    pub best: Vec<usize>,
    best_ln_det: f64,
}

impl<S: Isa> Climber<S> {
    pub fn new(subsets: Subsets<S>) -> Self {
        Self { subsets, best: Vec::new(), best_ln_det: f64::INFINITY }
    }

    pub fn clear(&mut self, room: usize) {
        self.subsets.clear(room);
        self.best.clear();
        self.best.reserve(room);
        self.best_ln_det = f64::INFINITY;
    }

    /// Climbs to subsets of `size` rows. An `elemental` one has the fewest that span every direction.
    pub fn run_rounds(&mut self, rounds: Range<usize>, elemental: usize, size: usize) {
        let (count, all) = (self.subsets.len(), Flags::all(true));
        let excursion = ((EXCURSION * (count - size) as f64) as usize).max(2).min(count - size);
        let starts = rounds.start * STARTS_IN_ROUND..rounds.end * STARTS_IN_ROUND;
        for first in starts.step_by(Wide::<S>::COUNT) {
            self.subsets.start(-1.0, 0.0);
            for held in 0..size {
                for (lane, start) in (first..first + Wide::<S>::COUNT).enumerate() {
                    // Elemental starts miss clusters most often, and larger ones vary more on few rows.
                    let random = if start % 2 == 0 { elemental } else { elemental.midpoint(size) };
                    if held < random {
                        let drawn = (uniform(start, held) * count as f64) as usize;
                        let mut onwards = (drawn..count).chain(0..drawn);
                        let row = onwards.find(|&row| !self.subsets.holds(lane, row));
                        self.subsets.choice.elements_mut()[lane] = row.unwrap_or(drawn) as f64;
                    }
                }
                self.subsets.make(Move::Add, all, Move::Add);
            }
            self.exchange();
            self.make_excursion(|_| excursion);
            self.exchange();
        }
    }

    /// From the rows within `edge`, by excursions of up to an elemental subset's size.
    pub fn refine(&mut self, edge: f64, elemental: usize, size: usize) {
        let spare = self.subsets.len() - size;
        for first in (0..STARTS_IN_ROUND).step_by(Wide::<S>::COUNT) {
            self.subsets.start(edge, size as f64);
            let length = |lane: usize| (elemental * (first + lane)).div_ceil(STARTS_IN_ROUND);
            self.make_excursion(|lane| length(lane).min(spare));
            self.exchange();
        }
    }

    /// Adds the nearest row so many times, and then drops the farthest as often.
    fn make_excursion(&mut self, length: impl Fn(usize) -> usize) {
        let lengths = Wide::<S>::from_fn(|lane| length(lane) as f64);
        let longest = lengths.elements().iter().copied().fold(0.0, f64::max) as usize;
        for (now, after) in [(Move::Add, Move::Drop), (Move::Drop, Move::Add)] {
            for made in 0..longest {
                let active = Flags::from_fn(|lane| (made as f64) < lengths.lane(lane));
                self.subsets.make(now, active, if made + 1 < longest { now } else { after });
            }
        }
    }

    /// Adds the nearest row and drops the farthest, for as long as that lowers the determinant.
    fn exchange(&mut self) {
        let mut active = Flags::all(true);
        for _ in 0..self.subsets.len() {
            let (added, before) = (self.subsets.choice, self.subsets.ln_det);
            self.subsets.make(Move::Add, active, Move::Drop);
            let dropped = self.subsets.choice;
            self.subsets.make(Move::Drop, active, Move::Add);
            active = Flags::from_fn(|lane| {
                active.get(lane)
                    && added.lane(lane) != dropped.lane(lane)
                    && self.subsets.ln_det.lane(lane) < before.lane(lane) - LEAST_GAIN
            });
            if !active.any() {
                break;
            }
        }
        for (lane, &ln_det) in self.subsets.ln_det.elements().iter().enumerate() {
            if ln_det < self.best_ln_det - LEAST_GAIN {
                self.best_ln_det = ln_det;
                self.best.clear();
                self.best
                    .extend((0..self.subsets.len()).filter(|&row| self.subsets.holds(lane, row)));
            }
        }
    }
}

/// A number from 0 to 1 that depends on its arguments alone: SplitMix64's mixing function.
pub fn uniform(stream: usize, draw: usize) -> f64 {
    let mut bits = ((stream as u64) << 32 | draw as u64).wrapping_add(1);
    bits = bits.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) >> 11) as f64 / (1_u64 << 53) as f64
}
