//! σ and the moments of ψ, by quadrature over ln t₁.

use ces_models::special::{PANEL_NODES, integrate_by_panel, integrate_several};
use ces_models::{Coupling, Radial};
use mest_core::Weight;

use crate::TheoryError;
use crate::moments::CentredMoments;

/// Of the quadrature's error bound. The actual error is then near rounding.
const TOLERANCE: f64 = 1e-11;

/// What can be asked of a ψ′ that is a finite difference, in many dimensions.
const NOISY_TOLERANCE: f64 = 1e-6;

/// The logarithm of an integrand that is too small to matter.
const NEGLIGIBLE: f64 = -36.0;

/// The logarithm of the largest t whose square can be formed, and the bound on |ln σ|.
const LARGEST_LOG: f64 = 340.0;

const MAX_STEPS: usize = 100;

pub fn moments(weight: &dyn Weight, radial: &Radial) -> Result<CentredMoments, TheoryError> {
    let m = radial.dim() as f64;
    // The built-in laws have their bulk near m. A user's may be in any units.
    let start = if radial.law().is_some() { 0.0 } else { (m / radial.upper_quantile(0.5)).ln() };
    let breaks = covering_breaks(weight, radial, start)?;
    let mut integrals =
        Integrals { weight, radial, breaks, kinks: weight.kinks(), panels: Vec::new() };
    let (ln_sigma, means) = integrals.solve_sigma(start)?;
    let covariance = match radial.coupling() {
        Coupling::Independent => 0.0,
        Coupling::Texture => m * (integrals.core_weighted_excess(ln_sigma)? - means.excess),
    };
    Ok(CentredMoments {
        sigma: ln_sigma.exp(),
        variance: means.squared_excess,
        covariance,
        slope: means.slope,
    })
}

/// The law's break points, continued for as long as a growing ψ² makes up for the falling density.
fn covering_breaks(
    weight: &dyn Weight,
    radial: &Radial,
    ln_sigma: f64,
) -> Result<Vec<f64>, TheoryError> {
    let mut breaks = radial.log_breaks();
    let mut step = 1.0;
    loop {
        let end = breaks[breaks.len() - 1];
        let ln_psi = (weight.psi((end + ln_sigma).exp()) / radial.dim() as f64).ln();
        let ln_density = radial.ln_density_of_log(end);
        if ln_psi.is_nan() || ln_psi <= 0.0 || ln_density + 2.0 * ln_psi < NEGLIGIBLE {
            return Ok(breaks);
        }
        if end + ln_sigma >= LARGEST_LOG - 1.0 {
            return match (ln_density + ln_psi < NEGLIGIBLE, ln_psi > -NEGLIGIBLE) {
                (true, true) => Err(TheoryError::NoMoment { moment: "E[psi²]" }),
                (false, true) => Err(TheoryError::NoMoment { moment: "E[psi]" }),
                // ψ is bounded, and the check of the law's mass decides.
                (_, false) => Ok(breaks),
            };
        }
        breaks.push((end + step).min(LARGEST_LOG - ln_sigma));
        step *= 2.0;
    }
}

/// Expectations at one σ.
struct Means {
    /// Of ψ − m.
    excess: f64,
    squared_excess: f64,
    /// Of σt·ψ′(σt), which is the derivative of `excess` with respect to ln σ.
    slope: f64,
}

struct Integrals<'a> {
    weight: &'a dyn Weight,
    radial: &'a Radial,
    breaks: Vec<f64>,
    kinks: Vec<f64>,
    /// The law does not depend on σ, so every step of the solver shares its values.
    panels: Vec<Panel>,
}

struct Panel {
    outer_nodes: [f64; 2],
    /// t, and the density of ln t.
    values: [(f64, f64); PANEL_NODES],
}

