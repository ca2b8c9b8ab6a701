//! Scans, what they seek, and what comes of them.

pub mod evaluation;
pub mod signatures;
pub mod steps;
