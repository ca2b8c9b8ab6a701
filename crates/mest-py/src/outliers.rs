//! The outlier detector, before and after training.

use ces_models::Complex64;
use mest_core::{Estimator, Notice, Samples};
use mest_mahalanobis::{Cause, Detector, Persistence, Report, SavedDetector};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::array::{indices, square, vector};
use crate::convert::error::{from_detection, invalid};
use crate::convert::field::{ByField, NumpyScalar, either_field, with_scalar};
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::convert::rows::Rows;
use crate::convert::screening::Screening;
use crate::convert::stored::pickled_methods;
use crate::findings::{Notices, PolicyKeywords, findings_fields};
use crate::fit::{Weights, as_slice, fit_fields};
use crate::job::{Extent, Job};

#[pyclass(frozen, module = "mest._native")]
pub struct FittedDetector(
    ByField<mest_mahalanobis::FittedDetector<f64>, mest_mahalanobis::FittedDetector<Complex64>>,
);

#[pyclass(frozen, module = "mest._native")]
pub struct Uncalibrated(
    ByField<mest_mahalanobis::Uncalibrated<f64>, mest_mahalanobis::Uncalibrated<Complex64>>,
);

#[pyclass(frozen, module = "mest._native")]
pub struct NullLaw(mest_mahalanobis::NullLaw);

fn detector(options: &Options, policy: &PolicyKeywords) -> PyResult<Detector> {
    let named = (!options.0.is_empty()).then(|| options.apply(Estimator::mcd())).transpose()?;
    Ok(named
        .into_iter()
        .fold(Detector::new().with_policy(policy.policy()?), Detector::with_estimator))
}

/// Fits and tests the rows. With `labels` the detector is `trained`, and without it is `uncalibrated`.
#[pyfunction]
pub fn detect<'py>(
    data: &Bound<'py, PyUntypedArray>,
    weights: Weights<'py>,
    labels: Option<Vec<String>>,
    options: Options,
    policy: PolicyKeywords,
    screening: Screening,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows, detector) = (data.py(), Rows::new(data)?, detector(&options, &policy)?);
    with_scalar!(rows.field(), T, wrap, wrap_later => {
        let samples = screening.apply(rows.samples::<T>(), as_slice(&weights)?);
        let found = job.run(py, Extent::OPEN, |control| match &labels {
            Some(labels) => detector.fit_by(&samples, labels, control).map(|own| (own.screened, own.report, Some(own.detector), None)),
            None => detector.train(&samples, control).map(|own| (own.0, own.1, None, Some(own.2))),
        });
        let (mut screened, report, trained, later) = found?.map_err(from_detection)?;
        let factor = Estimator::tyler().covariance_factor(&screened.fit, &samples, &[]);
        Ok(fields!(py, {
            fit: fit_fields(py, &mut screened, factor)?,
            report: report_fields::<T>(py, report, None)?,
            effective_rows: later.as_ref().map(|own| own.dependence().effective_rows),
            trained: trained.map(|own| FittedDetector(wrap(own))),
            uncalibrated: later.map(|own| Uncalibrated(wrap_later(own))),
        }))
    })
}

/// Its methods take what `detect` was given.
#[pymethods]
impl Uncalibrated {
    fn calibrate<'py>(
        &self,
        data: &Bound<'py, PyUntypedArray>,
        weights: Weights<'py>,
        screening: Screening,
        job: Job,
    ) -> PyResult<(FittedDetector, Option<Notices>)> {
        let (rows, mut notices) = (Rows::new(data)?, Vec::new());
        either_field!(&self.0, own, wrap => {
            let samples = screening.apply(rows.samples_of_fit()?, as_slice(&weights)?);
            let found = job.run(data.py(), Extent::OPEN, |control| own.calibrate(&samples, &mut notices, control));
            Ok((FittedDetector(wrap(found?.map_err(from_detection)?)), Notices::any(notices)))
        })
    }

    fn add_cells<'py>(
        &self,
        trained: &FittedDetector,
        data: &Bound<'py, PyUntypedArray>,
        weights: Weights<'py>,
        screening: Screening,
        job: Job,
    ) -> PyResult<FittedDetector> {
        let rows = Rows::new(data)?;
        macro_rules! added {
            ($own:ident, $trained:ident) => {{
                let samples = screening.apply(rows.samples_of_fit()?, as_slice(&weights)?);
                let found = job.run(data.py(), Extent::OPEN, |control| {
                    $own.add_cells($trained.clone(), &samples, control)
                });
                found?.map_err(from_detection)?
            }};
        }
        Ok(FittedDetector(match (&self.0, &trained.0) {
            (ByField::Real(own), ByField::Real(trained)) => ByField::Real(added!(own, trained)),
            (ByField::Complex(own), ByField::Complex(trained)) => {
                ByField::Complex(added!(own, trained))
            }
            _ => return Err(invalid("the detector is of another field")),
        }))
    }
}

