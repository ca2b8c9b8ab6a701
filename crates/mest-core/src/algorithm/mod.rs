//! Fits in plain Rust and faer, for data as it really comes: discrete, tied and mixed.
//!
//! They work on a [`standardised`] copy that knows each column's [`resolution`], and put a floor
//! under its variance. The paper's estimators, in `engine`, have no such floor.

pub mod floored;
pub mod labelled;
pub mod mixture;
pub mod moments;
mod nonlinear;
pub mod patchwork;
pub mod relations;
pub mod resolution;
pub mod spikes;
pub mod standardised;
