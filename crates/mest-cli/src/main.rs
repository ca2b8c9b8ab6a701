//! The `mest` command.

mod allocator;
mod commands;
mod estimator_args;
mod fitting;
mod global_args;
mod input;
mod large_map;
mod output;
mod pictures;
mod progress;
mod signals;
mod steering_args;
mod testing;
mod widths;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::global_args::Global;

/// Robust scatter estimation and outlier detection, for real and complex data
#[derive(Parser)]
#[command(name = "mest", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    global: Global,
}

fn run(Cli { command, global }: Cli) -> Result<()> {
    if let Some(threads) = global.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    signals::handle()?;
    command.run(&global, Cli::command)
}

/// Whether the reader of our output has had enough, as `head` does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let closed = io::ErrorKind::BrokenPipe;
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == closed)
        || error
            .downcast_ref::<mest_io::Error>()
            .is_some_and(|e| e.kind() == mest_io::ErrorKind::Io(closed))
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Err(error) if !is_closed_pipe(&error) => {
            output::tell("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
