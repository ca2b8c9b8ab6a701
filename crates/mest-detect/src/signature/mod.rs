//! What to look for: spectra and steering vectors.

pub mod spectrum;
pub mod steering;
pub mod target;
