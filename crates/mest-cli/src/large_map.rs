//! A value for each pixel. A large map lives in a temporary file, so memory does not limit a scene.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::Pod;
use memmap2::MmapMut;

/// A larger map is backed by a file.
const MAX_BYTES_IN_MEMORY: usize = 64 << 20;

pub struct Map<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Map<T> {
    pub fn write(&mut self, first: usize, values: &[T]) {
        if !values.is_empty() {
            self[first..][..values.len()].copy_from_slice(values);
        }
    }

    /// Of zeros. Its file goes into `folder`, or else the temporary one.
    pub fn new(len: usize, folder: Option<&Path>) -> Result<Self> {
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
