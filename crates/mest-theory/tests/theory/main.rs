//! Tests against mpmath, the paper's closed forms and dense linear algebra.

mod coefficients;
mod covariance;
