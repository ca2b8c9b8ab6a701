//! What `mest outliers` prints.

use std::io::{self, Write};

use ces_models::Field;
use mest_core::{Estimator, Fit};
use mest_mahalanobis::{Correction, LawChoice, Report, SelfCheck, Source};
use serde::Serialize;

use super::OutliersArgs;
use crate::fitting::{Skipped, from_one};
use crate::input::data::{FileScalar, Input};
use crate::output::{counted, number, row_ranges, write_table};
use crate::rate::{describe_accuracy, probability};

const SHOWN_ROWS: usize = 20;
const SHOWN_RANGES: usize = 30;

#[derive(Serialize)]
pub struct Summary<'a> {
    estimator: &'a Estimator,
    field: Field,
    columns: Vec<String>,
    rank: usize,
    samples_used: usize,
    law: &'a str,
    calibration: Source,
    pfa: f64,
    correction: Correction,
    threshold: f64,
    relative_error: f64,
    #[serde(serialize_with = "from_one")]
    outliers: &'a [usize],
    self_check: &'a SelfCheck,
    skipped: &'a Skipped,
    squared_distances: &'a [f64],
    p_values: &'a [f64],
    #[serde(skip)]
    args: &'a OutliersArgs,
    #[serde(skip)]
    input: &'a Input,
    #[serde(skip)]
    cutoff: f64,
}

impl<'a> Summary<'a> {
    pub fn new<T: FileScalar>(
        args: &'a OutliersArgs,
        estimator: &'a Estimator,
        input: &'a Input,
        fit: &Fit<T>,
        report: &'a Report,
        law: &'a str,
        skipped: &'a Skipped,
    ) -> Self {
        Self {
            estimator,
            field: T::FIELD,
            columns: input.column_names(),
            rank: fit.rank(),
            samples_used: fit.samples_used(),
            law,
            calibration: report.null_law.source(),
            pfa: args.pfa,
            correction: args.correction,
            threshold: report.threshold,
            relative_error: report.null_law.relative_error(report.cutoff),
            outliers: &report.outliers,
            self_check: &report.self_check,
            skipped,
            squared_distances: &report.squared_distances,
            p_values: &report.p_values,
            args,
            input,
            cutoff: report.cutoff,
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let tested = self.p_values.iter().filter(|p| !p.is_nan()).count();
        let fitted = counted(
            self.samples_used,
            if self.args.train.is_some() { "training row" } else { "row" },
        );
        writeln!(out, "estimator  {}, fitted to {fitted}", self.estimator.method)?;
        writeln!(out, "columns    {}", self.input.describe_columns())?;
        let origin = match self.args.law {
            _ if self.calibration == Source::Conformal => "",
            LawChoice::Auto => ", learnt from the data",
            LawChoice::Known(_) => "",
            LawChoice::ChiSquared | LawChoice::BetaPrime => ", not calibrated",
        };
        writeln!(out, "law        {}{origin}", self.law)?;
        let rate = match self.correction {
            Correction::None => "false-alarm rate",
            Correction::Fwer => "family-wise error rate",
            Correction::Fdr => "false discovery rate",
        };
        let accuracy = describe_accuracy(self.calibration, self.relative_error);
        writeln!(
            out,
            "threshold  {} for a {rate} of {} ({accuracy})",
            number(self.threshold),
            probability(self.pfa)
        )?;
        write!(out, "outliers   {} of {}", self.outliers.len(), counted(tested, "row"))?;
        if self.correction == Correction::None {
            write!(out, " (chance alone gives {:.1})", self.cutoff * tested as f64)?;
        }
        match self.outliers {
            [] => writeln!(out, "\n")?,
            rows => {
                writeln!(out, ": {}\n", row_ranges(rows, SHOWN_RANGES))?;
                self.write_farthest(out)?;
            }
        }
        self.write_self_check(out)
    }

    fn write_farthest(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.outliers.to_vec();
        rows.sort_by(|&a, &b| self.squared_distances[b].total_cmp(&self.squared_distances[a]));
        let mut table = vec![["row", "squared distance", "p-value"].map(String::from).to_vec()];
        table.extend(rows.iter().take(SHOWN_ROWS).map(|&row| {
            vec![
                self.input.describe_row(row),
                number(self.squared_distances[row]),
                probability(self.p_values[row]),
            ]
        }));
        write_table(out, &table)?;
        if rows.len() > SHOWN_ROWS {
            writeln!(
                out,
                "and {} more, which --json or -o OUT.csv lists",
                rows.len() - SHOWN_ROWS
            )?;
        }
        writeln!(out)
    }

    fn write_self_check(&self, out: &mut dyn Write) -> io::Result<()> {
        let SelfCheck { rates, verdict } = self.self_check;
        let line = |label: &str, shares: Vec<f64>| {
            let cells = shares.into_iter().map(|share| format!("{:.1}%", 100.0 * share));
            [label.into()].into_iter().chain(cells).collect()
        };
        let nominal = line("nominal tail", rates.iter().map(|rate| rate.nominal).collect());
        write_table(
            out,
            &[nominal, line("realised", rates.iter().map(|rate| rate.realised).collect())],
        )?;
        writeln!(out, "self-check: {verdict}")
    }
}
