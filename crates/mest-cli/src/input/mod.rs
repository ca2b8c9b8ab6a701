//! A command's data, and the files that its options name.

pub mod args;
pub mod data;
pub mod format_args;
pub mod library;
pub mod option_files;
pub mod source;
