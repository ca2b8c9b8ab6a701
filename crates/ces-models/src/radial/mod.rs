//! The law of a sample's squared radius, and its coupling to the Gaussian core.

mod compound;
mod custom;
mod family;
mod generalised_gaussian;
mod k;
mod mixture;
mod table;

use std::sync::Arc;

use rand::Rng;

pub use custom::PositiveLaw;
pub use table::TailTable;

use crate::error::{require, require_probability};
use crate::special::{self, Tails};
use crate::variates::{BLOCK, Variates};
use crate::{Coupling, Error, Field, Law};
use compound::{Constant, Student};
use custom::{CustomModular, CustomTexture, Located};
use family::Family;
use generalised_gaussian::GeneralisedGaussian;
use mixture::Mixture;
pub(crate) use mixture::ln_sum;

/// The law of t₁ = (z − μ)ᴴM⁻¹(z − μ), the modular variate Q of Eq. (3), for one field and dimension.
///
/// It includes the [`Coupling`] to the Gaussian core, so that a sampler and the theory that predicts
/// its results share one model. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Radial {
    field: Field,
    dim: usize,
    law: Option<Law>,
    coupling: Coupling,
    has_texture: bool,
    family: Arc<dyn Family>,
    ln_dim: f64,
}

impl Radial {
    /// A built-in law. The coupling is through the texture, except for the generalised Gaussian.
    ///
    /// # Errors
    /// If a parameter is out of range, or `dim` is 0.
    pub fn new(law: Law, field: Field, dim: usize) -> Result<Self, Error> {
        let radial = Self::build(field, dim, |core| {
            Ok(match law.validate()? {
                Law::Gaussian => Arc::new(Constant::new(core, 1.0)),
                Law::Student { nu } => Arc::new(Student::new(core, nu)),
                Law::K { nu } => Arc::new(k::K::new(core, nu)),
                Law::GeneralisedGaussian { shape } => {
                    Arc::new(GeneralisedGaussian::new(core, shape))
                }
                Law::Contaminated { epsilon, nu } => Arc::new(Mixture::new(vec![
                    (1.0 - epsilon, Arc::new(Constant::new(core, 1.0))),
                    (epsilon, Arc::new(Student::new(core, nu))),
                ])),
            })
        })?;
        Ok(Self { law: Some(law), ..radial })
    }

    /// The compound-Gaussian law z = √τ·x, with your own texture τ.
    ///
    /// # Errors
    /// If its density does not integrate to 1, or `dim` is 0.
    pub fn from_texture(
        texture: impl PositiveLaw + 'static,
        field: Field,
        dim: usize,
    ) -> Result<Self, Error> {
        Self::build(field, dim, |core| {
            Ok(Arc::new(CustomTexture::new(core, Located::new(texture, 1.0)?)))
        })
    }

    /// The compound-Gaussian law whose texture takes a few values, given as (probability, τ).
    ///
    /// # Errors
    /// Unless the probabilities add up to 1, the values are positive and `dim` > 0.
    pub fn from_discrete_texture(
        atoms: &[(f64, f64)],
        field: Field,
        dim: usize,
    ) -> Result<Self, Error> {
        Self::build(field, dim, |core| {
            let mut parts: Vec<(f64, Arc<dyn Family>)> = Vec::new();
            for &(probability, texture) in atoms {
                require(
                    "a texture's value",
                    texture,
                    texture > 0.0 && texture.is_finite(),
                    "positive and finite",
                )?;
                require_probability("a texture's probability", probability)?;
                parts.push((probability, Arc::new(Constant::new(core, texture))));
            }
            let total: f64 = atoms.iter().map(|atom| atom.0).sum();
            require("the sum of the probabilities", total, (total - 1.0).abs() < 1e-9, "1")?;
            Ok(Arc::new(Mixture::new(parts)))
        })
    }

    /// The law with your own modular variate Q, which is independent of the core.
    ///
    /// # Errors
    /// If its density does not integrate to 1, or `dim` is 0.
    pub fn from_modular_variate(
        variate: impl PositiveLaw + 'static,
        field: Field,
        dim: usize,
    ) -> Result<Self, Error> {
        Self::build(field, dim, |_| Ok(Arc::new(CustomModular(Located::new(variate, dim as f64)?))))
    }

    fn build(
        field: Field,
        dim: usize,
        family: impl FnOnce(f64) -> Result<Arc<dyn Family>, Error>,
    ) -> Result<Self, Error> {
        let m = require("the dimension", dim as f64, dim > 0, "at least 1")?;
        let family = family(m / field.r())?;
        let has_texture = family.on_core(1.0).is_some();
        let coupling = if has_texture { Coupling::Texture } else { Coupling::Independent };
        Ok(Self { field, dim, law: None, coupling, has_texture, family, ln_dim: m.ln() })
    }

