//! Values and errors between Python and the libraries.

pub mod array;
pub mod error;
pub mod field;
pub mod rows;
pub mod stored;
