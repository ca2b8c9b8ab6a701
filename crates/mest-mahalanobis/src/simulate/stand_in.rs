//! The simulated problem that stands for a real fit.

use ces_models::{Law, Scalar, Scatter};
use mest_core::faer::Mat;
use mest_core::{Control, Estimator, Fit, Samples, Target};

use crate::{Error, Setting};

/// A [`Setting`] but for its law.
pub struct StandIn<'a, T> {
    estimator: &'a Estimator,
    dim: usize,
    samples: usize,
    /// An estimator that is not affine equivariant is calibrated at the fitted scatter.
    scatter: Option<Scatter<T>>,
}

impl<'a, T: Scalar> StandIn<'a, T> {
    /// `distances` are NaN for the rows that were left out.
    pub fn new(
        estimator: &'a Estimator,
        fit: &Fit<T>,
        data: &Samples<T>,
        distances: &[f64],
        control: &Control,
    ) -> Result<Self, Error> {
        let samples = data.weights().map_or(fit.samples_used(), |weights| {
            let used = weights.iter().zip(distances).filter(|(_, distance)| !distance.is_nan());
            let size = equivalent_size(used.map(|(&weight, _)| weight));
            size.max(estimator.fewest_samples(fit.rank()) + 1).min(fit.samples_used())
        });
        let scatter = match &estimator.shrinkage {
            Some(shrinkage) => match in_subspace(estimator, data, distances, control) {
                Some(flat) => Some(flat.ellipsoid().definite_scatter()?),
                None => Some(less_shrunk(fit, &shrinkage.target)?),
            },
            None if estimator.has_equivariant_shape() => None,
            None => Some(Scatter::new(fit.scatter())?),
        };
        Ok(Self { estimator, dim: fit.rank(), samples, scatter })
    }

    pub fn setting(&self, law: Law) -> Result<Setting, Error> {
        let setting = Setting::new(T::FIELD, self.dim, self.samples, self.estimator, law)?;
        self.scatter.iter().try_fold(setting, Setting::at_scatter)
    }
}

/// A rough fit without shrinkage, if that shows the data to lie in a subspace. Shrinkage hides this.
fn in_subspace<T: Scalar>(
    estimator: &Estimator,
    data: &Samples<T>,
    distances: &[f64],
    control: &Control,
) -> Option<Fit<T>> {
    let used: Vec<f64> = distances.iter().map(|distance| f64::from(!distance.is_nan())).collect();
    let rough = Estimator::tyler()
        .with_location(estimator.location.clone())
        .with_tolerance(1e-2)
        .with_max_iterations(100);
    let fit = rough.fit_with(&data.clone().with_weights(&used), control).ok()?;
    (fit.rank() < data.dim()).then_some(fit)
}

/// A shrunk fit is nearer to its target than the truth is, so its distances would vary too little.
/// Where the data's best share of the trace is a, a share of √a is as far from it as the truth.
fn less_shrunk<T: Scalar>(fit: &Fit<T>, target: &Target) -> Result<Scatter<T>, Error> {
    let (fitted, dim) = (Scatter::new(fit.scatter())?, fit.rank());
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

/// Kish's number of equal weights that give a mean as steady as these do.
fn equivalent_size(weights: impl Iterator<Item = f64> + Clone) -> usize {
    let largest = weights.clone().fold(0.0, f64::max);
    let shares = weights.map(|weight| weight / largest);
    let sum: f64 = shares.clone().sum();
    (sum * sum / shares.map(|share| share * share).sum::<f64>()).round() as usize
}
