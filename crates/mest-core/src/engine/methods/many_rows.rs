//! An M-estimate of so many rows that they are swept where they lie. The working copy holds a pilot: a few
//! of them, whose fit is the start.

use std::ops::ControlFlow;

use crate::Method;
use crate::data::samples::RealRows;
use crate::data::spread::spread_rows;
use crate::engine::kernel::in_place::Kept;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::Layout;
use crate::engine::solve::solver::{Goal, Solver};
use crate::engine::solve::step::Equations;
use crate::engine::{Failure, Poll};
use crate::memory::set_length;

/// The pilot's own error is a hundred times this.
pub const PILOT_TOLERANCE: f64 = 1e-4;
/// From a start with a smaller residual, one sweep gives the sample covariance to rounding.
const WELL_WHITENED: f64 = 0.5;
/// The median of all distances is within so many of the pilot's standard errors.
const BRACKET: f64 = 5.0;

/// The pilot's values, and its weights if the `rows` have any.
pub fn pilot(rows: &RealRows, size: usize) -> (Vec<f64>, Option<Vec<f64>>) {
    let (mut values, mut buffer) = (Vec::with_capacity(size * rows.width), Vec::new());
    for row in spread_rows(rows.count, size) {
        values.extend_from_slice(rows.read(row..row + 1, &mut buffer));
    }
    (values, rows.weights.map(|all| spread_rows(rows.count, size).map(|row| all[row]).collect()))
}

/// Each row's squared distance, and its φ(t) times its share, unless they are not needed.
#[derive(Default)]
pub struct RowResults {
    pub values: [Vec<f64>; 2],
    /// Of the rows' weights, by which the second have yet to be divided.
    total: f64,
}

impl RowResults {
    /// For a scatter that is so many times the iterate's, and weights of this `unit`. Says if all are finite.
    pub fn finish(&mut self, inflation: f64, unit: f64) -> bool {
        let ([distances, weights], deflation) = (&mut self.values, inflation.recip());
        let (factor, mut is_finite) = (inflation / (unit * self.total), true);
        for (distance, weight) in distances.iter_mut().zip(weights) {
            (*distance, *weight) = (*distance * deflation, *weight * factor);
            is_finite &= *distance < f64::INFINITY;
        }
        is_finite
    }
}

impl<L: Layout> Solver<L> {
    /// Goes on from the pilot's fit to that of all `rows`, by the `equations` for their census. Returns the
    /// median distance, if the method needs it.
    pub fn solve_many<'a>(
        &mut self,
        rows: &'a RealRows,
        equations: impl Fn(&Self) -> Equations<'a, L::Entry>,
        results: &mut RowResults,
        poll: Poll,
    ) -> ControlFlow<(), f64> {
        // A rare value or a mask may leave the pilot singular.
        if self.failures[0].take().is_some() {
            self.set_identity_map();
        }
        self.data.distances.fill(Lanes::zero());
        let pilot = self.data.census[0];
        self.iterations = Lanes::zero();
        let rough = Equations { rows: Some(rows), ..equations(self) };
        let (residual, first) = self.sweep_in_place(rows, &rough, Kept::default());
        let (census, mut median) = (first.census(rows), f64::NAN);
        (self.data.census[0], results.total) = (census, first.total_weight());
        self.failures[0] = match self.plan.check_size(census.used.min(census.effective)) {
            _ if !census.finite => Some(Failure::OutOfRange),
            checked => checked.err().map(Failure::Refused),
        };
        if !self.healthy().any() {
            return ControlFlow::Continue(median);
        }
        self.lead();
        let is_sound = self.take_step(self.healthy()).any();
        let equations = Equations { rows: Some(rows), ..equations(self) };
        let is_plain_scm = self.plan.method == Method::Scm && self.plan.has_equivariant_shape;
        if is_plain_scm && is_sound && residual.lane(0) < WELL_WHITENED {
            self.residual = Lanes::zero();
        } else {
            self.iterate(&equations, Goal { start_narrow: false, ..self.full_goal() }, poll)?;
        }

        let needs_rows = self.plan.needs_row_results(rows);
        let needs_median = self.plan.method.has_free_scale();
        let mut bracket = needs_median.then(|| {
            self.data.census[0] = pilot;
            self.measure_distances();
            let reach = 0.5 * BRACKET / (pilot.used.min(pilot.effective) as f64).sqrt();
            let ends = [-reach, reach].map(|side| {
                self.data.distance_quantile(L::Entry::uniform((0.5 + side).clamp(0.0, 1.0))).lane(0)
            });
            self.data.census[0] = census;
            ends
        });
        results
            .values
            .iter_mut()
            .for_each(|own| set_length(own, if needs_rows { rows.count } else { 0 }));
        let mut is_due = needs_rows || needs_median;
        while is_due {
            poll()?;
            let outputs = needs_rows.then(|| results.values.each_mut().map(|own| &mut own[..]));
            let mut swept =
                self.sweep_in_place(rows, &equations, Kept { rows: outputs, bracket }).1;
            let (found, whole) = (swept.median(rows.weights.is_some()), Some([0.0, f64::INFINITY]));
            (median, self.weight_unit) = (found.unwrap_or(f64::NAN), self.stepper.weight_unit);
            is_due =
                needs_median && found.is_none() && std::mem::replace(&mut bracket, whole) != whole;
        }
        ControlFlow::Continue(median)
    }
}
