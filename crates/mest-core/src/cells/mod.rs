//! Single cells: those that are missing, and those that are wrong.
//!
//! All of it rests on the [`predictor`], which regresses some cells of a row on the others. [`em`]
//! fits the M-estimators to rows with gaps, and [`wrong`] finds the cells to treat as gaps.

pub mod anderson;
pub mod completion;
pub mod em;
pub mod margins;
pub mod observed;
pub mod predictor;
mod skew;
pub mod weighting;
pub mod wrong;
