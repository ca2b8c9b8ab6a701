//! Fitting a command's data, and telling the user what was left out or went wrong.

use anyhow::{Result, anyhow};
use mest_core::{Estimator, FillReason, Fit, FitError, Samples, Screened};
use serde::Serialize;

use crate::input::data::{FileScalar, Input};
use crate::output::{counted, list, notice, row_ranges};
use crate::progress::Progress;

/// How many ranges of rows a notice shows.
const SHOWN_RANGES: usize = 8;

pub struct Fitted<T> {
    pub fit: Fit<T>,
    pub skipped: Skipped,
}

/// The rows that took no part in a fit. They count from 0 here, and from 1 in JSON.
#[derive(Serialize)]
pub struct Skipped {
    #[serde(serialize_with = "from_one")]
    pub missing: Vec<usize>,
    #[serde(serialize_with = "from_one")]
    pub masked: Vec<usize>,
    #[serde(serialize_with = "from_one")]
    pub fill: Vec<usize>,
}

pub fn from_one<S: serde::Serializer>(rows: &[usize], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|row| row + 1))
}

impl<T: FileScalar> Fitted<T> {
    /// Fits `samples`, which are the input's, and says on standard error what it left out.
    pub fn new(input: &Input, samples: &Samples<T>, estimator: &Estimator) -> Result<Self> {
        report_rows(&input.masked, "that --mask sets to 0");
        let Screened { fit, mut missing, fills } = Progress::new("fitting", None)
            .run(|control| estimator.fit_screened(samples, control))
            .map_err(|error| explain(error, input, samples, estimator))?;
        report_rows(&missing, "with a missing value");
        report_rows(&input.unweighted, "without a weight");
        for fill in &fills {
            let why = match fill.reason {
                FillReason::Outlying => "far from the others",
                FillReason::TooFrequent => "too frequent to be ordinary",
            };
            report_rows(&fill.rows, &format!("taken for a fill value (all the same, and {why})"));
        }
        if fit.zero_samples() > 0 {
            let rows = counted(fit.zero_samples(), "row");
            notice(format_args!("left out {rows} exactly at the location, with no direction"));
        }
        if fit.rank() < samples.dim() {
            report_rank(input, &fit);
        }
        let mut fill: Vec<_> = fills.into_iter().flat_map(|fill| fill.rows).collect();
        missing.extend(&input.unweighted);
        missing.sort_unstable();
        fill.sort_unstable();
        Ok(Self { fit, skipped: Skipped { missing, masked: input.masked.clone(), fill } })
    }

    /// Each row's squared distance, or NaN if it was skipped.
    pub fn squared_distances(&self) -> Vec<f64> {
        let Skipped { missing, masked, fill } = &self.skipped;
        let mut distances = self.fit.squared_distances().to_vec();
        missing.iter().chain(masked).chain(fill).for_each(|&row| distances[row] = f64::NAN);
        distances
    }
}

pub fn report_rows(rows: &[usize], why: &str) {
    if !rows.is_empty() {
        let (count, ranges) = (counted(rows.len(), "row"), row_ranges(rows, SHOWN_RANGES));
        notice(format_args!("left out {count} {why}: {ranges}"));
    }
}

fn report_rank<T: FileScalar>(input: &Input, fit: &Fit<T>) {
    let (rank, dim) = (fit.rank(), fit.location().len());
    let constant: Vec<_> = (0..dim).filter(|&i| fit.scatter()[(i, i)].re() == 0.0).collect();
    let names = list(constant.iter().map(|&column| quoted_column(input, column)), 10);
    let cause = match constant.len() {
        0 => "some columns are combinations of others".into(),
        count if count == dim - rank => format!("constant: {names}"),
        _ => format!("constant: {names}; and some columns are combinations of others"),
    };
    notice(format_args!(
        "the {dim} columns have rank {rank} ({cause}), so they were fitted in their subspace"
    ));
}

fn quoted_column(input: &Input, column: usize) -> String {
    format!("{:?}", input.dataset.column_name(column))
}

/// Words a failure with the user's names, and with the option that helps.
pub fn explain<T: FileScalar>(
    error: FitError,
    input: &Input,
    samples: &Samples<T>,
    estimator: &Estimator,
) -> anyhow::Error {
    let shrink =
        if estimator.method.is_high_breakdown() || estimator.method == mest_core::Method::Scm {
            "--estimator tyler --shrinkage auto"
        } else {
            "--shrinkage auto"
        };
    match error {
        FitError::NotFinite { row, column, value } => anyhow!(
            "row {}, column {} is {value}; --nodata={value} leaves such rows out",
            input.describe_row(row),
            quoted_column(input, column)
        ),
        FitError::TooFewSamples { samples: usable, dim, needed } => {
            let mut advice = Vec::from_iter(most_missing(input, samples));
            if usable >= 3 && estimator.shrinkage.is_none() {
                advice.push(format!("{shrink} fits fewer"));
            }
            if dim > samples.len() {
                advice.push("if the rows are the variables, give --transpose".into());
            }
            let advice: String = advice.iter().map(|advice| format!("; {advice}")).collect();
            let (usable, dim) = (counted(usable, "usable row"), counted(dim, "column"));
            anyhow!(
                "too few samples: {usable} for {dim}, and this estimator needs {needed}{advice}"
            )
        }
        FitError::RepeatedRow { row, count, samples } => anyhow!(
            "row {} occurs {count} times among {samples} rows, which is more than this estimator \
             can bear; if it means \"no data\", leave it out with --nodata or --mask",
            input.describe_row(row)
        ),
        FitError::TiedColumn { column, count, samples } => anyhow!(
            "column {} has the same value in {count} of {samples} rows, so a robust fit sees no \
             spread in it; if it is a category, a flag or clipped, leave it out with --columns",
            quoted_column(input, column)
        ),
        FitError::Subspace => anyhow!(
            "in most rows some columns are exact combinations of others, so this estimator's \
             scatter is singular; leave such columns out with --columns, or give {shrink}"
        ),
        FitError::NotConverged { .. } => {
            anyhow!("{error}; raise --max-iterations or --tolerance, or give {shrink}")
        }
        FitError::Shape(_) => match most_missing(input, samples) {
            Some(advice) => anyhow!("{error}; {advice}"),
            None => error.into(),
        },
        _ => error.into(),
    }
}

fn most_missing<T: FileScalar>(input: &Input, samples: &Samples<T>) -> Option<String> {
    let (mut counts, mut buffer) = (vec![0; samples.dim()], Vec::new());
    for row in 0..samples.len() {
        for (count, value) in counts.iter_mut().zip(samples.read(row..row + 1, &mut buffer)) {
            *count += usize::from(value.norm_sqr().is_nan());
        }
    }
    let (column, &count) = counts.iter().enumerate().max_by_key(|&(_, count)| count)?;
    (count > 0).then(|| {
        let (name, rows) = (quoted_column(input, column), samples.len());
        format!(
            "column {name} is missing in {count} of {rows} rows, and --columns can leave it out"
        )
    })
}
