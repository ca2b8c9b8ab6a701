//! The outlier detector, before and after training.

use ces_models::Complex64;
use mest_mahalanobis::{Detection, Report};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::array::indices;
use crate::convert::error::{from_detection, parsed};
use crate::convert::field::{ByField, either_field, with_scalar};
use crate::convert::rows::Rows;
use crate::convert::stored::{restore, store};
use crate::estimator::Estimator;
use crate::fit::fields;
use crate::job::{Extent, Job};

/// It remembers the null laws that it has found.
#[pyclass(frozen, module = "mest._native")]
pub struct Detector(mest_mahalanobis::Detector);

#[pyclass(frozen, module = "mest._native")]
pub struct FittedDetector(
    ByField<mest_mahalanobis::FittedDetector<f64>, mest_mahalanobis::FittedDetector<Complex64>>,
);

#[pyclass(frozen, module = "mest._native")]
pub struct NullLaw(mest_mahalanobis::NullLaw);

#[pymethods]
impl Detector {
    #[new]
    fn new(pfa: f64, correction: &str, seed: u64) -> PyResult<Self> {
        let detector = mest_mahalanobis::Detector::new().with_correction(parsed(correction)?);
        Ok(Self(detector.with_pfa(pfa).with_seed(seed)))
    }

    /// `(the fit's fields, the report's, the trained detector)`.
    fn fit<'py>(
        &self,
        data: &Bound<'py, PyUntypedArray>,
        estimator: Option<&Estimator>,
        law: &str,
        job: Job,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, rows) = (data.py(), Rows::new(data)?);
        let estimator = estimator.map_or(self.0.estimator(), |given| &given.0).clone();
        let law: mest_mahalanobis::LawChoice = parsed(law)?;
        let detector = self.0.clone().with_estimator(estimator).with_law(law);
        with_scalar!(rows.field(), T, wrap => {
            let found = job.run(py, Extent::OPEN, |control| detector.fit(&rows.samples::<T>(), control));
            let Detection { screened, report, detector } = found?.map_err(from_detection)?;
            let fit = fields(py, &screened)?;
            (fit, report_fields(py, report)?, FittedDetector(wrap(detector))).into_pyobject(py)
        })
    }
}

#[pymethods]
impl FittedDetector {
    #[new]
    fn from_stored(stored: &str) -> PyResult<Self> {
        restore(stored).map(Self)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((store(&self.0)?,))
    }

    fn law(&self) -> String {
        either_field!(&self.0, detector => detector.law().to_string())
    }

    fn threshold(&self) -> f64 {
        either_field!(&self.0, detector => detector.threshold())
    }

    fn test<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, rows) = (data.py(), Rows::new(data)?);
        let report = either_field!(&self.0, detector => {
            let samples = rows.samples_of_fit()?;
            py.detach(|| detector.test(&samples))
        });
        report_fields(py, report.map_err(from_detection)?)
    }

    fn conformal(&self, clean: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let rows = Rows::new(clean)?;
        let detector = match &self.0 {
            ByField::Real(real) => {
                real.clone().conformal(&rows.samples_of_fit()?).map(ByField::Real)
            }
            ByField::Complex(complex) => {
                complex.clone().conformal(&rows.samples_of_fit()?).map(ByField::Complex)
            }
        };
        detector.map(Self).map_err(from_detection)
    }
}

#[pymethods]
impl NullLaw {
    #[new]
    fn from_stored(stored: &str) -> PyResult<Self> {
        restore(stored).map(Self)
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((store(&self.0)?,))
    }

    /// `(the distances that the law expects, the rows that have those ranks)`.
    fn quantile_pairs(
        &self,
        distances: PyReadonlyArray1<'_, f64>,
        most: usize,
    ) -> PyResult<(Vec<f64>, Vec<usize>)> {
        Ok(self.0.quantile_pairs(distances.as_slice()?, most).into_iter().unzip())
    }
}

/// The fields of Python's `Report`, in order.
fn report_fields(py: Python<'_>, report: Report) -> PyResult<Bound<'_, PyTuple>> {
    let Report {
        squared_distances,
        p_values,
        outliers,
        threshold,
        cutoff,
        null_law,
        self_check,
        ..
    } = report;
    let rates: Vec<_> = self_check.rates.iter().map(|rate| (rate.nominal, rate.realised)).collect();
    let [distances, p_values] =
        [squared_distances, p_values].map(|values| PyArray1::from_vec(py, values));
    let (error, verdict) = (null_law.relative_error(cutoff), self_check.verdict.to_string());
    (
        distances,
        p_values,
        indices(py, &outliers),
        threshold,
        error,
        rates,
        verdict,
        NullLaw(null_law),
    )
        .into_pyobject(py)
}
