//! The values of one image of a TIFF: in place where they are stored plainly, or else strip by strip.

use flate2::{Decompress, FlushDecompress, Status};
use half::f16;
use rayon::prelude::*;
use tiff_reader::filters::{decompress, fix_endianness_and_predict};
use tiff_reader::{ByteOrder, Ifd, TiffError, TiffFile};
use weezl::decode::Decoder;

use crate::array::bytes::{Bytes, check_limit};
use crate::array::spool::Spool;
use crate::array::strided::{Strided, byte_size};
use crate::error::{Error, Result, fault};
use crate::format::signature::not_read;
use crate::view::element::{Element, NumberType};

const UNCOMPRESSED: u16 = 1;
const LZW: u16 = 5;
const DEFLATE: u16 = 8;
const LERC: u16 = 34887;
/// With Deflate's older code, PackBits and Zstandard. The others give pixels, and not bytes.
const BYTE_CODECS: [u16; 6] = [UNCOMPRESSED, LZW, DEFLATE, 32946, 32773, 50000];
/// No stream of the first two expands by more than this factor.
const MOST_EXPANSION: usize = 4096;
const YCBCR: u16 = 6;
/// Each thread inflates about so many bytes at a time.
const WAVE_BYTES: usize = 1 << 20;

pub(super) fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the TIFF file is truncated or corrupt: {error}")
}

fn undecoded(error: TiffError) -> Error {
    match error {
        TiffError::UnsupportedCompression(code) => not_read(
            &format!("a TIFF with the compression {code}"),
            "convert it with `gdal_translate -co COMPRESS=DEFLATE FILE out.tif`",
        ),
        other => corrupt(other),
    }
}

pub(super) struct Image<'a> {
    pub file: &'a Bytes,
    pub tiff: &'a TiffFile,
    pub directory: &'a Ifd,
    /// What a block that was never written holds.
    pub fill: f64,
    pub limit: u64,
}

/// An image's strips or tiles, plane after plane.
struct Blocks {
    element: Element,
    /// Of the image, and of a block.
    size: [usize; 2],
    block: [usize; 2],
    planes: usize,
    /// The bands in a plane.
    samples: usize,
    places: Vec<(u64, u64)>,
}

