//! `cargo xtask report`: the reference tables and the paper's figures.

mod convergence;
mod dimension;
mod distance_law;
mod distance_variance;
mod eigen;
mod figure;
mod paper;
mod tables;

use std::time::Instant;

use anyhow::Result;

use crate::generated::{Generated, publish};
use figure::{Effort, Figure};

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and fail if the committed files are stale
    #[arg(long)]
    check: bool,
}

const FIGURES: [fn(Effort) -> Result<Figure>; 8] = [
    convergence::figure_1,
    dimension::figure_2a,
    dimension::figure_2b,
    distance_variance::figure_3a,
    distance_variance::figure_3b,
    distance_law::figure_4,
    eigen::figure_5a,
    eigen::figure_5b,
];

const INTRODUCTION: &str = "# The paper's figures

`cargo xtask report` generates this page. The data is complex, with a known zero mean and M = I.
Points are simulated, with bars of two standard errors; the tables give one. Lines are theory, as
[theory.md](theory.md) states it. The report fails if a fit fails or a checked claim does not hold.
";

pub fn run(args: &Args) -> Result<()> {
    let mut files = vec![Generated { path: "tables.md".into(), text: tables::page()? }];
    let mut page = INTRODUCTION.to_owned();
    for simulate in FIGURES {
        let start = Instant::now();
        let figure = simulate(Effort::FULL)?;
        eprintln!("Figure {}: {:.1?}", figure.number, start.elapsed());
        figure.check_claims()?;
        page += &figure.section();
        files.push(Generated { path: figure.path(), text: figure.chart.svg()? });
    }
    files.push(Generated { path: "figures.md".into(), text: page });
    publish(&crate::repository::root().join("docs"), &files, args.check)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_unchanged_and_published() {
        let text = tables::page().unwrap();
        insta::assert_snapshot!("tables", text);
        publish(
            &crate::repository::root().join("docs"),
            &[Generated { path: "tables.md".into(), text }],
            true,
        )
        .unwrap();
    }

    #[test]
    #[ignore = "slow, so only .ci/run runs it"]
    fn slow_the_papers_claims_hold() {
        for simulate in FIGURES {
            let figure = simulate(Effort::QUICK).unwrap();
            figure.check_claims().unwrap();
            assert!(figure.chart.svg().unwrap().contains(figure.chart.x_label));
        }
    }
}
