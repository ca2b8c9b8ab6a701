//! Parts a table into populations, and groups of outliers.
//!
//! Any set of rows may be proposed, but only one test makes a group: with the set left out of the
//! fit, a deep gap in the distances parts it from the rest. The rows are blurred, so that no discrete
//! column explains the gap.

use ces_models::Scalar;
use ces_models::special::{digamma, gamma_upper_tail, trigamma};
use mest_core::{Control, Estimator, FitError, Floored, FlooredFit, Standardised};

use super::knots::tightest_knot;
use super::population::{Rows, nearest_by_columns, reference};
use super::projections::{ln_subsets, proposals};
use crate::learn::candidates::Candidates;
use crate::learn::gap::{EVIDENCE, beyond_gaps};
use crate::learn::strata::logarithm;
use crate::pipeline::policy::{LARGEST_FLAGGED_SHARE, ROWS_FOR_OWN_FIT};
use crate::{Error, Policy};

/// A table with more parts than this is a continuum of clusters, and the rest stays whole.
const MOST_SPLITS: usize = 8;
/// A proposal is replaced by the rows beyond its gap at most this often.
const ROUNDS: usize = 4;
/// It has settled when at most this share of its rows changes.
const SETTLED: f64 = 0.1;
/// The steps of each fit. A gap shows long before the fit is exact.
const STEPS: usize = 3;
/// With more rows than this for each column, no subset is flat by chance.
const ROWS_PAST_CHANCE: usize = 40;
/// A knot is beyond chance already, and its scores need only be this many times the rest's largest.
const KNOT_RATIO: f64 = 3.0;

/// Each part's rows, in ascending order.
#[derive(Default)]
pub struct Partition {
    /// The largest first.
    pub populations: Vec<Vec<usize>>,
    /// Of any size, from one row.
    pub groups: Vec<Vec<usize>>,
}

impl Partition {
    pub fn new<T: Scalar>(
        rows: &Rows<T>,
        policy: &Policy,
        control: &Control,
    ) -> Result<Self, Error> {
        let blurred = rows.filled().blurred(policy.seed);
        let (count, dim) = (rows.table.len(), rows.table.varying());
        let has_own_fit = |rows: &Vec<usize>| rows.len() >= ROWS_FOR_OWN_FIT * dim;
        let (mut partition, mut open) = (Self::default(), vec![Vec::from_iter(0..count)]);
        let mut splits = 0..MOST_SPLITS;
        while let Some(part) = open.pop() {
            let [by_count, by_weight] = [part.len(), rows.weighed(&part)]
                .map(|size| policy.largest_flagged_group(size, dim));
            // A few heavy rows must not make a population's weight look small, nor many light ones its number.
            let is_small = |set: &Vec<usize>| {
                set.len() <= by_count && (rows.weighed(set) <= by_weight || !has_own_fit(set))
            };
            let beyond = match splits.len() {
                0 => None,
                _ => Search::new(&rows.select(&blurred, &part), control)?
                    .split(|set| is_small(&side(&part, set, true)))?,
            };
            let beyond = beyond.unwrap_or_default();
            let [apart, rest] = [true, false].map(|is_in| side(&part, &beyond, is_in));
            let flagged = rows.weighed(&[partition.groups.concat(), apart.clone()].concat());
            let is_small = is_small(&apart);
            if !apart.is_empty() && is_small && 2 * flagged < count {
                partition.groups.push(apart);
            } else if has_own_fit(&apart) {
                // Outliers are a minority, so that many clusters of one size are all populations.
                if is_small {
                    open.extend(partition.groups.extract_if(.., |group| has_own_fit(group)));
                }
                open.push(apart);
            } else {
                partition.populations.push(part);
                continue;
            }
            open.push(rest);
            splits.next();
        }
        // Outliers are fewer than the rows of any population.
        let least =
            partition.populations.iter().map(|own| rows.weighed(own)).min().unwrap_or(count);
        let is_population =
            |group: &mut Vec<usize>| rows.weighed(group) > least && has_own_fit(group);
        partition.populations.extend(partition.groups.extract_if(.., is_population));
        partition.populations.sort_by_key(|own| std::cmp::Reverse(rows.weighed(own)));
        Ok(partition)
    }
}

/// The search of one part.
struct Search<'a, T> {
    rows: &'a Rows<T>,
    whole: FlooredFit<T>,
    candidates: Candidates,
    control: &'a Control<'a>,
}

impl<'a, T: Scalar> Search<'a, T> {
    fn new(rows: &'a Rows<T>, control: &'a Control<'a>) -> Result<Self, Error> {
        let whole = Floored { steps: 2 * STEPS, start: None }.fit(&rows.table, &rows.weights)?;
        let candidates = Candidates::new(&reference(&whole, &rows.table)?, false)?;
        Ok(Self { rows, whole, candidates, control })
    }

