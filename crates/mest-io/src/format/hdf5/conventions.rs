//! What the CF conventions' attributes and dimensions say of an array, in netCDF and in HDF5 alike.

use std::collections::HashMap;

use crate::array::part::Scale;
use crate::array::strided::Strided;
use crate::error::{Result, fault};
use crate::map_info::System;
use crate::view::dimensions::Dimensions;
use crate::view::element::{Element, NumberType};
use crate::{Array, Dataset, MapInfo, ReadOptions};

/// Of a pixel. Coordinates in single precision are that uneven.
const EVEN_WITHIN: f64 = 0.05;

#[derive(Clone, Default)]
pub(crate) struct Attributes {
    pub numbers: HashMap<String, Vec<f64>>,
    pub texts: HashMap<String, String>,
}

/// An axis of a variable. Its name is empty if it has none.
#[derive(Default)]
pub(crate) struct Dimension {
    name: String,
    coordinates: Option<Array>,
}

impl Dimension {
    /// Where the `attributes` of its coordinates say which way it runs, that is its name.
    pub fn new(name: &str, attributes: Option<&Attributes>, coordinates: Option<Array>) -> Self {
        let text = |key| Some(attributes?.texts.get(key)?.as_str());
        let name = match (text("axis"), text("standard_name")) {
            (_, Some(own @ ("latitude" | "longitude"))) => own,
            (Some("Y"), _) if name.to_lowercase().starts_with("lat") => "latitude",
            (Some("Y"), _) | (_, Some("projection_y_coordinate")) => "y",
            (Some("X"), _) | (_, Some("projection_x_coordinate")) => "x",
            _ => name,
        };
        Self { name: name.into(), coordinates }
    }
}

impl Attributes {
    /// netCDF-3 has only signed types.
    pub fn element(&self, stored: Element) -> Element {
        let is_unsigned = self.texts.get("_Unsigned").is_some_and(|own| own == "true");
        let unsigned = NumberType::from_code(b'u', stored.number.size());
        Element { number: unsigned.filter(|_| is_unsigned).unwrap_or(stored.number), ..stored }
    }

    /// With its no-data values, scale and offset.
    pub fn decode(&self, stored: Strided) -> Result<Array> {
        let (number, numbers) =
            (stored.element().number, |key: &str| self.numbers.get(key).into_iter().flatten());
        let span = (8.0 * number.size() as f64).exp2();
        let wraps = self.texts.contains_key("_Unsigned") && number.is_unsigned();
        let marks = numbers("_FillValue").chain(numbers("missing_value"));
        let marks = marks.map(|&mark| if wraps && mark < 0.0 { mark + span } else { mark });
        // What netCDF leaves in values that were never written. Plain integers may mean it.
        let unwritten = match (number, self.numbers.contains_key("scale_factor")) {
            _ if self.numbers.contains_key("_FillValue") => None,
            (NumberType::F32 | NumberType::F64, _) => Some(9.969_209_968_386_869e36),
            (NumberType::I16, true) => Some(f64::from(-i16::MAX)),
            (NumberType::I32, true) => Some(f64::from(-i32::MAX)),
            _ => None,
        };
        let varies = |key: &&str| numbers(key).any(|own| Some(own) != numbers(key).next());
        if let Some(key) = ["scale_factor", "add_offset"].into_iter().find(varies) {
            return Err(fault!(
                Unsupported,
                "its {key} has several values, and the conventions allow one"
            ));
        }
        let [gain, offset] = [("scale_factor", 1.0), ("add_offset", 0.0)]
            .map(|(key, usual)| numbers(key).next().map_or(usual, |&own| own));
        let array = Array::from(stored).with_scales(&[Scale::new(gain, offset)]);
        Ok(marks.chain(unwritten).fold(array, Array::with_nodata))
    }

    /// Of a variable that a `grid_mapping` names.
    pub fn coordinate_system(&self) -> Option<System> {
        self.texts
            .get("crs_wkt")
            .or(self.texts.get("spatial_ref"))
            .map(|text| System::of_text(text))
    }
}

/// With the bands last, if the `dimensions` show which they are and the options do not.
pub(crate) fn arranged(
    array: Array,
    dimensions: &[Dimension],
    system: Option<System>,
    options: &ReadOptions,
) -> Result<Dataset> {
    let (names, shape) =
        (Vec::from_iter(dimensions.iter().map(|own| &own.name[..])), array.shape());
    if options.variable_axis.is_some() || names.len() != shape.len() {
        return Ok(Dataset::new(array));
    }
    let found = Dimensions::of(&names, shape).map_err(|cause| fault!(Ambiguous, "{cause}"))?;
    let mut dataset = Dataset::new(array.rearranged(|stored| {
        let last = Vec::from_iter(found.grid.into_iter().flatten().chain(found.bands));
        let place = |at: usize| last[at] - last[..at].iter().filter(|&&own| own < last[at]).count();
        let mut stored = (0..last.len()).map(place).fold(stored, Strided::with_last_axis);
        if found.grid.is_some() && found.bands.is_none() {
            stored = stored.as_one_band().expect("no columns are picked");
        }
        let leading = stored.shape.len().saturating_sub(if found.grid.is_some() { 3 } else { 2 });
        Ok(stored.squeezed(leading))
    })?);
    if let Some(axis) = found.bands.filter(|&axis| axis + 1 < shape.len()) {
        dataset.notices.push(format!("took the dimension {:?} for the bands", names[axis]));
    }
    if let (None, None, [_, _, .., last]) = (found.grid, found.bands, &names[..]) {
        dataset.notices.push(format!("took the last dimension, {last:?}, for the variables"));
    }
    if let Some([y, x]) = found.grid
        && let Some(([top, high], [left, wide])) =
            edge_and_step(&dimensions[y]).zip(edge_and_step(&dimensions[x]))
    {
        let is_geographic = names[y].to_lowercase().starts_with("lat");
        let system = system.or(is_geographic.then_some(System::LONGITUDE_LATITUDE));
        dataset.map_info = MapInfo::of_grid([left, wide, 0.0, top, 0.0, high], system);
    }
    Ok(dataset)
}

/// If the coordinates are evenly spaced.
fn edge_and_step(dimension: &Dimension) -> Option<[f64; 2]> {
    let centres: Vec<f64> =
        dimension.coordinates.as_ref().filter(|own| !own.is_complex())?.to_vec();
    let (first, last) = (*centres.first()?, *centres.last()?);
    let step = (last - first) / (centres.len() - 1) as f64;
    let is_even =
        |(at, centre): (usize, &f64)| ((centre - first) / step - at as f64).abs() < EVEN_WITHIN;
    centres.iter().enumerate().all(is_even).then_some([first - 0.5 * step, step])
}
