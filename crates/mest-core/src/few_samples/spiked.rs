//! A multiple of the identity, plus more along a few directions.

use ces_models::Scalar;
use ces_models::linalg::{hermitian_eigen, multiply, weighted_outer_products};

use super::weights::{Frame, Solution};
use crate::Ellipsoid;

/// A smaller share of the largest eigenvalue is zero, but for rounding.
const NULL: f64 = 1e-13;

/// Of the weighted moments, without the directions that the samples do not span.
pub struct Spectrum<T> {
    /// The largest first.
    pub values: Vec<f64>,
    /// A row of unit length for each.
    vectors: Vec<T>,
}

impl<T: Scalar> Spectrum<T> {
    /// The moments have the eigenvalues of the samples' products, whose eigenvectors combine the
    /// samples into their own.
    pub fn of(Solution { frame, roots, products, .. }: &Solution<T>) -> Option<Self> {
        let (order, dim) = (roots.len(), frame.location.len());
        let (mut values, mut combinations) = hermitian_eigen(products, order)?;
        values.truncate(values.partition_point(|&value| value > NULL * values[0]).min(dim));
        combinations.truncate(values.len() * order);
        for (combination, value) in combinations.chunks_exact_mut(order).zip(&values) {
            let length = value.sqrt();
            combination.iter_mut().zip(roots).for_each(|(part, root)| *part *= root / length);
        }
        let mut vectors = vec![T::default(); values.len() * dim];
        multiply(&mut vectors, &combinations, &frame.rows, order);
        Some(Self { values, vectors })
    }

    /// With `floor` in every direction of the frame, and `spikes` more along the first vectors.
    pub fn ellipsoid(&self, frame: &Frame<T>, floor: f64, spikes: &[f64]) -> Ellipsoid<T> {
        let (spreads, dim) = (&frame.spreads, frame.location.len());
        let along_vectors = |sizes: &[f64]| {
            let mut sum = vec![T::default(); dim * dim];
            weighted_outer_products(&mut sum, &self.vectors[..sizes.len() * dim], sizes);
            sum
        };
        let spikes = Vec::from_iter(spikes.iter().map(|spike| spike.max(0.0)));
        // The whitener is the inverse square root.
        let narrowing = |spike: &f64| floor.sqrt().recip() - (floor + spike).sqrt().recip();
        let mut scatter = along_vectors(&spikes);
        let mut whitener = along_vectors(&Vec::from_iter(spikes.iter().map(narrowing)));
        let inverses = Vec::from_iter(spreads.iter().map(|spread| -spread.recip()));
        let rows = scatter.chunks_exact_mut(dim).zip(whitener.chunks_exact_mut(dim));
        for (i, (scatter, whitener)) in rows.enumerate() {
            scatter[i] += T::from(floor);
            whitener[i] -= T::from(floor.sqrt().recip());
            scatter.iter_mut().zip(spreads).for_each(|(entry, other)| *entry *= spreads[i] * other);
            whitener.iter_mut().zip(&inverses).for_each(|(entry, &inverse)| *entry *= inverse);
        }
        let ln_det = spikes.iter().map(|spike| (spike / floor).ln_1p()).sum::<f64>()
            + spreads.iter().map(|spread| floor.ln() + 2.0 * spread.ln()).sum::<f64>();
        let location = frame.location.clone();
        Ellipsoid { location, scatter, whitener, normals: Vec::new(), ln_det: Some(ln_det) }
    }
}
