//! The pixels to scan.

pub mod pixels;
pub mod strip;
pub mod subsample;
