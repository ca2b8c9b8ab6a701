//! A detector's threshold and its chance of detection, before there is any data.

pub mod detection;
pub mod own_statistic;
pub mod threshold;
