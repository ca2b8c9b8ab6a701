//! An estimator and its options.

pub mod method;
pub mod tuning;
pub mod weight;

use std::sync::Arc;

use ces_models::{Complex64, Field, Scalar, Scatter};
use serde::{Deserialize, Serialize};

use crate::{CustomWeight, FitError, Method, Weight};

/// The most variables that a fit takes. Its working memory is then about 3 GB for real data, and
/// four times that for complex data.
pub const MAX_DIM: usize = 5000;

/// What to estimate, and how accurately. It holds no data, and can fit any number of problems.
///
/// ```
/// use mest_core::{Amount, Estimator, Target};
///
/// let estimator = Estimator::huber(0.9).zero_mean().with_shrinkage(Amount::Auto, Target::Identity);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Estimator {
    /// The family and its tuning.
    pub method: Method,
    /// Whether the location is estimated or known.
    pub location: Location,
    /// The size of Tyler's scatter, which its equation leaves open.
    pub tyler_scale: TylerScale,
    /// A pull towards a target, for few samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shrinkage: Option<Shrinkage>,
    /// What is known of the scatter's form.
    pub structure: Structure,
    /// The largest [residual](crate::Fit::residual) that counts as converged.
    pub tolerance: f64,
    /// The most sweeps over the data for one set of equations.
    pub max_iterations: usize,
}

/// Where the data is centred.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    /// Estimated robustly, together with the scatter.
    #[default]
    Joint,
    /// Known to be zero.
    Zero,
    /// Known. For real data the imaginary parts are zero.
    Known(Vec<Complex64>),
}

/// The convention that fixes the size of Tyler's scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TylerScale {
    /// The median squared distance is the Gaussian law's, so the scatter is in the data's units.
    #[default]
    Median,
    /// The trace is the number of variables.
    Trace,
    /// The determinant is 1. For rank-deficient data, the product of the non-zero eigenvalues.
    Determinant,
}

/// The scatter solves M = (1 − ρ)·F(M) + ρ·c·T, where F is the right-hand side of the plain
/// equation. The factor c puts the target T on the data's scale: c·tr(M⁻¹T) = m.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shrinkage {
    /// ρ.
    pub amount: Amount,
    /// T.
    pub target: Target,
}

/// How far to shrink.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// So as to minimise the estimated Frobenius error of the shape, relative to the target.
    #[default]
    Auto,
    /// From 0 to 1. With K ≤ m samples it must exceed 1 − K/m, or 1 − (K − 1)/m if the location
    /// is estimated.
    Fixed(f64),
}

/// What to shrink towards. Only its shape matters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The identity, for variables in the same units.
    #[default]
    Identity,
    /// The estimate's own diagonal, so that only the correlations shrink.
    Diagonal,
    /// A given matrix; see [`Target::given`].
    Given(Box<Scatter<Complex64>>),
}

/// A known form of the scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    /// None.
    #[default]
    Free,
    /// M = J·conj(M)·J, with J the reversal, as for a symmetric array or pulse train. It halves
    /// the number of samples needed.
    Persymmetric,
    /// A matrix of low rank plus a multiple of the identity: clutter in white noise.
    LowRank {
        /// The rank of the clutter, below the number of variables.
        rank: usize,
    },
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new(Method::default())
    }
}

impl Estimator {
    /// With a joint location, no shrinkage or structure, and a tolerance of 1e-9.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            location: Location::Joint,
            tyler_scale: TylerScale::Median,
            shrinkage: None,
            structure: Structure::Free,
            tolerance: 1e-9,
            max_iterations: 5000,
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

