//! The samples of one problem, and their weights.

pub mod order;
pub mod repeats;
pub mod samples;
pub mod screen;
pub mod spread;
mod views;
