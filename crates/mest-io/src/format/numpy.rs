//! NumPy's .npy (format versions 1 to 3) and .npz.

use std::io::{Cursor, Read};

use zip::{CompressionMethod, ZipArchive};

use super::signature::NUMPY as MAGIC;
use super::variables::{self, Contents, Variable};
use crate::array::bytes::{Bytes, corrupt_stream};
use crate::array::strided::Strided;
use crate::error::{Error, ErrorKind, Result, fault, quote};
use crate::view::element::Element;
use crate::{Array, Dataset, ReadOptions};

/// A numeric array's header is far shorter. NumPy's own limit is 10,000 bytes.
const MAX_HEADER: usize = 1 << 16;

struct Header {
    element: Element,
    logical: bool,
    fortran_order: bool,
    shape: Vec<usize>,
    length: usize,
}

pub(crate) fn read_npy(bytes: &Bytes) -> Result<Array> {
    let header = Header::read(&mut &bytes[..])?;
    let layout = if header.fortran_order { Strided::fortran } else { Strided::dense };
    layout(&bytes.after(header.length)?, header.element, &header.shape).map(Array::from)
}

impl Header {
    fn read(stream: &mut dyn Read) -> Result<Self> {
        let mut take = |count: usize| {
            let mut bytes = vec![0; count];
            stream.read_exact(&mut bytes).map(|()| bytes).map_err(|error| {
                fault!(Malformed, "the .npy header is truncated or corrupt ({error})")
            })
        };
        let size_width = match take(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some(version) => {
                return Err(fault!(Unsupported, "unknown .npy version {}", version[0]));
            }
            None => return Err(fault!(Malformed, "not a .npy file: it starts wrongly")),
        };
        let size = take(size_width)?.iter().rfold(0, |size, &byte| size << 8 | usize::from(byte));
        if size > MAX_HEADER {
            return Err(fault!(TooLarge, "the .npy header claims {size} bytes, past {MAX_HEADER}"));
        }
        Self::parse(&String::from_utf8_lossy(&take(size)?), MAGIC.len() + 2 + size_width + size)
    }

    /// The text is a Python dictionary with three keys.
    fn parse(text: &str, length: usize) -> Result<Self> {
        let corrupt = || fault!(Malformed, "the .npy header is corrupt: {}", quote(text));
        let text = text.replace('"', "'");
        let value = |key: &str| {
            let (_, rest) = text.split_once(key)?;
            Some(rest.trim_start().strip_prefix(':')?.trim_start())
        };
        let descr = value("'descr'").ok_or_else(corrupt)?;
        if descr.starts_with('[') {
            return Err(fault!(
                Unsupported,
                "the array has named fields: save a plain numeric one"
            ));
        }
        let descr = descr.split('\'').nth(1).ok_or_else(corrupt)?;
        let element = parse_type(descr).ok_or_else(|| {
            fault!(Unsupported, "the array's type {} is not read: save it as float64", quote(descr))
        })?;
        let fortran_order = match value("'fortran_order'") {
            Some(order) if order.starts_with("True") => true,
            Some(order) if order.starts_with("False") => false,
            _ => return Err(corrupt()),
        };
        let shape = value("'shape'").and_then(parse_shape).ok_or_else(corrupt)?;
        Ok(Self { element, logical: descr.ends_with("b1"), fortran_order, shape, length })
    }
}

fn parse_shape(tuple: &str) -> Option<Vec<usize>> {
    let (lengths, _) = tuple.strip_prefix('(')?.split_once(')')?;
    // Python 2 wrote long integers as `3L`.
    let lengths = lengths.trim().split_terminator(',').map(|n| n.trim().trim_end_matches('L'));
    lengths.map(|length| length.parse().ok()).collect()
}

fn parse_type(descr: &str) -> Option<Element> {
    let big_endian = match descr.as_bytes().first()? {
        b'>' => true,
        b'<' | b'|' => false,
        _ => cfg!(target_endian = "big"),
    };
    let (letter, size) = descr.trim_start_matches(['<', '>', '|', '=']).split_at_checked(1)?;
    Element::from_numpy(letter.as_bytes()[0], size.parse().ok()?, big_endian)
}

fn corrupt_archive(error: zip::result::ZipError) -> Error {
    fault!(Malformed, "the .npz archive is truncated or corrupt ({error})")
}

/// Whether a zip archive is Excel's or OpenDocument's.
pub(crate) fn is_workbook(bytes: &[u8]) -> bool {
    let parts = ["xl/workbook.xml", "xl/workbook.bin", "content.xml"];
    ZipArchive::new(Cursor::new(bytes))
        .is_ok_and(|own| parts.iter().any(|name| own.index_for_name(name).is_some()))
}

pub(crate) fn read_npz(bytes: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let mut archive = ZipArchive::new(Cursor::new(bytes.clone())).map_err(corrupt_archive)?;
    let mut variables = Vec::new();
    for index in 0..archive.len() {
        let own_archive = archive.clone();
        let mut member = archive.by_index(index).map_err(corrupt_archive)?;
        let name = member.name().map_err(corrupt_archive)?.into_owned();
        let Some(name) = name.strip_suffix(".npy") else { continue };
        let contents = match Header::read(&mut member) {
            Ok(Header { shape, logical, .. }) => {
                let load = move || read_member(bytes, own_archive, index, options.inflate_limit);
                Contents::numeric(shape, logical, load)
            }
            Err(error) if error.kind() == ErrorKind::Unsupported => Contents::Other("not numeric"),
            Err(error) => return Err(error),
        };
        variables.push(Variable { name: name.into(), contents });
    }
    if variables.is_empty() {
        return Err(fault!(Unsupported, "this zip archive holds no .npy arrays: unpack it first"));
    }
    variables::choose(variables, options)
}

fn read_member(
    bytes: &Bytes,
    mut archive: ZipArchive<Cursor<Bytes>>,
    index: usize,
    limit: u64,
) -> Result<Array> {
    let mut member = archive.by_index(index).map_err(corrupt_archive)?;
    let address = |position: u64| usize::try_from(position).unwrap_or(usize::MAX);
    let start = member.data_start().map_or(usize::MAX, address);
    let stored = bytes.part(start, address(member.compressed_size()))?;
    if member.compression() == CompressionMethod::Stored {
        // Reading it through verifies the checksum, after which the mapped bytes serve.
        std::io::copy(&mut member, &mut std::io::sink()).map_err(corrupt_stream)?;
        return read_npy(&stored);
    }
    let claimed = member.size();
    read_npy(&Bytes::inflate(member, stored.len(), claimed, limit)?)
}
