//! From scores to a report, for tables and scenes alike.
//!
//! A statistic gives each row a score and a [`stratum`], the key of its null law: mostly the number
//! of samples in its background. A [`model`] knows the laws, a [`policy`] chooses among them, and the
//! resulting [`calibration`] gives the p-values that a [`report`] corrects and checks.

pub mod calibration;
pub mod cause;
pub mod check;
pub mod correction;
mod evidence;
pub mod group;
pub mod model;
pub mod policy;
pub mod report;
pub mod stratum;
