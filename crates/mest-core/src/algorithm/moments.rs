//! Weighted means and products of rows.

use ces_models::linalg::{multiply, outer_products};
use ces_models::{Scalar, Scatter};
use faer::MatRef;

use crate::Ellipsoid;

/// Values that are centred at a time, which the cache holds.
const BLOCK_VALUES: usize = 1 << 14;

pub fn normalised(mut weights: Vec<f64>) -> Vec<f64> {
    let inverse = weights.iter().sum::<f64>().recip();
    weights.iter_mut().for_each(|weight| *weight *= inverse);
    weights
}

/// The mean and the covariance of rows with these `shares`, which add up to 1.
pub fn moments<T: Scalar>(values: &[T], shares: &[f64]) -> (Vec<T>, Vec<T>) {
    let mean = mean(values, shares);
    let covariance = scatter_about(values, shares, &mean);
    (mean, covariance)
}

pub fn mean<T: Scalar>(values: &[T], shares: &[f64]) -> Vec<T> {
    let mut mean = vec![T::default(); values.len() / shares.len()];
    let parts = bytemuck::cast_slice::<T, f64>(values);
    multiply(bytemuck::cast_slice_mut(&mut mean), shares, parts, shares.len());
    mean
}

/// Σ weight·(z − centre)(z − centre)ᴴ. A row without weight may hold anything.
pub fn scatter_about<T: Scalar>(values: &[T], weights: &[f64], centre: &[T]) -> Vec<T> {
    let (dim, mut scaled) = (centre.len(), Vec::new());
    let [mut sum, mut part] = [(); 2].map(|()| vec![T::default(); dim * dim]);
    let height = (BLOCK_VALUES / dim).max(4 * dim);
    for (rows, weights) in values.chunks(height * dim).zip(weights.chunks(height)) {
        scaled.clear();
        for (row, weight) in rows.chunks_exact(dim).zip(weights).filter(|row| *row.1 > 0.0) {
            let root = weight.sqrt();
            scaled.extend(row.iter().zip(centre).map(|(&value, &centre)| (value - centre) * root));
        }
        outer_products(&mut part, &scaled, 1.0);
        sum.iter_mut().zip(&part).for_each(|(sum, &part)| *sum += part);
    }
    sum
}

impl<T: Scalar> Ellipsoid<T> {
    /// The mean and the covariance of whole rows of `dim` values, from one pass of products. It is several times as
    /// quick as a fit, but gives no distances, and nothing where rounding would matter.
    pub fn of_moments(values: &[T], dim: usize) -> Option<Self> {
        /// The share of each variance that the earlier variables must leave unexplained.
        const LEAST_OWN_SHARE: f64 = 1e-8;
        let count = Some(values.len() / dim).filter(|&count| count > 2 * dim)?;
        let (mean, covariance) = moments(values, &vec![(count as f64).recip(); count]);
        let scatter = Scatter::new(MatRef::from_row_major_slice(&covariance, dim, dim)).ok()?;
        let is_own = |i: usize| {
            scatter.factor()[(i, i)].norm_sqr() > LEAST_OWN_SHARE * covariance[i * (dim + 1)].re()
        };
        (0..dim).all(is_own).then(|| Self::new(&mean, &scatter).ok())?
    }
}
