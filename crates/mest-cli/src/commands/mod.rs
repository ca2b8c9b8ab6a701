//! One module for each command.

mod change;
mod fit;
mod inference;
mod mixture;
mod outliers;
mod sample;
mod scan;
mod simulate;
mod theory;
mod threshold;

use anyhow::Result;
use clap::Subcommand;

use crate::global_args::Global;

#[derive(Subcommand)]
pub enum Command {
    /// Estimate the location and the scatter matrix of a file's rows
    Fit(fit::FitArgs),
    /// Fit a mixture of Student ellipsoids, and give each row its component
    Mixture(mixture::MixtureArgs),
    /// Flag the rows that lie too far out, at a false-alarm rate that is true
    Outliers(outliers::OutliersArgs),
    /// Find anomalies or known targets in an image or a series
    Scan(scan::ScanArgs),
    /// Find what changed between dates of an optical or a SAR scene
    Change(change::ChangeArgs),
    /// Test whether the scatter is a multiple of the identity
    Sphericity(inference::SphericityArgs),
    /// Test whether two or more files have one scatter, or one shape
    EqualScatter(inference::EqualScatterArgs),
    /// Count the sources that stand above white noise
    Sources(inference::SourcesArgs),
    /// Find the threshold that gives a false-alarm rate, without any data
    Threshold(threshold::ThresholdArgs),
    /// Draw samples of an elliptical law
    Sample(sample::SampleArgs),
    /// Give an estimator's large-sample coefficients under a law
    Theory(theory::TheoryArgs),
    /// Measure those coefficients by Monte Carlo simulation
    Simulate(simulate::SimulateArgs),
    /// Print a script that completes these commands and their options in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// `whole` describes all commands and options.
    pub fn run(&self, global: &Global, whole: fn() -> clap::Command) -> Result<()> {
        match self {
            Self::Fit(args) => args.run(global),
            Self::Mixture(args) => args.run(global),
            Self::Outliers(args) => args.run(global),
            Self::Scan(args) => args.run(global),
            Self::Change(args) => args.run(global),
            Self::Sphericity(args) => args.run(global),
            Self::EqualScatter(args) => args.run(global),
            Self::Sources(args) => args.run(global),
            Self::Threshold(args) => args.run(global),
            Self::Sample(args) => args.run(global),
            Self::Theory(args) => args.run(global),
            Self::Simulate(args) => args.run(global),
            Self::Completions { shell } => {
                // Written straight to a closed pipe, it would panic.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut whole(), "mest", &mut script);
                crate::output::print(|out| out.write_all(&script))
            }
        }
    }
}