    /// The largest set beyond a gap that `is_small`, or else the largest.
    fn split(&self, is_small: impl Fn(&[bool]) -> bool) -> Result<Option<Vec<bool>>, Error> {
        let table = &self.rows.table;
        let mut sets = proposals(table, &self.whole);
        sets.push(self.beyond_gap(&self.whole));
        let farthest = |share| {
            Vec::from_iter(nearest_by_columns(table, &self.whole, share).iter().map(|near| !near))
        };
        sets.push(farthest(1.0 - LARGEST_FLAGGED_SHARE));
        let half = farthest(0.5 + 0.5 * (table.varying() as f64 / table.len() as f64).min(0.5));

        let mut confirmed = Vec::new();
        for set in sets.into_iter().chain([half.clone()]).filter(|set| set.contains(&true)) {
            if !confirmed.contains(&set) {
                confirmed.extend(self.confirm(set)?);
            }
        }
        if !Floored::<T>::is_wide(table.len() - size(&half), table.varying()) {
            let flattest = self.confirm(self.concentrate(half)?)?;
            confirmed.extend(flattest.filter(|set| is_flatter_than_chance(table, set)));
        }
        if let Some(knot) = tightest_knot(table) {
            let fit = self.fit_without(&knot, 2 * STEPS, None)?;
            let side = |wanted: bool| {
                fit.distances
                    .iter()
                    .zip(&knot)
                    .filter(move |row| *row.1 == wanted)
                    .map(|row| *row.0)
            };
            if side(true).fold(f64::MAX, f64::min) > KNOT_RATIO * side(false).fold(0.0, f64::max) {
                confirmed.push(knot);
            }
        }
        Ok(confirmed.into_iter().max_by_key(|set| (is_small(set), size(set))))
    }

    /// The rows beyond a gap once they are left out of the fit, starting from `set`.
    fn confirm(&self, mut set: Vec<bool>) -> Result<Option<Vec<bool>>, Error> {
        for round in 0..ROUNDS {
            let beyond = self.beyond_gap(&self.fit_without(&set, STEPS, None)?);
            let changed = beyond.iter().zip(&set).filter(|(new, old)| new != old).count();
            if changed as f64 <= SETTLED * size(&beyond) as f64 || size(&beyond) == 0 {
                // A row on the edge may go in and out for ever, and counts as beyond.
                let either = beyond
                    .iter()
                    .zip(&set)
                    .map(|(&new, &old)| new || old && round > 0 && changed == 1);
                return Ok((size(&beyond) > 0).then(|| either.collect()));
            }
            set = beyond;
        }
        Ok(None)
    }

    /// Rousseeuw and Van Driessen's concentration steps, on the rows outside `set`.
    fn concentrate(&self, mut set: Vec<bool>) -> Result<Vec<bool>, Error> {
        let (left_out, mut last) = (size(&set), None::<FlooredFit<T>>);
        for _ in 0..ROUNDS {
            let fit = self.fit_without(&set, 1, last.as_ref())?;
            let mut distances = fit.ellipsoid.squared_distances(&self.rows.table.samples())?;
            let own = distances.clone();
            let edge = *distances.select_nth_unstable_by(left_out, |a, b| b.total_cmp(a)).1;
            (set, last) = (own.iter().map(|&distance| distance > edge).collect(), Some(fit));
        }
        Ok(set)
    }

    fn fit_without(
        &self,
        set: &[bool],
        steps: usize,
        start: Option<&FlooredFit<T>>,
    ) -> Result<FlooredFit<T>, FitError> {
        self.control.report(0).continue_value().ok_or(FitError::Cancelled)?;
        let Rows { table, weights, .. } = self.rows;
        let weights = Vec::from_iter(
            weights.iter().zip(set).map(|(&weight, &out)| if out { 0.0 } else { weight }),
        );
        Floored { steps, start: Some(&start.unwrap_or(&self.whole).ellipsoid) }.fit(table, &weights)
    }

    fn beyond_gap(&self, fit: &FlooredFit<T>) -> Vec<bool> {
        let scores = Vec::from_iter(fit.distances.iter().map(|&distance| logarithm(distance)));
        let mut sorted = scores.clone();
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        let edge = sorted[beyond_gaps(&self.candidates, &sorted, (sorted.len() - 1) / 2)];
        scores.iter().map(|&score| score > edge).collect()
    }
}

/// The `rows` that are in a `set`, or those that are not.
fn side(rows: &[usize], set: &[bool], is_in: bool) -> Vec<usize> {
    rows.iter().zip(set).filter(|row| *row.1 == is_in).map(|row| *row.0).collect()
}

fn size(set: &[bool]) -> usize {
    set.iter().filter(|&&member| member).count()
}

/// Whether the rows outside `set` have a smaller determinant than a search of Gaussian rows would
/// find: Wilks's test for outliers, by a gamma law with its moments, and Bonferroni's bound.
fn is_flatter_than_chance<T: Scalar>(table: &Standardised<T>, set: &[bool]) -> bool {
    if table.len() >= ROWS_PAST_CHANCE * table.varying() {
        return true;
    }
    let kept = Vec::from_iter(set.iter().map(|&out| f64::from(!out)));
    let fits = [table.samples(), table.samples().with_weights(&kept)]
        .map(|rows| Estimator::scm().fit(&rows));
    let [Ok(all), Ok(rest)] = fits else { return true };
    let (count, left, r) = (table.len() as f64, (table.len() - size(set)) as f64, T::FIELD.r());
    let dim = all.rank() as f64;
    let ln_ratio = all.ellipsoid().ln_det() - rest.ellipsoid().ln_det() + dim * (count / left).ln();
    let shapes = (1..=all.rank()).map(|index| [count, left].map(|rows| (rows - index as f64) / r));
    let mean: f64 = shapes.clone().map(|[all, rest]| digamma(all) - digamma(rest)).sum();
    let variance: f64 = shapes.map(|[all, rest]| trigamma(rest) - trigamma(all)).sum();
    let tail = gamma_upper_tail(mean * mean / variance, ln_ratio.max(0.0) * mean / variance);
    rest.rank() < all.rank() || tail.ln() + ln_subsets(count, left) < -0.5 * EVIDENCE
}
