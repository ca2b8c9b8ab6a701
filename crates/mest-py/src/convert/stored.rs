//! The libraries' serialisable values as text, which Python pickles and sends to other processes.

use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::invalid;

pub fn store(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(invalid)
}

pub fn restore<V: DeserializeOwned>(stored: &str) -> PyResult<V> {
    serde_json::from_str(stored).map_err(invalid)
}
