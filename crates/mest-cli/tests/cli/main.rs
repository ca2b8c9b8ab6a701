//! The `mest` command, run as users run it.

mod cells;
mod change;
mod files;
mod fit;
mod harness;
mod inference;
mod mixture;
mod monitoring;
mod ordinary_inputs;
mod outliers;
mod random_tables;
mod real_tables;
mod released;
mod research;
mod scan;
mod targets;
