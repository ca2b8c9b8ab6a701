//! The pipeline for a table: a background that is fitted to its rows, and their distances from it.

pub mod automatic;
pub mod fitted;
pub mod folds;
pub mod named;
pub mod training;
