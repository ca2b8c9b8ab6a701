//! The pixels to scan.

pub mod pixels;
pub mod rounding;
pub mod strip;
pub mod subsample;
