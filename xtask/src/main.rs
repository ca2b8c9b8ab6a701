//! The project's own tasks: `cargo xtask --help`.

mod benchmarks;
mod breakdown;
mod calibration;
mod chart;
mod compare;
mod generated;
#[cfg(test)]
mod layout;
mod markdown;
mod peers;
mod report;
mod repository;

use clap::Parser;

/// Regenerates mest's reports.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Regenerates the reference tables and the paper's figures in docs/
    Report(report::Args),
    /// Measures realised false-alarm rates, for docs/calibration.md
    Calibration(calibration::Args),
    /// Judges detection and inference on real data and on simulated grids, for docs/
    Benchmarks(benchmarks::Args),
    /// Measures the largest cluster that each estimator withstands, for docs/estimators.md
    Breakdown,
    /// Times mest beside its peers and the processor's limits, for docs/performance.md
    Compare(compare::Args),
    /// Prints the seconds for each problem of a .npy file through the Rust API
    #[command(hide = true)]
    TimeFit(compare::TimeFit),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Report(args) => report::run(&args),
        Task::Calibration(args) => calibration::run(&args),
        Task::Benchmarks(args) => benchmarks::run(&args),
        Task::Breakdown => breakdown::run(),
        Task::Compare(args) => compare::run(&args),
        Task::TimeFit(args) => args.run(),
    }
}
