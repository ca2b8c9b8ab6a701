//! From rows to a report.

pub mod check;
pub mod correction;
pub mod fitted;
pub mod report;
pub mod training;
