//! The careful path, for samples that span fewer dimensions than they have variables.

pub mod diagnosis;
pub mod frame;
pub mod rank;
