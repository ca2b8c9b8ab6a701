//! An estimator and its options.

mod checks;
pub mod constraints;
mod covariance;
mod limit;
pub mod method;
pub mod options;
pub mod search_effort;
mod small_sample;
pub mod tuning;
pub mod weight;
pub mod written;

use std::sync::Arc;

use ces_models::{Field, Scalar};
use serde::{Deserialize, Serialize};

use self::constraints::to_complex;
use self::search_effort::SearchEffort;
use crate::engine::{DEFAULT_MAX_ITERATIONS, FewSamples, Plan};
use crate::{
    Amount, Control, CustomWeight, Fit, FitError, Loading, Location, Method, Refitter, Samples,
    Shrinkage, Structure, Target, TylerScale, Weight,
};

/// The most variables that a fit takes. Its working memory is then about 3 GB for real data, and
/// four times that for complex data.
pub const MAX_DIM: usize = 5000;

/// What to estimate, and how accurately. It holds no data, and can fit any number of problems.
///
/// ```
/// use mest_core::{Amount, Estimator, Target};
///
/// let estimator = Estimator::huber(0.9).zero_mean().with_shrinkage(Amount::Auto, Target::Diagonal);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Estimator {
    /// The family and its tuning.
    pub method: Method,
    /// Whether the location is estimated or known.
    pub location: Location,
    /// The size of Tyler's scatter, which its equation leaves open.
    pub tyler_scale: TylerScale,
    /// The share of the samples in MCD's subset, from 0.5 to 1, rounded down to whole samples. The
    /// subset never has fewer than its default of ⌊(K + m + 1)/2⌋, which bears the most outliers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub support_fraction: Option<f64>,
    /// The dimension that the data spans, if it is not to be found from the data's rounding. The
    /// fit is made in that many principal directions of the standardised columns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
    /// A pull towards a target, for few samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shrinkage: Option<Shrinkage>,
    /// White noise that is added to the estimate, for few samples of many channels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loading: Option<Loading>,
    /// What is known of the scatter's form.
    pub structure: Structure,
    /// The largest [residual](crate::Fit::residual) that counts as converged.
    pub tolerance: f64,
    /// The most sweeps over the data for one set of equations.
    pub max_iterations: usize,
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new(Method::default())
    }
}

impl Estimator {
    /// Fits one problem. A large one uses rayon's current thread pool.
    ///
    /// Data that lies in a subspace is fitted within it; see [`Fit::rank`]. For a table that may
    /// hold missing or fill values, use [`Self::fit_screened`].
    ///
    /// # Errors
    /// Names the cause, with its row or column where there is one.
    pub fn fit<T: Scalar>(&self, samples: &Samples<T>) -> Result<Fit<T>, FitError> {
        self.fit_with(samples, &Control::default())
    }

