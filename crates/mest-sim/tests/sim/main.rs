//! Tests of the driver against exact laws, and of the theory against the driver.

mod agreement;
mod simulation;
mod study;
