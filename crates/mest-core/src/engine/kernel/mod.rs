//! The passes over the samples, and the small matrices that they fill.

pub mod distances;
pub mod loading;
pub mod matrix;
pub mod quantile;
pub mod standardiser;
pub mod sweep;
pub mod tiles;
pub mod weighting;
pub mod working_copy;
