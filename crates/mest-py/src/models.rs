//! What needs no data: samples, coefficients and thresholds.

use ces_models::{Coupling, Elliptical, Field, Law, Radial, Scatter};
use mest_core::Estimator;
use mest_detect::{Design, Performance, Statistic, ThresholdQuery};
use mest_mahalanobis::{Accuracy, LawChoice, Tested};
use mest_theory::Coefficients;
use numpy::prelude::*;
use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pythonize::pythonize;
use serde::Deserialize;

use crate::convert::array::{empty, parameter, scatter};
use crate::convert::error::{from_detection, from_fit, invalid, parsed};
use crate::convert::field::with_scalar;
use crate::convert::fields::{Fields, fields};
use crate::convert::keywords::{Keywords, from_keywords};
use crate::convert::options::Options;
use crate::job::{Extent, Job};

type Array<'py> = Bound<'py, PyUntypedArray>;

#[derive(Deserialize)]
struct SampleArguments {
    samples: Vec<usize>,
    dim: usize,
    field: Field,
    law: Law,
    correlation: f64,
    seed: u64,
}

/// Without a matrix, the scatter is Toeplitz.
#[pyfunction]
#[pyo3(signature = (matrix, location, job, **keywords))]
pub fn sample<'py>(
    py: Python<'py>,
    matrix: Option<Array<'py>>,
    location: Option<Array<'py>>,
    job: Job,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let SampleArguments { samples, dim, field, law, correlation, seed } = from_keywords(keywords)?;
    Estimator::scm().validate(field, dim).map_err(from_fit)?;
    with_scalar!(field, T => {
        let scatter = match &matrix {
            Some(matrix) => scatter::<T>(matrix)?,
            None => Scatter::toeplitz(dim, T::from(correlation)).map_err(invalid)?,
        };
        if scatter.dim() != dim {
            return Err(invalid(format!("dim is {dim}, but the scatter has {} rows", scatter.dim())));
        }
        let model = Elliptical::new(law, scatter).map_err(invalid)?;
        let location = location.as_ref().map(parameter).transpose()?;
        let model = location.into_iter().try_fold(model, Elliptical::with_location).map_err(invalid)?;
        let array = empty::<T>(py, &[samples, vec![dim]].concat())?;
        let mut writable = array.readwrite();
        let values = writable.as_slice_mut()?;
        let extent = Extent::of_data(values.len() / dim, dim);
        job.run(py, extent, |control| mest_sim::draw(&model, seed, values, control))?.map_err(from_fit)?;
        Ok(array.into_any())
    })
}

#[derive(Deserialize)]
struct TheoryArguments {
    field: Field,
    dim: usize,
    law: Law,
    coupling: Option<Coupling>,
}

/// The fields of Python's `Coefficients`.
#[pyfunction]
#[pyo3(signature = (options, **keywords))]
pub fn coefficients<'py>(
    py: Python<'py>,
    options: Options,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let TheoryArguments { field, dim, law, coupling } = from_keywords(keywords)?;
    let method = options.apply(Estimator::tyler())?.method;
    let radial = Radial::coupled(law, field, dim, coupling).map_err(invalid)?;
    let coefficients = Coefficients::new(&method, &radial).map_err(invalid)?;
    let fields = pythonize(py, &coefficients)?;
    fields.del_item("field")?;
    fields.del_item("dim")?;
    fields.set_item("efficiency", coefficients.efficiency())?;
    Ok(fields)
}

#[derive(Deserialize)]
struct ThresholdArguments {
    field: Field,
    dim: usize,
    samples: usize,
    pfa: f64,
    law: LawChoice,
    statistic: String,
    in_sample: bool,
    seed: u64,
    budget: Option<f64>,
    snr: Vec<f64>,
    swerling: String,
}

/// The value and the attributes of Python's `Threshold`.
#[pyfunction]
#[pyo3(signature = (matrix, signatures, options, job, **keywords))]
pub fn threshold<'py>(
    py: Python<'py>,
    matrix: Option<Array<'py>>,
    signatures: Option<Array<'py>>,
    options: Options,
    job: Job,
    keywords: Option<&Keywords>,
) -> PyResult<Fields<'py>> {
    let ThresholdArguments {
        field,
        dim,
        samples,
        pfa,
        law,
        statistic,
        in_sample,
        seed,
        budget,
        snr,
        swerling,
    } = from_keywords(keywords)?;
    let estimator = options.apply(Estimator::tyler())?;
    let statistic = Statistic::or_distance(&statistic).map_err(invalid)?;
    let tested = if in_sample { Tested::Training } else { Tested::New };
    let query = ThresholdQuery { field, dim, samples, estimator, law, statistic, tested, pfa };
    let mut accuracy = Accuracy::for_rate(pfa).with_seed(seed);
    accuracy.budget = budget.unwrap_or(accuracy.budget);
    let mut design = Design::default();
    design.scatter = matrix.as_ref().map(scatter).transpose()?;
    design.signatures = signatures.as_ref().map(parameter).transpose()?.unwrap_or_default();
    (design.snrs, design.swerling) = (snr, parsed(&swerling)?);
    let answer =
        job.run(py, Extent::OPEN, |control| query.answer_for(&design, accuracy, control))?;
    let Performance { threshold: answer, detection, .. } = answer.map_err(from_detection)?;
    Ok(fields!(py, {
        detection_probabilities: PyArray1::from_iter(py, detection.iter().map(|own| own.probability)),
        detection_errors: PyArray1::from_iter(py, detection.iter().map(|own| own.standard_error)),
        value: answer.threshold,
        relative_error: answer.relative_error,
        source: answer.source.to_string(),
    }))
}
