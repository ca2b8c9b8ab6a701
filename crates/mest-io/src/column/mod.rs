//! What a table's cells hold, and which of its columns are variables. It is the same for every format.

pub mod cell;
#[cfg(feature = "files")]
pub mod names;
pub mod role;
