//! The three moments of ψ from which every coefficient follows.

use ces_models::Field;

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

/// ϑ₁ = a·m(m + r)/c², from the `variance` of ψ and its mean `slope` against ln t.
pub fn shape_variance(field: Field, dim: usize, variance: f64, slope: f64) -> f64 {
    let (m, r) = (dim as f64, field.r());
    (m * m + variance) * m * (m + r) / (m * m + r * slope).powi(2)
}
