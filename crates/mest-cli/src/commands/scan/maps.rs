//! A scan's maps.

use std::path::Path;

use anyhow::Result;
use mest_detect::{Layers, Scores, Status, WholeMaps};
use mest_io::{ArrayRef, Destination, EnviImage, MapInfo, OutputFormat};

use crate::large_map::Map;
use crate::output::notice;

/// A map that a scan does not have is empty.
pub struct Maps {
    /// The scene's, and then the number of signatures if each is scored.
    pub shape: Vec<usize>,
    /// How many of those axes are the scene's.
    scene_axes: usize,
    /// The scores and then the p-values, as a .npy file holds them.
    values: Map<f64>,
    strata: Map<u32>,
    status: Map<u8>,
    /// The best signature or the date, with that name.
    index: (&'static str, Map<i16>),
    amplitude: Map<f64>,
    whole: Map<f64>,
    /// The pixels so far.
    filled: usize,
    /// The number of pixels with each status.
    pub counts: [usize; Status::COUNT],
    pub first_failure: Option<String>,
}

impl Maps {
    /// Temporary files go into `folder`, where there must be room for the result anyway.
    pub fn new(
        scene: &[usize],
        scores_each: bool,
        layers: Layers,
        folder: Option<&Path>,
    ) -> Result<Self> {
        let pixels: usize = scene.iter().product();
        let len = |is_there: bool| if is_there { pixels * layers.depth } else { 0 };
        Ok(Self {
            shape: scene.iter().copied().chain(scores_each.then_some(layers.depth)).collect(),
            scene_axes: scene.len(),
            values: Map::new(2 * len(true), folder)?,
            strata: Map::new(len(true), folder)?,
            status: Map::new(pixels, folder)?,
            index: (
                if layers.has_date { "date" } else { "signature" },
                Map::new(len(layers.has_signature || layers.has_date), folder)?,
            ),
            amplitude: Map::new(len(layers.has_amplitude), folder)?,
            whole: Map::new(len(layers.has_whole), folder)?,
            filled: 0,
            counts: [0; Status::COUNT],
            first_failure: None,
        })
    }

    pub fn append(&mut self, strip: Scores) {
        let first = self.filled * (self.strata.len() / self.status.len());
        self.values.write(first, &strip.score);
        self.strata.write(first, &strip.strata);
        for indices in [&strip.signature, &strip.date] {
            self.index.1.write(first, bytemuck::cast_slice(indices));
        }
        self.amplitude.write(first, &strip.amplitude);
        self.whole.write(first, &strip.whole);
        for (stored, &status) in self.status[self.filled..].iter_mut().zip(&strip.status) {
            *stored = status as u8;
            self.counts[status as usize] += 1;
        }
        self.filled += strip.status.len();
        self.first_failure = self.first_failure.take().or(strip.first_failure);
    }

    pub fn for_conclusion(&mut self) -> WholeMaps<'_> {
        let (score, p_value) = self.values.split_at_mut(self.strata.len());
        WholeMaps { score, strata: &self.strata, whole: &self.whole, p_value }
    }

    pub fn scene_shape(&self) -> &[usize] {
        &self.shape[..self.scene_axes]
    }

    /// What the indices along each axis are called.
    pub fn axes(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        let of_scene = ["row", "column"].into_iter().take(self.scene_axes);
        of_scene.chain(["signature"]).take(self.shape.len())
    }

    pub fn score(&self) -> &[f64] {
        &self.values[..self.strata.len()]
    }

    pub fn p_value(&self) -> &[f64] {
        &self.values[self.strata.len()..]
    }

    /// The name of the map of indices, if there is one.
    pub fn index_name(&self) -> Option<&'static str> {
        self.index.1.first().map(|_| self.index.0)
    }

    /// A score's best signature, or its date.
    pub fn index(&self, at: usize) -> Option<usize> {
        self.index.1.get(at).map(|&own| own as usize)
    }

    pub fn amplitude(&self) -> &[f64] {
        &self.amplitude
    }

    pub fn save(&self, destination: &Destination, map_info: &MapInfo) -> Result<()> {
        let shape = &self.shape[..];
        let mut bands = vec![
            ("score", self.score()),
            ("p_value", self.p_value()),
            ("amplitude", self.amplitude()),
        ];
        bands.retain(|band| !band.1.is_empty());
        Ok(match destination.format() {
            Some(OutputFormat::Npy) => {
                destination.write_npy(&ArrayRef::new(&[&[2], shape].concat(), &self.values))
            }
            Some(OutputFormat::Npz) => {
                let mut arrays = Vec::from_iter(
                    bands.iter().map(|&(name, own)| (name, ArrayRef::new(shape, own))),
                );
                arrays.push(("status", ArrayRef::new(self.scene_shape(), &self.status)));
                arrays.extend(
                    self.index_name().map(|name| (name, ArrayRef::new(shape, &self.index.1))),
                );
                destination.write_npz(&arrays)
            }
            format => {
                let dates = if self.index.0 == "date" { &self.index.1[..] } else { &[] };
                let mut band = Map::new(dates.len(), destination.path().parent())?;
                band.iter_mut().zip(dates).for_each(|(real, &date)| *real = date.into());
                bands.extend(dates.first().map(|_| ("date", &band[..])));
                let image = &EnviImage {
                    lines: shape[0],
                    samples: self.strata.len() / shape[0],
                    bands: &bands,
                    map_info,
                    ignore_value: Some(f64::NAN),
                };
                if format == Some(OutputFormat::GeoTiff) {
                    if !map_info.suits_geotiff() {
                        notice(
                            "a GeoTIFF cannot hold this scene's map entries: -o OUT.img keeps them",
                        );
                    }
                    return Ok(destination.write_geotiff(image)?);
                }
                if !map_info.suits_envi() {
                    notice(
                        "an ENVI header cannot hold this scene's coordinate system: -o OUT.tif keeps it",
                    );
                }
                destination.write_envi(image)
            }
        }?)
    }
}
