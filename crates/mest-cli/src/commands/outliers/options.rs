//! The options of `mest outliers`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use mest_mahalanobis::Persistence;

use crate::estimator_args::EstimatorArgs;
use crate::input::args::InputArgs;
use crate::testing::PolicyArgs;

#[derive(Args)]
#[command(group(ArgGroup::new("trained").args(["train", "detector"])))]
pub struct OutliersArgs {
    /// A table (- for standard input), an array or a raster. Several images or series stack as bands,
    /// and FILE:VAR or FILE:transpose gives one of them its own input option
    #[arg(required_unless_present = "follow")]
    pub file: Vec<PathBuf>,
    /// Fit this file instead, and test FILE's rows as new samples
    #[arg(long, value_name = "FILE", conflicts_with = "weights")]
    pub train: Option<PathBuf>,
    /// Test FILE's rows with a detector that --save wrote; its columns are matched by name
    #[arg(long, value_name = "DETECTOR.json", conflicts_with_all = ["weights", "law", "groups"])]
    pub detector: Option<PathBuf>,
    /// Save the detector for new rows
    #[arg(long, value_name = "DETECTOR.json")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyArgs,
    /// Clean rows that were not fitted, for conformal p-values that hold under any law
    #[arg(long, value_name = "FILE", requires = "trained", conflicts_with_all = ["law", "by"])]
    pub calibration: Option<PathBuf>,
    /// Test each row against the others that have its value in this column
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["cells", "trailing", "persist", "follow"])]
    pub by: Option<String>,
    /// Test each row against the N before it
    #[arg(long, value_name = "N", conflicts_with_all = ["trained", "save", "cells"])]
    pub trailing: Option<usize>,
    /// Alarm when K of the last N rows are far out; --pfa is then the share of clean rows in alarm
    #[arg(long, value_name = "K/N", requires = "trained")]
    pub persist: Option<Persistence>,
    /// Answer each line of FILE, or of standard input, as it arrives
    #[arg(long, requires = "trained", conflicts_with_all = ["output", "plot", "cells", "mask", "correction"])]
    pub follow: bool,
    /// Save every row's squared distance, p-value, flag and causes (.csv, .parquet, .npz)
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Save every cell's p-value (.csv, .parquet), or draw a map of them (.svg, .png); may be repeated
    #[arg(long, value_name = "OUT")]
    pub cells: Vec<PathBuf>,
    /// Draw the distances with their threshold, and a Q-Q plot against the law
    #[arg(long, value_name = "OUT.svg|OUT.png")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub estimator: EstimatorArgs,
    #[command(flatten)]
    pub input: InputArgs,
}
