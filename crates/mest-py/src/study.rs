//! Monte Carlo studies and their results, in the form that the command line stores.

use mest_core::Control;
use mest_sim::{Results, Study};
use pyo3::prelude::*;

use crate::convert::error::{invalid, parsed};
use crate::convert::stored::{restore, store};
use crate::estimator::Estimator;
use crate::job::{Extent, Job};

/// The results of a study before its first trial.
#[pyfunction]
pub fn new_study(
    estimator: &Estimator,
    sizes: (String, usize, usize),
    model: (String, Option<String>, f64),
    trials: u64,
    seed: u64,
) -> PyResult<String> {
    let (law, coupling, correlation) = model;
    let (field, dim, samples) = sizes;
    let study = Study::new(estimator.0.clone(), parsed(&law)?, parsed(&field)?, dim, samples);
    let coupling = coupling.as_deref().map(parsed).transpose()?;
    let study = study
        .with_coupling(coupling)
        .with_correlation(correlation)
        .with_trials(trials)
        .with_seed(seed);
    store(&study.run_range(0..0, &Control::sequential()).map_err(invalid)?)
}

/// The results of a range of the trials of the study that `results` are of.
#[pyfunction]
pub fn run_trials(py: Python<'_>, results: &str, trials: (u64, u64), job: Job) -> PyResult<String> {
    let (start, end) = trials;
    let results: Results = restore(results)?;
    let extent = Extent::OPEN.counting_to(end.saturating_sub(start) as usize);
    let part = job.run(py, extent, |control| results.study().run_range(start..end, control))?;
    store(&part.map_err(invalid)?)
}

#[pyfunction]
pub fn merge_results(first: &str, others: Vec<String>) -> PyResult<String> {
    let mut results: Results = restore(first)?;
    for other in others {
        results.merge(restore(&other)?).map_err(invalid)?;
    }
    store(&results)
}

/// A figure's name, value, standard error and limit.
type Figure = (&'static str, f64, f64, Option<f64>);

/// `(trials, failures, their description, figures)`.
#[pyfunction]
pub fn summarise(results: &str) -> PyResult<(u64, u64, String, [Figure; 5])> {
    let results: Results = restore(results)?;
    let figures = results.figures().map(|figure| {
        (figure.name, figure.simulated.value, figure.simulated.standard_error, figure.theory)
    });
    Ok((results.trials(), results.failures().count, results.failures().to_string(), figures))
}
