//! An estimator's options, checked against the field and dimension of the data.

use ces_models::Field;

use crate::data::samples::RealRows;
use crate::{
    Amount, FitError, InstructionSet, Loading, Method, Shrinkage, Structure, Target, TylerScale,
};

pub const DEFAULT_MAX_ITERATIONS: usize = 5000;

/// What a fit in the samples' own space gives.
#[derive(Clone, Copy)]
pub enum FewSamples {
    /// The engine's own shrunk estimate, sooner.
    Shrunk,
    /// The moments under a shrunk fit's weights, loaded.
    Loaded(Loading),
    /// Their leading part, in white noise.
    LowRank { rank: usize },
}

/// The fields are the estimator's, or its answers, and the control's.
#[derive(Clone)]
pub struct Plan {
    pub field: Field,
    pub dim: usize,
    pub method: Method,
    /// As real numbers.
    pub known_location: Option<Vec<f64>>,
    pub tyler_scale: TylerScale,
    /// `None` for any method but MCD.
    pub support_fraction: Option<f64>,
    pub rank: Option<usize>,
    pub shrinkage: Option<Shrinkage>,
    pub loading: Option<Loading>,
    /// With the most samples that it is for.
    pub few_samples: Option<(FewSamples, usize)>,
    pub structure: Structure,
    pub tolerance: f64,
    pub max_iterations: usize,
    pub fewest_samples: usize,
    pub has_equivariant_shape: bool,
    pub parallel: bool,
    pub instruction_set: InstructionSet,
    /// The data is known to have full rank, so a nearly singular iterate may go on for longer.
    pub full_rank: bool,
    /// MCD stops at its subset, which has exactly the `support_fraction`.
    pub stops_at_subset: bool,
}

impl Plan {
    /// For a pass that fits nothing.
    pub fn for_distances(field: Field, dim: usize) -> Self {
        Self {
            field,
            dim,
            method: Method::Scm,
            known_location: None,
            tyler_scale: TylerScale::Median,
            support_fraction: None,
            rank: None,
            shrinkage: None,
            loading: None,
            few_samples: None,
            structure: Structure::Free,
            tolerance: 0.0,
            max_iterations: 0,
            fewest_samples: 0,
            has_equivariant_shape: true,
            parallel: false,
            instruction_set: InstructionSet::widest(),
            full_rank: false,
            stops_at_subset: false,
        }
    }

    /// The same in the `rank` coordinates of a frame, where a known location is zero and a
    /// given shrinkage target is the identity.
    pub fn in_frame(&self, rank: usize) -> Self {
        let target = if self.shrinks_to_diagonal() { Target::Diagonal } else { Target::Identity };
        // Without shrinkage, each dimension needs a sample.
        let spared =
            if self.shrinkage.is_some() { 0 } else { self.rank.unwrap_or(self.dim) - rank };
        Self {
            dim: rank,
            method: self.method.clone(),
            known_location: (!self.located()).then(|| vec![0.0; rank * self.field.parts()]),
            shrinkage: self.shrinkage.as_ref().map(|own| Shrinkage { amount: own.amount, target }),
            fewest_samples: self.fewest_samples.saturating_sub(spared),
            rank: None,
            full_rank: true,
            ..*self
        }
    }

    /// The number of real variables.
    #[inline(always)]
    pub fn order(&self) -> usize {
        self.dim * self.field.parts()
    }

    #[inline(always)]
    pub fn is_complex(&self) -> bool {
        self.field == Field::Complex
    }

    /// Whether the location is estimated.
    #[inline(always)]
    pub fn located(&self) -> bool {
        self.known_location.is_none()
    }

    /// Empty if the location is estimated.
    pub fn known_location(&self) -> &[f64] {
        self.known_location.as_deref().unwrap_or_default()
    }

    /// Tyler's estimator uses only directions, and a sample at the location has none.
    pub fn drops_zero_samples(&self) -> bool {
        self.method.has_free_scale() && !self.located()
    }

