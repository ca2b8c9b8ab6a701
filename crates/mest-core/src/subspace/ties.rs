//! The columns in which so many samples have one value that a robust scatter is singular.

use crate::data::samples::RealRows;
use crate::engine::Plan;
use crate::estimator::tuning::subset_size;
use crate::{Method, Tie};

/// Stands for an infinite distance, at which ψ has its limit.
const FAR: f64 = 1e30;
/// Weights add up to a critical share but for this.
const ROUNDING: f64 = 1e-9;

/// A column, with the value that most of its samples have.
struct Majority {
    tie: Tie,
    value: [f64; 2],
    weight: f64,
}

pub struct Ties<'a> {
    rows: &'a RealRows<'a>,
    plan: &'a Plan,
    /// With the most tied first.
    majorities: Vec<Majority>,
    /// The columns that the fit does not drop for being constant.
    dim: usize,
    total_weight: f64,
    pub samples: usize,
}

impl<'a> Ties<'a> {
    pub fn find(rows: &'a RealRows<'a>, plan: &'a Plan) -> Self {
        let parts = plan.field.parts();
        // Boyer and Moore's majority vote, for every column at once.
        let mut votes = vec![([0.0; 2], 0.0); plan.dim];
        let (mut total_weight, mut samples) = (0.0, 0);
        rows.for_each_used(|index, row| {
            let weight = rows.weight(index);
            (total_weight, samples) = (total_weight + weight, samples + 1);
            for ((leader, lead), value) in votes.iter_mut().zip(row.chunks(parts)) {
                *lead += if leader[..parts] == *value { weight } else { -weight };
                if *lead < 0.0 {
                    leader[..parts].copy_from_slice(value);
                    *lead = -*lead;
                }
            }
        });
        // Around a known location, only ties at that location have no spread.
        for ((leader, _), known) in votes.iter_mut().zip(plan.known_location().chunks(parts)) {
            leader[..parts].copy_from_slice(known);
        }
        let candidate =
            |(column, (value, _))| Majority { tie: Tie { column, count: 0 }, value, weight: 0.0 };
        let mut majorities: Vec<Majority> = votes.into_iter().enumerate().map(candidate).collect();
        rows.for_each_used(|index, row| {
            for majority in majorities.iter_mut().filter(|majority| majority.holds(row, parts)) {
                majority.tie.count += 1;
                majority.weight += rows.weight(index);
            }
        });
        if plan.has_equivariant_shape || plan.drops_constant_columns() {
            majorities.retain(|majority| majority.tie.count < samples);
        }
        let dim = majorities.len();
        majorities.retain(|majority| 2.0 * majority.weight > total_weight);
        majorities.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Self { rows, plan, majorities, dim, total_weight, samples }
    }

    /// Every column that is mostly one value.
    pub fn all(&self) -> Vec<Tie> {
        self.majorities.iter().map(|majority| majority.tie).collect()
    }

    /// The columns without which ties no longer make the scatter singular.
    ///
    /// It is singular once a critical share of the samples is tied in each of some columns. Leaving
    /// columns out lowers that share, so the search goes on among the rest.
    pub fn singular(&self) -> Vec<Tie> {
        let mut named = 0;
        loop {
            let (rest, dim) = (&self.majorities[named..], self.dim - named);
            let is_critical = |weight: f64, columns: usize| {
                weight / self.total_weight + ROUNDING >= self.critical_share(columns, dim)
            };
            let alone = rest.iter().take_while(|one| is_critical(one.weight, 1)).count();
            let together = || {
                let weights = self.weights_tied_in_first(rest);
                (2..=rest.len()).find(|&columns| is_critical(weights[columns], columns))
            };
            match Some(alone).filter(|&alone| alone > 0).or_else(together) {
                Some(more) => named += more,
                None => return self.all()[..named].to_vec(),
            }
        }
    }

    /// For each n, the weight of the samples that are tied in all of the first n `columns`.
    fn weights_tied_in_first(&self, columns: &[Majority]) -> Vec<f64> {
        let (mut weights, parts) = (vec![0.0; columns.len() + 1], self.plan.field.parts());
        self.rows.for_each_used(|index, row| {
            let tied = columns.iter().take_while(|column| column.holds(row, parts)).count();
            weights[..=tied].iter_mut().for_each(|weight| *weight += self.rows.weight(index));
        });
        weights
    }

    /// The share of the samples that is too many for a subspace which lacks so many of `dim` columns.
    /// For an M-estimator, the other samples must make up for those columns with at most ψ(∞) each.
    fn critical_share(&self, columns: usize, dim: usize) -> f64 {
        let plan = self.plan;
        if plan.method.is_high_breakdown() {
            let weights = self.rows.weights.unwrap_or_default();
            let repeats = weights.iter().all(|weight| weight.fract() == 0.0);
            let samples = if repeats { self.total_weight as usize } else { self.samples };
            return subset_size(dim, samples, plan.support_fraction) as f64 / samples as f64;
        }
        // An estimated ν falls as the scatter collapses, and the weight tends to Tyler's.
        let method = if plan.method.estimates_nu() { &Method::Tyler } else { &plan.method };
        let limit = method.weight(plan.field, dim).map_or(f64::INFINITY, |weight| weight.psi(FAR));
        1.0 - columns as f64 / limit
    }
}

impl Majority {
    fn holds(&self, row: &[f64], parts: usize) -> bool {
        row[self.tie.column * parts..][..parts] == self.value[..parts]
    }
}
