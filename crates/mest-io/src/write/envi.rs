//! Writing ENVI rasters.

use std::io::Write;

use super::destination::{Destination, OutputFormat, Staged, remove_beside};
use super::writable::Writable;
use crate::MapInfo;
use crate::error::{Result, fault};

/// An image to write band after band.
#[derive(Clone, Copy, Debug)]
pub struct EnviImage<'a, T> {
    /// The height.
    pub lines: usize,
    /// The width.
    pub samples: usize,
    /// Each band's name, and its values line after line.
    pub bands: &'a [(&'a str, &'a [T])],
    /// Where the image lies: usually the input's [`Dataset::map_info`](crate::Dataset::map_info).
    pub map_info: &'a MapInfo,
    /// The value that marks pixels without data. It may be NaN.
    pub ignore_value: Option<f64>,
}

impl Destination {
    /// Writes an image and its header. Neither replaces a file until both are complete.
    ///
    /// # Panics
    /// If a band does not have `lines * samples` values.
    pub fn write_envi<T: Writable>(&self, image: &EnviImage<T>) -> Result<()> {
        let EnviImage { lines, samples, bands, map_info, ignore_value } = *image;
        assert!(bands.iter().all(|(_, band)| band.len() == lines * samples), "wrong band size");
        if self.format() != Some(OutputFormat::Envi) {
            return Err(fault!(Options, "an ENVI file's name ends in .img, .dat, .bsq or .hdr")
                .in_file(self.path()));
        }
        let [data_path, header_path] = self.envi_paths();
        let data = Staged::new(&data_path, |out| {
            bands.iter().try_for_each(|(_, band)| out.write_all(bytemuck::cast_slice(band)))
        })?;
        let header = Staged::new(&header_path, |out| {
            writeln!(out, "ENVI\nfile type = ENVI Standard\nheader offset = 0\ninterleave = bsq")?;
            writeln!(out, "samples = {samples}\nlines = {lines}\nbands = {}", bands.len())?;
            writeln!(out, "data type = {}", T::ENVI)?;
            writeln!(out, "byte order = {}", u8::from(cfg!(target_endian = "big")))?;
            // The format has no way to escape its own punctuation.
            let is_syntax = |c: char| c.is_control() || "{},=".contains(c);
            let names: Vec<_> =
                bands.iter().map(|(name, _)| name.replace(is_syntax, " ")).collect();
            writeln!(out, "band names = {{{}}}", names.join(", "))?;
            if let Some(value) = ignore_value {
                writeln!(out, "data ignore value = {value:?}")?;
            }
            map_info
                .entries()
                .try_for_each(|(key, value)| writeln!(out, "{key} = {}", wrapped(value)))
        })?;
        data.commit()?;
        header.commit()?;
        // They describe the file that has just been replaced, and would be read before the new header.
        remove_beside(&data_path, &["hdr", "HDR", "aux.xml"])
    }
}

/// Broken after commas, since GDAL drops a line of over 10,000 characters.
fn wrapped(value: &str) -> String {
    const LINE: usize = 1000;
    let (mut lines, mut start) = (String::new(), 0);
    for item in value.split_inclusive(',') {
        if lines.len() - start > LINE {
            start = lines.len();
            lines.push('\n');
        }
        lines.push_str(item);
    }
    lines
}
