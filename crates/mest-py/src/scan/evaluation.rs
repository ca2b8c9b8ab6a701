//! A scan's objects, and how it compares with the truth.

use mest_detect::{Evaluation, ObjectEvaluation};
use numpy::PyReadonlyArrayDyn;
use numpy::prelude::*;
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::convert::error::from_detection;

type Map<'py> = PyReadonlyArrayDyn<'py, f64>;

/// The fields of each of Python's `Object`s.
#[pyfunction]
pub fn objects(p_value: Map<'_>, pfa: f64) -> PyResult<Bound<'_, PyAny>> {
    let found = mest_detect::objects(p_value.as_slice()?, p_value.shape(), pfa);
    Ok(pythonize(p_value.py(), &found.map_err(from_detection)?)?)
}

/// The fields of Python's `Evaluation` and `ObjectEvaluation`.
#[pyfunction]
pub fn evaluate<'py>(
    p_value: Map<'py>,
    truth: Map<'py>,
    pfa: f64,
    halo: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let (values, shape, mut truth) = (p_value.as_slice()?, p_value.shape(), truth.to_vec()?);
    let by_object = mest_detect::objects(values, shape, pfa)
        .and_then(|found| ObjectEvaluation::new(&found, &mut truth, shape, halo))
        .map_err(from_detection)?;
    let by_pixel = Evaluation::new(values, &truth, pfa).map_err(from_detection)?;
    Ok(pythonize(p_value.py(), &(by_pixel, by_object))?)
}
