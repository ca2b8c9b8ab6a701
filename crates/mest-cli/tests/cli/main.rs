//! The `mest` command, run as users run it.

mod fit;
mod harness;
mod mixture;
mod ordinary_inputs;
mod outliers;
mod random_tables;
mod real_tables;
mod released;
mod research;
mod scan;
