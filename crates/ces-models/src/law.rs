//! The built-in laws and the couplings, as plain values that read and print as text.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{require, require_probability};
use crate::{Error, Field};

/// The outliers' degrees of freedom in `contaminated:EPS`.
const OUTLIER_NU: f64 = 2.0;

/// A family of elliptical laws, for any field and dimension.
///
/// It parses from, prints as and serialises to text such as `student:2.5`, in any letter case.
/// Parsing and deserialising check the parameters, as does everything that takes a `Law`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Law {
    /// `gaussian`
    #[default]
    Gaussian,
    /// `student:NU`: the texture is 1 / Gamma(shape ν/2, scale 2/ν).
    Student {
        /// Degrees of freedom, from 0.05 to 1e12.
        nu: f64,
    },
    /// `k:NU`: the texture is Gamma(shape ν, scale 1/ν). Shape 1 is the Laplace law.
    K {
        /// The texture's shape, from 0.05 to 1e12.
        nu: f64,
    },
    /// `generalised-gaussian:SHAPE`: the density generator is exp(−tˢ/b), with b such that the
    /// covariance equals the scatter. Shape 1 is Gaussian, and smaller shapes have heavier tails.
    GeneralisedGaussian {
        /// The exponent s, from 0.05 to 100.
        shape: f64,
    },
    /// `contaminated:EPS` or `contaminated:EPS:NU`: Gaussian, except that a sample is Student with
    /// probability ε. ν is 2 unless it is given.
    Contaminated {
        /// The outliers' share.
        epsilon: f64,
        /// The outliers' degrees of freedom.
        nu: f64,
    },
}

impl Law {
    /// The paper's contaminated law: Gaussian, with a share `epsilon` of Student(2) samples.
    pub const fn contaminated(epsilon: f64) -> Self {
        Self::Contaminated { epsilon, nu: OUTLIER_NU }
    }

    /// The law itself, if its parameters are in range.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`], naming the first that is not.
    pub fn validate(self) -> Result<Self, Error> {
        // Below 0.05, draws leave the range of `f64`.
        let require_nu =
            |nu| require("the law's nu", nu, (0.05..=1e12).contains(&nu), "between 0.05 and 1e12");
        match self {
            Self::Gaussian => return Ok(self),
            Self::Student { nu } | Self::K { nu } => require_nu(nu),
            Self::GeneralisedGaussian { shape } => require(
                "the law's shape",
                shape,
                (0.05..=100.0).contains(&shape),
                "between 0.05 and 100",
            ),
            Self::Contaminated { epsilon, nu } => {
                require_probability("the outliers' share", epsilon).and(require_nu(nu))
            }
        }
        .map(|_| self)
    }
}

impl FromStr for Law {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unknown = || Error::UnknownName {
            kind: "law",
            text: text.into(),
            expected: "gaussian, student:NU, k:NU, generalised-gaussian:SHAPE or contaminated:EPS[:NU]",
        };
        let mut parts = text.split(':').map(str::trim);
        let name = parts.next().unwrap_or_default().to_lowercase().replace(['-', '_', ' '], "");
        let numbers: Vec<f64> =
            parts.map(str::parse).collect::<Result<_, _>>().map_err(|_| unknown())?;
        match (name.as_str(), numbers.as_slice()) {
            ("gaussian" | "normal", []) => Self::Gaussian,
            ("student" | "t", &[nu]) => Self::Student { nu },
            ("k", &[nu]) => Self::K { nu },
            ("generalisedgaussian" | "generalizedgaussian" | "gg", &[shape]) => {
                Self::GeneralisedGaussian { shape }
            }
            ("contaminated", &[epsilon]) => Self::contaminated(epsilon),
            ("contaminated", &[epsilon, nu]) => Self::Contaminated { epsilon, nu },
            _ => return Err(unknown()),
        }
        .validate()
    }
}

impl Display for Law {
    /// A precision, as in `{:.2}`, applies to the parameters.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, parameters): (_, &[f64]) = match *self {
            Self::Gaussian => ("gaussian", &[]),
            Self::Student { nu } => ("student", &[nu]),
            Self::K { nu } => ("k", &[nu]),
            Self::GeneralisedGaussian { shape } => ("generalised-gaussian", &[shape]),
            Self::Contaminated { epsilon, nu: OUTLIER_NU } => ("contaminated", &[epsilon]),
            Self::Contaminated { epsilon, nu } => ("contaminated", &[epsilon, nu]),
        };
        f.write_str(name)?;
        parameters.iter().try_for_each(|parameter| match f.precision() {
            Some(precision) => write!(f, ":{parameter:.precision$}"),
            None => write!(f, ":{parameter}"),
        })
    }
}

impl From<Law> for String {
    fn from(law: Law) -> Self {
        law.to_string()
    }
}

/// How a sample's squared radius t₁ depends on its Gaussian core's, t₂.
///
/// The samples' law is the same under both. What differs is how close an estimate is to the SCM of
/// the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Coupling {
    /// t₁ = τ·t₂, with a texture τ. The default for compound-Gaussian laws.
    Texture,
    /// t₁ is drawn apart from the core, which gives the direction alone.
    Independent,
}

impl FromStr for Coupling {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_lowercase().as_str() {
            "texture" => Ok(Self::Texture),
            "independent" => Ok(Self::Independent),
            _ => Err(Error::UnknownName {
                kind: "coupling",
                text: text.into(),
                expected: "texture or independent",
            }),
        }
    }
}

impl Display for Coupling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Texture => "texture",
            Self::Independent => "independent",
        })
    }
}

/// Deserialising goes through the parser, so that files accept what command lines do.
macro_rules! parse_owned_text {
    ($($value:ty),*) => {$(
        impl TryFrom<String> for $value {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                text.parse()
            }
        }
    )*};
}

parse_owned_text!(Law, Coupling, Field);

impl FromStr for Field {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().to_lowercase().as_str() {
            "real" => Ok(Self::Real),
            "complex" => Ok(Self::Complex),
            _ => Err(Error::UnknownName {
                kind: "field",
                text: text.into(),
                expected: "real or complex",
            }),
        }
    }
}