    /// The M-estimator with this weight.
    pub fn custom(weight: impl Weight + 'static) -> Self {
        Self::new(Method::Custom(CustomWeight(Arc::new(weight))))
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

    /// Sets [`Self::shrinkage`].
    pub fn with_shrinkage(self, amount: Amount, target: Target) -> Self {
        Self { shrinkage: Some(Shrinkage { amount, target }), ..self }
    }

    /// Sets [`Self::structure`].
    pub fn with_structure(self, structure: Structure) -> Self {
        Self { structure, ..self }
    }

    /// Sets [`Self::tolerance`].
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The same for data that is centred on its known location, if it has one.
    pub fn at_origin(self) -> Self {
        if self.is_located() { self } else { self.zero_mean() }
    }

    /// Whether the location is estimated.
    pub fn is_located(&self) -> bool {
        self.location == Location::Joint
    }

    /// Whether there is neither shrinkage nor structure.
    pub fn is_unconstrained(&self) -> bool {
        self.shrinkage.is_none() && self.structure == Structure::Free
    }

    /// The fewest samples that can be fitted in `dim` variables.
    pub fn fewest_samples(&self, dim: usize) -> usize {
        let located = usize::from(self.is_located());
        if self.shrinkage.is_some() {
            return 2 + located;
        }
        let spanned = match (self.structure, &self.method) {
            (Structure::Persymmetric, _) => dim / 2,
            (Structure::LowRank { rank }, Method::Scm) => rank,
            (_, Method::Scm) => return dim + 1,
            (_, method) if method.is_high_breakdown() => return dim + 2,
            _ => dim,
        };
        spanned + 1 + located
    }

    /// Checks the options, for data of this field and dimension.
    ///
    /// # Errors
    /// Names the option that is out of range or that does not go with the others.
    pub fn validate(&self, field: Field, dim: usize) -> Result<(), FitError> {
        let require = |holds: bool, name, requirement: &dyn Fn() -> String| {
            if holds { Ok(()) } else { Err(FitError::invalid(name, requirement())) }
        };
        let in_field = |values: &[Complex64]| {
            values
                .iter()
                .all(|value| value.is_finite() && (field == Field::Complex || value.im == 0.0))
        };
        if dim == 0 {
            return Err(FitError::Empty);
        }
        require(dim <= MAX_DIM, "the number of variables", &|| {
            format!(
                "must be at most {MAX_DIM}, not {dim}: rows are samples, so the data may need transposing"
            )
        })?;
        self.method.validate()?;
        require(self.tolerance > 0.0 && self.tolerance < 1.0, "the tolerance", &|| {
            format!("must be between 0 and 1, not {}", self.tolerance)
        })?;
        require(self.max_iterations > 0, "the iteration limit", &|| "must be at least 1".into())?;
        if let Location::Known(location) = &self.location {
            require(location.len() == dim && in_field(location), "the known location", &|| {
                format!("must be {dim} finite {field} numbers")
            })?;
        }
        if let Some(Shrinkage { amount, target }) = &self.shrinkage {
            require(
                self.method != Method::Scm && !self.method.is_high_breakdown(),
                "shrinkage",
                &|| format!("works with Tyler, Huber and Student, not with {}", self.method),
            )?;
            if let Amount::Fixed(amount) = amount {
                require((0.0..=1.0).contains(amount), "shrinkage", &|| {
                    format!("must be from 0 to 1, not {amount}")
                })?;
            }
            if let Target::Given(target) = target {
                require(
                    target.dim() == dim && in_field(target.as_slice()),
                    "the shrinkage target",
                    &|| format!("must be a {field} matrix of {dim} × {dim}"),
                )?;
                require(self.structure == Structure::Free, "a given target", &|| {
                    "cannot be combined with a structure".into()
                })?;
            }
        }
        require(
            self.structure == Structure::Free || !self.method.is_high_breakdown(),
            "a structure",
            &|| format!("works with SCM, Tyler, Huber and Student, not with {}", self.method),
        )?;
        match self.structure {
            Structure::LowRank { rank } => require(rank < dim, "the rank", &|| {
                format!("must be below the {dim} variables, not {rank}")
            }),
            _ => Ok(()),
        }
    }
}

impl Location {
    /// A known location as real numbers.
    pub(crate) fn known_parts(&self, field: Field, dim: usize) -> Option<Vec<f64>> {
        match self {
            Self::Joint => None,
            Self::Zero => Some(vec![0.0; dim * field.parts()]),
            Self::Known(values) => Some(
                values
                    .iter()
                    .flat_map(|value| [value.re, value.im].into_iter().take(field.parts()))
                    .collect(),
            ),
        }
    }
}

impl Target {
    /// A given real or complex matrix.
    ///
    /// # Errors
    /// If it is too close to singular.
    pub fn given<T: Scalar>(target: &Scatter<T>) -> Result<Self, FitError> {
        let values: Vec<Complex64> =
            target.as_slice().iter().map(|&value| to_complex(value)).collect();
        let matrix = faer::MatRef::from_row_major_slice(&values, target.dim(), target.dim());
        let target = Scatter::new(matrix).map_err(|error| {
            FitError::invalid("the shrinkage target", format!("is invalid: {error}"))
        })?;
        Ok(Self::Given(Box::new(target)))
    }
}

fn to_complex<T: Scalar>(value: T) -> Complex64 {
    Complex64::new(value.re(), value.im())
}
