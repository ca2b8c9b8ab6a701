//! The result of fitting one problem.

use bytemuck::cast_slice_mut;
use ces_models::Scalar;
use faer::MatRef;
use serde::{Deserialize, Serialize};

use crate::engine::{Output, Summary};
use crate::{AnyFloat, Ellipsoid, FormatVersion, LastIterate, Samples, TylerScale};

/// An estimate, with what it made of each sample. It serialises with a format version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedFit<T>", into = "SavedFit<T>", bound = "T: Scalar")]
pub struct Fit<T> {
    pub(crate) ellipsoid: Ellipsoid<T>,
    squared_distances: Vec<f64>,
    weights: Vec<f64>,
    pub(crate) summary: Summary,
}

impl<T: Scalar> Fit<T> {
    /// The location and scatter, which score new samples and can be saved.
    pub fn ellipsoid(&self) -> &Ellipsoid<T> {
        &self.ellipsoid
    }

    /// See [`Ellipsoid::location`].
    pub fn location(&self) -> &[T] {
        self.ellipsoid.location()
    }

    /// See [`Ellipsoid::scatter`].
    pub fn scatter(&self) -> MatRef<'_, T> {
        self.ellipsoid.scatter()
    }

    /// See [`Ellipsoid::rank`].
    pub fn rank(&self) -> usize {
        self.ellipsoid.rank()
    }

    /// Each sample's squared distance, also if it was left out. One with gaps has that of its other
    /// cells if the fit used them, and otherwise NaN.
    pub fn squared_distances(&self) -> &[f64] {
        &self.squared_distances
    }

    /// Each sample's weight w. Without shrinkage or structure, the scatter is the sum of
    /// w·(z − μ)(z − μ)ᴴ divided by [`Self::samples_used`].
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Moves the [distances](Self::squared_distances) and the weights out, which spares a copy of each.
    pub fn take_row_results(&mut self) -> [Vec<f64>; 2] {
        [&mut self.squared_distances, &mut self.weights].map(std::mem::take)
    }

    /// The number of sweeps over the data.
    pub fn iterations(&self) -> usize {
        self.summary.iterations
    }

    /// How far the estimate is from solving its equations: ‖L⁻¹·F·L⁻ᴴ − I‖/√m, where M = L·Lᴴ and
    /// F is the weighted mean of the samples' products, combined with the whitened step that an
    /// estimated location would still take. It is zero for MCD, which has no such equation, and for the
    /// sample covariance of very many rows, which takes one sweep.
    pub fn residual(&self) -> f64 {
        self.summary.residual
    }

    /// The number of samples that took part.
    pub fn samples_used(&self) -> usize {
        self.summary.samples_used
    }

    /// The number of samples that Tyler's estimator left out for being exactly at the known
    /// location, where they have no direction.
    pub fn zero_samples(&self) -> usize {
        self.summary.zero_samples
    }

    /// Student's degrees of freedom, given or estimated. Infinity is the Gaussian limit.
    pub fn nu(&self) -> Option<f64> {
        self.summary.nu
    }

    /// The amount of shrinkage, given or chosen, or zero.
    pub fn shrinkage(&self) -> f64 {
        self.summary.shrinkage
    }

    /// What [loading](crate::Loading) added to each variance, or zero.
    pub fn loading(&self) -> f64 {
        self.summary.loading
    }

    /// What MCD minimised: the log-determinant of its subset's covariance, divided by the subset's
    /// size and with no other factor. `None` for the other estimators.
    pub fn raw_ln_det(&self) -> Option<f64> {
        self.summary.raw_ln_det
    }

    pub(crate) fn new(
        ellipsoid: Ellipsoid<T>,
        squared_distances: Vec<f64>,
        weights: Vec<f64>,
        summary: Summary,
    ) -> Self {
        Self { ellipsoid, squared_distances, weights, summary }
    }

    pub(crate) fn empty() -> Self {
        Self {
            ellipsoid: Ellipsoid::empty(),
            squared_distances: Vec::new(),
            weights: Vec::new(),
            summary: Summary::default(),
        }
    }

    /// Makes room for a fit of full rank.
    #[inline]
    pub(crate) fn output(&mut self, dim: usize) -> Output<'_> {
        let Ellipsoid { location, scatter, whitener, normals, ln_det } = &mut self.ellipsoid;
        location.resize(dim, T::default());
        scatter.resize(dim * dim, T::default());
        whitener.resize(dim * dim, T::default());
        normals.clear();
        *ln_det = None;
        Output {
            location: cast_slice_mut(location),
            scatter: cast_slice_mut(scatter),
            whitener: cast_slice_mut(whitener),
            squared_distances: &mut self.squared_distances,
            weights: &mut self.weights,
            summary: &mut self.summary,
        }
    }

    /// Takes another estimate, with the `distances` of some rows from it.
    pub(crate) fn replace(
        &mut self,
        ellipsoid: Ellipsoid<T>,
        distances: impl Iterator<Item = (usize, f64)>,
    ) {
        self.ellipsoid = ellipsoid;
        distances.for_each(|(row, distance)| self.squared_distances[row] = distance);
    }

    /// The engine never looks at samples of weight zero.
    pub(crate) fn score_unused(&mut self, samples: &Samples<T>) {
        let mut buffer = Vec::new();
        for (row, _) in samples
            .weights()
            .unwrap_or_default()
            .iter()
            .take(self.squared_distances.len())
            .enumerate()
            .filter(|&(_, &weight)| weight == 0.0)
        {
            self.squared_distances[row] =
                self.ellipsoid.squared_distance(samples.read(row..row + 1, &mut buffer));
        }
    }

    /// Gives a row that the engine saw elsewhere its true distance, and the weight with the same pull.
    pub(crate) fn rescore(&mut self, row: usize, sample: &[T]) {
        let distance = self.ellipsoid.squared_distance(sample);
        // Infinite terms of opposite signs give NaN.
        let distance = if distance.is_nan() { f64::INFINITY } else { distance };
        self.weights[row] *=
            std::mem::replace(&mut self.squared_distances[row], distance) / distance;
    }

    /// The engine sees only a row's part within a stated subspace, however far off it the row is.
    pub(crate) fn mark_rows_off_subspace(&mut self, samples: &Samples<T>) {
        if self.squared_distances.is_empty() {
            return;
        }
        let whole = self.ellipsoid.squared_distances(samples).unwrap_or_default();
        for (own, whole) in self.squared_distances.iter_mut().zip(whole) {
            if whole == f64::INFINITY {
                *own = whole;
            }
        }
    }

    /// Moves Tyler's scatter from the median convention to another.
    pub(crate) fn rescale(&mut self, scale: TylerScale) {
        let dim = self.ellipsoid.dim();
        let factor = match scale {
            TylerScale::Median => return,
            TylerScale::Trace => {
                let diagonal = self.ellipsoid.scatter.iter().step_by(dim + 1);
                diagonal.map(|entry| entry.re() / dim as f64).sum::<f64>().recip()
            }
            TylerScale::Determinant => (-self.ellipsoid.ln_det() / self.rank() as f64).exp(),
        };
        self.ellipsoid.inflate(factor);
        self.summary.loading *= factor;
        self.squared_distances.iter_mut().for_each(|distance| *distance /= factor);
        self.weights.iter_mut().for_each(|weight| *weight *= factor);
    }
}

