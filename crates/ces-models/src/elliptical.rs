//! Elliptical distributions, with their Gaussian cores.

use std::f64::consts::PI;

use bytemuck::{cast_slice, cast_slice_mut};
use rand::Rng;
use rand::distr::Distribution;

use crate::error::{require, require_dim};
use crate::special::ln_gamma;
use crate::variates::{BLOCK, Variates};
use crate::{Error, Law, Radial, Scalar, Scatter};

/// An elliptical distribution: z = μ + √t₁ · L n / ‖n‖, with n standard normal and M = LLᴴ (Eq. 5).
///
/// x = L n is the sample's Gaussian core. As a `rand` distribution it draws one sample at a time;
/// [`Elliptical::fill`] draws many at about a nanosecond a number. The two use the generator
/// differently, so one seed gives them different samples.
#[derive(Clone, Debug)]
pub struct Elliptical<T> {
    radial: Radial,
    scatter: Scatter<T>,
    location: Vec<T>,
}

/// A sample with the Gaussian vector that it was made from.
#[derive(Clone, Debug, PartialEq)]
pub struct CoredSample<T> {
    /// The sample z.
    pub sample: Vec<T>,
    /// Its core x, which is centred and has the scatter matrix as its covariance.
    pub core: Vec<T>,
}

impl<T: Scalar> Elliptical<T> {
    /// A built-in law, centred at zero, with its default coupling.
    ///
    /// # Errors
    /// If a parameter of the law is out of range.
    pub fn new(law: Law, scatter: Scatter<T>) -> Result<Self, Error> {
        Self::from_radial(Radial::new(law, T::FIELD, scatter.dim())?, scatter)
    }

    /// Any radial law and coupling, centred at zero.
    ///
    /// # Errors
    /// If the radial law is for another field or dimension.
    pub fn from_radial(radial: Radial, scatter: Scatter<T>) -> Result<Self, Error> {
        if radial.field() != T::FIELD {
            return Err(Error::FieldMismatch(radial.field()));
        }
        require_dim("the scatter matrix", scatter.dim(), radial.dim())?;
        Ok(Self { location: vec![T::default(); radial.dim()], radial, scatter })
    }

    /// The same distribution, centred at `location`.
    ///
    /// # Errors
    /// If it has the wrong length, or is not finite.
    pub fn with_location(self, location: Vec<T>) -> Result<Self, Error> {
        require_dim("the location", location.len(), self.dim())?;
        for &part in cast_slice::<T, f64>(&location) {
            require("each value of the location", part, part.is_finite(), "finite")?;
        }
        Ok(Self { location, ..self })
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.radial.dim()
    }

    /// The law of the squared radius.
    pub fn radial(&self) -> &Radial {
        &self.radial
    }

    /// The scatter matrix M.
    pub fn scatter(&self) -> &Scatter<T> {
        &self.scatter
    }

    /// The centre μ.
    pub fn location(&self) -> &[T] {
        &self.location
    }

    /// The logarithm of the density (Eq. 2) at `sample`.
    ///
    /// # Panics
    /// If `sample` does not have m values.
    pub fn ln_density(&self, sample: &[T]) -> f64 {
        assert_eq!(sample.len(), self.dim(), "the sample's length is not the dimension");
        let centred: Vec<T> =
            sample.iter().zip(&self.location).map(|(&value, &centre)| value - centre).collect();
        let ln_t = self.scatter.squared_distance(&centred).clamp(f64::MIN_POSITIVE, f64::MAX).ln();
        let shape = self.radial.core_shape();
        self.radial.ln_density_of_log(ln_t) - shape * (ln_t + PI.ln()) + ln_gamma(shape)
            - self.scatter.ln_det() / T::FIELD.r()
    }

    /// Fills the rows of `samples`, without allocating.
    ///
    /// # Panics
    /// If `samples` does not hold whole rows.
    pub fn fill<R: Rng + ?Sized>(&self, mut rng: &mut R, samples: &mut [T]) {
        self.draw(&mut rng, samples, None);
    }

    /// Draws the same samples as [`Elliptical::fill`], and writes their cores too.
    ///
    /// # Panics
    /// Unless both slices hold the same number of whole rows.
    pub fn fill_with_cores<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        samples: &mut [T],
        cores: &mut [T],
    ) {
        assert_eq!(samples.len(), cores.len(), "every sample has one core");
        self.draw(&mut rng, samples, Some(cores));
    }

    /// This distribution, drawing each sample with its core.
    pub fn with_cores(&self) -> impl Distribution<CoredSample<T>> + '_ {
        WithCores(self)
    }

    fn draw(&self, rng: &mut dyn Rng, samples: &mut [T], cores: Option<&mut [T]>) {
        self.scatter.count(samples);
        let mut variates = Variates::keyed_from(rng);
        let mut cores = cores.map(|cores| cores.chunks_mut(BLOCK * self.dim()));
        for block in samples.chunks_mut(BLOCK * self.dim()) {
            let ratios = &mut [0.0; BLOCK][..block.len() / self.dim()];
            variates.normal(T::FIELD.r() / 2.0, cast_slice_mut(block));
            self.radial.draw_ratios(&mut variates, rng, cast_slice(block), ratios);
            self.scatter.colour(block);
            if let Some(cores) = cores.as_mut().and_then(Iterator::next) {
                cores.copy_from_slice(block);
            }
            stretch_and_shift(cast_slice_mut(block), ratios, cast_slice(&self.location));
        }
    }
}

/// Each row becomes location + √ratio · row.
fn stretch_and_shift(rows: &mut [f64], ratios: &[f64], location: &[f64]) {
    for (row, ratio) in rows.chunks_exact_mut(location.len()).zip(ratios) {
        let stretch = ratio.sqrt();
        for (value, centre) in row.iter_mut().zip(location) {
            *value = *value * stretch + centre;
        }
    }
}

impl<T: Scalar> Distribution<Vec<T>> for Elliptical<T> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Vec<T> {
        let mut sample = self.location.clone();
        self.fill(rng, &mut sample);
        sample
    }
}

struct WithCores<'a, T>(&'a Elliptical<T>);

impl<T: Scalar> Distribution<CoredSample<T>> for WithCores<'_, T> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> CoredSample<T> {
        let (mut sample, mut core) = (self.0.location.clone(), self.0.location.clone());
        self.0.fill_with_cores(rng, &mut sample, &mut core);
        CoredSample { sample, core }
    }
}
