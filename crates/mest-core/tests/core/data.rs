//! Seeded samples.

use ces_models::{Elliptical, Law};
use mest_core::{Estimator, Fit, Method, Samples, Scalar, Scatter};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

pub const HEAVY: Law = Law::Student { nu: 3.0 };

/// Mᵢⱼ = ρ^|i−j| with |ρ| = 0.7, and a phase where the field has one.
pub fn toeplitz<T: Scalar>(dim: usize) -> Scatter<T> {
    let rho = T::from_parts(0.56, 0.42);
    Scatter::toeplitz(dim, rho * (0.7 / rho.norm_sqr().sqrt())).unwrap()
}

pub fn draw<T: Scalar>(law: Law, scatter: Scatter<T>, count: usize, seed: u64) -> Vec<T> {
    let mut values = vec![T::default(); count * scatter.dim()];
    Elliptical::new(law, scatter).unwrap().fill(&mut ChaCha8Rng::seed_from_u64(seed), &mut values);
    values
}

pub fn heavy<T: Scalar>(count: usize, dim: usize, seed: u64) -> Vec<T> {
    draw(HEAVY, toeplitz(dim), count, seed)
}

pub fn white<T: Scalar>(count: usize, dim: usize, seed: u64) -> Vec<T> {
    draw(Law::Gaussian, Scatter::identity(dim), count, seed)
}

#[track_caller]
pub fn fit<T: Scalar>(estimator: &Estimator, values: &[T], dim: usize) -> Fit<T> {
    let result = estimator.fit(&Samples::new(values, dim).unwrap());
    result
        .unwrap_or_else(|error| panic!("{estimator:?} at {dim} × {}: {error}", values.len() / dim))
}

/// Each estimator with an estimated and with a zero location.
pub fn in_both_locations(estimators: impl IntoIterator<Item = Estimator>) -> Vec<Estimator> {
    estimators
        .into_iter()
        .flat_map(|estimator| [estimator.clone().zero_mean(), estimator])
        .collect()
}

pub fn m_estimators() -> Vec<Estimator> {
    in_both_locations([
        Estimator::scm(),
        Estimator::tyler(),
        Estimator::huber(0.9),
        Estimator::student(3.0),
        Estimator::student_auto(),
    ])
}

pub fn all_estimators() -> Vec<Estimator> {
    [
        m_estimators(),
        in_both_locations([Estimator::mcd(), Estimator::new(Method::S), Estimator::mm()]),
    ]
    .concat()
}

/// The largest difference, relative to one plus the size.
pub fn largest_gap(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    let gaps = left.iter().zip(right).map(|(a, b)| (a - b).abs() / (1.0 + a.abs()));
    gaps.max_by(f64::total_cmp).unwrap()
}

/// The largest difference between two fits' locations and scatters, in the first one's units.
pub fn fit_gap<T: Scalar>(left: &Fit<T>, right: &Fit<T>) -> f64 {
    let dim = left.location().len();
    let unit = |i: usize| left.scatter()[(i, i)].re().sqrt();
    let mut gaps = Vec::new();
    for i in 0..dim {
        gaps.push(((left.location()[i] - right.location()[i]) / unit(i)).norm_sqr());
        gaps.extend((0..dim).map(|j| {
            ((left.scatter()[(i, j)] - right.scatter()[(i, j)]) / unit(i) / unit(j)).norm_sqr()
        }));
    }
    gaps.into_iter().max_by(f64::total_cmp).unwrap().sqrt()
}
