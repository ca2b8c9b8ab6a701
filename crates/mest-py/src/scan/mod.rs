//! Scans, what they seek, and what comes of them.

mod chunk;
pub mod evaluation;
pub mod scatter_map;
pub mod signatures;
pub mod steps;
