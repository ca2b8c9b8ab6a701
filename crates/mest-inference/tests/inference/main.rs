//! Intervals and tests against the theory's integrals, closed forms and counted errors.

mod data;
mod filters;
mod intervals;
mod testing;
