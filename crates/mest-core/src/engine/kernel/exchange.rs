//! Subsets that gain and lose one row at a time, a different subset in each lane.
//!
//! With S the sum of a subset's products, a row's leverage is a = xᴴS⁻¹x. Adding the row multiplies
//! det S by 1 + a, and dropping it by 1 − a, so the best row to move is known, and a move costs one
//! inner product for each row. A last coordinate of 1 makes det S that of the covariance.

use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::{Isa, Lanes, Wide};

/// Added to S, so that a subset can start empty. The rows are white, so it is far below their
/// products, and it leaves ten digits to the updates.
pub const RIDGE: f64 = 1e-6;
/// The least that a move multiplies the determinant by. Rounding is all that is left below it.
const LEAST_FACTOR: f64 = 1e-12;
/// Rows whose inner products are in flight together. Complex rows have two each, and take half.
const TILE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    /// Of the outside row that is nearest.
    Add,
    /// Of the inside row that is farthest.
    Drop,
}

/// A row's side bounds its leverage, so that one on the wrong side is never chosen.
const OUTSIDE: f64 = f64::MIN;
const INSIDE: f64 = f64::MAX;

pub struct Subsets<S: Isa> {
    rows: Vec<f64>,
    /// The rows again, with each tile column by column.
    tiles: Vec<f64>,
    count: usize,
    width: usize,
    is_complex: bool,
    /// Of S, as a real matrix.
    inverse: Vec<Wide<S>>,
    leverages: Vec<Wide<S>>,
    sides: Vec<Wide<S>>,
    moved: Vec<Wide<S>>,
    /// S⁻¹ times the moved row, and i times that.
    images: Vec<[Wide<S>; 2]>,
    /// Of S, but for a constant.
    pub ln_det: Wide<S>,
    /// The row that the announced move should take.
    pub choice: Wide<S>,
}

impl<S: Isa> Subsets<S> {
    /// For rows of `width` real numbers.
    pub fn new(width: usize, is_complex: bool) -> Self {
        Self {
            rows: Vec::new(),
            tiles: Vec::new(),
            count: 0,
            width,
            is_complex,
            inverse: vec![Lanes::zero(); width * width],
            leverages: Vec::new(),
            sides: Vec::new(),
            moved: vec![Lanes::zero(); width],
            images: vec![[Lanes::zero(); 2]; width],
            ln_det: Lanes::zero(),
            choice: Lanes::zero(),
        }
    }

    /// Forgets the rows, and makes room for this many.
    pub fn clear(&mut self, room: usize) {
        let room = room.next_multiple_of(TILE);
        self.count = 0;
        self.tiles.clear();
        self.tiles.resize(room * self.width, 0.0);
        self.rows.resize(room * self.width, 0.0);
        self.leverages.resize(room, Lanes::zero());
        self.sides.resize(room, Lanes::zero());
    }

    pub fn push(&mut self, row: &[f64]) {
        self.rows[self.count * self.width..][..self.width].copy_from_slice(row);
        let height = if self.is_complex { TILE / 2 } else { TILE };
        let first = self.count / height * height * self.width + self.count % height;
        self.tiles[first..]
            .iter_mut()
            .step_by(height)
            .zip(row)
            .for_each(|(own, value)| *own = *value);
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.rows[row * self.width..][..self.width]
    }

    pub fn holds(&self, lane: usize, row: usize) -> bool {
        self.sides[row].lane(lane) == INSIDE
    }

    /// Starts every lane from the rows whose squared norm is at most `edge`, whose products must
    /// add up to `size` times the identity. It announces an addition.
    pub fn start(&mut self, edge: f64, size: f64) {
        let inverse = (size + RIDGE).recip();
        self.inverse.fill(Lanes::zero());
        self.inverse.iter_mut().step_by(self.width + 1).for_each(|p| *p = Lanes::uniform(inverse));
        // Padding is outside, and too far to be added.
        self.sides[self.count..].fill(Lanes::uniform(OUTSIDE));
        self.leverages[self.count..].fill(Lanes::uniform(f64::MAX));
        let mut nearest = (f64::INFINITY, 0);
        for row in 0..self.count {
            let norm: f64 = self.row(row).iter().map(|value| value * value).sum();
            self.leverages[row] = Lanes::uniform(norm * inverse);
            self.sides[row] = Lanes::uniform(if norm <= edge { INSIDE } else { OUTSIDE });
            if norm > edge && norm < nearest.0 {
                nearest = (norm, row);
            }
        }
        (self.ln_det, self.choice) = (Lanes::zero(), Lanes::uniform(nearest.1 as f64));
    }

    /// Moves the [`Self::choice`] in the `active` lanes, and announces the `next` move.
    pub fn make(&mut self, now: Move, active: Flags<Wide<S>>, next: Move) {
        match (self.is_complex, next == Move::Add) {
            (false, false) => self.make_in::<1, TILE, false>(now, active),
            (false, true) => self.make_in::<1, TILE, true>(now, active),
            (true, false) => self.make_in::<2, { TILE / 2 }, false>(now, active),
            (true, true) => self.make_in::<2, { TILE / 2 }, true>(now, active),
        }
    }

