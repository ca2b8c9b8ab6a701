//! The pixels to scan, and the maps that come of them.

pub mod maps;
pub mod pixels;
pub mod subsample;
