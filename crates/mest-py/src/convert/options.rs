//! The estimator's options, from a dict of Python's keywords.

use ces_models::Complex64;
use mest_core::{Estimator, EstimatorOptions, Location, Target};
use numpy::PyUntypedArray;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::array::{parameter, scatter};
use super::error::{from_fit, invalid};
use super::keywords::from_renamed_keywords;

/// The keywords that follow scikit-learn, each with the option that it stands for.
const RENAMED: [(&str, &str); 4] = [
    ("estimator", "name"),
    ("assume_centered", "zero_mean"),
    ("tol", "tolerance"),
    ("max_iter", "max_iterations"),
];

pub struct Options(pub EstimatorOptions);

impl Options {
    /// Changes what the options name in the function's own estimator.
    pub fn apply(&self, estimator: Estimator) -> PyResult<Estimator> {
        let keyword = |option: &str| swap_spelling(option).into();
        self.0.apply(estimator).map_err(|error| invalid(error.describe(keyword)))
    }
}

impl<'py> FromPyObject<'_, 'py> for Options {
    type Error = PyErr;

    fn extract(keywords: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (py, keywords) = (keywords.py(), keywords.cast::<PyDict>()?);
        let mut options: EstimatorOptions = from_renamed_keywords(Some(&keywords), |keyword| {
            let is_array = matches!(keyword, "location" | "shrink_to");
            (!is_array).then(|| swap_spelling(keyword))
        })?;
        let given = |key| PyResult::Ok(keywords.get_item(key)?.filter(|value| !value.is_none()));
        if let Some(known) = given(intern!(py, "location"))? {
            options.location = Some(Location::Known(parameter(&complex_array(&known)?)?));
        }
        options.shrink_to = given(intern!(py, "shrink_to"))?.as_ref().map(target).transpose()?;
        Ok(Self(options))
    }
}

/// A keyword's option, or an option's keyword. So `tolerance=` is unknown in Python.
fn swap_spelling(name: &str) -> &str {
    let mut both_ways = RENAMED.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
    both_ways.find(|&(from, _)| from == name).map_or(name, |(_, to)| to)
}

fn target(value: &Bound<'_, PyAny>) -> PyResult<Target> {
    match value.extract::<&str>() {
        Ok("identity") => Ok(Target::Identity),
        Ok("diagonal") => Ok(Target::Diagonal),
        Ok(other) => Err(invalid(format!(
            "unknown shrink_to {other:?}: expected identity, diagonal or a matrix"
        ))),
        Err(_) => Target::given(&scatter::<Complex64>(&complex_array(value)?)?).map_err(from_fit),
    }
}

fn complex_array<'py>(values: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let numpy = values.py().import("numpy")?;
    Ok(numpy.call_method1("ascontiguousarray", (values, "complex128"))?.cast_into()?)
}