/// Tests each row against those before it.
#[pyfunction]
pub fn trailing<'py>(
    data: &Bound<'py, PyUntypedArray>,
    window: usize,
    options: Options,
    policy: PolicyKeywords,
    screening: Screening,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows, detector) = (data.py(), Rows::new(data)?, detector(&options, &policy)?);
    with_scalar!(rows.field(), T => {
        let samples = screening.apply(rows.samples::<T>(), None);
        let found = job.run(py, Extent::OPEN, |control| detector.trailing(&samples, window, control));
        let (report, notices) = found?.map_err(from_detection)?;
        report_fields::<T>(py, report, notices)
    })
}

pickled_methods! {
    impl FittedDetector {
        /// From the file that the command and `to_file` write.
        #[staticmethod]
        fn from_file(json: &[u8]) -> PyResult<Self> {
            Ok(Self(match SavedDetector::from_json(json).map_err(from_detection)? {
                SavedDetector::Real(detector) => ByField::Real(detector),
                SavedDetector::Complex(detector) => ByField::Complex(detector),
            }))
        }

        fn to_file(&self, columns: Vec<String>, label_column: Option<String>) -> PyResult<String> {
            either_field!(&self.0, detector => {
                let mut named = detector.clone();
                (named.columns, named.label_column) = (columns, label_column);
                serde_json::to_string(&named).map_err(invalid)
            })
        }

        fn summary<'py>(&self, py: Python<'py>) -> PyResult<Fields<'py>> {
            either_field!(&self.0, detector => {
                let (policy, ellipsoid) = (detector.policy(), detector.ellipsoid());
                Ok(fields!(py, {
                    columns: &detector.columns,
                    label_column: &detector.label_column,
                    labels: Vec::from_iter(detector.labels()),
                    pfa: policy.pfa,
                    correction: policy.correction.to_string(),
                    law: detector.law().to_string(),
                    effective_rows: detector.dependence().map(|own| own.effective_rows),
                    location: vector(py, ellipsoid.location()),
                    scatter: square(py, ellipsoid.scatter_entries())?,
                }))
            })
        }

        fn threshold(&self) -> f64 {
            either_field!(&self.0, detector => detector.threshold())
        }

        fn test<'py>(
            &self,
            data: &Bound<'py, PyUntypedArray>,
            screening: Screening,
            labels: Option<Vec<String>>,
            persist: Option<(usize, usize)>,
        ) -> PyResult<Fields<'py>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let rule = persist.map(|(count, among)| Persistence::new(count, among)).transpose();
            let rule = rule.map_err(from_detection)?;
            either_field!(&self.0, detector => test(py, detector, &screening.apply(rows.samples_of_fit()?, None), labels, rule))
        }

        /// The distances and the p-values of [`Self::test`] alone.
        fn score<'py>(
            &self,
            data: &Bound<'py, PyUntypedArray>,
            screening: Screening,
        ) -> PyResult<[Bound<'py, PyArray1<f64>>; 2]> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let found = either_field!(&self.0, detector => {
                let samples = screening.apply(rows.samples_of_fit()?, None);
                py.detach(|| detector.squared_distances(&samples).map(|own| [detector.null_law().p_values(&own), own]))
            });
            let [p_values, distances] = found.map_err(from_detection)?;
            Ok([distances, p_values].map(|values| PyArray1::from_vec(py, values)))
        }

        /// Of every row that has a value.
        fn causes<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Fields<'py>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            either_field!(&self.0, detector => all_causes(py, detector, &rows.samples_of_fit()?))
        }

        fn cell_p_values<'py>(&self, data: &Bound<'py, PyUntypedArray>) -> PyResult<Bound<'py, PyArray1<f64>>> {
            let (py, rows) = (data.py(), Rows::new(data)?);
            let p_values = either_field!(&self.0, detector => {
                let samples = rows.samples_of_fit()?;
                py.detach(|| detector.cell_p_values(&samples))
            });
            Ok(PyArray1::from_vec(py, p_values.map_err(from_detection)?))
        }

        fn conformal(&self, clean: &Bound<'_, PyUntypedArray>, screening: Screening) -> PyResult<Self> {
            let rows = Rows::new(clean)?;
            either_field!(&self.0, detector, wrap => {
                let conformal = detector.clone().conformal(&screening.apply(rows.samples_of_fit()?, None));
                Ok(Self(wrap(conformal.map_err(from_detection)?)))
            })
        }
    }
}

