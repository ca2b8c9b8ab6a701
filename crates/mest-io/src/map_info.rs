//! Where an image lies on the ground.

/// The entries of an ENVI header that place an image on the ground. Empty for other formats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MapInfo(pub(crate) Vec<(&'static str, String)>);

impl MapInfo {
    /// Each key with its value as the header spells it, braces included.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (*key, value.as_str()))
    }

    /// The map's x and y at a position in the image, where (0, 0) is the first pixel's centre.
    /// `None` without a `map info` that holds a grid.
    pub fn locator(&self) -> Option<impl Fn(f64, f64) -> [f64; 2] + use<>> {
        let fields = self.fields()?;
        let numbers: Option<Vec<f64>> =
            fields.get(1..7)?.iter().map(|own| own.parse().ok()).collect();
        let [tied_column, tied_row, east, north, wide, high] = numbers?.try_into().ok()?;
        let turn = fields
            .iter()
            .find_map(|own| own.strip_prefix("rotation")?.trim_start().strip_prefix('='));
        let degrees: f64 = turn.map_or(Some(0.0), |degrees| degrees.trim().parse().ok())?;
        // As GDAL reads it: the tie point counts from 1 at the outer corner, the grid turns
        // anticlockwise about that corner, and half a turn means that the rows run northwards.
        let corner = [east - (tied_column - 1.0) * wide, north + (tied_row - 1.0) * high];
        let is_flipped = degrees.abs() == 180.0;
        let (sine, cosine) = if is_flipped { (0.0, 1.0) } else { degrees.to_radians().sin_cos() };
        Some(move |row: f64, column: f64| {
            let (down, across) = (if is_flipped { -0.5 - row } else { row + 0.5 }, column + 0.5);
            [
                corner[0] + wide * (cosine * across + sine * down),
                corner[1] + high * (sine * across - cosine * down),
            ]
        })
    }

    /// The coordinate system's name in OGC's register where that is plain, or else its well-known text.
    pub fn coordinate_system(&self) -> Option<String> {
        let fields = self.fields().unwrap_or_default();
        let has = |name: &str| fields.iter().any(|own| own == name);
        let is_metric =
            fields.iter().all(|own| !own.starts_with("units") || own.ends_with("meters"));
        let zone = fields
            .get(7)
            .and_then(|zone| zone.parse::<u32>().ok())
            .filter(|zone| (1..=60).contains(zone));
        match zone {
            Some(zone) if has("utm") && has("wgs-84") && is_metric => Some(format!(
                "urn:ogc:def:crs:EPSG::{}",
                zone + if has("south") { 32700 } else { 32600 }
            )),
            Some(zone @ ..=23) if has("utm") && has("north america 1983") && is_metric => {
                Some(format!("urn:ogc:def:crs:EPSG::{}", zone + 26900))
            }
            _ if has("geographic lat/lon") && has("wgs-84") => {
                Some("urn:ogc:def:crs:OGC:1.3:CRS84".into())
            }
            _ => self.value("coordinate system string").map(str::to_owned),
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.entries()
            .find(|entry| entry.0 == key)
            .map(|entry| entry.1.trim_matches(['{', '}', ' ']))
    }

    fn fields(&self) -> Option<Vec<String>> {
        Some(self.value("map info")?.split(',').map(|own| own.trim().to_lowercase()).collect())
    }
}
