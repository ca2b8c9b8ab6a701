//! A grid's transform, and its coordinate system.

/// GDAL's six numbers: x at the image's outer corner, its steps across and down, and then the same for y.
pub(crate) type Transform = [f64; 6];

/// A coordinate system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct System {
    /// In the EPSG register.
    pub code: Option<u16>,
    pub is_geographic: bool,
    /// Its well-known text.
    pub text: Option<String>,
}

impl System {
    pub const LONGITUDE_LATITUDE: Self = Self { code: Some(4326), is_geographic: true, text: None };

    pub const fn projected(code: u16) -> Self {
        Self { code: Some(code), is_geographic: false, text: None }
    }

    /// A text that ends in its own code has that one. Those within it are its parts'.
    pub fn of_text(text: &str) -> Self {
        let last = text.trim_end().strip_suffix("]]").and_then(|own| own.rsplit_once("[\"EPSG\","));
        let code = last.and_then(|(_, code)| code.trim_matches(['"', ' ']).parse().ok());
        Self { code, is_geographic: text.trim_start().starts_with("GEO"), text: Some(text.into()) }
    }
}
