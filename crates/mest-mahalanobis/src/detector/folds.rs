//! Contiguous parts of the training rows, each scored by a fit to the others.
//!
//! That allows for overfitting, and for rows that depend on their neighbours, at once.

/// More and shorter folds leave each too near to its fit, in data with a long memory.
pub const FOLDS: usize = 5;

/// The part of `rows` that a fold holds out.
pub fn held_out(rows: &[usize], fold: usize) -> &[usize] {
    &rows[rows.len() * fold / FOLDS..rows.len() * (fold + 1) / FOLDS]
}
