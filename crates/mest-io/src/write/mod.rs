//! Writing: where to, and one file for each format.

pub mod csv;
pub mod destination;
pub mod envi;
#[cfg(feature = "geotiff")]
mod geotiff;
pub mod numpy;
#[cfg(feature = "parquet")]
mod parquet;
pub mod table;
pub mod writable;
