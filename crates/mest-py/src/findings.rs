//! What tables and scans share: the policy that they are tested under, findings and notices.

use mest_core::{Names, Notice};
use mest_mahalanobis::{Findings, Policy};
use pyo3::prelude::*;

use crate::convert::array::indices;
use crate::convert::error::parsed;
use crate::convert::fields::{Fields, fields};

/// The keywords of a [`Policy`], whose names are read as users type them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PolicyKeywords {
    law: String,
    pfa: f64,
    correction: String,
    groups: String,
    seed: u64,
}

impl PolicyKeywords {
    pub fn policy(&self) -> PyResult<Policy> {
        let mut policy = Policy::default();
        (policy.law, policy.correction) = (parsed(&self.law)?, parsed(&self.correction)?);
        (policy.pfa, policy.groups, policy.seed) = (self.pfa, parsed(&self.groups)?, self.seed);
        Ok(policy)
    }
}

/// The fields of Python's `Findings`.
pub fn findings_fields<'py>(py: Python<'py>, findings: &Findings) -> PyResult<Fields<'py>> {
    let rates = findings.self_check.rates.iter().map(|rate| (rate.nominal, rate.realised));
    let groups = findings.groups.iter().map(|group| (indices(py, &group.rows), group.flagged));
    Ok(fields!(py, {
        groups: Vec::from_iter(groups),
        law: findings.law_name(),
        cutoff: findings.cutoff,
        threshold: findings.threshold,
        relative_error: findings.relative_error,
        tail_rates: Vec::from_iter(rates),
        self_check: findings.self_check.verdict.to_string(),
    }))
}

/// They are worded once Python has the columns' names.
#[pyclass(frozen, module = "mest._native")]
pub struct Notices(Vec<Notice>);

impl Notices {
    pub fn any(notices: impl IntoIterator<Item = Notice>) -> Option<Self> {
        Some(Self(Vec::from_iter(notices))).filter(|notices| !notices.0.is_empty())
    }
}

#[pymethods]
impl Notices {
    fn describe(&self, noun: &str, columns: Vec<String>) -> Vec<String> {
        let names = Names { noun, first: 0, columns: &columns };
        self.0.iter().map(|notice| notice.describe(&names)).collect()
    }
}
