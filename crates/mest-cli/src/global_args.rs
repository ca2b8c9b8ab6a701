//! The options of every command.

use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Global {
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// How many threads to use, which changes no result [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Seed for whatever is drawn at random
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
}
