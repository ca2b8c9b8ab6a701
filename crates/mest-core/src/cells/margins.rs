//! Values that are gross in their own column, on its [own scale](super::skew). The rule is ours.
//!
//! A skewed column gives a table's distances a long tail, in which an age of 450 is nothing special.
//! But it lies several times as far out as its column's outer values, and as the rest of its row.

use ces_models::{Field, Scalar};
use serde::{Deserialize, Serialize};

use super::predictor::is_missing;
use super::skew::Warp;
use crate::data::spread::spread_rows;
use crate::{Samples, Standardised};

/// A column's edge has this share of its values beyond it on each side, and its shoulder this.
const EDGE: f64 = 0.02;
const SHOULDER: f64 = 0.1;
/// A gross value is this many times as far out as the edge: five standard deviations, if Gaussian.
const GROSS: f64 = 2.5;
/// Or else the edge over the shoulder to this power, which is larger for tails heavier than t(5)'s.
const HEAVY_TAIL_POWER: f64 = 1.5;
/// With fewer values, none lies beyond the edge, and small clean tables would get ten times the rate.
const FEWEST_VALUES: usize = 50;
/// An edge is noisy, so limits are wider by this over the number of values.
const WIDENING: f64 = 20.0;
/// More rows than this move no edge by a percent.
const DESCRIBED_ROWS: usize = 1 << 13;

/// Where each continuous column's values end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Margins<T>(Vec<Option<Margin<T>>>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
struct Margin<T> {
    warp: Option<Warp>,
    centre: T,
    /// Below the centre and above it: how far out the edge is, and how many edges a gross value.
    sides: [(f64, f64); 2],
}

impl<T: Scalar> Margins<T> {
    /// Of these `rows` of `samples`, of which there must be some.
    pub fn new(samples: &Samples<T>, rows: &[usize]) -> Self {
        let rows = Vec::from_iter(spread_rows(rows.len(), DESCRIBED_ROWS).map(|at| rows[at]));
        let (table, values) = (Standardised::new(samples, &rows), samples.gather(&rows));
        let margin = |(column, centre): (usize, T)| {
            let own =
                values[column..].iter().step_by(samples.dim()).filter(|&&value| !is_missing(value));
            let own = (!table.is_discrete(column)).then(|| Vec::from_iter(own.copied()))?;
            Margin::new(&own, centre)
        };
        Self(table.centre().into_iter().enumerate().map(margin).collect())
    }

    /// The number of variables.
    pub fn dim(&self) -> usize {
        self.0.len()
    }

    /// The column whose value is nearest to being gross, and how near: from 1 on, it is.
    #[inline]
    pub fn worst(&self, row: &[T]) -> (usize, f64) {
        let (mut worst, mut next) = ((0, 0.0, 1.0), 1.0_f64);
        for (column, (margin, &value)) in self.0.iter().zip(row).enumerate() {
            let Some(margin) = margin.as_ref().filter(|_| !is_missing(value)) else { continue };
            let (offset, side) = margin.offset(value);
            let (edge, limit) = margin.sides[side];
            let edges = (offset / edge).min(f64::MAX);
            next = next.max(edges.min(worst.1));
            if edges > worst.1 {
                worst = (column, edges, limit);
            }
        }
        (worst.0, worst.1 / (worst.2 * next))
    }
}

impl<T: Scalar> Margin<T> {
    fn new(values: &[T], centre: T) -> Option<Self> {
        let count = Some(values.len()).filter(|&count| count >= FEWEST_VALUES)?;
        let is_real = T::FIELD == Field::Real;
        let warp = Warp::new(&mut Vec::from_iter(values.iter().map(|value| value.re())))
            .filter(|_| is_real);
        let centre = warp.map_or(centre, |warp| T::from(warp.apply(centre.re())));
        let mut margin = Self { warp, centre, sides: Default::default() };
        let signed = |&value: &T| match margin.offset(value) {
            (offset, 0) => -offset,
            (offset, _) => offset,
        };
        let mut sorted = Vec::from_iter(values.iter().map(signed));
        sorted.sort_unstable_by(f64::total_cmp);
        // The outermost value may itself be gross.
        let [edges, shoulders] = [EDGE, SHOULDER].map(|share| {
            let rank = ((share * count as f64) as usize).max(1);
            [if is_real { -sorted[rank] } else { 0.0 }, sorted[count - 1 - rank]]
        });
        let widening = 1.0 + WIDENING / count as f64;
        margin.sides = [0, 1].map(|side| {
            let heavy = (edges[side] / shoulders[side]).powf(HEAVY_TAIL_POWER);
            // A side that ends at a bound has next to no edge of its own.
            (edges[side].max(0.5 * edges[1 - side]), GROSS.max(heavy.min(f64::MAX)) * widening)
        });
        margin.sides.iter().all(|side| side.0.is_normal() && side.1.is_finite()).then_some(margin)
    }

    /// How far a value is from the centre, and on which side. Complex values are all above.
    #[inline]
    fn offset(&self, value: T) -> (f64, usize) {
        let offset = self.warp.map_or(value, |warp| T::from(warp.apply(value.re()))) - self.centre;
        match T::FIELD {
            Field::Real => (offset.re().abs(), usize::from(offset.re() >= 0.0)),
            Field::Complex => (offset.norm_sqr().sqrt(), 1),
        }
    }
}
