//! The pipeline for a table: a background that is fitted to its rows, and their distances from it.

pub mod automatic;
pub mod background;
mod cells;
pub mod fitted;
pub mod folds;
mod gross;
mod labels;
pub mod named;
pub mod saved;
pub mod training;
pub mod uncalibrated;
mod usual_state;
