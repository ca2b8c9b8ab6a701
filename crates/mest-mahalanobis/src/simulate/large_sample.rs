//! What distances become as K grows: a multiple of the true ones.

use ces_models::special::{digamma, find_positive_root, gamma_upper_quantile, integrate_several};
use ces_models::{Law, Radial};
use mest_core::{Amount, HighBreakdownTuning, Method, TylerScale};
use mest_theory::Coefficients;

use crate::{Setting, TailCurve};

const TOLERANCE: f64 = 1e-6;

/// That multiple, if there is one and it is approached as 1/K. `radius` is the true distances' law.
pub fn distance_factor(setting: &Setting, radius: &TailCurve) -> Option<f64> {
    let Setting { radial, estimator, samples, .. } = setting;
    let (field, m, r) = (radial.field(), radial.dim() as f64, radial.field().r());
    let stays_shrunk =
        estimator.shrinkage.as_ref().is_some_and(|shrinkage| shrinkage.amount != Amount::Auto);
    let tuning = || HighBreakdownTuning::new(field, radial.dim(), *samples);
    match (&estimator.method, radial.law()) {
        _ if stays_shrunk => None,
        (Method::Tyler, _) if estimator.tyler_scale != TylerScale::Median => None,
        (Method::Scm, Some(Law::Student { nu } | Law::Contaminated { nu, .. })) if nu <= 4.0 => {
            None
        }
        (Method::Student { nu: Some(_) }, _) => sigma(&estimator.method, radial),
        (_, Some(Law::Gaussian)) | (Method::Student { nu: None }, Some(Law::Student { .. })) => {
            Some(1.0)
        }
        (Method::Tyler, _) => Some(r * gamma_upper_quantile(m / r, 0.5) / radius.quantile(0.5)),
        (Method::Student { nu: None }, _) => {
            sigma(&Method::Student { nu: Some(likeliest_nu(radial)) }, radial)
        }
        (Method::Mcd, _) => {
            let tuning = tuning();
            let limit = radius.quantile(1.0 - tuning.mcd_fraction) * tuning.reweighting_reach;
            let [kept, total] = expectation(radial, limit, |t| [1.0, t])?;
            Some(m * kept / (total * tuning.reweighting_consistency))
        }
        // MM keeps the S-estimator's determinant.
        (Method::S | Method::Mm { .. }, _) => {
            let tuning = tuning();
            let excess = |limit: f64| {
                expectation(radial, limit, |t| [(1.0 - t / limit).powi(3)])
                    .map_or(f64::NAN, |[inside]| 1.0 - inside - tuning.s_level)
            };
            Some(
                tuning.s_cutoff
                    / find_positive_root(excess, 4.0 * radius.quantile(0.5), TOLERANCE)?,
            )
        }
        (method, _) => sigma(method, radial),
    }
}

fn sigma(method: &Method, radial: &Radial) -> Option<f64> {
    Coefficients::new(method, radial).ok().map(|coefficients| coefficients.sigma)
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
fn likeliest_nu(radial: &Radial) -> f64 {
    const RANGE: [f64; 2] = [0.1, 1000.0];
    let (shape, r) = (radial.dim() as f64 / radial.field().r(), radial.field().r());
    let slope = |nu: f64| {
        let scale = 2.0 * sigma(&Method::Student { nu: Some(nu) }, radial)? / (r * nu);
        let [logarithm] = expectation(radial, f64::MAX, |t| [(scale * t).ln_1p()])?;
        Some(nu * nu * (digamma(shape + nu / 2.0) - digamma(nu / 2.0) - logarithm))
    };
    let root = ces_models::special::find_root(
        |nu| slope(nu).unwrap_or(f64::NAN),
        RANGE[0],
        RANGE[1],
        1e-3,
    );
    root.unwrap_or(if slope(RANGE[0]) < Some(0.0) { RANGE[0] } else { RANGE[1] })
}
