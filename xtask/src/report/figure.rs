//! One of the paper's figures, with its numbers and the claims that it supports.

use anyhow::{Result, ensure};
use mest_core::Control;
use mest_sim::{Estimate, Failures, Results, Study};

use crate::chart::Chart;

/// How many of the full report's trials to run.
#[derive(Clone, Copy)]
pub struct Effort {
    divisor: u64,
}

impl Effort {
    pub const FULL: Self = Self { divisor: 1 };
    #[cfg(test)]
    pub const QUICK: Self = Self { divisor: 16 };

    pub fn trials(self, full: u64) -> u64 {
        full / self.divisor
    }
}

pub struct Figure {
    pub number: &'static str,
    pub caption: String,
    pub chart: Chart,
    pub table: String,
    /// Each statement, and whether the simulation bears it out.
    pub claims: Vec<(String, bool)>,
}

impl Figure {
    pub fn path(&self) -> String {
        format!("figures/figure-{}.svg", self.number)
    }

    pub fn check_claims(&self) -> Result<()> {
        for (claim, holds) in &self.claims {
            ensure!(holds, "Figure {} contradicts its claim: {claim}\n{}", self.number, self.table);
        }
        Ok(())
    }

    pub fn section(&self) -> String {
        let Self { number, caption, chart, table, claims } = self;
        let claims: String = claims.iter().map(|(claim, _)| format!("- {claim}\n")).collect();
        format!(
            "\n## Figure {number}\n\n![{}]({})\n\n{caption}\n\n{table}\nChecked:\n\n{claims}",
            chart.title,
            self.path()
        )
    }
}

pub fn require_all_fitted(failures: &Failures) -> Result<()> {
    ensure!(failures.count == 0, "{failures}");
    Ok(())
}

pub fn run_study(study: &Study) -> Result<Results> {
    let results = study.run(&Control::default())?;
    require_all_fitted(results.failures())?;
    Ok(results)
}

/// Whether a figure is within four standard errors of its `limit`, and a relative `bias`.
pub fn agrees(simulated: Estimate, limit: f64, bias: f64) -> bool {
    (simulated.value - limit).abs() <= 4.0 * simulated.standard_error + bias * limit.abs()
}
