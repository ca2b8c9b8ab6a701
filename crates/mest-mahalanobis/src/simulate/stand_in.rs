//! The simulated problem that stands for a real fit.

use ces_models::{Law, Scalar, Scatter};
use mest_core::faer::{Mat, MatRef};
use mest_core::{Control, Estimator, Fit, Samples, Screened, Target, equivalent_size};
use serde::{Deserialize, Serialize};

use crate::{Error, Setting};

/// The simulated problem that stands for a real fit: a [`Setting`] but for its law.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct StandIn<T> {
    estimator: Estimator,
    dim: usize,
    samples: usize,
    /// An estimator that is not affine equivariant is calibrated at the fitted scatter.
    scatter: Option<Scatter<T>>,
}

impl<T: Scalar> StandIn<T> {
    /// For fits to at most so many `samples` of `dim` variables, from this true `scatter` or else
    /// the identity.
    pub fn new(
        estimator: &Estimator,
        dim: usize,
        samples: usize,
        scatter: Option<Scatter<T>>,
    ) -> Self {
        Self { estimator: estimator.clone(), dim, samples, scatter }
    }

    /// For the `estimator`'s fit of this `data`.
    ///
    /// # Errors
    /// If the fitted scatter is too close to singular.
    pub fn of_fit(
        estimator: &Estimator,
        screened: &Screened<T>,
        data: &Samples<T>,
        control: &Control,
    ) -> Result<Self, Error> {
        let fit = &screened.fit;
        let samples = data.weights().map_or(fit.samples_used(), |_| {
            let size = equivalent_size(&screened.row_weights(data));
            size.max(estimator.fewest_samples(fit.rank()) + 1).min(fit.samples_used())
        });
        // Shrinkage hides that data lies in a subspace.
        let flat = || {
            let weights = screened.row_weights(data);
            let rough = estimator.rough().fit_with(&data.clone().with_weights(&weights), control);
            rough.ok().filter(|rough| rough.rank() < fit.rank())
        };
        let unloaded = estimator.loading.map(|loading| fit.unloaded(loading)).transpose()?;
        let scatter = match &estimator.shrinkage {
            _ if unloaded.is_some() => unloaded,
            Some(shrinkage) => match flat() {
                Some(flat) => {
                    Some(in_fitted_columns(fit, flat.ellipsoid().definite_scatter()?.matrix())?)
                }
                None => Some(less_shrunk(fit, &shrinkage.target)?),
            },
            None if estimator.has_equivariant_shape() => None,
            None => Some(Scatter::new(fit.scatter())?),
        };
        Ok(Self::new(estimator, fit.rank(), samples, scatter))
    }

    /// The number of equally weighted samples that the fit is worth.
    pub fn samples(&self) -> usize {
        self.samples
    }

    pub(crate) fn estimator(&self) -> &Estimator {
        &self.estimator
    }

    /// With data of this `law`, and so many `samples`.
    ///
    /// # Errors
    /// As [`Setting::new`].
    pub fn setting(&self, law: Law, samples: usize) -> Result<Setting, Error> {
        let setting = Setting::new(T::FIELD, self.dim, samples, &self.estimator, law)?;
        Ok(self.scatter.iter().try_fold(setting, Setting::at_scatter)?.for_distances())
    }
}

/// A matrix without the constant columns, which shrinkage to the diagonal leaves out of a fit.
fn in_fitted_columns<T: Scalar>(fit: &Fit<T>, matrix: MatRef<T>) -> Result<Scatter<T>, Error> {
    let kept: Vec<usize> =
        (0..matrix.nrows()).filter(|&i| fit.scatter()[(i, i)].re() > 0.0).collect();
    let entry = |i: usize, j: usize| matrix[(kept[i], kept[j])];
    Ok(Scatter::new(Mat::from_fn(kept.len(), kept.len(), entry).as_ref())?)
}

/// A shrunk fit is nearer to its target than the truth is, so its distances would vary too little.
/// Where the data's best share of the trace is a, a share of √a is as far from it as the truth.
fn less_shrunk<T: Scalar>(fit: &Fit<T>, target: &Target) -> Result<Scatter<T>, Error> {
    let (fitted, dim) = (in_fitted_columns(fit, fit.scatter())?, fit.rank());
    let target = Mat::from_fn(dim, dim, |i, j| match target {
        Target::Given(given) => T::from_parts(given.matrix()[(i, j)].re, given.matrix()[(i, j)].im),
        Target::Diagonal if i == j => fitted.matrix()[(i, i)],
        _ => T::from(f64::from(i == j)),
    });
    let target = Scatter::new(target.as_ref())?;
    let pull = fit.shrinkage() / mean_ratio(&target, &fitted);
    let own_share = 1.0 - pull / mean_ratio(&fitted, &target);
    if own_share < 1e-6 {
        return Ok(fitted);
    }
    let released = pull / (1.0 + own_share.sqrt());
    let entry = |i, j| fitted.matrix()[(i, j)] - target.matrix()[(i, j)] * released;
    Ok(Scatter::new(Mat::from_fn(dim, dim, entry).as_ref())?)
}

/// tr(`below`⁻¹·`above`)/m.
fn mean_ratio<T: Scalar>(above: &Scatter<T>, below: &Scatter<T>) -> f64 {
    let mut whitened = above.as_slice().to_vec();
    below.whiten_matrix(&mut whitened);
    whitened.iter().step_by(above.dim() + 1).map(|entry| entry.re()).sum::<f64>()
        / above.dim() as f64
}
