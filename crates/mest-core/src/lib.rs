#![doc = include_str!("../README.md")]

mod algorithm;
mod any_float;
mod batch;
mod cells;
mod control;
mod data;
mod engine;
mod error;
mod estimator;
mod few_samples;
mod format_version;
mod memory;
mod model;
mod notice;
mod subspace;

pub use algorithm::floored::{Floored, FlooredFit};
pub use algorithm::labelled::{LabelFit, OwnFit, fit_by_label};
pub use algorithm::mixture::MixtureEstimator;
pub use algorithm::standardised::Standardised;
pub use any_float::AnyFloat;
pub use batch::fitter::Fitter;
pub use batch::problems::{Problems, Stack};
pub use batch::refitter::Refitter;
pub use batch::rolled::Rolled;
pub use batch::rolling::{Window, Windows, forgetting};
pub use batch::tasks::run_tasks;
pub use cells::margins::Margins;
pub use cells::observed::{Missing, Presence};
pub use cells::predictor::{Predictor, Remainder, count_cells, is_missing};
pub use cells::wrong::{CellFit, CellModel};
pub use ces_models::linalg::AffineMap;
pub use ces_models::{
    self, Complex32, Complex64, Error as ModelError, Field, Law, Radial, Scalar, Scatter, Widen,
    faer,
};
pub use control::{Control, InstructionSet};
pub use data::order::{median, ranked};
pub use data::samples::Samples;
pub use data::screen::{Fill, Screened};
pub use data::spread::{
    aperiodic, draws_by_weight, equivalent_size, spread_by_weight, spread_rows,
};
pub use error::{FitError, LastIterate, Tie};
pub use estimator::constraints::{
    Amount, Loading, Location, Shrinkage, Structure, Target, TylerScale,
};
pub use estimator::method::{CustomWeight, Method};
pub use estimator::options::{EstimatorOptions, NumberOrAuto, OptionsError, ShrinkageOption};
pub use estimator::weight::{RationalWeight, Weight};
pub use estimator::written::WrittenEstimator;
pub use estimator::{Estimator, MAX_DIM};
pub use format_version::FormatVersion;
pub use memory::require_memory;
pub use model::derived::Eigen;
pub use model::ellipsoid::Ellipsoid;
pub use model::fit::Fit;
pub use model::mixture::{Component, Mixture};
#[cfg(feature = "nalgebra")]
pub use nalgebra;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use notice::{Names, Notice, Omission, Relation};
