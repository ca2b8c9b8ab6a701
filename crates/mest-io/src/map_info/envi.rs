//! An ENVI header's `map info`, both ways.

use super::system::{System, Transform};

/// UTM zones: the datum, the hemisphere, the EPSG code before the first zone's, and the last zone.
const ZONES: [(&str, &str, u16, u16); 3] = [
    ("WGS-84", "North", 32600, 60),
    ("WGS-84", "South", 32700, 60),
    ("North America 1983", "North", 26900, 23),
];

/// The grid and the coordinate system that a header's `entries` give.
pub(super) fn parse(entries: &[(&'static str, String)]) -> (Option<Transform>, Option<System>) {
    let value = |key: &str| {
        let entry = entries.iter().find(|entry| entry.0 == key);
        entry.map(|entry| entry.1.trim_matches(['{', '}', ' ']))
    };
    let fields = value("map info").unwrap_or_default().split(',');
    let fields = Vec::from_iter(fields.map(|own| own.trim().to_lowercase()));
    let system =
        named_system(&fields).or_else(|| value("coordinate system string").map(System::of_text));
    (transform(&fields), system)
}

fn transform(fields: &[String]) -> Option<Transform> {
    let numbers: Option<Vec<f64>> = fields.get(1..7)?.iter().map(|own| own.parse().ok()).collect();
    let [tied_column, tied_row, east, north, wide, high] = numbers?.try_into().ok()?;
    let turn =
        fields.iter().find_map(|own| own.strip_prefix("rotation")?.trim_start().strip_prefix('='));
    let degrees: f64 = turn.map_or(Some(0.0), |degrees| degrees.trim().parse().ok())?;
    // As GDAL reads it: the tie point counts from 1 at the outer corner, the grid turns
    // anticlockwise about that corner, and half a turn means that the rows run northwards.
    let corner = [east - (tied_column - 1.0) * wide, north + (tied_row - 1.0) * high];
    let is_flipped = degrees.abs() == 180.0;
    let (sine, cosine) = if is_flipped { (0.0, 1.0) } else { degrees.to_radians().sin_cos() };
    let down = if is_flipped { high } else { -high * cosine };
    Some([corner[0], wide * cosine, wide * sine, corner[1], high * sine, down])
}

fn named_system(fields: &[String]) -> Option<System> {
    let has = |name: &str| fields.iter().any(|own| own.eq_ignore_ascii_case(name));
    if has("geographic lat/lon") && has("wgs-84") {
        return Some(System::LONGITUDE_LATITUDE);
    }
    let is_metric = fields.iter().all(|own| !own.starts_with("units") || own.ends_with("meters"));
    let zone: u16 = fields.get(7)?.parse().ok().filter(|_| has("utm") && is_metric)?;
    let (.., before, _) = ZONES.into_iter().find(|&(datum, side, _, last)| {
        has(datum) && has("south") == (side == "South") && (1..=last).contains(&zone)
    })?;
    Some(System::projected(before + zone))
}

/// For a grid that is not turned.
pub(super) fn entries(
    transform: Transform,
    system: Option<&System>,
) -> Vec<(&'static str, String)> {
    let [east, wide, 0.0, north, 0.0, down] = transform else { return Vec::new() };
    let code = system.and_then(|own| own.code).unwrap_or(0);
    let zone =
        ZONES.into_iter().find(|&(.., before, last)| (before + 1..=before + last).contains(&code));
    let (name, datum) = match zone {
        Some((datum, side, before, _)) => ("UTM", format!(", {}, {side}, {datum}", code - before)),
        None if code == 4326 => ("Geographic Lat/Lon", ", WGS-84".into()),
        None => ("Arbitrary", String::new()),
    };
    let (high, turn) = (down.abs(), if down > 0.0 { ", rotation=180" } else { "" });
    let grid = format!("{{{name}, 1, 1, {east}, {north}, {wide}, {high}{datum}{turn}}}");
    let text = system
        .and_then(|own| own.text.as_ref())
        .map(|text| text.replace(['{', '}', '\n', '\r'], " "));
    [("map info", grid)]
        .into_iter()
        .chain(text.map(|text| ("coordinate system string", format!("{{{text}}}"))))
        .collect()
}
