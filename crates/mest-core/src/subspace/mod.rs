//! The careful path, for samples that span fewer dimensions than they have variables.
//!
//! It is ours. The engine gives up on a problem whose standardised condition number passes 1e8. `rank`
//! then finds the subspace that the samples span, and `frame` fits them again in whitened coordinates
//! of it. If that fails too, `diagnosis` looks for the cause in the data. Before any of this,
//! `far_rows` moves in the rows that overflow.

pub mod diagnosis;
pub mod far_rows;
pub mod frame;
pub mod rank;
mod rounding;
mod spread;
pub mod ties;
