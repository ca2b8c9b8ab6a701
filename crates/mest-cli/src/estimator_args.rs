//! The options that choose an estimator.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use ces_models::Complex64;
use clap::{Args, ValueEnum};
use mest_core::{Amount, Estimator, Location, Method, Structure, Target, TylerScale};

use crate::input::option_files::{read_scatter, read_vector};

#[derive(Args)]
#[command(next_help_heading = "Estimator")]
pub struct EstimatorArgs {
    /// Which estimator; --q, --nu and --efficiency each imply their own
    #[arg(long, value_name = "NAME", ignore_case = true)]
    estimator: Option<Family>,
    /// Huber: the share of Gaussian samples that keep their full weight [default: 0.95]
    #[arg(long)]
    q: Option<f64>,
    /// Student: the degrees of freedom [default: auto]
    #[arg(long, value_name = "NU|auto")]
    nu: Option<NumberOrAuto>,
    /// MM: the efficiency on Gaussian data [default: 0.85]
    #[arg(long, value_name = "E")]
    efficiency: Option<f64>,
    /// Tyler: what fixes the scatter's size [default: median]
    #[arg(long, value_name = "RULE", ignore_case = true)]
    scale: Option<Scale>,
    /// Take the location as zero
    #[arg(long, conflicts_with = "location")]
    zero_mean: bool,
    /// Take the location as known: numbers separated by commas, or a file
    #[arg(long, value_name = "VALUES|FILE", allow_hyphen_values = true)]
    location: Option<String>,
    /// Shrink by this amount from 0 to 1, for few samples (Tyler, Huber and Student)
    #[arg(long, value_name = "RHO|auto")]
    shrinkage: Option<NumberOrAuto>,
    /// What to shrink towards [default: identity]
    #[arg(long, value_name = "identity|diagonal|FILE", requires = "shrinkage")]
    shrink_to: Option<String>,
    /// The scatter is persymmetric, as for a symmetric array or pulse train
    #[arg(long, conflicts_with = "low_rank")]
    persymmetric: bool,
    /// The scatter is a matrix of this rank plus white noise
    #[arg(long, value_name = "RANK")]
    low_rank: Option<usize>,
    /// The largest residual that counts as converged [default: 1e-9, and 1e-4 in a scan]
    #[arg(long, alias = "tol", value_name = "TOL")]
    pub tolerance: Option<f64>,
    /// The most sweeps over the data [default: 5000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Family {
    /// The sample covariance, which is not robust
    Scm,
    /// Tyler's, whose shape is the same for every elliptical law
    Tyler,
    /// Huber's, close to the sample covariance on clean data
    Huber,
    /// The maximum likelihood of Student's t law
    Student,
    /// The reweighted minimum covariance determinant (high breakdown)
    Mcd,
    /// The biweight S-estimator (high breakdown)
    S,
    /// The S-estimator, refined for efficiency (high breakdown)
    Mm,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scale {
    /// The median squared distance is the Gaussian's, so the scatter is in the data's units
    Median,
    /// The trace is the number of variables
    Trace,
    /// The determinant is 1
    #[value(alias = "det")]
    Determinant,
}

/// `None` is `auto`.
#[derive(Clone, Copy, PartialEq)]
struct NumberOrAuto(Option<f64>);

impl std::str::FromStr for NumberOrAuto {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        text.parse().map(|number| Self(Some(number))).map_err(|_| "expected a number or \"auto\"")
    }
}

impl EstimatorArgs {
    /// The estimator, with the command's `default` method unless the options name or imply another.
    /// The files that the options name are added to `sources`.
    pub fn build(&self, default: Method, sources: &mut Vec<PathBuf>) -> Result<Estimator> {
        self.amend(Estimator::new(default), sources)
    }

    /// Changes only what the options name.
    pub fn amend(&self, mut estimator: Estimator, sources: &mut Vec<PathBuf>) -> Result<Estimator> {
        estimator.method = self.method(estimator.method)?;
        estimator.location = match &self.location {
            Some(values) => Location::Known(read_vector(values, sources).context("--location")?),
            None if self.zero_mean => Location::Zero,
            None => estimator.location,
        };
        estimator.tyler_scale = match self.scale {
            None => estimator.tyler_scale,
            Some(Scale::Median) => TylerScale::Median,
            Some(Scale::Trace) => TylerScale::Trace,
            Some(Scale::Determinant) => TylerScale::Determinant,
        };
        if let Some(NumberOrAuto(amount)) = self.shrinkage {
            let target = target(self.shrink_to.as_deref(), sources).context("--shrink-to")?;
            let amount = amount.map_or(Amount::Auto, Amount::Fixed);
            estimator = estimator.with_shrinkage(amount, target);
        }
        estimator.structure = match self.low_rank {
            Some(rank) => Structure::LowRank { rank },
            None if self.persymmetric => Structure::Persymmetric,
            None => estimator.structure,
        };
        estimator.tolerance = self.tolerance.unwrap_or(estimator.tolerance);
        estimator.max_iterations = self.max_iterations.unwrap_or(estimator.max_iterations);
        Ok(estimator)
    }

    fn method(&self, default: Method) -> Result<Method> {
        let tunings = [
            (self.q.is_some(), "--q", Family::Huber),
            (self.nu.is_some(), "--nu", Family::Student),
            (self.efficiency.is_some(), "--efficiency", Family::Mm),
            (self.scale.is_some(), "--scale", Family::Tyler),
        ];
        let mut given = tunings.into_iter().filter(|&(given, ..)| given).peekable();
        let Some(family) = self.estimator.or(given.peek().map(|&(.., family)| family)) else {
            // The high-breakdown estimators take neither shrinkage nor a structure.
            let constrained =
                self.shrinkage.is_some() || self.persymmetric || self.low_rank.is_some();
            return Ok(if constrained && default.is_high_breakdown() {
                Method::Tyler
            } else {
                default
            });
        };
        if let Some((_, option, owner)) = given.find(|&(.., owner)| owner.name() != family.name()) {
            bail!("{option} belongs to --estimator {}, not to {}", owner.name(), family.name());
        }
        Ok(match family {
            Family::Scm => Method::Scm,
            Family::Tyler => Method::Tyler,
            Family::Huber => Method::Huber { q: self.q.unwrap_or(Method::DEFAULT_Q) },
            Family::Student => Method::Student { nu: self.nu.and_then(|nu| nu.0) },
            Family::Mcd => Method::Mcd,
            Family::S => Method::S,
            Family::Mm => {
                Method::Mm { efficiency: self.efficiency.unwrap_or(Method::DEFAULT_EFFICIENCY) }
            }
        })
    }
}

impl Family {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

fn target(name: Option<&str>, sources: &mut Vec<PathBuf>) -> Result<Target> {
    Ok(match name {
        None | Some("identity") => Target::Identity,
        Some("diagonal") => Target::Diagonal,
        Some(file) => Target::given(&read_scatter::<Complex64>(file, sources)?)?,
    })
}
