//! Where a compressed raster goes, strip by strip. A large one takes a temporary file, and no memory.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::bytes::{Bytes, check_limit, with_room};
use crate::error::{Error, Result};

const MOST_IN_MEMORY: usize = 512 << 20;

pub(crate) enum Spool {
    Memory(Vec<u8>),
    File(BufWriter<File>),
}

impl Spool {
    /// For `size` bytes, unless they are past the `limit`.
    pub fn new(size: usize, limit: u64) -> Result<Self> {
        check_limit(size as u64, limit)?;
        Ok(match (size <= MOST_IN_MEMORY).then(|| with_room(size)) {
            Some(Ok(memory)) => Self::Memory(memory),
            _ => Self::File(BufWriter::with_capacity(
                1 << 20,
                tempfile::tempfile().map_err(in_temporary_folder)?,
            )),
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Memory(memory) => memory.extend_from_slice(bytes),
            Self::File(file) => file.write_all(bytes).map_err(in_temporary_folder)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Bytes> {
        match self {
            Self::Memory(memory) => Ok(Bytes::new(memory)),
            Self::File(file) => {
                Bytes::map(&file.into_inner().map_err(|own| in_temporary_folder(own.into_error()))?)
            }
        }
    }
}

fn in_temporary_folder(error: std::io::Error) -> Error {
    Error::from(error).in_file(&std::env::temp_dir())
}
