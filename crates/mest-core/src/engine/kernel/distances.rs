//! The squared distances of new samples, by the first half of a sweep.

use super::matrix::Matrix;
use super::sweep::{Pass, Sweeper};
use super::working_copy::WorkingCopy;
use crate::data::samples::{RealRows, Start};
use crate::engine::plan::Plan;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::Layout;

/// Loading costs as much as a sweep, so the next ellipsoid takes the rows as they are, unless their
/// origin is more than this many of its spreads away. That costs a distance at most four digits.
const FARTHEST_ORIGIN: f64 = 1e4;

/// Gives `visit` the index of each of the `ellipsoids`, the first row of each block of `rows`, and
/// the block's distances, whatever its weights.
pub fn measure<L: Layout>(rows: &RealRows, ellipsoids: &[Start], plan: &Plan, visit: Visit) {
    let order = plan.order();
    let (mut data, mut sweeper) = (WorkingCopy::<L>::new(order), Sweeper::new(order));
    let (mut maps, mut buffer, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for (index, &ellipsoid) in ellipsoids.iter().enumerate() {
        let mut map = Matrix::<L>::zeros(order);
        let is_near = index > 0 && {
            data.standardiser.set_map(&mut map, 0, ellipsoid, plan);
            (0..order).all(|row| map[(row, order)].lane(0).abs() <= FARTHEST_ORIGIN)
        };
        if !is_near {
            data.standardiser.fix(ellipsoid.location);
            data.standardiser.set_map(&mut map, 0, ellipsoid, plan);
        }
        maps.push((map, (!is_near).then_some(ellipsoid.location)));
    }
    for block in rows.blocks() {
        let own = RealRows::of_slice(rows.read(block.clone(), &mut buffer), order);
        for (index, (map, new_origin)) in maps.iter().enumerate() {
            if let Some(origin) = new_origin {
                data.standardiser.fix(origin);
                data.load(&[&own], plan);
            }
            sweeper.run(&mut data, Pass { map, weighting: None, located: false, narrow: false });
            found.clear();
            found.extend(L::entries(&data.distances)[..block.len()].iter().map(|own| own.lane(0)));
            visit(index, block.start, &mut found);
        }
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(usize, usize, &mut [f64]);
