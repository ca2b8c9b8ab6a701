//! The options that choose an estimator.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use ces_models::Complex64;
use clap::Args;
use mest_core::{
    Estimator, EstimatorOptions, Location, NumberOrAuto, ShrinkageOption, Target, TylerScale,
};
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Serialize, Serializer};

use crate::input::option_files::{read_scatter, read_vector};

#[derive(Args)]
#[command(next_help_heading = "Estimator")]
pub struct EstimatorArgs {
    /// Which estimator; --q, --nu, --efficiency and --support-fraction each imply their own
    ///
    /// scm:     the sample covariance, which is not robust
    /// tyler:   Tyler's, whose shape is the same for every elliptical law
    /// huber:   Huber's, close to the sample covariance on clean data
    /// student: the maximum likelihood of Student's t law
    /// mcd:     the reweighted minimum covariance determinant (high breakdown)
    /// s:       the biweight S-estimator (high breakdown)
    /// mm:      the S-estimator, refined for efficiency (high breakdown)
    #[arg(long, value_name = "scm|tyler|huber|student|mcd|s|mm", verbatim_doc_comment)]
    estimator: Option<String>,
    /// Huber: the share of Gaussian samples that keep their full weight [default: 0.95]
    #[arg(long)]
    q: Option<f64>,
    /// Student: the degrees of freedom [default: auto]
    #[arg(long, value_name = "NU|auto")]
    nu: Option<NumberOrAuto>,
    /// MM: the efficiency on Gaussian data [default: 0.85]
    #[arg(long, value_name = "E")]
    efficiency: Option<f64>,
    /// Tyler: the median squared distance is the Gaussian's, the trace is the number of variables,
    /// or the determinant is 1 [default: median]
    #[arg(long, value_name = "median|trace|determinant", value_parser = parse_scale)]
    scale: Option<TylerScale>,
    /// MCD: the share of the rows in its subset, from 0.5 to 1 [default: just over half]
    #[arg(long, value_name = "F")]
    support_fraction: Option<f64>,
    /// The data spans this many dimensions [default: found from its rounding]
    #[arg(long, value_name = "N")]
    rank: Option<usize>,
    /// Take the location as zero
    #[arg(long)]
    zero_mean: bool,
    /// Take the location as known: numbers separated by commas, or a file
    #[arg(long, value_name = "VALUES|FILE", allow_hyphen_values = true)]
    location: Option<String>,
    /// Shrink by this amount from 0 to 1, or each eigenvalue by its own, for few samples (Tyler,
    /// Huber and Student)
    #[arg(long, value_name = "RHO|auto|nonlinear")]
    shrinkage: Option<ShrinkageOption>,
    /// What to shrink towards [default: diagonal, or identity with a structure]
    #[arg(long, value_name = "diagonal|identity|FILE")]
    shrink_to: Option<String>,
    /// Add white noise, this many decibels above the estimate's noise floor, for few samples
    #[arg(long, value_name = "DB", allow_hyphen_values = true)]
    loading: Option<f64>,
    /// The scatter is persymmetric, as for a symmetric array or pulse train
    #[arg(long)]
    persymmetric: bool,
    /// The scatter is a matrix of this rank plus white noise
    #[arg(long, value_name = "RANK")]
    low_rank: Option<usize>,
    /// The largest residual that counts as converged [default: 1e-9, and 1e-4 in a scan]
    #[arg(long, alias = "tol", value_name = "TOL")]
    tolerance: Option<f64>,
    /// The most sweeps over the data [default: 5000]
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
}

impl EstimatorArgs {
    /// Changes what the options name in the command's own estimator.
    pub fn apply(&self, estimator: Estimator, sources: &mut Vec<PathBuf>) -> Result<Estimator> {
        apply(&self.options(sources)?, estimator)
    }

    /// Reads the files that the options name, and adds them to `sources`.
    pub fn options(&self, sources: &mut Vec<PathBuf>) -> Result<EstimatorOptions> {
        let location = self.location.as_ref().map(|values| read_vector(values, sources));
        let target = self.shrink_to.as_ref().map(|name| read_target(name, sources));
        let mut options = EstimatorOptions::default();
        options.name = self.estimator.clone();
        options.q = self.q;
        options.nu = self.nu;
        options.efficiency = self.efficiency;
        options.scale = self.scale;
        options.support_fraction = self.support_fraction;
        options.rank = self.rank;
        options.zero_mean = self.zero_mean;
        options.location = location.transpose().context("--location")?.map(Location::Known);
        options.shrinkage = self.shrinkage;
        options.shrink_to = target.transpose().context("--shrink-to")?;
        options.loading = self.loading;
        options.persymmetric = self.persymmetric;
        options.low_rank = self.low_rank;
        options.tolerance = self.tolerance;
        options.max_iterations = self.max_iterations;
        Ok(options)
    }
}

/// [`EstimatorOptions::apply`], with errors that name the flags.
pub fn apply(options: &EstimatorOptions, estimator: Estimator) -> Result<Estimator> {
    let flag = |option: &str| match option {
        "name" => "--estimator".into(),
        _ => format!("--{}", option.replace('_', "-")),
    };
    options.apply(estimator).map_err(|error| anyhow!(error.describe(flag)))
}

fn parse_scale(text: &str) -> Result<TylerScale, de::value::Error> {
    match text.to_lowercase().as_str() {
        "det" => Ok(TylerScale::Determinant),
        name => TylerScale::deserialize(name.into_deserializer()),
    }
}

fn read_target(name: &str, sources: &mut Vec<PathBuf>) -> Result<Target> {
    Ok(match name {
        "identity" => Target::Identity,
        "diagonal" => Target::Diagonal,
        file => Target::given(&read_scatter::<Complex64>(file, sources)?)?,
    })
}

/// For a report: the estimator, or the method `auto` for a background that takes none.
pub fn or_auto<S: Serializer>(
    estimator: &Option<&Estimator>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match estimator {
        Some(estimator) => estimator.serialize(serializer),
        None => serde_json::json!({"method": {"name": "auto"}}).serialize(serializer),
    }
}
