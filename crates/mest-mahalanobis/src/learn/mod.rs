//! Null laws that are learnt from the scores.

pub mod radial_law;
