//! The law for a row that has only some of its cells.
//!
//! Under any elliptical law, the squared distance in k of m cells is that in all of them times an
//! independent Beta(k/r, (m − k)/r). So every law for whole rows gives one for k cells. A row with
//! gaps is then scored as the whole row that has the same p-value.

use std::sync::OnceLock;

use ces_models::special::trigamma;
use ces_models::{Field, Scalar};
use mest_core::{Ellipsoid, count_cells};
use serde::{Deserialize, Serialize};

use super::quantiles::Quantiles;
use crate::{Error, NullLaw, Source, TailCurve};

/// The sum over the beta law leaves out densities this far below its peak, in the logarithm: of
/// small factors, which only shape the bulk, and of large ones.
const DEPTHS: [f64; 2] = [8.0, 25.0];
const WIDEST_STEP: f64 = 0.7;

/// The cells that count in a background's distances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    field: Field,
    /// The dimensions of a whole row.
    dim: usize,
    /// The columns that never vary.
    constant: Vec<usize>,
    /// The fitted rows less the dimensions, for a fit that did not see the scored rows. The fewer
    /// the cells, the less its own noise adds to their distance.
    spare: Option<f64>,
}

/// Turns distances in some cells into those of whole rows, under one law.
pub struct Equivalents<'a> {
    coverage: &'a Coverage,
    law: TailCurve,
    whole: Quantiles,
    by_cells: Vec<OnceLock<Option<Quantiles>>>,
}

impl Coverage {
    pub(crate) fn new(field: Field, dim: usize, constant: Vec<usize>) -> Self {
        Self { field, dim, constant, spare: None }
    }

    /// For the rows that an ellipsoid was fitted to, or for any if those were many.
    pub fn of<T: Scalar>(ellipsoid: &Ellipsoid<T>) -> Self {
        let constant = (0..ellipsoid.dim()).filter(|&i| ellipsoid.scatter()[(i, i)].re() == 0.0);
        Self::new(T::FIELD, ellipsoid.rank(), constant.collect())
    }

    /// For other rows than these many, which were fitted without shrinkage.
    pub(crate) fn beside(self, rows: Option<usize>) -> Self {
        Self { spare: rows.map(|rows| rows.saturating_sub(self.dim).max(1) as f64), ..self }
    }

    /// Whether it is for rows of so many `columns`.
    pub fn suits(&self, columns: usize) -> bool {
        (1..=columns).contains(&self.dim)
            && self.constant.is_sorted_by(|a, b| a < b)
            && self.constant.last().is_none_or(|&last| last < columns)
    }

    pub(crate) fn dim(&self) -> usize {
        self.dim
    }

    pub(crate) fn field(&self) -> Field {
        self.field
    }

    /// The dimensions in which a row has values.
    pub fn cells<T: Scalar>(&self, row: &[T]) -> usize {
        count_cells(row, &self.constant).min(self.dim)
    }

    /// Where whole rows follow this `law`. Ranks have no shape, and the Gaussian's stands for theirs.
    ///
    /// # Errors
    /// If it takes a single value.
    pub fn equivalents(&self, law: &NullLaw) -> Result<Equivalents<'_>, Error> {
        let law = match law.source() {
            Source::Conformal => NullLaw::chi_squared(self.field, self.dim).tabulated(),
            _ => law.tabulated(),
        }?;
        let by_cells = (0..self.dim).map(|_| OnceLock::new()).collect();
        Ok(Equivalents { coverage: self, whole: Quantiles::new(&law), law, by_cells })
    }
}

impl Equivalents<'_> {
    /// The squared distance of a whole row that is as rare as this one in so many `cells`.
    pub fn of(&self, distance: f64, cells: usize) -> f64 {
        let Coverage { dim, spare, .. } = *self.coverage;
        if !(1..dim).contains(&cells) {
            return distance;
        }
        let distance = distance * spare.map_or(1.0, |spare| 1.0 + (dim - cells) as f64 / spare);
        let own = self.by_cells[cells].get_or_init(|| self.thinned(cells));
        own.as_ref().map_or(distance, |own| own.carry(distance.ln(), &self.whole).exp())
    }

    /// By the trapezoidal rule in the logit of the beta factor.
    fn thinned(&self, cells: usize) -> Option<Quantiles> {
        let Coverage { field, dim, .. } = *self.coverage;
        let (a, b) = (cells as f64 / field.r(), (dim - cells) as f64 / field.r());
        let ln_factor = |logit: f64| -(-logit).exp().ln_1p();
        let ln_density = |logit: f64| (a + b) * ln_factor(logit) - b * logit;
        let (peak, own_spread) = ((a / b).ln(), (trigamma(a) + trigamma(b)).sqrt());
        let spread = 0.5 * (self.law.ln_quantile(0.16) - self.law.ln_quantile(0.84));
        let step =
            (0.8 * own_spread.min(spread * (a + b) / b)).clamp(0.02 * own_spread, own_spread);
        let side = |sign: f64, first: i32, depth: f64| {
            let logits =
                (first..).map(move |node| peak + sign * f64::from(node) * step.min(WIDEST_STEP));
            let nodes =
                logits.map(|logit| (ln_factor(logit), ln_density(logit) - ln_density(peak)));
            nodes
                .take_while(move |node| node.1 > -depth)
                .map(|(factor, weight)| (factor, weight.exp()))
        };
        let mut nodes = Vec::from_iter(side(-1.0, 1, DEPTHS[0]).chain(side(1.0, 0, DEPTHS[1])));
        // Factors that are all but 1 make one node.
        let at_one = nodes.extract_if(.., |node| node.0 > -1e-3 * spread).map(|node| node.1).sum();
        nodes.push((0.0, at_one));
        let total: f64 = nodes.iter().map(|node| node.1).sum();
        let tail = |x: f64| {
            let terms =
                nodes.iter().map(|(factor, weight)| weight * self.law.tail_of_log(x - factor));
            terms.sum::<f64>() / total
        };
        // From the bulk's lower end, in steps that grow along a heavy tail.
        let (centre, width) =
            (self.law.ln_quantile(0.5) + ln_factor(peak), spread.hypot(own_spread * b / (a + b)));
        let mut next = (centre - 4.0 * width, 0.25 * width.min(2.0 * spread));
        let points = std::iter::from_fn(|| {
            let (x, p) = (next.0, tail(next.0));
            next = (x + next.1, next.1 * if p < 1e-4 { 1.1 } else { 1.0 });
            (p > 1e-12 && x < 700.0).then_some((x, p, 0.0))
        });
        TailCurve::from_logs(points.take(1000)).ok().map(|curve| Quantiles::new(&curve))
    }
}
