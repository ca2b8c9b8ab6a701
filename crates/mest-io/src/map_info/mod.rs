//! Where an image lies on the ground.

mod envi;
#[cfg(feature = "geotiff")]
mod geotiff;
mod system;

pub(crate) use self::system::{System, Transform};

/// Where an ENVI, GeoTIFF or netCDF image lies on the ground. Empty for other formats.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MapInfo {
    transform: Option<Transform>,
    system: Option<System>,
    /// As an ENVI header has them, or would.
    entries: Vec<(&'static str, String)>,
    /// As a GeoTIFF has them.
    #[cfg(feature = "geotiff")]
    tags: Vec<(u16, geotiff::Values)>,
}

/// All its numbers are finite.
impl Eq for MapInfo {}

impl MapInfo {
    pub(crate) fn of_grid(transform: Transform, system: Option<System>) -> Self {
        let transform = Some(transform).filter(|own| own.iter().all(|value| value.is_finite()));
        let entries = transform.map(|own| envi::entries(own, system.as_ref())).unwrap_or_default();
        let mut info = Self::default();
        (info.transform, info.system, info.entries) = (transform, system, entries);
        info
    }

    pub(crate) fn of_envi(entries: Vec<(&'static str, String)>) -> Self {
        let (transform, system) = envi::parse(&entries);
        Self { entries, ..Self::of_grid(transform.unwrap_or([f64::NAN; 6]), system) }
    }

    /// What files `beside` the `image` say comes first, as it does for GDAL.
    #[cfg(feature = "geotiff")]
    pub(crate) fn of_tiff(
        image: &tiff_reader::Ifd,
        beside: (Option<Transform>, Option<System>),
    ) -> Self {
        let (transform, system, tags) = geotiff::parse(image);
        match beside {
            (None, None) => Self { tags, ..Self::of_grid(transform, system) },
            (own, other) => Self::of_grid(own.unwrap_or(transform), other.or(system)),
        }
    }

    /// Those that it was read from, or else new ones.
    #[cfg(feature = "geotiff")]
    pub(crate) fn tiff_tags(&self) -> impl Iterator<Item = tiff_reader::Tag> {
        let made = self.transform.filter(|_| self.tags.is_empty());
        let made = made.map(|own| geotiff::tags(own, self.system.as_ref()));
        made.unwrap_or_else(|| self.tags.clone()).into_iter().map(geotiff::tag)
    }

    /// The entries of an ENVI header: each key with its value as the header spells it, braces included.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (*key, value.as_str()))
    }

    /// Whether those entries hold the grid and the coordinate system. They cannot hold a bare EPSG code.
    pub fn suits_envi(&self) -> bool {
        let kept = Self::of_envi(self.entries.clone());
        #[cfg(feature = "geotiff")]
        if !self.tags.is_empty() && self.system.is_none() {
            return false;
        }
        (kept.transform.is_some(), kept.system.is_some())
            == (self.transform.is_some(), self.system.is_some())
    }

    /// Whether a GeoTIFF holds what those entries say. It cannot hold a header's control points.
    pub fn suits_geotiff(&self) -> bool {
        self.entries.is_empty() || self.transform.is_some()
    }

    /// The map's x and y at a position in the image, where (0, 0) is the first pixel's centre.
    /// `None` without a grid.
    pub fn locator(&self) -> Option<impl Fn(f64, f64) -> [f64; 2] + use<>> {
        let own = self.transform?;
        Some(move |row: f64, column: f64| {
            [0, 3].map(|at| own[at] + own[at + 1] * (column + 0.5) + own[at + 2] * (row + 0.5))
        })
    }

    /// The coordinate system's name in OGC's register where that is plain, or else its well-known text.
    pub fn coordinate_system(&self) -> Option<String> {
        match self.system.as_ref()? {
            System { code: Some(4326), .. } => Some("urn:ogc:def:crs:OGC:1.3:CRS84".into()),
            System { code: Some(code), .. } => Some(format!("urn:ogc:def:crs:EPSG::{code}")),
            System { text, .. } => text.clone(),
        }
    }

    /// In words, why an `other` image of this `shape` is not on the same grid, if both say where they lie.
    pub fn difference(&self, other: &Self, shape: &[usize]) -> Option<String> {
        let code = |own: &Self| own.system.as_ref()?.code;
        if let Some((first, second)) = code(self).zip(code(other)).filter(|(a, b)| a != b) {
            return Some(format!(
                "their coordinate systems are EPSG:{first} and EPSG:{second}: warp one"
            ));
        }
        let (place, other_place) = self.locator().zip(other.locator())?;
        let apart = |[x, y]: [f64; 2], [u, v]: [f64; 2]| (x - u).hypot(y - v);
        let pixel = apart(place(0.0, 0.0), place(0.0, 1.0));
        let corners = [(0.0, 0.0), (*shape.first()? as f64, *shape.get(1)? as f64)];
        let shifts = corners
            .map(|(row, column)| apart(place(row, column), other_place(row, column)) / pixel);
        let shift = shifts.into_iter().find(|&own| own > 0.5)?;
        Some(format!("their grids are {shift:.1} pixels apart: resample it to the other's"))
    }
}
