//! Why there are no coefficients.

use mest_core::FitError;

/// Why an estimator has no asymptotic covariance under a law.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TheoryError {
    /// The method has no fixed weight function, or its tuning is out of range.
    #[error(transparent)]
    Method(#[from] FitError),
    /// The law's tail is too heavy for an unbounded ψ.
    #[error("the moment {moment} does not exist: the law's tail is too heavy for this estimator")]
    NoMoment {
        /// The expectation that diverges.
        moment: &'static str,
    },
    /// Eq. (9) has no solution.
    #[error(
        "no sigma solves E[psi(sigma t)] = {dim}: psi(t) = t·weight(t) must rise from below {dim} to above it"
    )]
    NoSigma {
        /// The dimension m.
        dim: usize,
    },
    /// The integrals cannot be trusted.
    #[error(
        "the integrals do not converge: the weight must be finite and list its kinks, and the law must lie within 1e±300"
    )]
    Quadrature,
}
