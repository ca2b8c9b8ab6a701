//! An estimator's options, checked against the field and dimension of the data.

use ces_models::Field;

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
