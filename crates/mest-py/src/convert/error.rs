//! The libraries' errors as Python exceptions, with their messages.

use std::fmt::Display;
use std::str::FromStr;

use mest_core::FitError;
use mest_detect::DetectError;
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
        FitError::TiedColumn { column, .. } => format!("{error} (the column at index {column})"),
        _ => error.to_string(),
    }
}

pub fn from_fit(error: FitError) -> PyErr {
    match error {
        FitError::NotConverged { .. } => ConvergenceError::new_err(error.to_string()),
        FitError::NotFinite { column, .. } | FitError::TiedColumn { column, .. } => {
            MestError::new_err((describe(&error), column))
        }
        _ => MestError::new_err(describe(&error)),
    }
}

pub fn from_detection(error: impl Into<DetectError>) -> PyErr {
    match error.into() {
        DetectError::Fit(error) => from_fit(error),
        other => invalid(other),
    }
}
