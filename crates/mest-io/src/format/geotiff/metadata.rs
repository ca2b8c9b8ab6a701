//! What GDAL says of a TIFF's bands: in its own tags, and in the .aux.xml file beside it.

use roxmltree::{Document, Node};
use tiff_reader::Ifd;

use crate::array::part::Scale;
use crate::error::{Result, fault, quote};
use crate::map_info::{System, Transform};

pub(crate) const METADATA: u16 = 42112;
pub(crate) const NO_DATA: u16 = 42113;

#[derive(Default)]
pub(super) struct Bands {
    pub nodata: Vec<f64>,
    pub scales: Vec<Scale>,
    pub names: Vec<Option<String>>,
    pub wavelengths: Vec<Option<f64>>,
}

fn number(text: &str) -> Result<f64> {
    text.trim()
        .parse()
        .map_err(|_| fault!(Malformed, "GDAL's metadata has {} for a number", quote(text)))
}

fn parse(xml: &str) -> Result<Document<'_>> {
    Document::parse(xml).map_err(|error| fault!(Malformed, "GDAL's metadata is corrupt: {error}"))
}

/// The grid and the coordinate system in the .aux.xml `notes`, or else the grid in a `world` file.
pub(super) fn place(
    notes: Option<&str>,
    world: Option<&str>,
) -> Result<(Option<Transform>, Option<System>)> {
    let notes = notes.map(parse).transpose()?;
    let text =
        |name| notes.as_ref()?.root_element().children().find(|own| own.has_tag_name(name))?.text();
    let numbers = |text: &str| -> Option<Transform> {
        let fields = text.split([',', ' ', '\t', '\n', '\r']).filter(|own| !own.is_empty());
        fields.map(|own| own.parse().ok()).collect::<Option<Vec<f64>>>()?.try_into().ok()
    };
    // A world file places the first pixel's centre.
    let of_world = world
        .and_then(numbers)
        .map(|[a, d, b, e, x, y]| [x - 0.5 * (a + b), a, b, y - 0.5 * (d + e), d, e]);
    Ok((text("GeoTransform").and_then(numbers).or(of_world), text("SRS").map(System::of_text)))
}

impl Bands {
    /// The file `beside` the `image` has the last word, as it does for GDAL.
    pub fn new(image: &Ifd, beside: Option<&str>) -> Result<Self> {
        let count = image.samples_per_pixel().into();
        let text = |code| image.tag(code)?.value.as_str().filter(|own| !own.trim().is_empty());
        let mut bands = Self {
            nodata: text(NO_DATA).map(number).into_iter().collect::<Result<_>>()?,
            scales: vec![Scale::NONE; count],
            names: vec![None; count],
            wavelengths: vec![None; count],
        };
        let index = |node: Node, key| node.attribute(key)?.parse::<usize>().ok();
        for item in text(METADATA).map(parse).transpose()?.iter().flat_map(Document::descendants) {
            let key = item.attribute("role").or(item.attribute("name"));
            // GDAL escapes these values twice.
            let inner = format!("<v>{}</v>", item.text().unwrap_or_default());
            let inner = Document::parse(&inner);
            let value = inner.as_ref().map_or(item.text(), |own| own.root_element().text());
            bands.set(index(item, "sample"), key, value)?;
        }
        for band in beside.map(parse).transpose()?.iter().flat_map(Document::descendants) {
            let at = index(band, "band").and_then(|own| own.checked_sub(1));
            for item in band.descendants().take_while(|_| at.is_some()) {
                bands.set(
                    at,
                    item.attribute("key").or(Some(item.tag_name().name())),
                    item.text(),
                )?;
            }
        }
        Ok(bands)
    }

    fn set(&mut self, band: Option<usize>, key: Option<&str>, value: Option<&str>) -> Result<()> {
        let Some(((band, key), value)) =
            band.filter(|&own| own < self.scales.len()).zip(key).zip(value)
        else {
            return Ok(());
        };
        match key {
            "scale" | "Scale" => self.scales[band].gain = number(value)?,
            "offset" | "Offset" => self.scales[band].offset.re = number(value)?,
            "description" | "Description" => self.names[band] = Some(value.into()),
            "wavelength" => self.wavelengths[band] = value.parse().ok(),
            "NoDataValue" if !self.nodata.contains(&number(value)?) => {
                self.nodata.push(number(value)?)
            }
            _ => {}
        }
        Ok(())
    }
}
