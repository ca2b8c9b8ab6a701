//! Writing GeoTIFF.

use std::io;

use tiff_reader::constants::{PlanarConfiguration, SampleFormat};
use tiff_reader::{Tag, TagValue};
use tiff_writer::{ImageBuilder, TiffWriter, WriteOptions};

use super::destination::{Destination, Staged, remove_beside};
use super::envi::EnviImage;
use crate::error::Result;
use crate::format::geotiff::metadata::{METADATA, NO_DATA};

/// The values in a strip.
const STRIP: usize = 1 << 15;

impl Destination {
    /// Writes an image band after band, uncompressed, and as a BigTIFF if it is that large.
    ///
    /// # Panics
    /// If a band does not have `lines * samples` values.
    pub fn write_geotiff(&self, image: &EnviImage<f64>) -> Result<()> {
        let EnviImage { lines, samples, bands, map_info, ignore_value } = *image;
        assert!(bands.iter().all(|(_, band)| band.len() == lines * samples), "wrong band size");
        let name = |(index, (name, _)): (usize, &(&str, _))| {
            let escaped = |c: char| {
                if c.is_ascii_alphanumeric() || c == '_' {
                    c.into()
                } else {
                    format!("&#{};", u32::from(c.max(' ')))
                }
            };
            let name = String::from_iter(name.chars().map(escaped));
            format!(r#"<Item name="DESCRIPTION" sample="{index}" role="description">{name}</Item>"#)
        };
        let names = format!(
            "<GDALMetadata>{}</GDALMetadata>",
            String::from_iter(bands.iter().enumerate().map(name))
        );
        let nodata = ignore_value.map(|value| (NO_DATA, value.to_string().to_lowercase()));
        let texts = [(METADATA, names)].into_iter().chain(nodata);
        let tags = map_info
            .tiff_tags()
            .chain(texts.map(|(code, text)| Tag::new(code, TagValue::Ascii(text))));
        let height = STRIP.div_ceil(samples.max(1)).min(lines);
        let write = |out: &mut io::BufWriter<&std::fs::File>| -> std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> {
            let builder = ImageBuilder::new(samples.try_into()?, lines.try_into()?)
                .samples_per_pixel(bands.len().try_into()?)
                .bits_per_sample(64)
                .sample_format(SampleFormat::Float)
                .planar_configuration(PlanarConfiguration::Planar)
                .strips(height.try_into()?);
            let mut writer = TiffWriter::new(out, WriteOptions::auto())?;
            let handle = writer.add_image(tags.fold(builder, ImageBuilder::tag))?;
            for (index, strip) in bands.iter().flat_map(|(_, band)| band.chunks(height * samples)).enumerate() {
                writer.write_block(&handle, index, strip)?;
            }
            Ok(writer.finish().map(drop)?)
        };
        Staged::new(self.path(), |out| write(out).map_err(io::Error::other))?.commit()?;
        // They would describe the new image wrongly, and GDAL removes them too.
        remove_beside(self.path(), &["aux.xml", "msk", "ovr"])
    }
}
