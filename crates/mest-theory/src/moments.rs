//! The three moments of ψ from which every coefficient follows.

/// a, b and c with their common m² taken out, since it cancels in every coefficient.
#[derive(Clone, Copy, Debug)]
pub struct CentredMoments {
    pub sigma: f64,
    /// a − m², the variance of ψ.
    pub variance: f64,
    /// b − m², the covariance of ψ and t₂.
    pub covariance: f64,
    /// (c − m²) / r, the mean slope of ψ against ln t.
    pub slope: f64,
}
