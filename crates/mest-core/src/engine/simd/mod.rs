//! Vector registers, and what their lanes mean.

pub mod flags;
pub mod lanes;
pub mod layout;
