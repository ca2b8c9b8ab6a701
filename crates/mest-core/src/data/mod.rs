//! The samples of one problem, and their weights.

pub mod repeats;
pub mod samples;
pub mod screen;
pub mod spread;
mod views;
