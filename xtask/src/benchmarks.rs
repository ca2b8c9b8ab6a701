//! `cargo xtask benchmarks`: how well the Python package does on real data, and on simulated grids.

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::generated::publish_section;
use crate::peers::Peers;

#[derive(clap::Args)]
pub struct Args {
    /// The sections to measure [default: all]
    sections: Vec<Section>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// The detector and its peers on tables with labels
    Tables,
    /// Scans
    Scenes,
    /// Change between dates
    Change,
    /// Intervals, tests and sources, which need no data
    Inference,
}

pub fn run(args: &Args) -> Result<()> {
    let sections =
        if args.sections.is_empty() { Section::value_variants() } else { &args.sections };
    ensure!(
        sections == [Section::Inference] || std::env::var_os("MEST_TEST_DATA").is_some(),
        "MEST_TEST_DATA must name a folder of public data, with ADBench's tables in benchmarks/"
    );
    let peers = Peers::install_package()?;
    for section in sections {
        let (page, name) = match section {
            Section::Tables => ("real-data.md", "benchmarks"),
            Section::Scenes => ("detection.md", "scenes"),
            Section::Change => ("guide-change.md", "change"),
            Section::Inference => ("guide-inference.md", "inference"),
        };
        let text = peers.run(name)?;
        println!("{text}");
        publish_section(page, name, &text)?;
    }
    Ok(())
}
