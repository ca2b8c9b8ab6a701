//! Exact linear relations between columns, spelt out with as few digits as the data bears.

use ces_models::{Complex64, Scalar};

use super::standardised::Standardised;
use crate::{Ellipsoid, Relation};

/// The others must leave less than this share of a column's variance, however coarse its steps.
const LARGEST_RESIDUAL: f64 = 1e-3;
/// And at most this many times the variance that rounding all of its terms would leave.
const ROUNDING_MARGIN: f64 = 2.0;
/// What a singular fit's own rounding leaves of a dependent column's variance.
const SINGULAR_RESIDUAL: f64 = 1e-9;

impl<T: Scalar> Standardised<T> {
    /// The relations that hold, but for rounding, in the rows that shaped a floored `fit` of these.
    pub fn relations(&self, fit: &Ellipsoid<T>) -> Vec<Relation> {
        let Ok(mut restored) = self.restore(fit) else { return Vec::new() };
        let floors: Vec<f64> = self
            .floors()
            .iter()
            .zip(self.scales())
            .map(|(floor, scale)| floor * scale * scale)
            .collect();
        let variances = restored.scatter.iter_mut().step_by(self.dim() + 1);
        variances.zip(&floors).for_each(|(variance, &floor)| *variance -= T::from(floor));
        let varies = |column| !self.constant_columns().contains(&column);
        find(&restored, &floors, varies)
    }
}

/// Those that make a fit without floors singular.
pub fn of_singular<T: Scalar>(fit: &Ellipsoid<T>) -> Vec<Relation> {
    let variances = fit.scatter.iter().step_by(fit.dim() + 1);
    let noise: Vec<f64> = variances.map(|variance| SINGULAR_RESIDUAL * variance.re()).collect();
    find(fit, &noise, |column| noise[column] > 0.0)
}

/// Regresses each column on the independent ones before it. `noise` is each one's rounding variance.
fn find<T: Scalar>(
    fit: &Ellipsoid<T>,
    noise: &[f64],
    varies: impl Fn(usize) -> bool,
) -> Vec<Relation> {
    let dim = fit.dim();
    let entry = |i: usize, j: usize| fit.scatter[i * dim + j];
    // Uncorrelated combinations of the columns so far, each with its variance.
    let mut basis: Vec<(Vec<T>, f64)> = Vec::new();
    let mut relations = Vec::new();
    for column in (0..dim).filter(|&column| varies(column)) {
        let (mut residual, mut left) = (vec![T::default(); column + 1], entry(column, column).re());
        residual[column] = T::from(1.0);
        for (other, variance) in &basis {
            let covariance: T =
                other.iter().enumerate().map(|(j, &weight)| entry(column, j) * weight.conj()).sum();
            residual
                .iter_mut()
                .zip(other)
                .for_each(|(own, &weight)| *own -= weight * covariance / *variance);
            left -= covariance.norm_sqr() / variance;
        }
        let rounding: f64 =
            residual.iter().zip(noise).map(|(weight, noise)| weight.norm_sqr() * noise).sum();
        if left > (ROUNDING_MARGIN * rounding).min(LARGEST_RESIDUAL * entry(column, column).re()) {
            basis.push((residual, left));
            continue;
        }
        let precision = rounding.min(LARGEST_RESIDUAL * entry(column, column).re()).sqrt();
        let coefficient =
            |j: usize| shortest(residual[j] * -1.0, precision / entry(j, j).re().sqrt());
        let terms: Vec<(usize, T)> = (0..column)
            .filter(|&j| varies(j))
            .map(|j| (j, coefficient(j)))
            .filter(|term| term.1 != T::default())
            .collect();
        let explained: T = terms.iter().map(|&(j, weight)| weight * fit.location[j]).sum();
        let complex = |value: T| Complex64::new(value.re(), value.im());
        let constant = complex(shortest(fit.location[column] - explained, precision));
        let terms: Vec<_> = terms.into_iter().map(|(j, weight)| (j, complex(weight))).collect();
        relations.extend((!terms.is_empty()).then_some(Relation { column, terms, constant }));
    }
    relations
}

/// The number with the fewest digits within `margin` of `value`.
fn shortest<T: Scalar>(value: T, margin: f64) -> T {
    let round = |part: f64| {
        let candidates = (0..17).filter_map(|digits| format!("{part:.digits$e}").parse().ok());
        std::iter::once(0.0)
            .chain(candidates)
            .find(|short: &f64| (short - part).abs() <= margin)
            .unwrap_or(part)
    };
    T::from_parts(round(value.re()), round(value.im()))
}
