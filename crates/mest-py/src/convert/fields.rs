//! Results as dicts, whose keys are the fields of the package's classes.

use pyo3::prelude::*;
use pyo3::types::PyDict;

pub type Fields<'py> = Bound<'py, PyDict>;

/// `fields!(py, { name: value, … })` gives [`Fields`]. A value is anything that PyO3 converts.
macro_rules! fields {
    ($py:expr, { $($name:ident: $value:expr),* $(,)? }) => {{
        let fields = pyo3::types::PyDict::new($py);
        $(fields.set_item(pyo3::intern!($py, stringify!($name)), $value)?;)*
        fields
    }};
}

pub(crate) use fields;
