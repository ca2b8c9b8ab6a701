//! Tables: their cells, and the choice of variables among them.

pub mod body;
pub mod selection;
pub mod text;

pub(crate) use text::{decode, is_text, read};