impl Image<'_> {
    /// As rows × columns × bands.
    pub fn values(&self) -> Result<Strided> {
        let directory = self.directory;
        let shape = [
            directory.height() as usize,
            directory.width() as usize,
            directory.samples_per_pixel().into(),
        ];
        let (element, bits) = self.element()?;
        if byte_size(&shape, element.size())? == 0 {
            return Err(corrupt("it has no pixels"));
        }
        let is_coloured = directory.photometric_interpretation() == Some(YCBCR);
        if bits != 8 * element.size()
            || is_coloured
            || !BYTE_CODECS.contains(&directory.compression())
        {
            return self.by_windows(element, shape, is_coloured);
        }
        let blocks = self.blocks(element, shape)?;
        let (bytes, big_endian) = match self.in_place(&blocks) {
            Some(bytes) => (bytes, self.tiff.byte_order() == ByteOrder::BigEndian),
            None => (self.inflated(&blocks)?, element.big_endian),
        };
        let (element, [height, width, bands]) = (Element { big_endian, ..element }, shape);
        match blocks.planes {
            1 => Strided::dense(&bytes, element, &shape),
            _ => Ok(Strided::dense(&bytes, element, &[bands, height, width])?.with_last_axis(0)),
        }
    }

    /// In the machine's byte order, with the bits that a value is stored in.
    fn element(&self) -> Result<(Element, usize)> {
        let only = |values: Vec<u16>| {
            let first =
                values.first().copied().filter(|first| values.iter().all(|own| own == first));
            first.ok_or_else(|| fault!(Unsupported, "the bands of this TIFF have different types"))
        };
        let bits = usize::from(only(self.directory.bits_per_sample().map_err(corrupt)?)?);
        let format = only(self.directory.sample_format().map_err(corrupt)?)?;
        let (letter, size) = match format {
            1 | 4 => (b'u', bits.div_ceil(8).next_power_of_two()),
            2 => (b'i', bits.div_ceil(8).next_power_of_two()),
            3 => (b'f', bits / 8),
            5 => (b'i', bits / 16),
            6 => (b'f', bits / 16),
            _ => (0, 0),
        };
        let number = NumberType::from_code(letter, size).ok_or_else(|| {
            fault!(Unsupported, "TIFF samples of format {format} and {bits} bits are not read")
        })?;
        Ok((
            Element { number, big_endian: cfg!(target_endian = "big"), complex: format >= 5 },
            bits,
        ))
    }

    fn blocks(&self, element: Element, [height, width, bands]: [usize; 3]) -> Result<Blocks> {
        let own = self.directory;
        let (block, offsets, lengths) = match own.tile_height().zip(own.tile_width()) {
            Some((high, wide)) => {
                ([high as usize, wide as usize], own.tile_offsets(), own.tile_byte_counts())
            }
            None => (
                [height.min(own.rows_per_strip() as usize), width],
                own.strip_offsets(),
                own.strip_byte_counts(),
            ),
        };
        let places =
            Vec::from_iter(offsets.into_iter().flatten().zip(lengths.into_iter().flatten()));
        let planes = if own.planar_configuration() == 2 { bands } else { 1 };
        if block.contains(&0)
            || places.len() != planes * height.div_ceil(block[0]) * width.div_ceil(block[1])
        {
            return Err(corrupt(format_args!(
                "it has {} blocks of {block:?} for {height} × {width} pixels",
                places.len()
            )));
        }
        Ok(Blocks {
            element,
            size: [height, width],
            block,
            planes,
            samples: bands / planes,
            places,
        })
    }

    fn in_place(&self, blocks: &Blocks) -> Option<Bytes> {
        let own = self.directory;
        let is_plain = own.compression() == UNCOMPRESSED && !own.is_tiled();
        let mut end = blocks.places[0].0;
        for (index, &(offset, length)) in blocks.places.iter().enumerate() {
            let size = (blocks.rows_in(index) * blocks.size[1] * blocks.pixel()) as u64;
            end =
                (is_plain && offset == end && length >= size).then(|| end.checked_add(size))??;
        }
        self.file.after(blocks.places[0].0 as usize).ok()
    }

    fn inflated(&self, blocks: &Blocks) -> Result<Bytes> {
        let ([height, width], pixel) = (blocks.size, blocks.pixel());
        let block_size = byte_size(&blocks.block, pixel)?;
        check_limit(block_size as u64, self.limit)?;
        let mut spool = Spool::new(blocks.planes * height * width * pixel, self.limit)?;
        let (across, threads) = (width.div_ceil(blocks.block[1]), rayon::current_num_threads());
        let wave = (threads * WAVE_BYTES.div_ceil(block_size)).next_multiple_of(across);
        let mut decoded = vec![Vec::new(); wave.min(blocks.places.len())];
        for first in (0..blocks.places.len()).step_by(wave) {
            decoded.truncate(blocks.places.len() - first);
            let each = decoded.par_iter_mut().enumerate();
            each.try_for_each_init(
                || None,
                |lzw, (at, bytes)| self.block(blocks, first + at, bytes, lzw),
            )?;
            for (strip, tiles) in (first / across..).zip(decoded.chunks(across)) {
                let line = blocks.block[1] * pixel;
                for row in 0..blocks.rows_in(strip) {
                    for (at, tile) in tiles.iter().enumerate() {
                        spool.append(&tile[row * line..][..line.min(width * pixel - at * line)])?;
                    }
                }
            }
        }
        spool.finish()
    }

    /// Sets `bytes` to at least its rows that are within the image.
    fn block(
        &self,
        blocks: &Blocks,
        index: usize,
        bytes: &mut Vec<u8>,
        lzw: &mut Option<Decoder>,
    ) -> Result<()> {
        let Blocks { element, block: [high, wide], samples, .. } = *blocks;
        let ((offset, length), line) = (blocks.places[index], wide * blocks.pixel());
        let needed = line * blocks.rows_in(index / blocks.size[1].div_ceil(wide));
        if length == 0 {
            *bytes = encoded(self.fill, element).repeat(needed / element.size());
            return Ok(());
        }
        let (compression, order) = (self.directory.compression(), self.tiff.byte_order());
        let stored = self.file.part(offset as usize, length as usize)?;
        // The usual codecs fill a buffer that is kept, which is a third quicker.
        if matches!(compression, LZW | DEFLATE) {
            bytes.resize((high * line).min(MOST_EXPANSION * stored.len()), 0);
            let filled = if compression == LZW {
                unpack_lzw(&stored, bytes, lzw)
            } else {
                inflate(&stored, bytes)
            };
            bytes.truncate(filled?);
        } else {
            *bytes = decompress(compression, &stored, index, None, (high * line).max(stored.len()))
                .map_err(undecoded)?;
        }
        let rows = bytes
            .get_mut(..needed)
            .ok_or_else(|| corrupt(format_args!("block {index} is too short")))?;
        // libtiff knows a predictor only with a codec, and takes a complex value for one long number.
        let predictor = if compression == UNCOMPRESSED { 1 } else { self.directory.predictor() };
        let parts = if element.complex && predictor == 1 { 2 } else { 1 };
        if predictor != 1
            && element.complex
            && (element.size() > 8 || order == ByteOrder::BigEndian)
        {
            return Err(undecoded(TiffError::UnsupportedCompression(compression)));
        }
        let bits = (8 * element.size() / parts) as u16;
        for row in rows.chunks_exact_mut(line) {
            fix_endianness_and_predict(row, bits, samples as u16, order, predictor)
                .map_err(corrupt)?;
        }
        Ok(())
    }

    /// For packed bits, JPEG and LERC.
    fn by_windows(
        &self,
        element: Element,
        shape: [usize; 3],
        is_coloured: bool,
    ) -> Result<Strided> {
        let (own, [height, width, _]) = (self.directory, shape);
        let mut spool = Spool::new(byte_size(&shape, element.size())?, self.limit)?;
        let block = own.tile_height().unwrap_or_else(|| own.rows_per_strip()).max(1) as usize;
        let step = WAVE_BYTES.div_ceil(width).next_multiple_of(block);
        let read = if is_coloured {
            TiffFile::read_decoded_window_bytes_from_ifd
        } else {
            TiffFile::read_window_bytes_from_ifd
        };
        for top in (0..height).step_by(step) {
            spool.append(
                &read(self.tiff, own, top, 0, step.min(height - top), width).map_err(undecoded)?,
            )?;
        }
        // libtiff gives LERC the values in the file's byte order, as if they were in the machine's.
        let is_swapped =
            own.compression() == LERC && self.tiff.byte_order() == ByteOrder::BigEndian;
        let element = Element { big_endian: element.big_endian != is_swapped, ..element };
        Strided::dense(&spool.finish()?, element, &shape)
    }
}

