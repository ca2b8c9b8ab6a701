//! A scan's objects, as JSON, CSV and GeoJSON.

use anyhow::Result;
use mest_detect::{Object, objects};
use mest_io::{Cell, Destination, MapInfo, OutputFormat};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::maps::Maps;
use crate::output::{notice, write_json};

pub struct Objects<'a> {
    pub found: Vec<Object>,
    pub maps: &'a Maps,
    map_info: &'a MapInfo,
}

impl<'a> Objects<'a> {
    pub fn new(maps: &'a Maps, cutoff: f64, map_info: &'a MapInfo) -> Result<Self> {
        Ok(Self { found: objects(maps.p_value(), &maps.shape, cutoff)?, maps, map_info })
    }

    /// The names of an object's figures.
    fn header(&self) -> Vec<String> {
        let (maps, owned) = (self.maps, |name: &str| name.to_owned());
        let mut names = vec![owned("object")];
        names.extend(maps.axes().map(owned).chain([owned("area")]));
        names.extend(maps.axes().map(|axis| format!("peak_{axis}")));
        names.extend(maps.index_name().map(owned));
        names.extend(["score", "p_value"].map(owned));
        names.extend(maps.amplitude().first().map(|_| owned("amplitude")));
        names.extend(self.locator().iter().flat_map(|_| ["x", "y"].map(owned)));
        names
    }

    fn locator(&self) -> Option<impl Fn(f64, f64) -> [f64; 2]> {
        self.map_info.locator().filter(|_| self.maps.scene_shape().len() == 2)
    }

    /// Each object's figures, in the order of the header.
    fn rows(&self) -> impl Iterator<Item = Vec<Cell<'static>>> {
        let (maps, locator) = (self.maps, self.locator());
        (1..).zip(&self.found).map(
            move |(number, Object { centre, area, peak, p_value, pixels, .. })| {
                let mut cells = vec![Cell::Count(number)];
                cells.extend(centre.iter().map(|&own| Cell::Real(own)).chain([Cell::Count(*area)]));
                cells.extend(peak.iter().map(|&index| Cell::Count(index)));
                cells.extend(maps.index(pixels[0]).map(Cell::Count));
                cells.extend([maps.score()[pixels[0]], *p_value].map(Cell::Real));
                cells.extend(maps.amplitude().get(pixels[0]).map(|&own| Cell::Real(own)));
                cells.extend(
                    locator.iter().flat_map(|locate| locate(centre[0], centre[1]).map(Cell::Real)),
                );
                cells
            },
        )
    }

    fn records(&self) -> impl Iterator<Item = Map<String, Value>> {
        let value = |cell| match cell {
            Cell::Count(count) => json!(count),
            Cell::Real(value) => json!(value),
            _ => Value::Null,
        };
        let header = self.header();
        self.rows()
            .map(move |cells| header.iter().cloned().zip(cells.into_iter().map(value)).collect())
    }

    pub fn save(&self, destination: &Destination) -> Result<()> {
        if matches!(destination.format(), Some(OutputFormat::Csv | OutputFormat::Parquet)) {
            return Ok(destination
                .write_table(self.header().iter().map(String::as_str), |table| {
                    self.rows().try_for_each(|cells| table.row(cells))
                })?);
        }
        let (is_located, system) = (self.locator().is_some(), self.map_info.coordinate_system());
        match (is_located, &system) {
            (false, _) => notice(
                "the scene has no map coordinates, so the objects' x and y are their column and row",
            ),
            (true, None) => notice(
                "the scene's coordinate system is not known, so the objects' file names none",
            ),
            (true, Some(_)) => {}
        }
        let feature = |own: Map<String, Value>| {
            let point = if is_located { ["x", "y"] } else { ["column", "row"] };
            let point = point.map(|name| own.get(name).cloned().unwrap_or(json!(0)));
            json!({"type": "Feature", "geometry": {"type": "Point", "coordinates": point}, "properties": own})
        };
        // RFC 7946 has only longitudes and latitudes, but GDAL reads the member of 2008 that names others.
        let system = system
            .filter(|_| is_located)
            .map(|name| json!({"type": "name", "properties": {"name": name}}));
        let features = Vec::from_iter(self.records().map(feature));
        let collection = json!({"type": "FeatureCollection", "crs": system, "features": features});
        Ok(destination.write_with(|out| write_json(out, &collection))?)
    }
}

impl Serialize for Objects<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.records())
    }
}
