//! TIFF, BigTIFF and GeoTIFF, as GDAL reads them.

pub mod metadata;
mod pixels;

use std::path::Path;
use std::sync::Arc;

use tiff_reader::source::TiffSource;
use tiff_reader::{ExtraSample, Ifd, OpenOptions, TiffError, TiffFile};

use self::metadata::Bands;
use self::pixels::{Image, corrupt};
use crate::array::bytes::Bytes;
use crate::array::strided::Strided;
use crate::error::Result;
use crate::{Array, Dataset, MapInfo, ReadOptions, Wavelengths, table};

const SUBFILE_TYPE: u16 = 254;
/// The subfile types of an image that is no overview: a whole one, a page, and a mask.
const WHOLE: [u32; 2] = [0, 2];
const MASK: [u32; 2] = [4, 6];

impl TiffSource for Bytes {
    fn len(&self) -> u64 {
        <[u8]>::len(self) as u64
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> std::result::Result<Vec<u8>, TiffError> {
        let part = self.part(usize::try_from(offset).unwrap_or(usize::MAX), len);
        part.map(|own| own.to_vec()).map_err(|error| TiffError::Other(error.to_string()))
    }

    fn as_slice(&self) -> Option<&[u8]> {
        Some(self)
    }
}

struct Tiff {
    file: Bytes,
    parsed: TiffFile,
    limit: u64,
}

impl Tiff {
    fn open(file: Bytes, limit: u64) -> Result<Self> {
        let options = OpenOptions { block_cache_bytes: 0, ..OpenOptions::default() };
        let parsed =
            TiffFile::from_source_with_options(Arc::new(file.clone()), options).map_err(corrupt)?;
        Ok(Self { file, parsed, limit })
    }

    /// The images of these subfile `types` that have the size of `like`.
    fn images(&self, types: [u32; 2], like: &Ifd) -> impl Iterator<Item = &Ifd> {
        let size = (like.height(), like.width());
        self.parsed.ifds().iter().filter(move |own| {
            let kind = own.tag(SUBFILE_TYPE).and_then(|tag| tag.value.as_u32());
            types.contains(&kind.unwrap_or(0)) && (own.height(), own.width()) == size
        })
    }

    fn values(&self, directory: &Ifd, fill: f64) -> Result<Strided> {
        Image { file: &self.file, tiff: &self.parsed, directory, fill, limit: self.limit }.values()
    }

    fn mask(&self, types: [u32; 2], like: &Ifd) -> Result<Option<Array>> {
        self.images(types, like)
            .next()
            .map(|own| Ok(self.values(own, 0.0)?.select_columns(&[0]).into()))
            .transpose()
    }
}

/// Files beside the `path` may add to it.
pub(crate) fn read(file: &Bytes, path: Option<&Path>, options: &ReadOptions) -> Result<Dataset> {
    let (limit, tiff) = (options.inflate_limit, Tiff::open(file.clone(), options.inflate_limit)?);
    let first = tiff.parsed.ifd(0).map_err(corrupt)?;
    let [notes, mask_file] = ["aux.xml", "msk"]
        .map(|end| path.map(|own| own.with_added_extension(end)).filter(|own| own.is_file()));
    let text = |path| std::fs::read(path).map(|bytes| table::decode(&bytes).into_owned());
    let notes = notes.map(text).transpose()?;
    let bands = Bands::new(first, notes.as_deref())?;

    let later = tiff.images(WHOLE, first).filter(|own| !std::ptr::eq(*own, first));
    let page =
        |own: &Ifd| tiff.values(own, bands.nodata.first().copied().unwrap_or(0.0)).map(Array::from);
    let mut pages = [first].into_iter().chain(later).map(page).collect::<Result<Vec<_>>>()?;
    let alpha = alpha_band(first).filter(|_| bands.nodata.is_empty() && pages.len() == 1);
    let mask = match (tiff.mask(MASK, first)?, mask_file) {
        (None, Some(path)) => Tiff::open(Bytes::open(&path, limit)?, limit)?.mask(WHOLE, first)?,
        (own, _) => own,
    };
    let opacity = alpha.map(|band| Opacity::of(&pages[0].select_columns(&[band])));
    pages[0] = pages[0].clone().with_scales(&bands.scales);
    let mut dataset = Dataset::new(
        bands.nodata.iter().copied().fold(Array::side_by_side(&pages), Array::with_nodata),
    );
    if pages.len() > 1 {
        dataset.notices.push(format!("took the {} pages for bands", pages.len()));
    } else {
        dataset.column_names = bands.names.into_iter().collect::<Option<_>>().unwrap_or_default();
        let centres = bands.wavelengths.into_iter().collect::<Option<_>>();
        dataset.wavelengths = centres.map(|centres| Wavelengths { centres, widths: None });
    }
    // GDAL calls any fourth band of bytes alpha, also near infrared.
    dataset.bad_columns.extend(alpha.filter(|_| opacity.as_ref().is_some_and(|own| own.is_flat)));
    if let Some(own) = mask.map(|own| Opacity::of(&own)).or(opacity) {
        dataset.array = dataset.array.with_mask(&Bytes::new(own.has_data));
    }
    let has_grid = MapInfo::of_tiff(first, (None, None)).locator().is_some();
    let worlds =
        ["tfw", "TFW", "tifw", "wld"].into_iter().filter_map(|end| Some(path?.with_extension(end)));
    let world = worlds.filter(|_| !has_grid).find(|own| own.is_file()).map(text).transpose()?;
    dataset.map_info =
        MapInfo::of_tiff(first, metadata::place(notes.as_deref(), world.as_deref())?);
    Ok(dataset)
}

/// As for GDAL, the last of two or four bands.
fn alpha_band(image: &Ifd) -> Option<usize> {
    let is_alpha = matches!(
        image.extra_samples().ok()?.last()?,
        ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha
    );
    let bands = usize::from(image.samples_per_pixel());
    (is_alpha && matches!(bands, 2 | 4) && image.sample_format().ok()?.first() == Some(&1))
        .then(|| bands - 1)
}

struct Opacity {
    has_data: Vec<u8>,
    /// Whether most pixels with data are wholly opaque.
    is_flat: bool,
}

impl Opacity {
    fn of(band: &Array) -> Self {
        const STRIP: usize = 1 << 16;
        let (mut has_data, mut strip, mut opaque) = (Vec::new(), Vec::new(), 0);
        for first in (0..band.rows()).step_by(STRIP) {
            strip.resize(STRIP.min(band.rows() - first), num_complex::Complex64::ZERO);
            band.read_rows(first, &mut strip);
            has_data.extend(strip.iter().map(|own| u8::from(own.re != 0.0)));
            opaque += strip.iter().filter(|own| own.re == 255.0 || own.re == 65535.0).count();
        }
        let is_flat = 2 * opaque > has_data.iter().filter(|&&own| own != 0).count();
        Self { has_data, is_flat }
    }
}
