//! Numeric arrays from the files that signal processing keeps them in, and back.
//!
//! [`read`] opens text tables, NumPy's .npy and .npz, MATLAB v5 to v7.3, ENVI, SigMF and raw IQ.
//! The [`Array`] that it returns stays in its stored type and layout, memory-mapped where the
//! format allows, and converts rows on demand. A [`Destination`] writes atomically, and never over
//! an input.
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

mod array;
mod columns;
mod dataset;
mod error;
mod format;
mod read;
mod table;
mod write;

pub use array::{Array, Value};
pub use dataset::{Dataset, Decimal, Delimiter, KeptColumns, ReadOptions, RowNames};
pub use error::{Error, ErrorKind, Remedy, Result};
pub use format::envi::MapInfo;
pub use num_complex::Complex64;
pub use read::{read, read_bytes};
pub use table::parse_number;
pub use write::{ArrayRef, Cell, CsvWriter, Destination, EnviImage, OutputFormat, Writable};
