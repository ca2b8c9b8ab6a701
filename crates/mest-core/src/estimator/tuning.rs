//! Constants that make estimators consistent for the covariance of Gaussian data.

use ces_models::Field;
use ces_models::special::{
    find_positive_root, gamma_lower_tail, gamma_upper_quantile, gamma_upper_tail,
};

use super::small_sample::mcd_factor;

/// The share of Gaussian samples that MCD's reweighting is meant to reject.
const REWEIGHTING_TAIL: f64 = 0.025;

/// The squared distance within which `fraction` of Gaussian samples lie.
pub fn gaussian_quantile(field: Field, dim: usize, fraction: f64) -> f64 {
    field.r() * gamma_upper_quantile(dim as f64 / field.r(), 1.0 - fraction)
}

/// The number of samples in MCD's subset. The default has the highest breakdown point, and a
/// smaller one would gain nothing.
pub fn subset_size(dim: usize, samples: usize, support_fraction: Option<f64>) -> usize {
    let asked = support_fraction.map_or(0, |fraction| (fraction * samples as f64) as usize);
    asked.max((samples + dim).div_ceil(2))
}

/// The constants of MCD and the S-estimator.
#[derive(Clone, Copy)]
pub struct HighBreakdownTuning {
    /// The share h/K of the samples in MCD's subset.
    pub mcd_fraction: f64,
    /// The share of the samples in the smallest starting subset.
    pub core_fraction: f64,
    /// The squared distance that reweighting accepts, relative to the edge's.
    pub reweighting_reach: f64,
    /// Makes up for the Gaussian tail that reweighting cuts off.
    pub reweighting_consistency: f64,
    /// Makes up for what it cuts off besides on few samples.
    pub small_sample_factor: f64,
    /// The S-estimator's mean of ρ, which is also its breakdown point.
    pub s_level: f64,
    /// The squared distance from which the S-estimator gives no weight.
    pub s_cutoff: f64,
}

impl HighBreakdownTuning {
    /// For at least `dim + 2` samples.
    pub fn new(
        field: Field,
        dim: usize,
        samples: usize,
        located: bool,
        support_fraction: Option<f64>,
    ) -> Self {
        let (m, k, r) = (dim as f64, samples as f64, field.r());
        let subset = subset_size(dim, samples, support_fraction) as f64;
        let kept = (1.0 - REWEIGHTING_TAIL).max(subset / k);
        let (reweighting_reach, reweighting_consistency) = if kept < 1.0 {
            let reach = gaussian_quantile(field, dim, kept);
            let edge = gaussian_quantile(field, dim, subset / k);
            (reach / edge, kept / gamma_lower_tail(m / r + 1.0, reach / r))
        } else {
            (1.0, 1.0)
        };
        let s_level = (1.0 - m / k) / 2.0;
        let excess = |cutoff| {
            let [_, u1, u2, u3, ..] = biweight_moments(field, dim, cutoff);
            3.0 * (u1 - u2) + u3 + gamma_upper_tail(m / r, cutoff / r) - s_level
        };
        Self {
            mcd_fraction: subset / k,
            core_fraction: ((k / 4.0).max(2.0 * m + 1.0).min(subset)).floor() / k,
            reweighting_reach,
            reweighting_consistency,
            small_sample_factor: mcd_factor(field, m, k, subset, located),
            s_level,
            s_cutoff: find_positive_root(excess, 4.0 * m, 1e-13).unwrap_or(f64::NAN),
        }
    }

    /// For a subset with exactly this `share` of the samples, which reweighting leaves as it is.
    pub fn of_subset(self, share: f64) -> Self {
        Self {
            mcd_fraction: share,
            core_fraction: self.core_fraction.min(share),
            reweighting_reach: 1.0,
            ..self
        }
    }
}

/// The biweight cutoff whose estimate of shape has this efficiency on Gaussian data.
pub fn mm_cutoff(field: Field, dim: usize, efficiency: f64) -> f64 {
    let (m, r) = (dim as f64, field.r());
    let shortfall = |cutoff| {
        let [_, u1, u2, u3, u4, u5, u6] = biweight_moments(field, dim, cutoff);
        let (psi, slope) = (u1 - 2.0 * u2 + u3, u1 - 4.0 * u2 + 3.0 * u3);
        let psi_squared = u2 - 4.0 * u3 + 6.0 * u4 - 4.0 * u5 + u6;
        let inverse_theta1 = (m * psi + r * slope).powi(2) / (psi_squared * m * (m + r));
        if psi_squared > 0.0 { inverse_theta1 - efficiency } else { -efficiency }
    };
    find_positive_root(shortfall, 4.0 * m, 1e-13).unwrap_or(f64::NAN)
}

/// E[uᵏ; u < 1] for u = t/cutoff and a Gaussian sample's squared distance t.
fn biweight_moments(field: Field, dim: usize, cutoff: f64) -> [f64; 7] {
    let (shape, limit) = (dim as f64 / field.r(), cutoff / field.r());
    let mut full_moment = 1.0;
    std::array::from_fn(|k| {
        let moment = full_moment * gamma_lower_tail(shape + k as f64, limit);
        full_moment *= (shape + k as f64) / limit;
        moment
    })
}
