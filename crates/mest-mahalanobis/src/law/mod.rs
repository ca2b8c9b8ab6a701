//! Null laws as values: what turns a score into a p-value.

pub mod coverage;
pub mod lookup;
pub mod null_law;
pub mod option;
pub mod quantiles;
pub mod tail_curve;
