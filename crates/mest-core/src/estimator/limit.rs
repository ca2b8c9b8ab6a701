//! What distances become as K grows: a multiple of the true ones. Each follows from putting the
//! radial law in place of the samples in the estimator's equation for its scale.

use ces_models::special::{digamma, find_positive_root, find_root, integrate_several};
use ces_models::{Law, Radial};

use super::tuning::{HighBreakdownTuning, gaussian_quantile};
use crate::{Amount, Estimator, Method};

const TOLERANCE: f64 = 1e-6;

impl Estimator {
    /// The factor by which fitted squared distances exceed the true ones on many `samples` of the
    /// law `radial`, if there is one and it is approached as 1/K.
    ///
    /// `upper_quantile` is that law's, and `sigma` gives an M-estimator's σ of Eq. (9) under it, as
    /// `mest-theory` does.
    pub fn distance_factor(
        &self,
        radial: &Radial,
        samples: usize,
        upper_quantile: impl Fn(f64) -> f64,
        sigma: impl Fn(&Method) -> Option<f64>,
    ) -> Option<f64> {
        let (field, dim, law) = (radial.field(), radial.dim(), radial.law());
        let stays_shrunk = self
            .shrinkage
            .as_ref()
            .is_some_and(|shrinkage| matches!(shrinkage.amount, Amount::Fixed(_)));
        if stays_shrunk || self.loading.is_some() || !self.has_data_units() {
            return None;
        }
        let lacks_fourth_moment =
            matches!(law, Some(Law::Student { nu } | Law::Contaminated { nu, .. }) if nu <= 4.0);
        let tuning = || {
            HighBreakdownTuning::new(
                field,
                dim,
                samples,
                self.is_located(),
                self.mcd_support_fraction(),
            )
        };
        let is_tuned_for_another_law = matches!(self.method, Method::Student { nu: Some(_) });
        if law == Some(Law::Gaussian) && !is_tuned_for_another_law {
            return Some(1.0);
        }
        match self.method {
            Method::Scm if lacks_fourth_moment => None,
            Method::Tyler => Some(gaussian_quantile(field, dim, 0.5) / upper_quantile(0.5)),
            Method::Student { nu: None } if matches!(law, Some(Law::Student { .. })) => Some(1.0),
            Method::Student { nu: None } => {
                let sigma = |nu| sigma(&Method::Student { nu: Some(nu) });
                sigma(likeliest_nu(radial, sigma))
            }
            Method::Mcd => {
                let tuning = tuning();
                let outside = 1.0 - tuning.mcd_fraction;
                let edge = if outside > 0.0 { upper_quantile(outside) } else { f64::MAX };
                let limit = edge * tuning.reweighting_reach;
                let [kept, total] = expectation(radial, limit, |t| [1.0, t])?;
                Some(dim as f64 * kept / (total * tuning.reweighting_consistency))
            }
            // MM keeps the S-estimator's determinant.
            Method::S | Method::Mm { .. } => {
                let tuning = tuning();
                let excess = |limit: f64| {
                    expectation(radial, limit, |t| [(1.0 - t / limit).powi(3)])
                        .map_or(f64::NAN, |[inside]| 1.0 - inside - tuning.s_level)
                };
                let limit = find_positive_root(excess, 4.0 * upper_quantile(0.5), TOLERANCE)?;
                Some(tuning.s_cutoff / limit)
            }
            Method::Scm | Method::Huber { .. } | Method::Student { .. } | Method::Custom(_) => {
                sigma(&self.method)
            }
        }
    }
}

/// E[f(t); t < limit].
fn expectation<const N: usize>(
    radial: &Radial,
    limit: f64,
    f: impl Fn(f64) -> [f64; N],
) -> Option<[f64; N]> {
    let mut breaks = radial.log_breaks();
    let end = limit.ln().min(breaks[breaks.len() - 1]);
    breaks.retain(|&at| at < end);
    breaks.push(end);
    if breaks.len() < 2 {
        return Some([0.0; N]);
    }
    let integrand = |ln_t: f64| {
        let density = radial.ln_density_of_log(ln_t).exp();
        f(ln_t.exp()).map(|value| value * density)
    };
    integrate_several(integrand, &breaks, TOLERANCE)
}

/// The ν that Student's estimator finds in endless samples of another law.
fn likeliest_nu(radial: &Radial, sigma: impl Fn(f64) -> Option<f64>) -> f64 {
    const RANGE: [f64; 2] = [0.1, 1000.0];
    let (shape, r) = (radial.dim() as f64 / radial.field().r(), radial.field().r());
    let slope = |nu: f64| {
        let scale = 2.0 * sigma(nu)? / (r * nu);
        let [logarithm] = expectation(radial, f64::MAX, |t| [(scale * t).ln_1p()])?;
        Some(nu * nu * (digamma(shape + nu / 2.0) - digamma(nu / 2.0) - logarithm))
    };
    let root = find_root(|nu| slope(nu).unwrap_or(f64::NAN), RANGE[0], RANGE[1], 1e-3);
    root.unwrap_or(if slope(RANGE[0]) < Some(0.0) { RANGE[0] } else { RANGE[1] })
}
