//! `cargo bench -- FILTER` times the libraries on one core.

mod data;
mod fits;
mod reading;
mod samplers;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let (warm_up, measurement) = (Duration::from_millis(200), Duration::from_secs(1));
    let mut criterion = Criterion::default()
        .warm_up_time(warm_up)
        .measurement_time(measurement)
        .sample_size(20)
        .configure_from_args();
    fits::run(&mut criterion);
    reading::run(&mut criterion);
    samplers::run(&mut criterion);
    criterion.final_summary();
}
