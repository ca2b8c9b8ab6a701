//! What users say about an estimator, in any front end, and which of it goes together.

use std::fmt;
use std::mem::discriminant;
use std::str::FromStr;

use serde::Deserialize;

use crate::{
    Amount, Estimator, Loading, Location, Method, Shrinkage, Structure, Target, TylerScale,
};

/// Each method under the name that users give it, with its default tuning.
const METHODS: [(&str, Method); 7] = [
    ("scm", Method::Scm),
    ("tyler", Method::Tyler),
    ("huber", Method::Huber { q: Method::DEFAULT_Q }),
    ("student", Method::Student { nu: None }),
    ("mcd", Method::Mcd),
    ("s", Method::S),
    ("mm", Method::Mm { efficiency: Method::DEFAULT_EFFICIENCY }),
];

/// Changes to an [`Estimator`], as a command line, keyword arguments or a file give them.
///
/// ```
/// use mest_core::{Estimator, EstimatorOptions};
///
/// let mut options = EstimatorOptions::default();
/// options.q = Some(0.9);
/// assert_eq!(options.apply(Estimator::mcd().zero_mean())?, Estimator::huber(0.9).zero_mean());
/// # Ok::<(), mest_core::OptionsError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EstimatorOptions {
    /// `scm`, `tyler`, `huber`, `student`, `mcd`, `s` or `mm`, in any case.
    pub name: Option<String>,
    /// See [`Method::Huber`].
    pub q: Option<f64>,
    /// See [`Method::Student`].
    pub nu: Option<NumberOrAuto>,
    /// See [`Method::Mm`].
    pub efficiency: Option<f64>,
    /// See [`Estimator::tyler_scale`].
    pub scale: Option<TylerScale>,
    /// See [`Estimator::support_fraction`].
    pub support_fraction: Option<f64>,
    /// See [`Estimator::rank`].
    pub rank: Option<usize>,
    /// Takes the location as zero.
    pub zero_mean: bool,
    /// See [`Estimator::location`].
    pub location: Option<Location>,
    /// The amount of [`Estimator::shrinkage`].
    pub shrinkage: Option<ShrinkageOption>,
    /// The target of [`Estimator::shrinkage`], by default [`Structure::default_target`].
    pub shrink_to: Option<Target>,
    /// [`Estimator::loading`], in decibels.
    pub loading: Option<f64>,
    /// See [`Structure::Persymmetric`].
    pub persymmetric: bool,
    /// See [`Structure::LowRank`].
    pub low_rank: Option<usize>,
    /// See [`Estimator::tolerance`].
    pub tolerance: Option<f64>,
    /// See [`Estimator::max_iterations`].
    pub max_iterations: Option<usize>,
}

impl EstimatorOptions {
    /// Whether they name nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Changes only what the options name. [`Estimator::validate`] checks the values.
    ///
    /// A tuning implies its method. Shrinkage or a structure turns a high-breakdown method, which
    /// takes neither, into Tyler's, unless the options ask for that method.
    ///
    /// # Errors
    /// If the name is unknown, or the options do not go together.
    pub fn apply(&self, mut estimator: Estimator) -> Result<Estimator, OptionsError> {
        if self.zero_mean && self.location.is_some() {
            return Err(OptionsError::Conflict("zero_mean", "location"));
        }
        if self.persymmetric && self.low_rank.is_some() {
            return Err(OptionsError::Conflict("persymmetric", "low_rank"));
        }
        estimator.method = self.method(estimator.method)?;
        match &mut estimator.method {
            Method::Huber { q } => set(q, self.q),
            Method::Student { nu } => set(nu, self.nu.map(NumberOrAuto::number)),
            Method::Mm { efficiency } => set(efficiency, self.efficiency),
            Method::Tyler => set(&mut estimator.tyler_scale, self.scale),
            Method::Mcd => set(&mut estimator.support_fraction, self.support_fraction.map(Some)),
            Method::Scm | Method::S | Method::Custom(_) => {}
        }
        set(&mut estimator.structure, self.structure());
        if let Some(amount) = self.shrinkage {
            let amount = match amount {
                ShrinkageOption::Nonlinear => Amount::Nonlinear,
                ShrinkageOption::Linear(own) => own.number().map_or(Amount::Auto, Amount::Fixed),
            };
            let target = estimator.structure.default_target();
            estimator.shrinkage.get_or_insert(Shrinkage { amount, target }).amount = amount;
        }
        if let Some(target) = &self.shrink_to {
            let shrinkage = estimator.shrinkage.as_mut();
            shrinkage.ok_or(OptionsError::Needs("shrink_to", "shrinkage"))?.target = target.clone();
        }
        set(&mut estimator.location, self.zero_mean.then_some(Location::Zero));
        set(&mut estimator.location, self.location.clone());
        set(&mut estimator.loading, self.loading.map(|decibels| Some(Loading::new(decibels))));
        set(&mut estimator.rank, self.rank.map(Some));
        set(&mut estimator.tolerance, self.tolerance);
        set(&mut estimator.max_iterations, self.max_iterations);
        Ok(estimator)
    }

