//! Null laws that are learnt from the scores.
//!
//! A *reference* is the law that the scores would have on Gaussian data. It allows for the estimator
//! and the sizes, and leaves only the data's own tail to be learnt. The method is ours:
//!
//! 1. [`strata`] brings all scores to one scale, through their references and [`classes`].
//! 2. [`gap`] sets aside the scores beyond a deep gap, which are no evidence of a tail.
//! 3. [`posterior`] averages over the [`candidates`] that explain the largest of the others.
//! 4. [`counted`] takes ranks for the bulk, and holds that average to what the ranks allow.
//!
//! Where outliers are many and overlap the tail, as changes do, [`bulk`] stands for steps 2 to 4.

pub mod bulk;
pub mod candidates;
pub mod classes;
pub mod counted;
pub mod gap;
mod partial;
pub mod posterior;
pub mod strata;