    fn make_in<const PARTS: usize, const ROWS: usize, const ADDS_NEXT: bool>(
        &mut self,
        now: Move,
        active: Flags<Wide<S>>,
    ) {
        S::enable(
            #[inline(always)]
            || {
                let gain = self.update_inverse::<PARTS>(now, active);
                self.update_leverages::<PARTS, ROWS, ADDS_NEXT>(gain);
            },
        )
    }

    /// Sherman and Morrison's formula. Returns the multiple of the images' products that it took off.
    #[inline(always)]
    fn update_inverse<const PARTS: usize>(&mut self, now: Move, active: Flags<Wide<S>>) -> Wide<S> {
        let (width, zero) = (self.width, Wide::<S>::zero());
        let (sign, side) = if now == Move::Add { (1.0, INSIDE) } else { (-1.0, OUTSIDE) };
        for lane in 0..Wide::<S>::COUNT {
            let row = self.choice.lane(lane) as usize;
            for (moved, &value) in self.moved.iter_mut().zip(&self.rows[row * width..]) {
                moved.elements_mut()[lane] = value;
            }
            if active.get(lane) {
                self.sides[row].elements_mut()[lane] = side;
            }
        }
        let mut leverage = zero;
        let lines = self.inverse.chunks_exact(width).zip(&self.moved);
        for (image, (line, &own)) in self.images.iter_mut().zip(lines) {
            let mut sum = zero;
            for (&entry, &value) in line.iter().zip(&self.moved) {
                sum = sum.add_product(entry, value);
            }
            image[0] = sum;
            leverage = leverage.add_product(sum, own);
        }
        if PARTS == 2 {
            for [re, im] in self.images.as_chunks_mut().0 {
                (re[1], im[1]) = (zero - im[0], re[0]);
            }
        }
        let sign = active.pick(Lanes::splat(sign), zero);
        let factor = Wide::<S>::one().add_product(sign, leverage).max(Lanes::splat(LEAST_FACTOR));
        self.ln_det = self.ln_det + factor.ln();
        let gain = sign / factor;
        for (line, own) in self.inverse.chunks_exact_mut(width).zip(&self.images) {
            let pulls = [gain * own[0], gain * own[1]];
            for (entry, image) in line.iter_mut().zip(&self.images) {
                for part in 0..PARTS {
                    *entry = entry.sub_product(pulls[part], image[part]);
                }
            }
        }
        gain
    }

    #[inline(always)]
    fn update_leverages<const PARTS: usize, const ROWS: usize, const ADDS_NEXT: bool>(
        &mut self,
        gain: Wide<S>,
    ) {
        let (width, zero) = (self.width, Wide::<S>::zero());
        let images = &self.images[..width];
        let worst = Wide::<S>::splat(if ADDS_NEXT { INSIDE } else { OUTSIDE });
        let (mut best, mut best_first, mut first) = (worst, zero, zero);
        let tiles = self.leverages.as_chunks_mut::<ROWS>().0.iter_mut();
        let tiles = tiles.zip(self.sides.as_chunks::<ROWS>().0);
        for ((leverages, sides), rows) in tiles.zip(self.tiles.chunks_exact(ROWS * width)) {
            let mut products = [[zero; PARTS]; ROWS];
            for (image, values) in images.iter().zip(rows.as_chunks::<ROWS>().0) {
                for r in 0..ROWS {
                    for part in 0..PARTS {
                        products[r][part] =
                            products[r][part].add_product(Lanes::splat(values[r]), image[part]);
                    }
                }
            }
            let mut own = worst;
            for r in 0..ROWS {
                for product in products[r] {
                    leverages[r] = leverages[r].sub_product(gain * product, product);
                }
                own = if ADDS_NEXT {
                    own.min(leverages[r].max(sides[r]))
                } else {
                    own.max(leverages[r].min(sides[r]))
                };
            }
            (best_first, best) = if ADDS_NEXT {
                (own.if_less(best, first, best_first), best.min(own))
            } else {
                (best.if_less(own, first, best_first), best.max(own))
            };
            first = first + Lanes::splat(ROWS as f64);
        }
        self.choice = Lanes::from_fn(|lane| {
            let first = best_first.lane(lane) as usize;
            let (leverages, sides) =
                (&self.leverages[first..][..ROWS], &self.sides[first..][..ROWS]);
            let mut choice = 0;
            for r in 0..ROWS {
                let is_best = (leverages[r].lane(lane) == best.lane(lane))
                    & (sides[r].lane(lane) != worst.lane(lane));
                choice = std::hint::select_unpredictable(is_best, r, choice);
            }
            (first + choice).min(self.count - 1) as f64
        });
    }
}
