//! `cargo xtask compare`: timings beside the peers', and beside the processor's limits.

mod calibration;
mod clock;
mod engine;
mod peak;
mod time_fit;

use anyhow::Result;
use clap::ValueEnum;

use crate::generated::publish_section;
use crate::peers::Peers;
pub use time_fit::TimeFit;

#[derive(clap::Args)]
pub struct Args {
    /// The sections to measure [default: all]
    sections: Vec<Section>,
    /// Put the tables into docs/, besides printing them
    #[arg(long)]
    publish: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Tyler's estimator against the fastest peer
    Tyler,
    /// The same on shapes that nothing was tuned to
    Shapes,
    /// MCD against scikit-learn and robustcov
    Mcd,
    /// The outlier detector against scikit-learn's
    Detector,
    /// Thresholds at a rate of 1e-6
    Thresholds,
    /// The error of automatic shrinkage
    Shrinkage,
    /// Portfolios of real stocks, which need MEST_TEST_DATA
    Portfolios,
    /// Fits with missing cells, and with wrong ones
    Cells,
    /// Rolling fits, and a stream
    Series,
    /// Windowed scans, which need MEST_TEST_DATA
    Scan,
    /// Covariance maps and change
    Maps,
    /// Coefficients, Monte Carlo trials and samplers
    Research,
    /// Reading each file format
    Formats,
    /// Every estimator through Rust, Python and the command line
    Features,
    /// Time and memory at ten times the size
    Scaling,
    /// Sweeps against the peak rate of multiply-adds
    Throughput,
    /// Other weights and more threads, against Tyler's on one
    Costs,
    /// Calibration and p-values, against fits and distances
    Calibration,
}

pub fn run(args: &Args) -> Result<()> {
    let sections =
        if args.sections.is_empty() { Section::value_variants() } else { &args.sections };
    let mut peers = None;
    for section in sections {
        let name = section.to_possible_value().expect("no section is hidden");
        let name = name.get_name();
        let text = match section {
            Section::Throughput => engine::throughput(args.publish)?,
            Section::Costs => engine::costs()?,
            Section::Calibration => calibration::costs()?,
            _ => match &peers {
                Some(peers) => peers,
                None => peers.insert(Peers::install()?),
            }
            .run(name)?,
        };
        println!("## {name}\n\n{text}");
        if args.publish && !text.is_empty() {
            let is_accuracy = matches!(section, Section::Shrinkage | Section::Portfolios);
            publish_section(
                if is_accuracy { "estimators.md" } else { "performance.md" },
                name,
                &text,
            )?;
        }
    }
    Ok(())
}
