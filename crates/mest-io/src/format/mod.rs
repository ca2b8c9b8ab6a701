//! One module for each binary format.

pub mod envi;
#[cfg(feature = "geotiff")]
pub mod geotiff;
pub mod hdf5;
pub mod iq;
pub mod matlab;
#[cfg(feature = "netcdf")]
pub mod netcdf;
pub mod numpy;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod signature;
pub mod variables;
#[cfg(feature = "workbooks")]
pub mod workbook;
