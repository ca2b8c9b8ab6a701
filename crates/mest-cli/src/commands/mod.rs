//! One module for each command.

mod fit;

use anyhow::Result;
use clap::Subcommand;

use crate::Global;

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is one, for the whole run")]
pub enum Command {
    /// Estimate the location and the scatter matrix of a file's rows
    Fit(fit::FitArgs),
}

impl Command {
    pub fn run(&self, global: &Global) -> Result<()> {
        match self {
            Self::Fit(args) => args.run(global),
        }
    }
}
