//! Principal components of a fit, with the two distances of Hubert, Rousseeuw and Vanden Branden.

use ces_models::linalg::{AffineMap, apply, conjugate, subtract, transpose};
use ces_models::{Scalar, squared_norm};
use mest_core::{Eigen, Ellipsoid, Samples};

use crate::InferenceError;
use crate::error::require;

/// Rows that are projected at a time.
const BLOCK_ROWS: usize = 1024;

/// The leading principal components of a fit.
#[derive(Clone, Debug)]
pub struct Principal<T> {
    variances: Vec<f64>,
    /// The conjugates of the directions.
    map: AffineMap<T>,
}

/// Rows in the components. One with a missing value has NaN throughout.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Projection<T> {
    /// vᴴ(z − μ) for each direction v, row by row.
    pub scores: Vec<T>,
    /// Each row's Mahalanobis distance within the components.
    pub score_distances: Vec<f64>,
    /// Each row's Euclidean distance from them.
    pub orthogonal_distances: Vec<f64>,
}

impl<T: Scalar> Principal<T> {
    /// The first `count` of an `ellipsoid`, whose [decomposition](Ellipsoid::eigen) is `eigen`.
    ///
    /// # Errors
    /// Unless that is from 1 to its rank.
    pub fn new(
        ellipsoid: &Ellipsoid<T>,
        eigen: &Eigen<T>,
        count: usize,
    ) -> Result<Self, InferenceError> {
        let rank = ellipsoid.rank();
        require((1..=rank).contains(&count), || {
            format!(
                "the number of components must be from 1 to the data's rank, {rank}, not {count}"
            )
        })?;
        require(
            eigen.values.len() >= count && eigen.vectors.len() >= count * ellipsoid.dim(),
            || "the decomposition is not this fit's".into(),
        )?;
        let axes = conjugate(&eigen.vectors[..count * ellipsoid.dim()]);
        let map = AffineMap { origin: ellipsoid.location().to_vec(), axes };
        Ok(Self { variances: eigen.values[..count].to_vec(), map })
    }

    /// # Errors
    /// If the samples have another number of variables.
    pub fn project(&self, samples: &Samples<T>) -> Result<Projection<T>, InferenceError> {
        let (dim, count) = (self.map.origin.len(), self.variances.len());
        require(samples.dim() == dim, || {
            format!("the samples have {} variables, but the fit has {dim}", samples.dim())
        })?;
        // The lists of results may double as they grow.
        samples.require_room(0, 2 * (count * T::FIELD.parts() + 2))?;
        let directions = transpose(&conjugate(&self.map.axes), dim);
        let (mut found, mut buffer) = (Projection::default(), Vec::new());
        for first in (0..samples.len()).step_by(BLOCK_ROWS) {
            let block = first..samples.len().min(first + BLOCK_ROWS);
            let mut rows = samples.read(block, &mut buffer).to_vec();
            subtract(&mut rows, &self.map.origin);
            let scores = self.map.of_directions(&rows);
            let within = |scores: &[T]| {
                let each = scores.iter().zip(&self.variances);
                each.map(|(score, variance)| score.norm_sqr() / variance).sum::<f64>().sqrt()
            };
            found.score_distances.extend(scores.chunks_exact(count).map(within));
            let explained = apply(&directions, &scores, count);
            rows.iter_mut().zip(explained).for_each(|(value, part)| *value -= part);
            let residuals = rows.chunks_exact(dim).map(|rest| squared_norm(rest).sqrt());
            found.orthogonal_distances.extend(residuals);
            found.scores.extend(scores);
        }
        Ok(found)
    }
}
