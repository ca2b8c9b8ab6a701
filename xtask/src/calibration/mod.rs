//! `cargo xtask calibration`: realised against nominal false-alarm rates.

mod grid;
mod judge;
mod known_law;
mod pipeline;
mod stocks;

use anyhow::Result;
use clap::ValueEnum;

use crate::generated::publish_section;

#[derive(clap::Args)]
pub struct Args {
    /// The tables to regenerate [default: all]
    tables: Vec<Table>,
    /// Judge only the known-law cases whose line holds each of these, and write nothing
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Every estimator, size and law, with the law given
    KnownLaw,
    /// Estimators that are not affine equivariant, on correlated data
    Correlated,
    /// Clean and contaminated tables, with no options
    NoOptions,
    /// Clean tables of many laws and sizes, with no options
    Grid,
    /// The EuStockMarkets returns, from the folder in MEST_TEST_DATA
    Stocks,
}

pub fn run(args: &Args) -> Result<()> {
    if !args.only.is_empty() {
        return known_law::judge_matching(&args.only).map(drop);
    }
    let tables = if args.tables.is_empty() { Table::value_variants() } else { &args.tables };
    for table in tables {
        let (name, text) = match table {
            Table::KnownLaw => ("known-law", known_law::publish_cases()?),
            Table::Correlated => ("correlated", pipeline::correlated()?),
            Table::NoOptions => ("no-options", pipeline::no_options()?),
            Table::Grid => ("grid", grid::tables_of_ratios()?),
            Table::Stocks => match stocks::table_of_alarms()? {
                Some(text) => ("stocks", text),
                None => continue,
            },
        };
        println!("{text}");
        publish_section("calibration.md", name, &text)?;
    }
    Ok(())
}
