//! Several ellipsoids, as a law of the data and as a background.

use ces_models::special::ln_gamma;
use ces_models::{Field, Scalar};
use serde::{Deserialize, Serialize};

use crate::{Ellipsoid, FitError, FormatVersion, Samples};

/// A mixture of Student laws with the same degrees of freedom. It serialises with a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedMixture<T>", bound = "T: Scalar")]
pub struct Mixture<T> {
    format_version: FormatVersion<1>,
    nu: f64,
    components: Vec<Component<T>>,
}

/// One law of a [`Mixture`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Component<T> {
    /// The share of the samples that come from it.
    pub share: f64,
    /// Its location and scatter.
    pub ellipsoid: Ellipsoid<T>,
}

impl<T: Scalar> Mixture<T> {
    /// The shares are scaled to add up to 1.
    ///
    /// # Errors
    /// Unless there are components of one dimension and full rank, and the shares and `nu` are positive.
    pub fn new(mut components: Vec<Component<T>>, nu: f64) -> Result<Self, FitError> {
        check(&components, nu)?;
        let total: f64 = components.iter().map(|component| component.share).sum();
        components.iter_mut().for_each(|component| component.share /= total);
        Ok(Self { format_version: FormatVersion::default(), nu, components })
    }

    /// The degrees of freedom.
    pub fn nu(&self) -> f64 {
        self.nu
    }

    /// Its laws.
    pub fn components(&self) -> &[Component<T>] {
        &self.components
    }

    /// The same, by value.
    pub fn into_components(self) -> Vec<Component<T>> {
        self.components
    }

    /// Each sample's squared distance from the nearest component. One that holds a NaN gets NaN.
    ///
    /// # Errors
    /// If the samples have another number of variables.
    pub fn squared_distances(&self, samples: &Samples<T>) -> Result<Vec<f64>, FitError> {
        self.fold(samples, f64::NAN, |_| {
            |nearest: &mut f64, distance| *nearest = nearest.min(distance)
        })
    }

    /// The logarithm of the density at each sample.
    ///
    /// # Errors
    /// As [`Self::squared_distances`].
    pub fn ln_densities(&self, samples: &Samples<T>) -> Result<Vec<f64>, FitError> {
        // The largest term so far, and the sum of all over it.
        let sums = self.fold(samples, (f64::MIN, 0.0), |index| {
            let own = self.ln_density_of(&self.components[index]);
            move |(largest, sum): &mut (f64, f64), distance| {
                let term = own(distance);
                let ratio = (-(term - *largest).abs()).exp();
                (*largest, *sum) = if term > *largest {
                    (term, *sum * ratio + 1.0)
                } else {
                    (*largest, *sum + ratio)
                };
            }
        })?;
        Ok(sums.into_iter().map(|(largest, sum)| largest + sum.ln()).collect())
    }

    /// The component that each sample most likely comes from, unless it holds a NaN or is infinite.
    ///
    /// # Errors
    /// As [`Self::squared_distances`].
    pub fn likeliest(&self, samples: &Samples<T>) -> Result<Vec<Option<usize>>, FitError> {
        let best = self.fold(samples, (f64::NEG_INFINITY, None), |index| {
            let own = self.ln_density_of(&self.components[index]);
            move |best: &mut (f64, Option<usize>), distance| {
                if own(distance) > best.0 {
                    *best = (own(distance), Some(index));
                }
            }
        })?;
        Ok(best.into_iter().map(|best| best.1).collect())
    }

    /// A component's part of the log-density, as a function of the squared distance from it.
    pub(crate) fn ln_density_of(&self, component: &Component<T>) -> impl Fn(f64) -> f64 + use<T> {
        let ln_det = component.ellipsoid.ln_det() - T::FIELD.r() * component.share.ln();
        student_ln_density(T::FIELD, component.ellipsoid.dim(), self.nu, ln_det)
    }

    /// Folds each sample's distances, with the function that `step` gives for each component.
    fn fold<A: Clone, F: Fn(&mut A, f64)>(
        &self,
        samples: &Samples<T>,
        first: A,
        step: impl Fn(usize) -> F,
    ) -> Result<Vec<A>, FitError> {
        let mut folded = vec![first; samples.len()];
        let steps = Vec::from_iter((0..self.components.len()).map(step));
        let ellipsoids = Vec::from_iter(self.components.iter().map(|own| &own.ellipsoid));
        Ellipsoid::measure(&ellipsoids, samples, |index, first, block| {
            let rows = folded[first..].iter_mut().zip(block);
            rows.for_each(|(folded, &distance)| steps[index](folded, distance));
        })?;
        Ok(folded)
    }
}

/// The log-density of Student's law as a function of the squared distance, for a scatter with this
/// log-determinant.
pub fn student_ln_density(field: Field, dim: usize, nu: f64, ln_det: f64) -> impl Fn(f64) -> f64 {
    let (shape, shift) = (dim as f64 / field.r(), 0.5 * field.r() * nu);
    let volume = shape * (std::f64::consts::PI * shift).ln() + ln_det / field.r();
    let peak = ln_gamma(shape + 0.5 * nu) - ln_gamma(0.5 * nu) - volume;
    move |distance| peak - (shape + 0.5 * nu) * (distance / shift).ln_1p()
}

fn check<T: Scalar>(components: &[Component<T>], nu: f64) -> Result<(), FitError> {
    let is_positive = |value: f64| value > 0.0 && value.is_finite();
    let is_sound = |component: &Component<T>| {
        let (dim, rank) = (component.ellipsoid.dim(), component.ellipsoid.rank());
        is_positive(component.share) && dim == components[0].ellipsoid.dim() && rank == dim
    };
    if is_positive(nu) && !components.is_empty() && components.iter().all(is_sound) {
        return Ok(());
    }
    Err(FitError::invalid(
        "a mixture",
        "needs components of one dimension and full rank, and positive shares and nu",
    ))
}

#[derive(Deserialize)]
#[serde(bound = "T: Scalar")]
struct SavedMixture<T> {
    format_version: FormatVersion<1>,
    nu: f64,
    components: Vec<Component<T>>,
}

impl<T: Scalar> TryFrom<SavedMixture<T>> for Mixture<T> {
    type Error = FitError;

    /// Every stored mixture is read through here, where an older version is upgraded.
    fn try_from(
        SavedMixture { format_version, nu, components }: SavedMixture<T>,
    ) -> Result<Self, FitError> {
        check(&components, nu).map(|()| Self { format_version, nu, components })
    }
}
