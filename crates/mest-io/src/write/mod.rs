//! Writing: where to, and one file for each format.

pub mod csv;
pub mod destination;
pub mod envi;
pub mod numpy;
pub mod writable;
