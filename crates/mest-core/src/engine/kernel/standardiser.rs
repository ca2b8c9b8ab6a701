//! A rough centre and scale for each variable, from the medians of a few samples.
//!
//! Standardising by them makes the data's units and offsets irrelevant to overflow and to `f32`,
//! and no outlier can cost the other samples their digits. The fit itself does not depend on them.

use super::matrix::Matrix;
use super::quantile::is_exchanged;
use crate::data::samples::{RealRows, Start};
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, MAX_PROBLEMS, Vector, vectorized};

const SIZE: usize = 15;
/// The standard normal's median absolute deviation.
const NORMAL_MAD: f64 = 0.6745;

pub struct Standardiser<L: Layout> {
    samples: Vec<[Vector<L>; SIZE]>,
    centre: Vec<Vector<L>>,
    scale: Vec<Vector<L>>,
    inverse_scale: Vec<Vector<L>>,
    blank_row: Vec<f64>,
    /// Whether a problem has a variable that never leaves the centre.
    pub has_constant: [bool; MAX_PROBLEMS],
}

impl<L: Layout> Standardiser<L> {
    pub fn new(order: usize) -> Self {
        let row = vec![Lanes::zero(); order.div_ceil(L::SPAN)];
        Self {
            samples: vec![[Lanes::zero(); SIZE]; row.len()],
            centre: row.clone(),
            scale: row.clone(),
            inverse_scale: row,
            blank_row: vec![0.0; order],
            has_constant: [false; MAX_PROBLEMS],
        }
    }

    #[inline(always)]
    pub fn order(&self) -> usize {
        self.blank_row.len()
    }

    #[inline(always)]
    pub fn centre(&self) -> &[L::Entry] {
        &L::entries(&self.centre)[..self.order()]
    }

    #[inline(always)]
    pub fn scale(&self) -> &[L::Entry] {
        &L::entries(&self.scale)[..self.order()]
    }

    #[inline(always)]
    pub fn inverse_scale(&self) -> &[L::Entry] {
        &L::entries(&self.inverse_scale)[..self.order()]
    }

    /// Stands in for a sample that does not exist.
    #[inline(always)]
    pub fn blank_row(&self) -> &[f64] {
        &self.blank_row
    }

    /// Takes a given centre, and leaves the scale alone.
    pub fn fix(&mut self, centre: &[f64]) {
        for (own, &given) in L::entries_mut(&mut self.centre).iter_mut().zip(centre) {
            *own = Lanes::uniform(given);
        }
        self.scale.fill(Lanes::uniform(1.0));
        self.inverse_scale.fill(Lanes::uniform(1.0));
    }

    pub fn estimate(&mut self, problems: &[&RealRows], plan: &Plan) {
        let order = self.order();
        self.has_constant.fill(false);
        self.gather(problems);
        vectorized!(L, {
            for (centre, &known) in
                L::entries_mut(&mut self.centre).iter_mut().zip(plan.known_location())
            {
                *centre = L::Entry::splat(known);
            }
            for ((samples, centre), scale) in
                self.samples.iter_mut().zip(&mut self.centre).zip(&mut self.scale)
            {
                if plan.located() {
                    *centre = sorted(samples)[SIZE / 2];
                }
                for sample in &mut *samples {
                    *sample = (*sample - *centre).abs();
                }
                let deviations = sorted(samples);
                *scale =
                    deviations[SIZE / 2].if_positive(deviations[SIZE / 2], deviations[SIZE - 1]);
                *scale = *scale * Vector::<L>::splat(1.0 / NORMAL_MAD);
            }
            let scale = &mut L::entries_mut(&mut self.scale)[..order];
            if plan.is_complex() {
                for [re, im] in scale.as_chunks_mut().0 {
                    *re = (*re + *im) * L::Entry::splat(std::f64::consts::FRAC_1_SQRT_2);
                    *im = *re;
                }
            }
            let mut smallest = scale[0];
            for &scale in &*scale {
                smallest = smallest.min(scale);
            }
            for (lane, rows) in problems.iter().enumerate() {
                if smallest.lane(lane) == 0.0 {
                    self.replace_zero_scales(lane, rows, plan.field.parts());
                }
            }
            for (inverse, scale) in self.inverse_scale.iter_mut().zip(&self.scale) {
                *inverse = scale.recip();
            }
        })
    }

    fn gather(&mut self, problems: &[&RealRows]) {
        let mut buffer = Vec::new();
        for (problem, rows) in problems[..L::PROBLEMS].iter().enumerate() {
            for (slot, index) in rows.spread_indices::<SIZE>().into_iter().enumerate() {
                let row = rows.read(index..index + 1, &mut buffer);
                for (samples, values) in self.samples.iter_mut().zip(row.chunks(L::SPAN)) {
                    samples[slot].elements_mut()[problem..][..values.len()].copy_from_slice(values);
                }
            }
        }
    }

    /// Sets one `lane` of `map` to act on standardised samples as `start` does on the data.
    pub fn set_map(&self, map: &mut Matrix<L>, lane: usize, start: Start, plan: &Plan) {
        let (order, parts) = (plan.order(), plan.field.parts());
        for i in 0..order {
            let mut offset = 0.0;
            let row = &start.whitener[i / parts * order..][..order];
            for j in 0..=i {
                let value = row[j ^ (i & (parts - 1))];
                let value = if i & (parts - 1) < j & (parts - 1) { -value } else { value };
                map[(i, j)].elements_mut()[lane] = value * self.scale()[j].lane(lane);
                offset += value * (self.centre()[j].lane(lane) - start.location[j]);
            }
            map[(i, order)].elements_mut()[lane] = if plan.located() { offset } else { 0.0 };
        }
    }

    /// A variable on which the few samples agree is scaled by its range, and a constant one like
    /// the widest of the others.
    #[cold]
    fn replace_zero_scales(&mut self, lane: usize, rows: &RealRows, parts: usize) {
        let centre: Vec<f64> = self.centre().iter().map(|centre| centre.lane(lane)).collect();
        let ranges = rows.largest_deviations(&centre, parts);
        self.has_constant[lane] = ranges.contains(&0.0);
        let widest = ranges.iter().copied().fold(0.0, f64::max);
        for (j, scale) in L::entries_mut(&mut self.scale)[..centre.len()].iter_mut().enumerate() {
            let candidates = [scale.lane(lane), ranges[j / parts], widest];
            scale.elements_mut()[lane] =
                candidates.into_iter().find(|&scale| scale > 0.0).unwrap_or(1.0);
        }
    }
}

/// Batcher's odd–even merge sort, with constant sizes so that it runs in registers.
#[inline(always)]
fn sorted<V: Lanes>(values: &[V; SIZE]) -> [V; SIZE] {
    let mut values = *values;
    macro_rules! stages {
        ($(($run:literal, $gap:literal)),*) => {$(
            for low in 0..SIZE - $gap {
                if is_exchanged(low, $run, $gap) {
                    (values[low], values[low + $gap]) = (values[low].min(values[low + $gap]), values[low].max(values[low + $gap]));
                }
            }
        )*};
    }
    stages!((1, 1), (2, 2), (2, 1), (4, 4), (4, 2), (4, 1), (8, 8), (8, 4), (8, 2), (8, 1));
    values
}
