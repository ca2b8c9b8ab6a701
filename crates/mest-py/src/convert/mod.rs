//! Values and errors between Python and the libraries.

pub mod array;
pub mod error;
pub mod field;
pub mod fields;
pub mod frame;
pub mod keywords;
pub mod options;
pub mod rows;
pub mod screening;
pub mod stored;
