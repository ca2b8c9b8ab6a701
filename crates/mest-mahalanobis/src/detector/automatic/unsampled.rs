//! A table of very many rows, or of many light ones, is fitted to a sample. The others are scored and grouped
//! as new ones.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Samples, Standardised, is_missing, spread_by_weight, spread_rows};

use crate::detector::background::Background;
use crate::{Error, Group, Report};

/// The sample has about this many values, which bounds the memory that the search for groups takes,
const SAMPLED_VALUES: usize = 1 << 23;
/// and enough rows to count a rate of 10⁻⁴, and to fit.
const SAMPLED_ROWS: [usize; 2] = [1 << 17, 1 << 20];
const ROWS_PER_COLUMN: usize = 100;
/// It comes in runs of so many rows, which show how rows depend on their neighbours.
const RUN: usize = 1 << 10;
/// So many of a group's rows show where it lies.
const LOCATING_ROWS: usize = 256;

/// The rows that are fitted.
pub struct Selection {
    /// In ascending order.
    pub rows: Vec<usize>,
    /// If the samples have weights, one for each, with which these rows stand for the others.
    pub weights: Option<Vec<f64>>,
}

impl Selection {
    /// All of the `rows`, but for most of the light ones, and of very many.
    pub fn new<T: Scalar>(samples: &Samples<T>, rows: Vec<usize>) -> Self {
        let (rows, own) = match samples.weights() {
            Some(_) => samples.spread(&rows, usize::MAX),
            None => (rows, Vec::new()),
        };
        let (mut sampled, mut weights) =
            (Vec::new(), samples.weights().map(|all| vec![0.0; all.len()]));
        for (run, factor) in sampled_runs(rows.len(), samples.dim(), &own) {
            sampled.extend(&rows[run.clone()]);
            if let Some(weights) = &mut weights {
                run.for_each(|at| weights[rows[at]] = factor * own[at]);
            }
        }
        Self { rows: sampled, weights }
    }
}

/// Runs among `count` rows, each with the factor that its `weights` then need. Rows without any weigh the same.
fn sampled_runs(count: usize, dim: usize, weights: &[f64]) -> Vec<(Range<usize>, f64)> {
    let size =
        (SAMPLED_VALUES / dim).clamp(SAMPLED_ROWS[0], SAMPLED_ROWS[1]).max(ROWS_PER_COLUMN * dim);
    if count <= size + RUN {
        return vec![(0..count, 1.0)];
    }
    let run = |index: usize| index * RUN..count.min((index + 1) * RUN);
    let mean = |index| {
        weights.get(run(index)).map_or(1.0, |own| own.iter().sum::<f64>() / own.len() as f64)
    };
    let means = Vec::from_iter((0..count.div_ceil(RUN)).map(mean));
    let (taken, needed) = spread_by_weight(&means, size / RUN);
    taken.into_iter().zip(needed).map(|(index, own)| (run(index), own / means[index])).collect()
}

/// Adds the rows outside the `sample` to the groups of a `report`. A flagged row joins the nearest flagged group
/// that it is as far out as, and any other its nearest population.
pub fn join_groups<T: Scalar>(
    report: &mut Report,
    (samples, sample): (&Samples<T>, &[usize]),
    (table, background): (&Standardised<T>, &Background<T>),
) -> Result<(), Error> {
    let Report { findings, squared_distances, p_values, .. } = report;
    let (cutoff, groups, dim) = (findings.cutoff, &mut findings.groups, table.dim());
    let flagged = groups.iter().take_while(|group| group.flagged).count();
    let place = |Group { rows, .. }: &Group| {
        let least = rows.iter().map(|&row| squared_distances[row]).fold(f64::INFINITY, f64::min);
        let some = Vec::from_iter(spread_rows(rows.len(), LOCATING_ROWS).map(|at| rows[at]));
        (least, table.alike(samples.gather(&some)))
    };
    let places = Vec::from_iter(groups[..flagged].iter().map(place));
    let apart = |cells: &[T], members: &Standardised<T>| {
        let squares =
            members.values().iter().zip(cells.iter().cycle()).map(|(&own, &cell)| own - cell);
        squares.filter(|&own| !is_missing(own)).map(Scalar::norm_sqr).sum::<f64>()
            / members.len() as f64
    };
    let has_populations = flagged < groups.len();
    for first in (0..samples.len()).step_by(RUN) {
        let is_open = |row: &usize| {
            let may_join =
                if has_populations { !p_values[*row].is_nan() } else { p_values[*row] <= cutoff };
            may_join && sample.binary_search(row).is_err()
        };
        let rows = Vec::from_iter((first..samples.len().min(first + RUN)).filter(is_open));
        if rows.is_empty() {
            continue;
        }
        let values = samples.gather(&rows);
        let (nearest, own) = (background.nearest(&values)?, table.alike(values));
        for ((&row, cells), (_, population)) in
            rows.iter().zip(own.values().chunks_exact(dim)).zip(nearest)
        {
            let is_reached =
                |&at: &usize| p_values[row] <= cutoff && squared_distances[row] >= places[at].0;
            let reached =
                (0..flagged).filter(is_reached).map(|at| (apart(cells, &places[at].1), at));
            let outlying = reached.min_by(|a, b| a.0.total_cmp(&b.0)).map(|own| own.1);
            if let Some(at) = outlying.or(population.checked_sub(1).map(|other| flagged + other)) {
                groups[at].rows.push(row);
            }
        }
    }
    groups.iter_mut().for_each(|group| group.rows.sort_unstable());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{RUN, sampled_runs};

    #[test]
    fn runs_of_very_many_rows_keep_the_weight_of_each_stretch() {
        let weights = [vec![1.0; 1000 * RUN], vec![100.0; 700]].concat();
        let runs = sampled_runs(weights.len(), 64, &weights);
        let (last, others) = runs.split_last().unwrap();
        assert_eq!(*last, (1000 * RUN..weights.len(), 1.0));
        let light: f64 = others.iter().map(|(run, factor)| run.len() as f64 * factor).sum();
        assert!(runs.len() <= 128 && (light / (1000 * RUN) as f64 - 1.0).abs() < 0.01);
    }
}
