//! Writing .npy and .npz.

use std::io::{self, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::destination::{Destination, Staged};
use super::writable::Writable;
use crate::Result;
use crate::format::signature::NUMPY as MAGIC;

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
        write_header(out, self.type_code, &self.shape)?;
        out.write_all(self.bytes)
    }
}

fn write_header(out: &mut dyn Write, type_code: &str, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let shape: String = shape.iter().map(|length| format!("{length},")).collect();
    let header =
        format!("{{'descr': '{order}{type_code}', 'fortran_order': False, 'shape': ({shape})}}");
    let prefix = MAGIC.len() + 4;
    let width = (prefix + header.len() + 1).next_multiple_of(ALIGNMENT.into()) - prefix - 1;
    let [low, high] = u16::try_from(width + 1).map_err(io::Error::other)?.to_le_bytes();
    out.write_all(MAGIC)?;
    out.write_all(&[1, 0, low, high])?;
    writeln!(out, "{header:width$}")
}

/// An uncompressed .npz whose arrays are written one after another.
pub struct NpzWriter<'a>(ZipWriter<&'a mut dyn SeekingWrite>);

trait SeekingWrite: Write + Seek {}
impl<W: Write + Seek> SeekingWrite for W {}

impl NpzWriter<'_> {
    /// Adds a whole array.
    pub fn array(&mut self, name: &str, array: &ArrayRef) -> io::Result<()> {
        array.write(self.entry(name)?)
    }

    /// Starts an array that need not fit in memory. All of its values must follow, by [`Self::extend`].
    pub fn start<T: Writable>(&mut self, name: &str, shape: &[usize]) -> io::Result<()> {
        write_header(self.entry(name)?, T::NUMPY, shape)
    }

    /// Adds values to the array that was started last.
    pub fn extend<T: Writable>(&mut self, values: &[T]) -> io::Result<()> {
        self.0.write_all(bytemuck::cast_slice(values))
    }

    fn entry(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true)
            .with_alignment(ALIGNMENT);
        self.0.start_file(format!("{name}.npy"), options)?;
        Ok(&mut self.0)
    }
}

impl Destination {
    /// Writes one array as .npy.
    pub fn write_npy(&self, array: &ArrayRef) -> Result<()> {
        self.write_with(|out| array.write(out))
    }

    /// Writes named arrays as an uncompressed .npz, as `numpy.savez` does.
    pub fn write_npz(&self, arrays: &[(&str, ArrayRef)]) -> Result<()> {
        self.write_npz_with(|npz| arrays.iter().try_for_each(|(name, own)| npz.array(name, own)))
    }

    /// The same with the arrays that `fill` adds.
    pub fn write_npz_with(
        &self,
        fill: impl FnOnce(&mut NpzWriter) -> io::Result<()>,
    ) -> Result<()> {
        let staged = Staged::new(self.path(), |out| {
            let mut npz = NpzWriter(ZipWriter::new(out));
            fill(&mut npz)?;
            npz.0.finish()?;
            Ok(())
        });
        staged?.commit()
    }
}
