//! Keyword arguments as any struct that serde reads, with errors that name the keyword.

use numpy::PyUntypedArray;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use pythonize::{Depythonizer, PythonizeError};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess};

use super::error::invalid;

static NUMPY_SCALAR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

pub type Keywords<'py> = Bound<'py, PyDict>;
type Entry<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

pub fn from_keywords<T: DeserializeOwned>(keywords: Option<&Keywords>) -> PyResult<T> {
    from_renamed_keywords(keywords, |keyword| Some(keyword))
}

/// `field_of` gives a keyword's field, or `None` for one that the caller reads itself.
pub fn from_renamed_keywords<T: DeserializeOwned>(
    keywords: Option<&Keywords>,
    field_of: fn(&str) -> Option<&str>,
) -> PyResult<T> {
    let entries = Entries { rest: keywords.into_iter().flatten(), current: None, field_of };
    Ok(T::deserialize(MapAccessDeserializer::new(entries))?)
}

struct Entries<'py, I> {
    rest: I,
    current: Option<Entry<'py>>,
    field_of: fn(&str) -> Option<&str>,
}

impl<'de, 'py, I: Iterator<Item = Entry<'py>>> MapAccess<'de> for Entries<'py, I> {
    type Error = PythonizeError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> pythonize::Result<Option<K::Value>> {
        for entry in &mut self.rest {
            let keyword: &str = self.current.insert(entry).0.extract()?;
            if let Some(field) = (self.field_of)(keyword) {
                let known = seed.deserialize(StrDeserializer::<PythonizeError>::new(field));
                let unknown = |_| format!("unexpected keyword argument '{keyword}'");
                return Ok(Some(known.map_err(unknown).map_err(PyTypeError::new_err)?));
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> pythonize::Result<V::Value> {
        let (keyword, mut value) = self.current.take().expect("serde asks for the key first");
        let py = value.py();
        // A parameter grid holds NumPy's numbers, which pythonize does not know.
        if value.is_instance(NUMPY_SCALAR.import(py, "numpy", "generic")?)?
            || value.is_instance_of::<PyUntypedArray>()
        {
            value = value.call_method0("tolist")?;
        }
        seed.deserialize(&mut Depythonizer::from_object(&value)).map_err(|error| {
            let cause = PyErr::from(error).into_value(py);
            invalid(format!("{keyword}={value:?} is invalid: {cause}")).into()
        })
    }
}
