//! Anderson's acceleration for EM, which is slow where much is missing.
//!
//! The engine's own works on triangles in vector lanes. This one takes any vector.

use std::collections::VecDeque;

use ces_models::linalg::{apply, hermitian_eigen, inner_product, multiply, normalise};

/// Each pattern of gaps has a slow mode of its own, so this is longer than the engine's.
const MEMORY: usize = 8;
/// Changes that are more nearly parallel than this are not told apart.
const LEAST_EIGENVALUE: f64 = 1e-12;

/// Earlier images of the map, each with its change from the iterate.
#[derive(Default)]
pub struct Anderson(VecDeque<[Vec<f64>; 2]>);

impl Anderson {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// The combination of images whose changes cancel best.
    pub fn next(&mut self, iterate: &[f64], image: &[f64]) -> Vec<f64> {
        let less = |a: &[f64], b: &[f64]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a - b));
        let (change, mut changes, mut images) = (less(image, iterate), Vec::new(), Vec::new());
        for [earlier_image, earlier_change] in &self.0 {
            let mut difference = less(&change, earlier_change);
            let length = ces_models::squared_norm(&difference).sqrt().max(f64::MIN_POSITIVE);
            normalise(&mut difference);
            changes.extend(difference);
            images.extend(less(image, earlier_image).iter().map(|value| value / length));
        }
        let (count, mut correction) = (self.0.len(), vec![0.0; image.len()]);
        let gram = (count > 0).then(|| apply(&changes, &changes, image.len()));
        if let Some((values, vectors)) = gram.and_then(|gram| hermitian_eigen(&gram, count)) {
            let (overlaps, mut mixing) = (apply(&changes, &change, image.len()), vec![0.0; count]);
            let modes = values.iter().zip(vectors.chunks_exact(count));
            for (value, vector) in modes.filter(|mode| *mode.0 > LEAST_EIGENVALUE) {
                let size = inner_product(vector, &overlaps) / value;
                mixing.iter_mut().zip(vector).for_each(|(own, part)| *own += size * part);
            }
            multiply(&mut correction, &mixing, &images, count);
        }
        self.0.truncate(MEMORY - 1);
        self.0.push_front([image.to_vec(), change]);
        less(image, &correction)
    }
}
