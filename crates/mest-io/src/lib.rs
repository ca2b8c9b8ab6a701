//! Numeric arrays from the files that signal processing keeps them in, and back.
//!
//! [`read`] opens text tables, NumPy's .npy and .npz, MATLAB v5 to v7.3, HDF5, netCDF-4, ENVI, SigMF and
//! raw IQ. The features `geotiff`, `netcdf` (its classic formats), `parquet` and `workbooks` add those.
//! The [`Array`] that it returns stays in its stored type and layout, memory-mapped where the
//! format allows, and converts rows on demand. A [`Destination`] writes atomically, and never over
//! an input.
//!
//! All that is the default feature `files`. Without it the crate is for data that is in memory already:
//! [`View`] does the converting, [`Role`] says which columns are variables, and [`Dimensions`] which axes.
//!
//! ```
//! use mest_io::{ReadOptions, read_bytes};
//!
//! let text = "Prices\n\ndate;bid;ask\n2024-01-02;1,5;1,75\n2024-01-03;;2\n";
//! let table = read_bytes(text.into(), &ReadOptions::default())?;
//! assert_eq!(table.column_names, ["bid", "ask"]);
//! let values = table.array.to_vec::<f64>();
//! assert_eq!(values[..2], [1.5, 1.75]);
//! assert!(values[2].is_nan());
//! # Ok::<(), mest_io::Error>(())
//! ```

#[cfg(feature = "files")]
mod array;
#[cfg_attr(not(feature = "files"), allow(dead_code))]
mod column;
#[cfg(feature = "files")]
mod dataset;
#[cfg(feature = "files")]
mod error;
#[cfg(feature = "files")]
mod format;
#[cfg(feature = "files")]
mod map_info;
#[cfg(feature = "files")]
mod read;
#[cfg(feature = "files")]
mod stack;
#[cfg(feature = "files")]
mod table;
mod view;
#[cfg(feature = "files")]
mod write;

pub use column::cell::{Decimal, parse_number};
pub use column::role::{HEAD_ROWS, Role};
pub use num_complex::{Complex32, Complex64};
pub use view::dimensions::Dimensions;
pub use view::element::{Element, Value};
pub use view::{Axis, View, no_data_values};
#[cfg(feature = "files")]
pub use {
    array::Array,
    dataset::{Dataset, Delimiter, KeptColumns, ReadOptions, RowNames, Wavelengths},
    error::{Error, ErrorKind, Remedy, Result},
    map_info::MapInfo,
    read::{read, read_bytes, read_stream, stack},
    table::text::stream::{Line, RowStream},
    write::csv::{Cell, CsvWriter},
    write::destination::{Destination, OutputFormat, exit_without_unfinished_files},
    write::numpy::{ArrayRef, NpzWriter},
    write::{envi::EnviImage, table::TableWriter, writable::Writable},
};