fn test<'py, T: NumpyScalar>(
    py: Python<'py>,
    detector: &mest_mahalanobis::FittedDetector<T>,
    samples: &Samples<T>,
    labels: Option<Vec<String>>,
    rule: Option<Persistence>,
) -> PyResult<Fields<'py>> {
    let found = py.detach(|| match (labels, rule) {
        (Some(labels), _) => detector.test_by(samples, &labels),
        (None, Some(rule)) => detector.test_persistent(samples, rule).map(|report| (report, None)),
        (None, None) => detector.test(samples).map(|report| (report, None)),
    });
    let (report, notice) = found.map_err(from_detection)?;
    report_fields::<T>(py, report, notice)
}

fn all_causes<'py, T: NumpyScalar>(
    py: Python<'py>,
    detector: &mest_mahalanobis::FittedDetector<T>,
    samples: &Samples<T>,
) -> PyResult<Fields<'py>> {
    let rows = samples.presence().usable;
    let causes = py.detach(|| detector.causes(samples, &rows)).map_err(from_detection)?;
    cause_fields::<T>(py, &rows, &causes)
}

/// The fields of Python's `Causes`.
fn cause_fields<'py, T: NumpyScalar>(
    py: Python<'py>,
    rows: &[usize],
    causes: &[Vec<Cause>],
) -> PyResult<Fields<'py>> {
    let each = || {
        rows.iter().zip(causes).flat_map(|(&row, own)| own.iter().map(move |cause| (row, cause)))
    };
    let numbers = |of: fn(&Cause) -> Complex64| {
        PyArray1::from_iter(py, each().map(|own| of(own.1)).map(|z| T::from_parts(z.re, z.im)))
    };
    Ok(fields!(py, {
        row: indices(py, &Vec::from_iter(each().map(|own| own.0))),
        column: indices(py, &Vec::from_iter(each().map(|own| own.1.column))),
        value: numbers(|cause| cause.value),
        expected: numbers(|cause| cause.expected),
        score: PyArray1::from_iter(py, each().map(|own| own.1.score)),
    }))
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
fn report_fields<'py, T: NumpyScalar>(
    py: Python<'py>,
    report: Report,
    notices: impl IntoIterator<Item = Notice>,
) -> PyResult<Fields<'py>> {
    let own = fields!(py, {
        causes: cause_fields::<T>(py, &report.outliers, &report.causes)?,
        notices: Notices::any(notices),
        outliers: indices(py, &report.outliers),
        squared_distances: PyArray1::from_vec(py, report.squared_distances),
        p_values: PyArray1::from_vec(py, report.p_values),
        _null_law: NullLaw(report.null_law),
    });
    own.update(findings_fields(py, &report.findings)?.as_mapping())?;
    Ok(own)
}
