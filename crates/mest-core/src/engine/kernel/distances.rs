//! The squared distances of new samples, by the first half of a sweep.

use super::matrix::Matrix;
use super::sweep::{Pass, Sweeper};
use super::working_copy::WorkingCopy;
use crate::data::samples::{RealRows, Start};
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::Layout;

/// Appends a distance from `ellipsoid` for each of the `rows`, whatever its weight.
pub fn measure<L: Layout>(
    rows: &RealRows,
    ellipsoid: Start,
    plan: &Plan,
    distances: &mut Vec<f64>,
) {
    let order = plan.order();
    let (mut data, mut sweeper) = (WorkingCopy::<L>::new(order), Sweeper::new(order));
    let (mut map, mut buffer) = (Matrix::zeros(order), Vec::new());
    data.standardiser.fix(ellipsoid.location);
    data.standardiser.set_map(&mut map, 0, ellipsoid, plan);
    for block in rows.blocks() {
        data.load(&[&RealRows::of_slice(rows.read(block.clone(), &mut buffer), order)], plan);
        sweeper.run(&mut data, Pass { map: &map, weighting: None, located: false, narrow: false });
        let found = &L::entries(&data.distances)[..block.len()];
        distances.extend(found.iter().map(|distance| distance.lane(0)));
    }
}
