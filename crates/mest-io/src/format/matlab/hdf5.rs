//! Version 7.3 MAT-files: HDF5, with the axes reversed and structures as groups.

use std::io::Cursor;

use hdf5_pure::{DType, Dataset, Datatype, DatatypeByteOrder, File, Group, ReadSeekSource};

use crate::Array;
use crate::array::byte_size;
use crate::array::bytes::{Bytes, MAX_DEFLATE_RATIO, check_limit};
use crate::error::{Error, Result, fault};
use crate::format::variables::{Contents, Variable, check_nesting};
use crate::view::element::{Element, NumberType};

fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the MAT-file is truncated or corrupt: {error}")
}

struct Listing {
    variables: Vec<Variable<'static>>,
    groups: usize,
    file_size: u64,
    limit: u64,
}

pub(super) fn list(bytes: &Bytes, limit: u64) -> Result<Vec<Variable<'static>>> {
    let source = ReadSeekSource::new(Cursor::new(bytes.clone())).map_err(corrupt)?;
    let file = File::from_source(source).map_err(corrupt)?;
    let mut listing =
        Listing { variables: Vec::new(), groups: 0, file_size: bytes.len() as u64, limit };
    listing.add_group(&file.root(), "", 0)?;
    Ok(listing.variables)
}

impl Listing {
    fn add_group(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        self.groups += 1;
        check_nesting(depth, self.variables.len() + self.groups)?;
        for (name, dataset) in group.iter_datasets().map_err(corrupt)? {
            let contents = self.describe(dataset)?;
            self.variables.push(Variable { name: format!("{prefix}{name}"), contents });
        }
        // Groups such as "#refs#" hold the contents of cells and objects.
        for (name, group) in group.iter_groups().map_err(corrupt)? {
            if group.attrs().map_err(corrupt)?.contains_key("MATLAB_sparse") {
                let contents = Contents::Other("sparse");
                self.variables.push(Variable { name: format!("{prefix}{name}"), contents });
            } else if !name.starts_with('#') {
                self.add_group(&group, &format!("{prefix}{name}."), depth + 1)?;
            }
        }
        Ok(())
    }

    fn describe(&self, dataset: Dataset) -> Result<Contents<'static>> {
        let attributes = dataset.attrs().map_err(corrupt)?;
        let class = attributes.get("MATLAB_class").and_then(|class| class.as_str());
        let element = match (class, element_of(&dataset)?) {
            (Some("char"), _) => return Ok(Contents::Other("text")),
            (Some("cell"), _) => return Ok(Contents::Other("a cell array")),
            _ if attributes.contains_key("MATLAB_empty") => return Ok(Contents::Other("empty")),
            (_, Some(element)) if !attributes.contains_key("MATLAB_object_decode") => element,
            _ => return Ok(Contents::Other("an object")),
        };
        let stored_shape = dataset.shape().map_err(corrupt)?;
        let lengths = stored_shape.iter().rev().map(|&n| usize::try_from(n).map_err(corrupt));
        let shape = lengths.collect::<Result<Vec<_>>>()?;
        let (file_size, limit, own_shape) = (self.file_size, self.limit, shape.clone());
        let load = move || {
            let chunk = dataset.chunk_shape().map_err(corrupt)?.unwrap_or_default();
            let chunk_size = chunk.iter().fold(element.size() as u64, |s, &n| s.saturating_mul(n));
            let size = chunk_size.max(byte_size(&own_shape, element.size())? as u64);
            if size / MAX_DEFLATE_RATIO > file_size {
                return Err(corrupt(format_args!("{file_size} bytes cannot hold {size}")));
            }
            check_limit(size, limit)?;
            Array::fortran(&Bytes::new(dataset.read_raw().map_err(corrupt)?), element, &own_shape)
        };
        Ok(Contents::Numeric { shape, logical: class == Some("logical"), load: Box::new(load) })
    }
}

fn element_of(dataset: &Dataset) -> Result<Option<Element>> {
    let (datatype, dtype) = (dataset.datatype(), dataset.dtype());
    Ok(match (datatype.map_err(corrupt)?, dtype.map_err(corrupt)?) {
        (Datatype::Compound { size, members }, DType::Compound(fields)) => match &members[..] {
            [real, imaginary] if real.name == "real" && real.datatype == imaginary.datatype => {
                real_element(&real.datatype, &fields[0].1)
                    .map(|part| Element { complex: true, ..part })
                    .filter(|element| element.size() == size as usize)
                    .filter(|_| imaginary.byte_offset == u64::from(size / 2))
            }
            _ => None,
        },
        (datatype, dtype) => real_element(&datatype, &dtype),
    })
}

fn real_element(datatype: &Datatype, dtype: &DType) -> Option<Element> {
    let order = match datatype {
        Datatype::FixedPoint(integer) => integer.byte_order(),
        Datatype::FloatingPoint(float) => float.byte_order(),
        _ => return None,
    };
    let letter = match dtype {
        DType::F32 | DType::F64 => b'f',
        DType::I8 | DType::I16 | DType::I32 | DType::I64 => b'i',
        DType::U8 | DType::U16 | DType::U32 | DType::U64 => b'u',
        _ => return None,
    };
    let number = NumberType::from_code(letter, datatype.type_size() as usize)?;
    Some(Element { number, big_endian: order == DatatypeByteOrder::BigEndian, complex: false })
}
