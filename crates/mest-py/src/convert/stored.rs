//! Classes that pickle as the stored form of the library's value that they wrap.

/// `#[pymethods]` for a class that wraps one serialisable value, with the methods that pickle it.
macro_rules! pickled_methods {
    (impl $class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class {
            #[new]
            fn from_json(json: &str) -> PyResult<Self> {
                serde_json::from_str(json).map(Self).map_err($crate::convert::error::invalid)
            }

            fn to_json(&self) -> PyResult<String> {
                serde_json::to_string(&self.0).map_err($crate::convert::error::invalid)
            }

            fn __getnewargs__(&self) -> PyResult<(String,)> {
                Ok((self.to_json()?,))
            }

            $($methods)*
        }
    };
}

pub(crate) use pickled_methods;