impl Blocks {
    /// The bytes of a pixel in a plane.
    fn pixel(&self) -> usize {
        self.samples * self.element.size()
    }

    /// Of a strip, or of a row of tiles, counted through all planes.
    fn rows_in(&self, strip: usize) -> usize {
        let (height, high) = (self.size[0], self.block[0]);
        high.min(height - strip % height.div_ceil(high) * high)
    }
}

/// How much of `out` a stream fills.
fn inflate(stream: &[u8], out: &mut [u8]) -> Result<usize> {
    let mut decoder = Decompress::new(true);
    match decoder.decompress(stream, out, FlushDecompress::Finish).map_err(corrupt)? {
        Status::StreamEnd => Ok(decoder.total_out() as usize),
        _ => Err(corrupt("a block does not end where it should")),
    }
}

/// The same, with a decoder that is `kept`.
fn unpack_lzw(mut stream: &[u8], out: &mut [u8], kept: &mut Option<Decoder>) -> Result<usize> {
    let (decoder, mut filled) =
        (kept.get_or_insert_with(|| Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8)), 0);
    decoder.reset();
    loop {
        let step = decoder.decode_bytes(stream, &mut out[filled..]);
        (stream, filled) = (&stream[step.consumed_in..], filled + step.consumed_out);
        if filled == out.len()
            || !matches!(step.status.map_err(corrupt)?, weezl::LzwStatus::Ok)
            || step.consumed_in + step.consumed_out == 0
        {
            return Ok(filled);
        }
    }
}

/// A real `value` as one `element`.
fn encoded(value: f64, element: Element) -> Vec<u8> {
    let size = element.number.size();
    let mut bytes = match element.number {
        NumberType::F16 => f16::from_f64(value).to_le_bytes().to_vec(),
        NumberType::F32 => (value as f32).to_le_bytes().to_vec(),
        NumberType::F64 => value.to_le_bytes().to_vec(),
        _ => (value as i128).to_le_bytes()[..size].to_vec(),
    };
    if element.big_endian {
        bytes.reverse();
    }
    bytes.resize(element.size(), 0);
    bytes
}
