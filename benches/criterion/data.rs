//! The data of the benchmarks: t(3) with Mᵢⱼ = 0.7^|i−j|.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Elliptical, Law, Scalar, Scatter};

pub fn model<T: Scalar>(law: Law, dim: usize) -> Elliptical<T> {
    Elliptical::new(law, Scatter::toeplitz(dim, T::from(0.7)).unwrap()).unwrap()
}

pub fn heavy_tailed<T: Scalar>(count: usize, dim: usize) -> Vec<T> {
    let mut values = vec![T::default(); count * dim];
    model(Law::Student { nu: 3.0 }, dim).fill(&mut ChaCha8Rng::seed_from_u64(0), &mut values);
    values
}
