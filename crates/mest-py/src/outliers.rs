//! The outlier detector, before and after training.

use ces_models::Complex64;
use mest_core::Estimator;
use mest_mahalanobis::{Detection, Detector, Report};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::indices;
use crate::convert::error::from_detection;
use crate::convert::field::{ByField, either_field, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::stored::pickled_methods;
use crate::findings::{PolicyKeywords, findings_fields};
use crate::fit::fit_fields;
use crate::job::{Extent, Job};

#[pyclass(frozen, module = "mest._native")]
pub struct FittedDetector(
    ByField<mest_mahalanobis::FittedDetector<f64>, mest_mahalanobis::FittedDetector<Complex64>>,
);

#[pyclass(frozen, module = "mest._native")]
pub struct NullLaw(mest_mahalanobis::NullLaw);

/// Fits, calibrates, and tests the rows.
#[pyfunction]
pub fn detect<'py>(
    data: &Bound<'py, PyUntypedArray>,
    options: Options,
    policy: PolicyKeywords,
    keep_repeats: bool,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows) = (data.py(), Rows::new(data)?);
    let mut detector = Detector::new().with_policy(policy.policy()?);
    if !options.0.is_empty() {
        detector = detector.with_estimator(options.apply(Estimator::mcd())?);
    }
    with_scalar!(rows.field(), T, wrap => {
        let samples = rows.samples::<T>().keeping_repeats(keep_repeats);
        let found = job.run(py, Extent::OPEN, |control| detector.fit(&samples, control));
        let Detection { screened, report, detector, .. } = found?.map_err(from_detection)?;
        Ok(fields!(py, {
            fit: fit_fields(py, &screened)?,
            report: report_fields(py, report)?,
            trained: FittedDetector(wrap(detector)),
        }))
    })
}

pickled_methods! {
    impl FittedDetector {
        fn threshold(&self) -> f64 {
            either_field!(&self.0, detector => detector.threshold())
        }

        fn test<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Fields<'py>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let report = either_field!(&self.0, detector => {
                let samples = rows.samples_of_fit()?;
                py.detach(|| detector.test(&samples))
            });
            report_fields(py, report.map_err(from_detection)?)
        }

        fn conformal(&self, clean: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
            let rows = Rows::new(clean)?;
            either_field!(&self.0, detector, wrap => {
                let conformal = detector.clone().conformal(&rows.samples_of_fit()?);
                Ok(Self(wrap(conformal.map_err(from_detection)?)))
            })
        }
    }
}

pickled_methods! {
    impl NullLaw {
        /// The distances that the law expects, and the rows that have those ranks.
        fn quantile_pairs<'py>(
            &self,
            distances: PyReadonlyArray1<'py, f64>,
            most: usize,
        ) -> PyResult<Fields<'py>> {
            let pairs = self.0.quantile_pairs(distances.as_slice()?, most);
            let (expected, rows): (Vec<f64>, Vec<usize>) = pairs.into_iter().unzip();
            Ok(fields!(distances.py(), { expected: expected, rows: rows }))
        }
    }
}

/// The fields of Python's `Report`.
fn report_fields(py: Python<'_>, report: Report) -> PyResult<Fields<'_>> {
    let own = fields!(py, {
        outliers: indices(py, &report.outliers),
        squared_distances: PyArray1::from_vec(py, report.squared_distances),
        p_values: PyArray1::from_vec(py, report.p_values),
        _null_law: NullLaw(report.null_law),
    });
    own.update(findings_fields(py, &report.findings)?.as_mapping())?;
    Ok(own)
}
