//! The passes over the samples, and the small matrices that they fill.
//!
//! All are ours, but for Batcher's sorting network. A sweep over more than the cache holds fetches the
//! next block while it adds up the present one. faer takes over the factorisation from 128 real
//! variables on, and does the QR, SVD and eigenvalue work.

pub mod distances;
pub mod exchange;
pub mod in_place;
mod loading;
pub mod matrix;
pub mod quantile;
pub mod standardiser;
pub mod sweep;
pub mod tiles;
pub mod weighting;
pub mod working_copy;
