//! The arrays of an HDF5 file, which netCDF-4 and MATLAB's version 7.3 are too.

use std::io::Cursor;

use hdf5_pure::{DType, Dataset, Datatype, DatatypeByteOrder, File, Group, Layout, ReadSeekSource};

use crate::array::bytes::{Bytes, MAX_DEFLATE_RATIO, check_limit};
use crate::array::spool::Spool;
use crate::array::strided::byte_size;
use crate::error::{Error, Result, fault};
use crate::format::signature::not_read;
use crate::format::variables::check_nesting;
use crate::view::element::{Element, NumberType};

/// About so many bytes of a compressed array are inflated at a time.
const STRIP_BYTES: u64 = 8 << 20;

pub(crate) fn corrupt(error: impl std::fmt::Display) -> Error {
    const REPACK: &str = "convert it with `h5repack --low=0 --high=2 -f GZIP=1 FILE out.h5`";
    match error.to_string() {
        cause if cause.contains("unsupported filter") || cause.contains("layout version: 5") => {
            not_read(
                &format!("HDF5 with a filter or a layout that is new to mest ({cause})"),
                REPACK,
            )
        }
        cause => fault!(Malformed, "the HDF5 data is truncated or corrupt: {cause}"),
    }
}

pub(crate) enum Member {
    Dataset(Dataset),
    /// A group that was not entered.
    Group,
}

/// Each member with the names of its groups and its own, in those groups that it `enters`.
pub(crate) fn members(
    bytes: &Bytes,
    enters: impl Fn(&Group) -> bool,
) -> Result<Vec<(Vec<String>, Member)>> {
    let source = ReadSeekSource::new(Cursor::new(bytes.clone())).map_err(corrupt)?;
    let file = File::from_source(source).map_err(corrupt)?;
    let (mut found, mut waiting, mut groups) = (Vec::new(), vec![(Vec::new(), file.root())], 0);
    while let Some((path, group)) = waiting.pop() {
        groups += 1;
        check_nesting(path.len(), found.len() + waiting.len() + groups)?;
        let within = |name: String| [&path[..], &[name]].concat();
        let datasets = group.iter_datasets().map_err(corrupt)?;
        found.extend(datasets.map(|(name, own)| (within(name), Member::Dataset(own))));
        // Groups such as "#refs#" hold the contents of MATLAB's cells and objects.
        for (name, group) in
            group.iter_groups().map_err(corrupt)?.filter(|own| !own.0.starts_with('#'))
        {
            if enters(&group) {
                waiting.push((within(name), group));
            } else {
                found.push((within(name), Member::Group));
            }
        }
    }
    Ok(found)
}

pub(crate) fn shape_of(dataset: &Dataset) -> Result<Vec<usize>> {
    dataset
        .shape()
        .map_err(corrupt)?
        .into_iter()
        .map(|n| usize::try_from(n).map_err(corrupt))
        .collect()
}

/// A dataset's values in C order: in place in the `file` if they lie in one run.
pub(crate) fn values(
    file: &Bytes,
    dataset: &Dataset,
    element: Element,
    limit: u64,
) -> Result<Bytes> {
    let shape = shape_of(dataset)?;
    let size = byte_size(&shape, element.size())?;
    let chunk = match dataset.layout().map_err(corrupt)? {
        Layout::Contiguous { address: Some(address), .. } => {
            return file.part(usize::try_from(address).map_err(corrupt)?, size);
        }
        Layout::Chunked { chunk_shape, .. } => chunk_shape,
        Layout::Compact { .. } => Vec::new(),
        _ => return Err(fault!(Unsupported, "the variable's values are not in this file")),
    };
    let chunk_size = chunk.iter().fold(element.size() as u64, |size, &n| size.saturating_mul(n));
    if chunk_size / MAX_DEFLATE_RATIO > file.len() as u64 {
        return Err(corrupt(format_args!("{} bytes cannot hold {chunk_size}", file.len())));
    }
    check_limit(chunk_size, limit)?;
    // The library takes the memory that a stored chunk claims before it looks at the file.
    let stored = if chunk.is_empty() { Vec::new() } else { dataset.chunks().map_err(corrupt)? };
    if stored.iter().any(|own| own.address.saturating_add(own.storage_size) > file.len() as u64) {
        return Err(corrupt("a chunk ends past the end of the file"));
    }
    let (mut spool, rows) =
        (Spool::new(size, limit)?, shape.first().map_or(1, |&rows| rows as u64));
    let height = chunk.first().map_or(rows, |&height| height).max(1);
    let strip =
        height * (STRIP_BYTES / (size as u64 / rows.max(1)).saturating_mul(height).max(1)).max(1);
    for first in (0..rows).step_by(strip as usize) {
        spool.append(&dataset.read_raw_rows(first, strip).map_err(corrupt)?)?;
    }
    spool.finish()
}

/// The type of a dataset's values, if they are numbers, and whether they are only true or false.
pub(crate) fn element_of(dataset: &Dataset) -> Result<Option<(Element, bool)>> {
    Ok(match (dataset.datatype().map_err(corrupt)?, dataset.dtype().map_err(corrupt)?) {
        (Datatype::Compound { size, members }, DType::Compound(fields)) => match &members[..] {
            [real, imaginary]
                if is_pair(&real.name, &imaginary.name) && real.datatype == imaginary.datatype =>
            {
                real_element(&real.datatype, &fields[0].1)
                    .map(|part| (Element { complex: true, ..part }, false))
                    .filter(|(element, _)| element.size() == size as usize)
                    .filter(|_| imaginary.byte_offset == u64::from(size / 2))
            }
            _ => None,
        },
        (Datatype::Enumeration { size: 1, .. }, DType::Enum(names))
            if names == ["FALSE", "TRUE"] =>
        {
            Element::from_numpy(b'b', 1, false).map(|element| (element, true))
        }
        (datatype, dtype) => real_element(&datatype, &dtype).map(|element| (element, false)),
    })
}

/// h5py writes r and i, and MATLAB real and imag.
fn is_pair(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(str::to_lowercase);
    ("real".starts_with(&first) && "imaginary".starts_with(&second))
        || (first == "i" && second == "q")
}

fn real_element(datatype: &Datatype, dtype: &DType) -> Option<Element> {
    let order = match datatype {
        Datatype::FixedPoint(integer) => integer.byte_order(),
        Datatype::FloatingPoint(float) => float.byte_order(),
        _ => return None,
    };
    let letter = match dtype {
        DType::F32 | DType::F64 => b'f',
        _ if is_half(datatype) => b'f',
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => b'i',
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => b'u',
        _ => return None,
    };
    let number = NumberType::from_code(letter, datatype.type_size() as usize)?;
    Some(Element { number, big_endian: order == DatatypeByteOrder::BigEndian, complex: false })
}

/// As opposed to bfloat16.
fn is_half(datatype: &Datatype) -> bool {
    matches!(datatype, Datatype::FloatingPoint(float) if float.size().get() == 2 && float.layout().exponent_bias() == 15)
}
