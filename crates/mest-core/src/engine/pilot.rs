//! A rough centre and scale for each variable, from the medians of a few samples.
//!
//! Standardising by them makes the data's units and offsets irrelevant to overflow and to `f32`,
//! and no outlier can cost the other samples their digits. The fit itself does not depend on them.

use std::sync::LazyLock;

use super::layout::{Layout, Vector};
use super::plan::Plan;
use super::quantile::SortingNetwork;
use super::simd::{Lanes, vectorized};
use crate::samples::Rows;

const SIZE: usize = 15;
/// The standard normal's median absolute deviation.
const NORMAL_MAD: f64 = 0.6745;

static NETWORK: LazyLock<SortingNetwork> = LazyLock::new(|| SortingNetwork::new(SIZE));

pub struct Pilot<L: Layout> {
    samples: Vec<[Vector<L>; SIZE]>,
    centre: Vec<Vector<L>>,
    scale: Vec<Vector<L>>,
    inverse_scale: Vec<Vector<L>>,
    blank_row: Vec<f64>,
}

impl<L: Layout> Pilot<L> {
    pub fn new(order: usize) -> Self {
        let row = vec![Lanes::zero(); order.div_ceil(L::SPAN)];
        Self {
            samples: vec![[Lanes::zero(); SIZE]; row.len()],
            centre: row.clone(),
            scale: row.clone(),
            inverse_scale: row,
            blank_row: vec![0.0; order],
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

    pub fn estimate(&mut self, problems: &[&Rows], plan: &Plan) {
        let order = self.order();
        let mut buffer = Vec::new();
        for (lane, rows) in problems.iter().enumerate() {
            for (slot, index) in rows.spread_indices(SIZE).enumerate() {
                for (j, &value) in rows.read(index..index + 1, &mut buffer).iter().enumerate() {
                    self.samples[j / L::SPAN][slot].elements_mut()
                        [j % L::SPAN * L::PROBLEMS + lane] = value;
                }
            }
        }
        let network = &*NETWORK;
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
                    network.sort(samples);
                    *centre = samples[SIZE / 2];
                }
                for sample in &mut *samples {
                    *sample = (*sample - *centre).abs();
                }
                network.sort(samples);
                *scale = samples[SIZE / 2].if_positive(samples[SIZE / 2], samples[SIZE - 1]);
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

    /// A variable on which the few samples agree is scaled by its range, and a constant one like
    /// the widest of the others.
    #[cold]
    fn replace_zero_scales(&mut self, lane: usize, rows: &Rows, parts: usize) {
        let centre: Vec<f64> = self.centre().iter().map(|centre| centre.lane(lane)).collect();
        let ranges = rows.largest_deviations(&centre, parts);
        let widest = ranges.iter().copied().fold(0.0, f64::max);
        for (j, scale) in L::entries_mut(&mut self.scale)[..centre.len()].iter_mut().enumerate() {
            let choices = [scale.lane(lane), ranges[j / parts], widest];
            scale.elements_mut()[lane] =
                choices.into_iter().find(|&scale| scale > 0.0).unwrap_or(1.0);
        }
    }
}
