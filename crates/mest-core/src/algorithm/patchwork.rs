//! Many small ellipsoids that follow data of any shape. The method is ours.
//!
//! The rows nearest to each of some random rows make a patch. A few such partitions overlap, so that
//! no row lies only on the edge of one. It is a mixture after the first step of EM: more steps
//! sharpen the density, but tell new outliers from new clean rows no better.

use ces_models::Scalar;
use ces_models::linalg::multiply_transposed;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::rand::{SeedableRng, seq::index};

use super::floored::{NU, with_floors};
use super::moments::moments;
use super::standardised::Standardised;
use crate::{Component, Ellipsoid, FitError, Mixture};

const PARTITIONS: usize = 3;
/// In each partition. More gain little, and every new row is measured against each.
const MOST_PATCHES: usize = 64;
/// With fewer, one ellipsoid does as well.
const FEWEST_PATCHES: usize = 4;
const ROWS_PER_PATCH: usize = 4;
/// The entries that all patches' matrices may have, which bounds their memory and cost.
const MOST_ENTRIES: usize = 1 << 20;
/// Each patch's scatter counts the typical patch's as this many rows of its own.
const PRIOR_ROWS: f64 = 5.0;
/// The typical patch has at most this many times the whole's variance in any direction. That keeps
/// exact relations, and leaves room for clusters that the whole's robust fit ignores.
const WIDEST: f64 = 10.0;

impl<T: Scalar> Mixture<T> {
    /// The number of patches in each partition of so many `rows`, if they are enough for any.
    pub fn patch_count(rows: usize, dim: usize) -> Option<usize> {
        let affordable = MOST_ENTRIES / (PARTITIONS * dim * dim * T::FIELD.parts());
        Some((rows / ROWS_PER_PATCH).min(affordable).min(MOST_PATCHES))
            .filter(|&count| count >= FEWEST_PATCHES)
    }

    /// Small ellipsoids that cover the rows of `table`, which should hold no outlier. The exact
    /// relations of `whole` hold in each.
    ///
    /// # Errors
    /// If rounding leaves a scatter indefinite.
    ///
    /// # Panics
    /// If there are more `patches` than rows.
    pub fn patchwork(
        table: &Standardised<T>,
        patches: usize,
        whole: &Ellipsoid<T>,
        seed: u64,
    ) -> Result<Self, FitError> {
        let (dim, count) = (table.dim(), table.len() as f64);
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let points = in_plain_units(table);
        let mut found = Vec::new();
        for _ in 0..PARTITIONS {
            let centres = index::sample(&mut rng, table.len(), patches).into_vec();
            for rows in
                nearest_rows(&points, table.len(), &centres).iter().filter(|rows| rows.len() > 1)
            {
                let shares = vec![(rows.len() as f64).recip(); rows.len()];
                found.push((rows.len() as f64, moments(table.select(rows).values(), &shares)));
            }
        }
        let all = PARTITIONS as f64 * count;
        let mut precision =
            Vec::from_iter(whole.precision_entries().iter().map(|&entry| entry / WIDEST));
        for (column, entry) in precision.iter_mut().step_by(dim + 1).enumerate() {
            let sums =
                found.iter().map(|(rows, (_, scatter))| rows * scatter[column * (dim + 1)].re());
            *entry += T::from((sums.sum::<f64>() / all + table.floors()[column]).recip());
        }
        let typical =
            with_floors(whole.location(), precision, &vec![0.0; dim])?.precision_entries();
        let component = |(rows, (location, mut scatter)): (f64, (Vec<T>, Vec<T>))| {
            for (own, &typical) in scatter.iter_mut().zip(&typical) {
                *own = (*own * rows + typical * PRIOR_ROWS) / (rows + PRIOR_ROWS);
            }
            Ok(Component {
                share: rows / all,
                ellipsoid: with_floors(&location, scatter, table.floors())?,
            })
        };
        Self::new(found.into_iter().map(component).collect::<Result<_, FitError>>()?, NU)
    }
}

/// The rows' real parts, with each column in units of its plain standard deviation.
pub(super) fn in_plain_units<T: Scalar>(table: &Standardised<T>) -> Vec<f64> {
    let (mut values, dim, count) = (table.values().to_vec(), table.dim(), table.len() as f64);
    for column in 0..dim {
        let mean = values[column..].iter().step_by(dim).copied().sum::<T>() / count;
        let squares = values[column..].iter().step_by(dim).map(|&value| (value - mean).norm_sqr());
        let deviation = (squares.sum::<f64>() / count + table.floors()[column]).sqrt();
        values[column..]
            .iter_mut()
            .step_by(dim)
            .for_each(|value| *value = (*value - mean) / deviation);
    }
    bytemuck::cast_slice(&values).to_vec()
}

/// For each of the `centres`, which are among the `count` `points`, the points nearest to it.
pub(super) fn nearest_rows(points: &[f64], count: usize, centres: &[usize]) -> Vec<Vec<usize>> {
    let width = points.len() / count;
    let chosen: Vec<f64> =
        centres.iter().flat_map(|&row| &points[row * width..][..width]).copied().collect();
    let lengths: Vec<f64> = chosen.chunks_exact(width).map(ces_models::squared_norm).collect();
    let mut products = vec![0.0; count * centres.len()];
    multiply_transposed(&mut products, points, &chosen, width);
    let mut members = vec![Vec::new(); centres.len()];
    for (row, products) in products.chunks_exact(centres.len()).enumerate() {
        let distances =
            products.iter().zip(&lengths).map(|(product, length)| length - 2.0 * product);
        let nearer =
            |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
        members[distances.enumerate().fold((0, f64::INFINITY), nearer).0].push(row);
    }
    members
}
