//! The libraries' errors as Python exceptions, with their messages.

use std::fmt::Display;
use std::str::FromStr;

use mest_core::FitError;
use mest_detect::DetectError;
use mest_inference::InferenceError;
use pyo3::exceptions::PyMemoryError;
use pyo3::{PyErr, PyResult, import_exception};

import_exception!(mest._boundary.errors, MestError);
import_exception!(mest._boundary.errors, ConvergenceError);

pub fn invalid(error: impl Display) -> PyErr {
    MestError::new_err(error.to_string())
}

pub fn parsed<V: FromStr<Err: Display>>(text: &str) -> PyResult<V> {
    text.parse().map_err(invalid)
}

/// Python counts from 0, so a message that counts from 1 also gives the index.
pub fn describe(error: &FitError) -> String {
    match *error {
        FitError::NotFinite { row, column, .. } => format!("{error} (at index [{row}, {column}])"),
        FitError::InvalidWeight { row, .. } | FitError::RepeatedRow { row, .. } => {
            format!("{error} (the row at index {row})")
        }
        _ => match &columns_at_fault(error)[..] {
            [] => error.to_string(),
            [column] => format!("{error} (the column at index {column})"),
            columns => format!("{error} (the columns at indices {columns:?})"),
        },
    }
}

fn columns_at_fault(error: &FitError) -> Vec<usize> {
    match error {
        FitError::NotFinite { column, .. } | FitError::SparseColumn { column, .. } => vec![*column],
        FitError::TiedColumn { column, others, .. } => {
            [*column].into_iter().chain(others.iter().map(|tie| tie.column)).collect()
        }
        FitError::RelatedColumns { columns } => columns.clone(),
        _ => Vec::new(),
    }
}

pub fn from_fit(error: FitError) -> PyErr {
    match (&error, columns_at_fault(&error)) {
        (FitError::NotConverged { .. }, _) => ConvergenceError::new_err(error.to_string()),
        (FitError::OutOfMemory { .. }, _) => PyMemoryError::new_err(error.to_string()),
        (_, columns) => MestError::new_err((describe(&error), columns.first().copied(), columns)),
    }
}

pub fn from_detection(error: impl Into<DetectError>) -> PyErr {
    match error.into() {
        DetectError::Fit(error) => from_fit(error),
        other => invalid(other),
    }
}

pub fn from_inference(error: InferenceError) -> PyErr {
    match error {
        InferenceError::Fit(error) => from_fit(error),
        InferenceError::PartialRows => invalid(format!("{error} (missing=\"drop\")")),
        other => invalid(other),
    }
}
