//! A scan's maps. Large ones live in temporary files, so a scene's size is not limited by memory.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::Pod;
use memmap2::MmapMut;
use mest_detect::{Layers, Scores, WholeMaps};
use mest_io::{ArrayRef, Destination, EnviImage, MapInfo, OutputFormat};

/// A larger map is backed by a file.
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;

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
    signature: Map<i16>,
    amplitude: Map<f64>,
    whole: Map<f64>,
    /// The pixels so far.
    filled: usize,
    /// The number of pixels with each status.
    pub counts: [usize; 5],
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
            signature: Map::new(len(layers.has_signature), folder)?,
            amplitude: Map::new(len(layers.has_amplitude), folder)?,
            whole: Map::new(len(layers.has_whole), folder)?,
            filled: 0,
            counts: [0; 5],
            first_failure: None,
        })
    }

    pub fn append(&mut self, strip: Scores) {
        let first = self.filled * (self.strata.len() / self.status.len());
        self.values.write(first, &strip.score);
        self.strata.write(first, &strip.strata);
        self.signature.write(first, bytemuck::cast_slice(&strip.signature));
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

    pub fn signature(&self) -> &[i16] {
        &self.signature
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
                if !self.signature.is_empty() {
                    arrays.push(("signature", ArrayRef::new(shape, &self.signature)));
                }
                destination.write_npz(&arrays)
            }
            _ => destination.write_envi(&EnviImage {
                lines: shape[0],
                samples: self.strata.len() / shape[0],
                bands: &bands,
                map_info,
                ignore_value: Some(f64::NAN),
            }),
        }?)
    }
}

struct Map<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Map<T> {
    fn write(&mut self, first: usize, values: &[T]) {
        if !values.is_empty() {
            self[first..][..values.len()].copy_from_slice(values);
        }
    }

    fn new(len: usize, folder: Option<&Path>) -> Result<Self> {
        let bytes = len * size_of::<T>();
        if bytes <= MAX_BYTES_IN_MEMORY {
            return Ok(Self(MmapMut::map_anon(bytes)?, PhantomData));
        }
        let folder = folder.map_or_else(std::env::temp_dir, |folder| Path::new(".").join(folder));
        let in_file = || {
            let mut file = tempfile::tempfile_in(&folder)?;
            // Writing takes the room now, so that a full disk is an error rather than a signal.
            let zeros = vec![0; 1 << 20];
            (0..bytes).step_by(zeros.len()).try_for_each(|at| {
                std::io::Write::write_all(&mut file, &zeros[..zeros.len().min(bytes - at)])
            })?;
            // SAFETY: the file has no name, so nothing else can change it.
            #[allow(unsafe_code)]
            unsafe {
                MmapMut::map_mut(&file)
            }
        };
        let memory = in_file().with_context(|| {
            format!("cannot keep a map of {} MB in {}", bytes >> 20, folder.display())
        })?;
        Ok(Self(memory, PhantomData))
    }
}

impl<T: Pod> Deref for Map<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Map<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