    pub fn shrinks_eigenvalues(&self) -> bool {
        matches!(self.shrinkage, Some(Shrinkage { amount: Amount::Nonlinear, .. }))
    }

    pub fn shrinks_to_diagonal(&self) -> bool {
        matches!(self.shrinkage, Some(Shrinkage { target: Target::Diagonal, .. }))
    }

    /// A constant column gives a diagonal target nothing to shrink to, so the others are fitted alone.
    pub fn drops_constant_columns(&self) -> bool {
        self.shrinks_to_diagonal() && self.structure == Structure::Free
    }

    /// Whether early sweeps run in `f32`.
    pub fn starts_narrow(&self) -> bool {
        match self.method {
            Method::Scm | Method::Mcd | Method::Custom(_) => false,
            Method::Tyler
            | Method::Huber { .. }
            | Method::Student { .. }
            | Method::S
            | Method::Mm { .. } => true,
        }
    }

    /// Whether so many `samples` are swept where they lie, from the fit of a few of them. That pays where a
    /// working copy would be read only once or twice, would cost more to read than to use, or may not fit.
    pub fn sweeps_in_place(&self, samples: usize) -> bool {
        const FEWEST_FOR_SCM: usize = 1 << 16;
        const FEWEST_OF_LOW_ORDER: usize = 1 << 18;
        const LOW_ORDER: usize = 4;
        const FEWEST_VALUES: usize = 1 << 25;
        let order = self.order();
        let is_many = samples.saturating_mul(order) >= FEWEST_VALUES
            || (order <= LOW_ORDER && samples >= FEWEST_OF_LOW_ORDER);
        samples >= 8 * self.pilot_size()
            && match self.method {
                Method::Scm => is_many || samples >= FEWEST_FOR_SCM,
                Method::Tyler => is_many && order > 1,
                Method::Huber { .. } | Method::Student { nu: Some(_) } | Method::Custom(_) => {
                    is_many
                }
                Method::Student { nu: None } | Method::Mcd | Method::S | Method::Mm { .. } => false,
            }
    }

    /// The number of those few.
    pub fn pilot_size(&self) -> usize {
        (if self.method == Method::Scm { 1 << 10 } else { 1 << 14 }).max(64 * self.order())
    }

    /// Whether a fit of the `rows` must have each one's distance and weight.
    pub fn needs_row_results(&self, rows: &RealRows) -> bool {
        rows.needs_row_results || self.loading.is_some() || self.shrinks_eigenvalues()
    }

    /// About the bytes that a fit of the `rows` takes for them.
    pub fn memory_for(&self, rows: &RealRows) -> usize {
        /// Shares, distances, weights, a copy for quantiles, and the two results.
        const COPIED: usize = 6;
        let each = match self.sweeps_in_place(rows.count) {
            true => 2 * usize::from(self.needs_row_results(rows)),
            false => self.order() + COPIED,
        };
        rows.count.saturating_mul(each * size_of::<f64>())
    }

    /// How many directions `samples` can span.
    pub fn directions(&self, samples: usize) -> usize {
        let free = samples.saturating_sub(usize::from(self.located()));
        free * self.structure.directions_per_sample()
    }

    /// The ν at which the joint Student likelihood collapses onto one of `samples`.
    pub fn collapsing_nu(&self, samples: usize) -> f64 {
        if self.located() { self.order() as f64 / (samples as f64 - 1.0) } else { 0.0 }
    }

    /// Refuses a number of samples for which the estimating equation has no solution.
    pub fn check_size(&self, samples: usize) -> Result<(), FitError> {
        let needed = self.fewest_samples;
        if samples < needed {
            return Err(FitError::TooFewSamples { samples, dim: self.dim, needed });
        }
        let least = 1.0 - self.directions(samples) as f64 / self.dim as f64;
        match self.shrinkage.as_ref().map(|shrinkage| shrinkage.amount) {
            Some(Amount::Fixed(amount)) if amount <= least + f64::EPSILON => {
                Err(FitError::TooLittleShrinkage { amount, least, samples, dim: self.dim })
            }
            _ => Ok(()),
        }
    }
}