    /// The tunings that are given, each with the name of its method.
    fn tunings(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        [
            self.q.map(|_| ("q", "huber")),
            self.nu.map(|_| ("nu", "student")),
            self.efficiency.map(|_| ("efficiency", "mm")),
            self.scale.map(|_| ("scale", "tyler")),
            self.support_fraction.map(|_| ("support_fraction", "mcd")),
        ]
        .into_iter()
        .flatten()
    }

    fn structure(&self) -> Option<Structure> {
        let low_rank = self.low_rank.map(|rank| Structure::LowRank { rank });
        low_rank.or(self.persymmetric.then_some(Structure::Persymmetric))
    }

    fn constrains(&self) -> bool {
        self.shrinkage.is_some() || self.structure().is_some()
    }

    /// The method before the options tune it.
    fn method(&self, current: Method) -> Result<Method, OptionsError> {
        let implied = self.tunings().next().map(|(_, owner)| owner);
        let Some(wanted) = self.name.as_deref().or(implied) else {
            let gives_way = self.constrains() && current.is_high_breakdown();
            return Ok(if gives_way { Method::Tyler } else { current });
        };
        let known = METHODS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let (chosen, fresh) = known.ok_or_else(|| OptionsError::UnknownName(wanted.into()))?;
        if let Some((option, owner)) = self.tunings().find(|&(_, owner)| owner != chosen) {
            return Err(OptionsError::Misplaced { option, owner, chosen });
        }
        Ok(if discriminant(&fresh) == discriminant(&current) { current } else { fresh })
    }
}

fn set<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}

/// A number that can be left to the data.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number or \"auto\"")]
pub enum NumberOrAuto {
    /// Chosen from the data.
    Auto,
    /// Given.
    #[serde(untagged)]
    Number(f64),
}

impl NumberOrAuto {
    fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}

impl FromStr for NumberOrAuto {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        text.parse().map(Self::Number).map_err(|_| "expected a number or \"auto\"")
    }
}

/// An [`Amount`] as users write it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number, \"auto\" or \"nonlinear\"")]
pub enum ShrinkageOption {
    /// `nonlinear`.
    Nonlinear,
    /// A number, or `auto`.
    #[serde(untagged)]
    Linear(NumberOrAuto),
}

impl FromStr for ShrinkageOption {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.replace('-', "").eq_ignore_ascii_case("nonlinear") {
            return Ok(Self::Nonlinear);
        }
        text.parse().map(Self::Linear).map_err(|_| "expected a number, \"auto\" or \"nonlinear\"")
    }
}

/// Why options do not apply. It names them as the fields of [`EstimatorOptions`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OptionsError {
    /// No method has this name.
    UnknownName(String),
    /// A tuning of another method.
    #[expect(missing_docs, reason = "the message says what the fields are")]
    Misplaced { option: &'static str, owner: &'static str, chosen: &'static str },
    /// Two options that exclude each other.
    Conflict(&'static str, &'static str),
    /// The first option means nothing without the second.
    Needs(&'static str, &'static str),
}

impl OptionsError {
    /// The message, with each option as `spell` writes it for a front end's users.
    pub fn describe(&self, spell: impl Fn(&str) -> String) -> String {
        match self {
            Self::UnknownName(name) => {
                let known = METHODS.map(|(name, _)| name).join(", ");
                format!("unknown estimator {name:?}: expected one of {known}")
            }
            Self::Misplaced { option, owner, chosen } => {
                format!("{} belongs to {} {owner}, not to {chosen}", spell(option), spell("name"))
            }
            Self::Conflict(one, other) => {
                format!("give {} or {}, not both", spell(one), spell(other))
            }
            Self::Needs(option, needed) => format!("{} needs {}", spell(option), spell(needed)),
        }
    }
}

impl fmt::Display for OptionsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self.describe(|option| if option == "name" { "method" } else { option }.into()),
        )
    }
}