impl LastIterate {
    /// The iterate, if `T` is the type of the data that was fitted.
    pub fn get<T: Scalar>(&self) -> Option<&Fit<T>> {
        self.0.downcast_ref()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
struct SavedFit<T> {
    format_version: FormatVersion<1>,
    ellipsoid: Ellipsoid<T>,
    squared_distances: Vec<AnyFloat>,
    weights: Vec<AnyFloat>,
    iterations: usize,
    residual: AnyFloat,
    samples_used: usize,
    zero_samples: usize,
    nu: Option<AnyFloat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    raw_ln_det: Option<f64>,
    shrinkage: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    loading: Option<f64>,
}

impl<T> From<Fit<T>> for SavedFit<T> {
    fn from(Fit { ellipsoid, squared_distances, weights, summary }: Fit<T>) -> Self {
        let Summary {
            iterations,
            residual,
            samples_used,
            zero_samples,
            nu,
            raw_ln_det,
            shrinkage,
            loading,
        } = summary;
        let [squared_distances, weights] =
            [squared_distances, weights].map(|all| all.into_iter().map(AnyFloat).collect());
        let (residual, nu) = (AnyFloat(residual), nu.map(AnyFloat));
        Self {
            format_version: FormatVersion::default(),
            ellipsoid,
            squared_distances,
            weights,
            iterations,
            residual,
            samples_used,
            zero_samples,
            nu,
            raw_ln_det,
            shrinkage,
            loading: (loading > 0.0).then_some(loading),
        }
    }
}

impl<T> TryFrom<SavedFit<T>> for Fit<T> {
    type Error = &'static str;

    /// Every stored fit is read through here, where an older version is upgraded.
    fn try_from(stored: SavedFit<T>) -> Result<Self, Self::Error> {
        let SavedFit {
            ellipsoid,
            iterations,
            samples_used,
            zero_samples,
            raw_ln_det,
            shrinkage,
            ..
        } = stored;
        let [squared_distances, weights]: [Vec<f64>; 2] =
            [stored.squared_distances, stored.weights]
                .map(|all| all.into_iter().map(|value| value.0).collect());
        if weights.len() != squared_distances.len() || (1..samples_used).contains(&weights.len()) {
            return Err("the fit's distances, weights and count of samples do not match");
        }
        let (residual, nu) = (stored.residual.0, stored.nu.map(|nu| nu.0));
        let loading = stored.loading.unwrap_or_default();
        let summary = Summary {
            iterations,
            residual,
            samples_used,
            zero_samples,
            nu,
            raw_ln_det,
            shrinkage,
            loading,
        };
        Ok(Self { ellipsoid, squared_distances, weights, summary })
    }
}
