//! Writing .npy and .npz.

use std::io::{self, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::destination::{Destination, Staged};
use super::writable::Writable;
use crate::Result;
use crate::format::numpy::MAGIC;

/// NumPy starts the data at a multiple of this, so that it can be mapped.
const ALIGNMENT: u16 = 64;

/// Values in C order with their shape, ready to be written.
#[derive(Clone, Debug)]
pub struct ArrayRef<'a> {
    shape: Vec<usize>,
    type_code: &'static str,
    bytes: &'a [u8],
}

impl<'a> ArrayRef<'a> {
    /// # Panics
    /// If the shape does not count the values.
    pub fn new<T: Writable>(shape: &[usize], values: &'a [T]) -> Self {
        assert_eq!(
            shape.iter().product::<usize>(),
            values.len(),
            "the shape must count the values"
        );
        Self { shape: shape.into(), type_code: T::NUMPY, bytes: bytemuck::cast_slice(values) }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let shape: String = self.shape.iter().map(|length| format!("{length},")).collect();
        let header = format!(
            "{{'descr': '{order}{}', 'fortran_order': False, 'shape': ({shape})}}",
            self.type_code
        );
        let prefix = MAGIC.len() + 4;
        let width = (prefix + header.len() + 1).next_multiple_of(ALIGNMENT.into()) - prefix - 1;
        let [low, high] = u16::try_from(width + 1).map_err(io::Error::other)?.to_le_bytes();
        out.write_all(MAGIC)?;
        out.write_all(&[1, 0, low, high])?;
        writeln!(out, "{header:width$}")?;
        out.write_all(self.bytes)
    }
}

impl Destination {
    /// Writes one array as .npy.
    pub fn write_npy(&self, array: &ArrayRef) -> Result<()> {
        self.write_with(|out| array.write(out))
    }

    /// Writes named arrays as an uncompressed .npz, as `numpy.savez` does.
    pub fn write_npz(&self, arrays: &[(&str, ArrayRef)]) -> Result<()> {
        let staged = Staged::new(self.path(), |out| {
            let options = SimpleFileOptions::default()
                .compression_method(CompressionMethod::Stored)
                .large_file(true)
                .with_alignment(ALIGNMENT);
            let mut archive = ZipWriter::new(out);
            for (name, array) in arrays {
                archive.start_file(format!("{name}.npy"), options)?;
                array.write(&mut archive)?;
            }
            archive.finish()?;
            Ok(())
        });
        staged?.commit()
    }
}