    /// The same law under another coupling.
    ///
    /// # Errors
    /// [`Error::NoTexture`] for the texture coupling of a law that has none.
    pub fn with_coupling(self, coupling: Coupling) -> Result<Self, Error> {
        if coupling == Coupling::Texture && !self.has_texture {
            return Err(Error::NoTexture);
        }
        Ok(Self { coupling, ..self })
    }

    /// [`Radial::new`], with a coupling if one is given.
    ///
    /// # Errors
    /// As [`Radial::new`] and [`Radial::with_coupling`].
    pub fn coupled(
        law: Law,
        field: Field,
        dim: usize,
        coupling: Option<Coupling>,
    ) -> Result<Self, Error> {
        coupling.into_iter().try_fold(Self::new(law, field, dim)?, Self::with_coupling)
    }

    /// Whether the samples are real or complex.
    pub fn field(&self) -> Field {
        self.field
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The built-in law that this is, if any.
    pub fn law(&self) -> Option<Law> {
        self.law
    }

    /// How t₁ depends on the core.
    pub fn coupling(&self) -> Coupling {
        self.coupling
    }

    /// The logarithm of the density of t₁ at `t` > 0.
    pub fn ln_density(&self, t: f64) -> f64 {
        if t < 0.0 || t == f64::INFINITY {
            return f64::NEG_INFINITY;
        }
        let ln_t = t.clamp(f64::MIN_POSITIVE, f64::MAX).ln();
        self.ln_density_of_log(ln_t) - ln_t
    }

    /// The logarithm of the density of ln t₁, which is the variable to integrate over.
    pub fn ln_density_of_log(&self, ln_t: f64) -> f64 {
        self.family.ln_density(ln_t - self.ln_dim)
    }

    /// Ascending values of ln t₁ that span the mass: the break points for [`special::integrate`].
    pub fn log_breaks(&self) -> Vec<f64> {
        self.family.breaks().into_iter().map(|w| w + self.ln_dim).collect()
    }

    /// P(t₁ > t). For many values of t, [`Radial::tabulate`] is quicker.
    pub fn upper_tail(&self, t: f64) -> f64 {
        self.tails(t).1
    }

    /// The t at which [`Radial::upper_tail`] equals `p`, or NaN if `p` is not a probability.
    pub fn upper_quantile(&self, p: f64) -> f64 {
        special::upper_quantile(
            p,
            || self.dim as f64,
            |t| {
                let (lower, upper) = self.tails(t);
                Tails { lower, upper, slope: self.ln_density_of_log(t.ln()).exp() }
            },
        )
    }

    /// The logarithm of E\[t₂ / m | t₁\] times the density of ln t₁, as a function of ln t₁.
    ///
    /// Integrating f(t₁) against it gives E\[f(t₁)·t₂\] / m, which is where the coupling shows.
    pub fn core_weighted_ln_density(&self) -> impl Fn(f64) -> f64 + use<> {
        // Weighting a gamma law by its variable raises its shape by one.
        let shape = self.core_shape();
        let (family, ln_unit) = match self.family.on_core(shape + 1.0) {
            Some(family) if self.coupling == Coupling::Texture => {
                (family, self.ln_dim + shape.recip().ln_1p())
            }
            _ => (self.family.clone(), self.ln_dim),
        };
        move |ln_t| family.ln_density(ln_t - ln_unit)
    }

    fn tails(&self, t: f64) -> (f64, f64) {
        match t {
            ..=0.0 => (0.0, 1.0),
            f64::INFINITY => (1.0, 0.0),
            _ if t.is_nan() => (t, t),
            _ => self.family.tails(t.ln() - self.ln_dim),
        }
    }

    /// The gamma shape of t₂, which is half the number of real coordinates.
    pub(crate) fn core_shape(&self) -> f64 {
        self.dim as f64 / self.field.r()
    }

    /// Draws t₁ / t₂ for at most [`BLOCK`] white cores, given as rows of real parts.
    pub(crate) fn draw_ratios(
        &self,
        variates: &mut Variates,
        rng: &mut dyn Rng,
        cores: &[f64],
        ratios: &mut [f64],
    ) {
        self.family.draw(variates, rng, ratios);
        if self.coupling == Coupling::Texture {
            return;
        }
        let mut radii = [self.dim as f64; BLOCK];
        if self.has_texture {
            variates.gamma(self.core_shape(), &mut radii[..ratios.len()]);
            radii.iter_mut().for_each(|radius| *radius *= self.field.r());
        }
        for ((ratio, radius), core) in
            ratios.iter_mut().zip(radii).zip(cores.chunks_exact(self.dim * self.field.parts()))
        {
            *ratio *= radius / crate::squared_norm(core);
        }
    }
}
