//! Rows that come in time order.

pub mod dependence;
pub mod persistence;
mod trailing;
