//! One module for each binary format.

pub mod envi;
pub mod iq;
pub mod matlab;
pub mod numpy;
pub mod variables;
