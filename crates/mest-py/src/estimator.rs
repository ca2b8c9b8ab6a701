//! Python's keyword options as an estimator.

use ces_models::Complex64;
use mest_core::{Amount, Location, Method, Structure, Target, TylerScale};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::convert::array::{parameter, scatter};
use crate::convert::error::{from_fit, invalid};

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "mest._native")]
pub struct Estimator(pub mest_core::Estimator);

#[pymethods]
impl Estimator {
    #[new]
    #[pyo3(signature = (
        name, q=None, nu=None, efficiency=None, scale=None, shrinkage=None, shrink_to=None,
        assume_centered=false, location=None, persymmetric=false, low_rank=None, tol=None,
        max_iter=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keyword options")]
    fn new(
        name: &str,
        q: Option<f64>,
        nu: Option<&Any<'_>>,
        efficiency: Option<f64>,
        scale: Option<&str>,
        shrinkage: Option<&Any<'_>>,
        shrink_to: Option<&Any<'_>>,
        assume_centered: bool,
        location: Option<&Any<'_>>,
        persymmetric: bool,
        low_rank: Option<isize>,
        tol: Option<f64>,
        max_iter: Option<isize>,
    ) -> PyResult<Self> {
        let name = name.to_ascii_lowercase();
        let mut estimator = mest_core::Estimator::new(match name.as_str() {
            "scm" => Method::Scm,
            "tyler" => Method::Tyler,
            "huber" => Method::Huber { q: q.unwrap_or(Method::DEFAULT_Q) },
            "student" => Method::Student { nu: nu.map_or(Ok(None), |nu| unless_auto("nu", nu))? },
            "mcd" => Method::Mcd,
            "s" => Method::S,
            "mm" => Method::Mm { efficiency: efficiency.unwrap_or(Method::DEFAULT_EFFICIENCY) },
            _ => {
                return Err(unknown(
                    "estimator",
                    &name,
                    "scm, tyler, huber, student, mcd, s or mm",
                ));
            }
        });
        for (given, option, owner) in [
            (q.is_some(), "q", "huber"),
            (nu.is_some(), "nu", "student"),
            (efficiency.is_some(), "efficiency", "mm"),
            (scale.is_some(), "scale", "tyler"),
        ] {
            if given && owner != name {
                return Err(invalid(format!("{option} belongs to {owner:?}, not to {name:?}")));
            }
        }
        estimator.tyler_scale = match scale {
            None | Some("median") => TylerScale::Median,
            Some("trace") => TylerScale::Trace,
            Some("determinant") => TylerScale::Determinant,
            Some(other) => return Err(unknown("scale", other, "median, trace or determinant")),
        };
        estimator.location = match (assume_centered, location) {
            (false, None) => Location::Joint,
            (true, None) => Location::Zero,
            (false, Some(known)) => Location::Known(parameter(&complex_array(known)?)?),
            (true, Some(_)) => return Err(invalid("give assume_centered or location, not both")),
        };
        match (shrinkage, shrink_to) {
            (None, None) => {}
            (None, Some(_)) => return Err(invalid("shrink_to needs shrinkage")),
            (Some(amount), _) => {
                estimator = estimator.with_shrinkage(
                    unless_auto("shrinkage", amount)?.map_or(Amount::Auto, Amount::Fixed),
                    shrink_to.map_or(Ok(Target::Identity), target)?,
                )
            }
        }
        estimator.structure = match (persymmetric, low_rank) {
            (false, None) => Structure::Free,
            (true, None) => Structure::Persymmetric,
            (false, Some(rank)) => Structure::LowRank { rank: count("low_rank", rank)? },
            (true, Some(_)) => return Err(invalid("give persymmetric or low_rank, not both")),
        };
        estimator.tolerance = tol.unwrap_or(estimator.tolerance);
        if let Some(limit) = max_iter {
            estimator.max_iterations = count("max_iter", limit)?;
        }
        Ok(Self(estimator))
    }
}

pub fn unknown(option: &str, given: &str, known: &str) -> PyErr {
    invalid(format!("unknown {option} {given:?}: expected {known}"))
}

pub fn count(option: &str, value: isize) -> PyResult<usize> {
    value.try_into().map_err(|_| invalid(format!("{option} must not be negative, but is {value}")))
}

fn unless_auto(option: &str, value: &Any<'_>) -> PyResult<Option<f64>> {
    match value.cast::<PyString>() {
        Ok(text) if text == "auto" => Ok(None),
        Ok(text) => Err(unknown(option, text.to_str()?, "a number or \"auto\"")),
        Err(_) => value.extract().map(Some),
    }
}

fn target(value: &Any<'_>) -> PyResult<Target> {
    match value.extract::<&str>() {
        Ok("identity") => Ok(Target::Identity),
        Ok("diagonal") => Ok(Target::Diagonal),
        Ok(other) => Err(unknown("shrink_to", other, "identity, diagonal or a matrix")),
        Err(_) => Target::given(&scatter::<Complex64>(&complex_array(value)?)?).map_err(from_fit),
    }
}

fn complex_array<'py>(values: &Any<'py>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let numpy = values.py().import("numpy")?;
    Ok(numpy.call_method1("ascontiguousarray", (values, "complex128"))?.cast_into()?)
}