impl Integrals<'_> {
    /// Newton's method on ln σ, within a bracket, with a quadrature that tightens as it converges.
    fn solve_sigma(&mut self, mut ln_sigma: f64) -> Result<(f64, Means), TheoryError> {
        let (mut low, mut high) = (ln_sigma - LARGEST_LOG, ln_sigma + LARGEST_LOG);
        let (mut tolerance, mut reach) = (NOISY_TOLERANCE, 1.0_f64);
        let rounding = 4.0 * f64::EPSILON * self.radial.dim() as f64;
        let mut last_step = f64::INFINITY;
        for taken in 0..MAX_STEPS {
            let means = match self
                .means(ln_sigma, tolerance)
                .or_else(|_| self.means(ln_sigma, NOISY_TOLERANCE))
            {
                // The search has run off to where ψ is flat, and its slope is all rounding noise.
                Err(_) if taken > 0 && last_step.is_infinite() => break,
                means => means?,
            };
            let step = -means.excess / means.slope;
            let rising = means.slope > rounding;
            if rising && step.abs() < 1e-3 {
                // A step that has stopped shrinking is rounding noise.
                let settled =
                    step.abs() < 1e-13 || (step.abs() < 1e-9 && step.abs() > 0.01 * last_step);
                if settled && tolerance == TOLERANCE {
                    return Ok((ln_sigma, means));
                }
                (ln_sigma, tolerance, last_step) = (ln_sigma + step, TOLERANCE, step.abs());
                continue;
            }
            let too_large = means.excess > 0.0 || means.slope < -rounding;
            *(if too_large { &mut high } else { &mut low }) = ln_sigma;
            ln_sigma += if rising && step.abs() < reach {
                step
            } else if too_large {
                -reach
            } else {
                reach
            };
            reach *= 2.0;
            if ln_sigma <= low || ln_sigma >= high {
                ln_sigma = low.midpoint(high);
            }
            if high - low < 1e-6 {
                break;
            }
        }
        Err(TheoryError::NoSigma { dim: self.radial.dim() })
    }

    fn breaks_with_kinks(&self, ln_sigma: f64) -> Vec<f64> {
        let span = self.breaks[0]..self.breaks[self.breaks.len() - 1];
        let kinks =
            self.kinks.iter().map(|kink| kink.ln() - ln_sigma).filter(|kink| span.contains(kink));
        let mut breaks: Vec<f64> = self.breaks.iter().copied().chain(kinks).collect();
        breaks.sort_by(f64::total_cmp);
        breaks
    }

    fn means(&mut self, ln_sigma: f64, tolerance: f64) -> Result<Means, TheoryError> {
        let (breaks, sigma, m) =
            (self.breaks_with_kinks(ln_sigma), ln_sigma.exp(), self.radial.dim() as f64);
        let integrand = |nodes: &[f64; PANEL_NODES]| {
            let outer_nodes = [nodes[0], nodes[1]];
            let index = self
                .panels
                .iter()
                .position(|panel| panel.outer_nodes == outer_nodes)
                .unwrap_or_else(|| {
                    let values =
                        nodes.map(|at| (at.exp(), self.radial.ln_density_of_log(at).exp()));
                    self.panels.push(Panel { outer_nodes, values });
                    self.panels.len() - 1
                });
            self.panels[index].values.map(|(t, density)| {
                let t = in_range(sigma * t);
                let (excess, slope) = (self.weight.psi(t) - m, t * self.weight.psi_derivative(t));
                [density, density * excess, density * excess * excess, density * slope]
            })
        };
        let sums =
            integrate_by_panel(integrand, &breaks, tolerance).ok_or(TheoryError::Quadrature)?;
        if (sums[0] - 1.0).abs() > 1e-8 + tolerance {
            return Err(TheoryError::Quadrature);
        }
        let [_, excess, squared_excess, slope] = sums.map(|sum| sum / sums[0]);
        Ok(Means { excess, squared_excess, slope })
    }

    /// E[(ψ − m)·t₂] / m
    fn core_weighted_excess(&self, ln_sigma: f64) -> Result<f64, TheoryError> {
        let (ln_density, m) = (self.radial.core_weighted_ln_density(), self.radial.dim() as f64);
        let integrand = |at: f64| {
            let density = ln_density(at).exp();
            [density, density * (self.weight.psi(in_range((at + ln_sigma).exp())) - m)]
        };
        let sums = integrate_several(integrand, &self.breaks_with_kinks(ln_sigma), TOLERANCE);
        sums.map(|[mass, excess]| excess / mass).ok_or(TheoryError::Quadrature)
    }
}

fn in_range(t: f64) -> f64 {
    t.clamp(1e-300, 1e300)
}
