//! The samples of one problem, and their weights.

pub mod samples;
pub mod screen;
