//! The estimating equations as a textbook writes them, sharing no code with the solver.

use ces_models::special::{find_root, gamma_lower_tail};
use mest_core::{Fit, Method, Scalar};

pub struct Estimate<T> {
    pub location: Vec<T>,
    pub scatter: Vec<Vec<T>>,
}

impl<T: Scalar> Estimate<T> {
    pub fn of(fit: &Fit<T>) -> Self {
        let scatter = fit
            .ellipsoid()
            .scatter_entries()
            .chunks(fit.location().len())
            .map(<[T]>::to_vec)
            .collect();
        Self { location: fit.location().to_vec(), scatter }
    }

    /// L⁻¹(z − μ) for each sample, where M = LLᴴ.
    pub fn whiten(&self, values: &[T]) -> Vec<Vec<T>> {
        let dim = self.location.len();
        let mut factor = vec![vec![T::default(); dim]; dim];
        for i in 0..dim {
            for j in 0..=i {
                let rest = self.scatter[i][j]
                    - (0..j).map(|k| factor[i][k] * factor[j][k].conj()).sum::<T>();
                factor[i][j] =
                    if i == j { T::from(rest.re().sqrt()) } else { rest / factor[j][j].re() };
            }
        }
        let solve = |row: &[T]| {
            let mut whitened: Vec<T> = Vec::new();
            for i in 0..dim {
                let known: T =
                    factor[i].iter().zip(&whitened).map(|(&entry, &value)| entry * value).sum();
                whitened.push((row[i] - self.location[i] - known) / factor[i][i].re());
            }
            whitened
        };
        values.chunks(dim).map(solve).collect()
    }

    pub fn distances(&self, values: &[T]) -> Vec<f64> {
        self.whiten(values).iter().map(|row| squared_norm(row)).collect()
    }

    /// ‖mean of w·yyᴴ − I‖/√m over the whitened samples y.
    pub fn scatter_residual(&self, values: &[T], weights: &[f64]) -> f64 {
        let moments = weighted_moments(&self.whiten(values), weights);
        let error = |i: usize, j: usize| (moments[i][j] - T::from(f64::from(i == j))).norm_sqr();
        let dim = moments.len();
        ((0..dim * dim).map(|k| error(k / dim, k % dim)).sum::<f64>() / dim as f64).sqrt()
    }

    /// ‖weighted mean of y‖/√m.
    pub fn location_residual(&self, values: &[T], weights: &[f64]) -> f64 {
        (squared_norm(&weighted_mean(&self.whiten(values), weights)) / self.location.len() as f64)
            .sqrt()
    }
}

fn squared_norm<T: Scalar>(row: &[T]) -> f64 {
    row.iter().map(|value| value.norm_sqr()).sum()
}

pub fn weighted_mean<T: Scalar>(rows: &[Vec<T>], weights: &[f64]) -> Vec<T> {
    let sum = |j: usize| rows.iter().zip(weights).map(|(row, &weight)| row[j] * weight).sum::<T>();
    (0..rows[0].len()).map(|j| sum(j) / weights.iter().sum::<f64>()).collect()
}

/// The mean of w·zzᴴ.
pub fn weighted_moments<T: Scalar>(rows: &[Vec<T>], weights: &[f64]) -> Vec<Vec<T>> {
    let dim = rows[0].len();
    let mut moments = vec![vec![T::default(); dim]; dim];
    for (row, &weight) in rows.iter().zip(weights) {
        for (moments, &left) in moments.iter_mut().zip(row) {
            for (moment, &right) in moments.iter_mut().zip(row) {
                *moment += left * right.conj() * (weight / rows.len() as f64);
            }
        }
    }
    moments
}

pub fn gaussian_quantile<T: Scalar>(dim: usize, fraction: f64) -> f64 {
    let (m, r) = (dim as f64, T::FIELD.r());
    find_root(|t| gamma_lower_tail(m / r, t / r) - fraction, 1e-9, 10.0 * m + 100.0, 1e-15).unwrap()
}

/// φ at each distance.
pub fn weights<T: Scalar>(method: &Method, fit: &Fit<T>, distances: &[f64]) -> Vec<f64> {
    let dim = fit.location().len();
    let (m, r) = (dim as f64, T::FIELD.r());
    let phi: Box<dyn Fn(f64) -> f64> = match (method, fit.nu()) {
        (Method::Scm, _) | (_, Some(f64::INFINITY)) => Box::new(|_| 1.0),
        (Method::Tyler, _) => Box::new(move |t| m / t),
        (_, Some(nu)) => Box::new(move |t| (m + r * nu / 2.0) / (t + r * nu / 2.0)),
        (&Method::Huber { q }, _) => {
            let clip = gaussian_quantile::<T>(dim, q);
            let beta = gamma_lower_tail(m / r + 1.0, clip / r) + clip * (1.0 - q) / m;
            Box::new(move |t| (clip / t).min(1.0) / beta)
        }
        _ => panic!("{method} is not an M-estimator"),
    };
    distances.iter().map(|&t| phi(t)).collect()
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

/// The Frobenius distance between two matrices scaled to trace m, divided by √m.
pub fn shape_error<T: Scalar>(estimate: &[T], truth: &[T]) -> f64 {
    let dim = truth.len().isqrt();
    let size = |matrix: &[T]| {
        matrix.iter().step_by(dim + 1).map(|entry| entry.re() / dim as f64).sum::<f64>()
    };
    let (own, other) = (size(estimate), size(truth));
    (estimate.iter().zip(truth).map(|(&a, &b)| (a / own - b / other).norm_sqr()).sum::<f64>()
        / dim as f64)
        .sqrt()
}