    /// [`Self::fit`], with control over threads and cancellation.
    ///
    /// # Errors
    /// As [`Self::fit`].
    pub fn fit_with<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        // Before the engine takes memory for a table that has its samples in the columns.
        self.validate(T::FIELD, samples.dim())?;
        samples.rows.validate(samples.rows.width)?;
        let needed = self.fewest_samples(samples.dim());
        if samples.len() < needed {
            return Err(FitError::TooFewSamples {
                samples: samples.len(),
                dim: samples.dim(),
                needed,
            });
        }
        let mut fitter = self.refitter(samples.dim(), control)?;
        let poll = || control.report(0);
        fitter.run(&[&samples.rows], &poll)?;
        fitter.finish(0, samples, &poll)?;
        Ok(fitter.fit)
    }

    /// The rows of MCD's subset of this `size`, before any reweighting, in ascending order. Rows that tie
    /// at its edge are all in it.
    ///
    /// # Errors
    /// As [`Self::fit`], or unless the size is within the rows' number or total weight.
    pub fn mcd_subset<T: Scalar>(
        samples: &Samples<T>,
        size: f64,
        control: &Control,
    ) -> Result<Vec<usize>, FitError> {
        let total = samples.weights().map_or(samples.len() as f64, |own| own.iter().sum());
        let mut plan = Self::mcd().plan(T::FIELD, samples.dim(), control)?;
        samples.validate()?;
        if !(size > 0.0 && size <= total) {
            return Err(FitError::invalid(
                "the subset's size",
                format!("must be up to {total}, not {size}"),
            ));
        }
        (plan.support_fraction, plan.stops_at_subset) = (Some(size / total), true);
        let (mut fitter, poll) = (Refitter::new(plan, false)?, || control.report(0));
        fitter.run(&[&samples.rows], &poll)?;
        fitter.finish(0, samples, &poll)?;
        Ok((0..samples.len()).filter(|&row| fitter.fit.weights()[row] > 0.0).collect())
    }

    /// A fitter to keep, for blocks of `dim` variables. Of `control`, it takes the instruction set
    /// and whether a large block uses threads.
    ///
    /// # Errors
    /// If the options are invalid.
    pub fn refitter<T: Scalar>(
        &self,
        dim: usize,
        control: &Control,
    ) -> Result<Refitter<T>, FitError> {
        Refitter::new(self.plan(T::FIELD, dim, control)?, false)
    }

    pub(crate) fn plan(
        &self,
        field: Field,
        dim: usize,
        control: &Control,
    ) -> Result<Plan, FitError> {
        self.validate(field, dim)?;
        Ok(Plan {
            field,
            dim,
            method: self.method.clone(),
            known_location: self.location.known_parts(field, dim),
            tyler_scale: self.tyler_scale,
            support_fraction: self.mcd_support_fraction(),
            rank: self.rank,
            shrinkage: self.shrinkage.clone(),
            loading: self.loading,
            few_samples: self.few_samples(field, dim),
            structure: self.structure,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            fewest_samples: self.fewest_samples(dim),
            has_equivariant_shape: self.iterates_freely(),
            parallel: control.parallel,
            instruction_set: control.instruction_set,
            full_rank: false,
            stops_at_subset: false,
        })
    }

    /// S and MM start from the default subset.
    fn mcd_support_fraction(&self) -> Option<f64> {
        self.support_fraction.filter(|_| self.method == Method::Mcd)
    }

    /// With a joint location, no shrinkage or structure, and a tolerance of 1e-9.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            location: Location::Joint,
            tyler_scale: TylerScale::Median,
            support_fraction: None,
            rank: None,
            shrinkage: None,
            loading: None,
            structure: Structure::Free,
            tolerance: 1e-9,
            max_iterations: DEFAULT_MAX_ITERATIONS,
        }
    }

    /// See [`Method::Scm`].
    pub fn scm() -> Self {
        Self::new(Method::Scm)
    }

    /// See [`Method::Tyler`].
    pub fn tyler() -> Self {
        Self::new(Method::Tyler)
    }

    /// See [`Method::Huber`].
    pub fn huber(q: f64) -> Self {
        Self::new(Method::Huber { q })
    }

    /// See [`Method::Student`].
    pub fn student(nu: f64) -> Self {
        Self::new(Method::Student { nu: Some(nu) })
    }

    /// Student's estimator with ν estimated from the data.
    pub fn student_auto() -> Self {
        Self::new(Method::Student { nu: None })
    }

    /// See [`Method::Mcd`].
    pub fn mcd() -> Self {
        Self::new(Method::Mcd)
    }

    /// See [`Method::Mm`].
    pub fn mm() -> Self {
        Self::new(Method::Mm { efficiency: Method::DEFAULT_EFFICIENCY })
    }

    /// The M-estimator with this weight, which may be a closure.
    pub fn custom(weight: impl Weight + 'static) -> Self {
        Self::new(Method::Custom(CustomWeight(Arc::new(weight))))
    }

    /// Sets [`Self::method`].
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets [`Self::location`].
    pub fn with_location(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// Takes the location as zero.
    pub fn zero_mean(self) -> Self {
        Self { location: Location::Zero, ..self }
    }

    /// Takes the location as known.
    pub fn with_known_location<T: Scalar>(self, location: &[T]) -> Self {
        Self {
            location: Location::Known(location.iter().map(|&value| to_complex(value)).collect()),
            ..self
        }
    }

    /// Sets [`Self::tyler_scale`].
    pub fn with_tyler_scale(self, tyler_scale: TylerScale) -> Self {
        Self { tyler_scale, ..self }
    }

    /// Sets [`Self::support_fraction`].
    pub fn with_support_fraction(self, support_fraction: f64) -> Self {
        Self { support_fraction: Some(support_fraction), ..self }
    }

    /// Sets [`Self::rank`].
    pub fn with_rank(self, rank: usize) -> Self {
        Self { rank: Some(rank), ..self }
    }

    /// Sets [`Self::shrinkage`].
    pub fn with_shrinkage(self, amount: Amount, target: Target) -> Self {
        Self { shrinkage: Some(Shrinkage { amount, target }), ..self }
    }

    /// Sets [`Self::loading`], at so many `decibels` above the noise floor that the fit shows.
    pub fn with_loading(self, decibels: f64) -> Self {
        Self { loading: Some(Loading::new(decibels)), ..self }
    }

    /// Sets [`Self::structure`].
    pub fn with_structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    /// Sets [`Self::tolerance`].
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets [`Self::max_iterations`].
    pub fn with_max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// The same for data that is centred on its known location, if it has one.
    pub fn at_origin(self) -> Self {
        if self.is_located() { self } else { self.zero_mean() }
    }

    /// A quick Tyler's fit with the same location, which only finds the data's shape and rank.
    pub fn rough(&self) -> Self {
        Self { rank: self.rank, ..Self::tyler() }
            .with_location(self.location.clone())
            .with_tolerance(1e-2)
            .with_max_iterations(100)
    }

    /// Whether the location is estimated.
    pub fn is_located(&self) -> bool {
        self.location == Location::Joint
    }

    /// Whether the estimate solves its method's own equation, to which the theory applies.
    pub fn solves_plain_equation(&self) -> bool {
        self.iterates_freely() && self.loading.is_none()
    }

    /// Loading comes after the iteration.
    fn iterates_freely(&self) -> bool {
        self.shrinkage.is_none() && self.structure == Structure::Free
    }

    /// Whether the laws of its scores change with the shape of a true scatter that has its structure.
    pub fn depends_on_shape(&self) -> bool {
        let has_low_rank = matches!(self.structure, Structure::LowRank { .. });
        self.shrinkage.is_some() || self.loading.is_some() || has_low_rank
    }

    /// How it fits in the samples' own space, and up to how many of them.
    fn few_samples(&self, field: Field, dim: usize) -> Option<(FewSamples, usize)> {
        /// From this many real variables on, the engine's sweeps cost more than that.
        const LARGE_ORDER: usize = 128;
        let located = usize::from(self.is_located());
        match (&self.shrinkage, self.structure) {
            _ if !self.method.has_rational_weight() => None,
            (Some(Shrinkage { amount, target }), Structure::Free) => {
                let is_linear = *amount != Amount::Nonlinear && !matches!(target, Target::Given(_));
                (is_linear && !self.method.estimates_nu() && dim * field.parts() >= LARGE_ORDER)
                    .then_some((FewSamples::Shrunk, dim / 2))
            }
            (Some(_), _) => None,
            (None, Structure::LowRank { rank }) => {
                Some((FewSamples::LowRank { rank }, dim + located))
            }
            // With fewer than two directions for each variable, a plain fit's weights are mostly noise.
            (None, structure) => self.loading.map(|loading| {
                let most = (2 * dim - 1) / structure.directions_per_sample() + located;
                (FewSamples::Loaded(loading), most)
            }),
        }
    }

    /// Whether the data may be fitted in any coordinates, with the same location and shape.
    pub fn has_equivariant_shape(&self) -> bool {
        self.solves_plain_equation()
    }

    /// Whether nothing but the samples holds the scatter up, so that a fit is slow and unsteady
    /// when there is hardly one to spare.
    pub fn needs_spare_samples(&self) -> bool {
        self.solves_plain_equation()
    }

    /// Whether the scatter's size is in the data's units, and not set to a trace or a determinant.
    pub fn has_data_units(&self) -> bool {
        !self.method.has_free_scale() || self.tyler_scale == TylerScale::Median
    }

    /// Whether distances are the same in any coordinates, so that their law does not depend on the
    /// true scatter.
    pub fn is_affine_equivariant(&self) -> bool {
        self.has_equivariant_shape() && self.has_data_units()
    }

    /// Whether it is the plain sample covariance, whose laws on Gaussian data have closed forms.
    pub fn is_sample_covariance(&self) -> bool {
        self.method == Method::Scm && self.solves_plain_equation()
    }

    /// About how many floating-point operations it takes to draw and fit one problem: sweeps ×
    /// samples × operations for each. It depends on no machine.
    pub fn typical_operations(&self, field: Field, dim: usize, samples: usize) -> f64 {
        let (m, order) = (dim as f64, (dim * field.parts()) as f64);
        if self.few_samples(field, dim).is_some_and(|(_, most)| samples <= most) {
            let count = (samples * self.structure.directions_per_sample()) as f64;
            // The steps and the spectrum among the samples, and then three matrices of m × m.
            let products = 60.0 * count.powi(3) + 20.0 * count * count * m + 6.0 * count * m * m;
            return 3e5 + products * field.parts().pow(2) as f64;
        }
        let spare = (samples.saturating_sub(self.fewest_samples(dim)) + 1) as f64;
        let sweeps = match self.method {
            Method::Scm => 3.75,
            Method::Student { nu: None } => 62.5,
            Method::Mcd | Method::S | Method::Mm { .. } => 75.0,
            Method::Tyler if self.needs_spare_samples() => 12.5 + 25.0 * m / spare.powi(3),
            Method::Tyler | Method::Huber { .. } | Method::Student { .. } | Method::Custom(_) => {
                if self.iterates_freely() {
                    12.5
                } else {
                    37.5
                }
            }
        };
        // Whitening a sample and adding up its products take order² each.
        let per_sample = 2.0 * order * order + 24.0 * order + 160.0;
        let eigenvalues = match self.structure {
            Structure::LowRank { .. } => 1e4 * order.powi(3),
            Structure::Free | Structure::Persymmetric => 0.0,
        };
        let search = if self.method.is_high_breakdown() {
            SearchEffort::operations(dim, field.parts(), samples)
        } else {
            0.0
        };
        // The step between two sweeps counts as 3m more samples.
        1e5 + sweeps * (samples as f64 + 3.0 * m) * per_sample + eigenvalues + search
    }

    /// The fewest samples that can be fitted in `dim` variables.
    pub fn fewest_samples(&self, dim: usize) -> usize {
        let (dim, located) = (dim.min(self.rank.unwrap_or(dim)), usize::from(self.is_located()));
        if self.shrinkage.is_some() {
            return 2 + located;
        }
        let spanned = match self.structure {
            Structure::LowRank { rank } if self.method.has_rational_weight() => rank,
            _ if self.loading.is_some() && self.method.has_rational_weight() => 1,
            Structure::Persymmetric => dim / 2,
            Structure::Free if !self.method.is_robust() => return dim + 1,
            Structure::Free if self.method.is_high_breakdown() => return dim + 2,
            Structure::Free | Structure::LowRank { .. } => dim,
        };
        spanned + 1 + located
    }
}
