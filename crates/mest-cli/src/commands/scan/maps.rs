//! A scan's maps. Large ones live in temporary files, so a scene's size is not limited by memory.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::Pod;
use memmap2::MmapMut;
use mest_detect::{Calibration, Scores};
use mest_io::{ArrayRef, Destination, EnviImage, MapInfo, OutputFormat};
use rayon::prelude::*;

/// A larger map is backed by a file.
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;
const PIXELS_IN_TASK: usize = 1 << 16;

pub struct Maps {
    pub shape: Vec<usize>,
    /// The scores and then the p-values, as a .npy file holds them.
    values: Map<f64>,
    samples: Map<u32>,
    status: Map<u8>,
    /// Only for a bank.
    signature: Option<Map<i16>>,
    filled: usize,
    /// The number of pixels with each status.
    pub counts: [usize; 5],
    pub first_failure: Option<String>,
}

impl Maps {
    /// Temporary files go into `folder`, where there must be room for the result anyway.
    pub fn new(shape: &[usize], is_bank: bool, folder: Option<&Path>) -> Result<Self> {
        let pixels: usize = shape.iter().product();
        Ok(Self {
            shape: shape.to_vec(),
            values: Map::new(2 * pixels, folder)?,
            samples: Map::new(pixels, folder)?,
            status: Map::new(pixels, folder)?,
            signature: is_bank.then(|| Map::new(pixels, folder)).transpose()?,
            filled: 0,
            counts: [0; 5],
            first_failure: None,
        })
    }

    pub fn append(&mut self, strip: Scores) {
        let pixels = self.filled..self.filled + strip.score.len();
        self.filled = pixels.end;
        self.values[pixels.clone()].copy_from_slice(&strip.score);
        self.samples[pixels.clone()].copy_from_slice(&strip.samples);
        if let Some(signature) = &mut self.signature {
            signature[pixels.clone()].copy_from_slice(bytemuck::cast_slice(&strip.signature));
        }
        for (stored, status) in self.status[pixels].iter_mut().zip(strip.status) {
            *stored = status as u8;
            self.counts[status as usize] += 1;
        }
        self.first_failure = self.first_failure.take().or(strip.first_failure);
    }

    pub fn set_p_values(&mut self, calibration: &Calibration) {
        let (score, p_value) = self.values.split_at_mut(self.samples.len());
        let inputs = score.par_chunks(PIXELS_IN_TASK).zip(self.samples.par_chunks(PIXELS_IN_TASK));
        inputs.zip(p_value.par_chunks_mut(PIXELS_IN_TASK)).for_each(
            |((score, samples), p_value)| {
                calibration.fill_p_values(score, samples, p_value);
            },
        );
    }

    pub fn score(&self) -> &[f64] {
        &self.values[..self.samples.len()]
    }

    pub fn p_value(&self) -> &[f64] {
        &self.values[self.samples.len()..]
    }

    pub fn samples(&self) -> &[u32] {
        &self.samples
    }

    pub fn signature(&self) -> Option<&[i16]> {
        self.signature.as_deref()
    }

    pub fn save(&self, destination: &Destination, map_info: &MapInfo) -> Result<()> {
        let shape = &self.shape[..];
        Ok(match destination.format() {
            Some(OutputFormat::Npy) => {
                destination.write_npy(&ArrayRef::new(&[&[2], shape].concat(), &self.values))
            }
            Some(OutputFormat::Npz) => {
                let mut arrays = vec![
                    ("score", ArrayRef::new(shape, self.score())),
                    ("p_value", ArrayRef::new(shape, self.p_value())),
                    ("status", ArrayRef::new(shape, &self.status)),
                ];
                arrays
                    .extend(self.signature().map(|best| ("signature", ArrayRef::new(shape, best))));
                destination.write_npz(&arrays)
            }
            _ => destination.write_envi(&EnviImage {
                lines: shape[0],
                samples: self.samples.len() / shape[0],
                bands: &[("score", self.score()), ("p_value", self.p_value())],
                map_info,
                ignore_value: Some(f64::NAN),
            }),
        }?)
    }
}

struct Map<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Map<T> {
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
