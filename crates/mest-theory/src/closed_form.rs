//! The cases that need no quadrature.

use ces_models::special::ln_gamma;
use ces_models::{Coupling, Law, Radial};
use mest_core::{Method, RationalWeight};

use crate::TheoryError;
use crate::moments::CentredMoments;

/// Theorem III.2. Tyler's ψ is the constant m, under every law.
pub const TYLER: CentredMoments =
    CentredMoments { sigma: 1.0, variance: 0.0, covariance: 0.0, slope: 0.0 };

/// `None` where there is no closed form.
pub fn moments(method: &Method, radial: &Radial) -> Option<Result<CentredMoments, TheoryError>> {
    if *method == Method::Tyler {
        return Some(Ok(TYLER));
    }
    let law = radial.law()?;
    if let (&Method::Huber { q }, Law::Gaussian) = (method, law) {
        return Some(Ok(huber_on_gaussian(q, radial)));
    }
    if let Law::Student { nu } = law
        && *method == (Method::Student { nu: Some(nu) })
    {
        return Some(Ok(student_on_its_law(nu, radial)));
    }
    if *method == Method::Scm { scm(law, radial) } else { None }
}

/// Completes the moments with b, which is c under the texture coupling and m² under the other.
fn coupled(radial: &Radial, sigma: f64, variance: f64, slope: f64) -> CentredMoments {
    let covariance =
        if radial.coupling() == Coupling::Texture { radial.field().r() * slope } else { 0.0 };
    CentredMoments { sigma, variance, covariance, slope }
}

/// Corollary III.1.
fn student_on_its_law(nu: f64, radial: &Radial) -> CentredMoments {
    let (m, r) = (radial.dim() as f64, radial.field().r());
    let shift = r * nu / 2.0;
    let slope = m * shift / (m + r + shift);
    coupled(radial, 1.0, r * slope, slope)
}

fn huber_on_gaussian(q: f64, radial: &Radial) -> CentredMoments {
    let (m, r) = (radial.dim() as f64, radial.field().r());
    let clip = RationalWeight::huber(radial.field(), radial.dim(), q).floor;
    // The moments of min(t, clip) − m, by the recurrence of the incomplete gamma function.
    let (edge, excess) = (r * radial.ln_density_of_log(clip.ln()).exp(), clip - m);
    let mean = excess * (1.0 - q) - edge;
    let mean_square = r * m * q - edge * (excess + r) + excess * excess * (1.0 - q);
    let beta = 1.0 + mean / m;
    coupled(radial, 1.0, (mean_square - mean * mean) / (beta * beta), (m * q - edge) / beta)
}

fn scm(law: Law, radial: &Radial) -> Option<Result<CentredMoments, TheoryError>> {
    let (m, r) = (radial.dim() as f64, radial.field().r());
    // E t₁ / m, and the kurtosis parameter E t₁² / (E t₁)² · m/(m + r) − 1.
    let (mean, kurtosis) = match law {
        Law::Gaussian | Law::Contaminated { epsilon: 0.0, .. } => (1.0, 0.0),
        Law::Student { nu } | Law::Contaminated { nu, .. } if nu <= 4.0 => {
            return Some(Err(TheoryError::NoMoment {
                moment: if nu <= 2.0 { "E[t]" } else { "E[t²]" },
            }));
        }
        Law::Student { nu } => (nu / (nu - 2.0), 2.0 / (nu - 4.0)),
        Law::Contaminated { epsilon, nu } => {
            let (outliers, excess) = (nu / (nu - 2.0), 2.0 / (nu - 2.0));
            let texture_variance = epsilon
                * (outliers * outliers * 2.0 / (nu - 4.0) + (1.0 - epsilon) * excess * excess);
            let mean = 1.0 + epsilon * excess;
            (mean, texture_variance / (mean * mean))
        }
        Law::K { nu } => (1.0, nu.recip()),
        Law::GeneralisedGaussian { shape } => {
            let [zeroth, first, second] =
                [0.0, 1.0, 2.0].map(|order| ln_gamma((m / r + order) / shape));
            (1.0, (second - 2.0 * first + zeroth - (r / m).ln_1p()).exp_m1())
        }
        _ => return None,
    };
    Some(Ok(coupled(radial, mean.recip(), m * (m + r) * kurtosis + r * m, m)))
}
