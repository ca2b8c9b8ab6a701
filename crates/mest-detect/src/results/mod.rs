//! What comes of a scan: maps, objects, and how they compare with the truth.

pub mod evaluation;
pub mod maps;
pub mod objects;
