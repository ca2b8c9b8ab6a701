//! Tells the user what a fit left out, or why it failed.

use anyhow::anyhow;
use mest_core::{Estimator, FitError, Notice, Omission, Samples, Screened};
use mest_inference::InferenceError;
use mest_mahalanobis::Report;
use serde::Serialize;

use crate::input::data::{FileScalar, Input};
use crate::output::{counted, notices};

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

impl Skipped {
    /// Of the input's fit. It says on standard error what that left out.
    pub fn of_fit<T: FileScalar>(input: &Input, screened: &Screened<T>) -> Self {
        let skipped = Self::of_test(input, screened.missing.clone(), screened.notices.clone());
        Self { fill: screened.fill_rows(), ..skipped }
    }

    /// The same where the rows are tested too, some perhaps without being fitted.
    pub fn of_own_rows<T: FileScalar>(
        input: &Input,
        screened: &Screened<T>,
        report: &Report,
    ) -> Self {
        let mut skipped = Self::of_fit(input, screened);
        skipped.missing.retain(|&row| report.p_values[row].is_nan());
        skipped
    }

    /// The same for a test of new rows, which has these `others` to add.
    pub fn of_test(input: &Input, mut missing: Vec<usize>, others: Vec<Notice>) -> Self {
        let own = [(Omission::Masked, &input.masked), (Omission::Unweighted, &input.unweighted)];
        let own = own.into_iter().filter_map(|(reason, rows)| Notice::left_out(reason, rows));
        notices(own.chain(others), &input.names());
        missing.extend(&input.unweighted);
        missing.sort_unstable();
        Self { missing, masked: input.masked.clone(), fill: Vec::new() }
    }

    /// Each row's squared distance, or NaN if it is missing or masked.
    pub fn blank_out(&self, distances: &[f64]) -> Vec<f64> {
        let mut distances = distances.to_vec();
        self.missing.iter().chain(&self.masked).for_each(|&row| distances[row] = f64::NAN);
        distances
    }
}

fn quoted_column(input: &Input, column: usize) -> String {
    format!("{:?}", input.dataset.column_name(column))
}

/// Words a failure with the user's names, and with the option that helps.
pub fn explain<T: FileScalar>(
    error: FitError,
    input: &Input,
    samples: &Samples<T>,
    estimator: Option<&Estimator>,
) -> anyhow::Error {
    let is_unshrunk = estimator.is_some_and(|estimator| estimator.shrinkage.is_none());
    let shrink = if estimator.is_none_or(|estimator| !estimator.method.takes_shrinkage()) {
        "--estimator tyler --shrinkage auto"
    } else {
        "--shrinkage auto"
    };
    match error {
        FitError::NotFinite { row, column, value } => anyhow!(
            "row {}, column {} is {value}; --nodata={value} takes it as missing",
            input.describe_row(row),
            quoted_column(input, column)
        ),
        FitError::TooFewSamples { samples: usable, dim, needed } => {
            let mut advice = Vec::from_iter(most_missing(input, samples));
            if estimator.is_some_and(|own| !own.uses_cells()) && !advice.is_empty() {
                advice.push("the SCM, Tyler, Huber and Student use rows with gaps too".into());
            }
            if usable >= 3 && is_unshrunk {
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
        FitError::SparseColumn { column, count, needed } => anyhow!(
            "column {} has {}, and this estimator needs {needed}; --exclude leaves it out{}",
            quoted_column(input, column),
            counted(count, "value"),
            if count >= 3 && is_unshrunk {
                format!(", and {shrink} needs fewer")
            } else {
                String::new()
            }
        ),
        FitError::RepeatedRow { row, count, samples } => anyhow!(
            "row {} occurs {count} times among {samples} rows, which is more than this estimator \
             can bear; if it means \"no data\", leave it out with --nodata or --mask",
            input.describe_row(row)
        ),
        FitError::TiedColumn { column, count, samples, others } => {
            let others = others.iter().map(|tie| {
                format!(", and column {} in {}", quoted_column(input, tie.column), tie.count)
            });
            let others: String = others.collect();
            let (them, they_are) = if others.is_empty() {
                ("it", "it is a category, a flag")
            } else {
                ("them", "they are categories, flags")
            };
            let identity = estimator
                .and_then(|estimator| estimator.shrinkage.as_ref())
                .filter(|own| own.target == mest_core::Target::Diagonal);
            let identity = identity.map(|_| ", or give --shrink-to identity");
            anyhow!(
                "column {} has the same value in {count} of {samples} rows{others}, so a robust fit \
                 sees no spread in {them}; if {they_are} or clipped, leave {them} out with --columns{}",
                quoted_column(input, column),
                identity.unwrap_or_default()
            )
        }
        FitError::RelatedColumns { columns } => anyhow!(
            "in most rows the columns {} are exact combinations of each other, so this estimator's \
             scatter is singular; leave one of each combination out with --columns, or give {shrink}",
            Vec::from_iter(columns.iter().map(|&column| quoted_column(input, column))).join(", ")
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

/// Adds the option that helps.
pub fn explain_inference(error: InferenceError) -> anyhow::Error {
    match error {
        InferenceError::PartialRows => anyhow!("{error} (--missing drop)"),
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
