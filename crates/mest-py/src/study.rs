//! Monte Carlo studies and their results, in the form that the command line stores.

use mest_core::Control;
use mest_sim::Study;
use pyo3::prelude::*;
use pythonize::pythonize;

use crate::convert::error::invalid;
use crate::convert::fields::{Fields, fields};
use crate::convert::keywords::{Keywords, from_keywords};
use crate::convert::options::Options;
use crate::convert::stored::pickled_methods;
use crate::job::{Extent, Job};

#[pyclass(frozen, module = "mest._native")]
pub struct Results(mest_sim::Results);

pickled_methods! {
    impl Results {
        /// Before the first trial. The keywords are the fields of a `Study`.
        #[staticmethod]
        #[pyo3(signature = (options, **study))]
        fn blank(options: Options, study: Option<&Keywords>) -> PyResult<Self> {
            let mut study: Study = from_keywords(study)?;
            study.estimator = options.apply(study.estimator)?;
            study.run_range(0..0, &Control::sequential()).map(Self).map_err(invalid)
        }

        /// The results of other trials of the same study.
        fn run_trials(&self, py: Python<'_>, start: u64, end: u64, job: Job) -> PyResult<Self> {
            let extent = Extent::OPEN.counting_to(end.saturating_sub(start) as usize);
            let part = job.run(py, extent, |control| self.0.study().run_range(start..end, control));
            part?.map(Self).map_err(invalid)
        }

        fn merge(&self, others: Vec<PyRef<Self>>) -> PyResult<Self> {
            let mut merged = self.0.clone();
            others.iter().try_for_each(|other| merged.merge(other.0.clone())).map_err(invalid)?;
            Ok(Self(merged))
        }

        fn summary<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
            Ok(fields!(py, {
                trials: self.0.trials(),
                failures: self.0.failures().count,
                cause: self.0.failures().to_string(),
                figures: pythonize(py, &self.0.figures())?,
            }))
        }
    }
}
