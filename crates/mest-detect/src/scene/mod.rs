//! The pixels to scan.

pub mod pixels;
pub mod subsample;
