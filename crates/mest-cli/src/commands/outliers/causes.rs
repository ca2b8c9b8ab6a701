//! A row's causes, with the names that the user knows the columns by.

use ces_models::{Complex64, Field};
use mest_mahalanobis::Cause;
use serde::Serialize;

use crate::output::number;

#[derive(Serialize)]
pub struct NamedCause<'a> {
    pub column: &'a str,
    value: Value,
    expected: Value,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Value {
    Real(f64),
    Complex(Complex64),
}

pub fn named<'a>(causes: &[Cause], columns: &'a [String], field: Field) -> Vec<NamedCause<'a>> {
    let own = |value: Complex64| {
        if field == Field::Real { Value::Real(value.re) } else { Value::Complex(value) }
    };
    let name = |cause: &Cause| NamedCause {
        column: &columns[cause.column],
        value: own(cause.value),
        expected: own(cause.expected),
    };
    causes.iter().map(name).collect()
}

/// Such as `age = 450 (expected 41.2)`.
pub fn describe(causes: &[NamedCause]) -> String {
    let short = |value: Value| match value {
        Value::Real(value) => {
            number(value).parse().map_or(number(value), |own: f64| match own.abs() {
                1e-3..1e9 | 0.0 => own.to_string(),
                _ => format!("{own:e}"),
            })
        }
        Value::Complex(value) => number(value),
    };
    let one = |cause: &NamedCause| {
        let prefix = if cause.column.parse::<f64>().is_ok() { "column " } else { "" };
        format!(
            "{prefix}{} = {} (expected {})",
            cause.column,
            short(cause.value),
            short(cause.expected)
        )
    };
    Vec::from_iter(causes.iter().map(one)).join("; ")
}
