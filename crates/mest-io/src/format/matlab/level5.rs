//! Level 5 MAT-files, which MATLAB writes as versions 5, 6 and 7: a stream of tagged elements.

use std::io::Read;

use flate2::bufread::ZlibDecoder;

use crate::Array;
use crate::array::bytes::{Bytes, corrupt_stream};
use crate::array::strided::{MAX_AXES, Strided, byte_size};
use crate::error::{Error, Result, fault};
use crate::format::variables::{Contents, Variable, check_nesting};
use crate::view::element::{Element, NumberType};

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const TAG_LENGTH: usize = 8;

const STRUCTURE_CLASS: u32 = 2;
const NUMERIC_CLASSES: std::ops::RangeInclusive<u32> = 6..=15;
const OPAQUE_CLASS: u32 = 17;
const LOGICAL_FLAG: u32 = 1 << 9;
const COMPLEX_FLAG: u32 = 1 << 11;

/// Enough for a matrix's flags, shape and name.
const PREVIEW_LENGTH: u64 = 4096;

fn corrupt(what: &str) -> Error {
    fault!(Malformed, "the MAT-file is truncated or corrupt: {what}")
}

/// The elements that remain in a file or in a matrix.
#[derive(Clone)]
struct Elements {
    rest: Bytes,
    big_endian: bool,
}

/// The start of a matrix, and the elements that follow it.
struct Matrix {
    flags: u32,
    shape: Vec<usize>,
    name: String,
    body: Elements,
}

impl Elements {
    fn over(&self, rest: Bytes) -> Self {
        Self { rest, big_endian: self.big_endian }
    }

    fn word(&self, bytes: &[u8], index: usize) -> Result<u32> {
        let word = *bytes.as_chunks().0.get(index).ok_or_else(|| corrupt("an element is cut"))?;
        Ok(if self.big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) })
    }

    /// The next element's type and data.
    fn next(&mut self) -> Result<(u32, Bytes)> {
        let first = self.word(&self.rest, 0)?;
        // Up to four bytes of data share the tag, whose first word then holds their number too.
        let (kind, start, length) = match first >> 16 {
            0 => (first, TAG_LENGTH, self.word(&self.rest, 1)? as usize),
            length @ 1..=4 => (first & 0xffff, 4, length as usize),
            _ => return Err(corrupt("an element has no valid tag")),
        };
        let data = self.rest.part(start, length)?;
        let padding = if kind == COMPRESSED { 1 } else { TAG_LENGTH };
        let end = (start + length).next_multiple_of(padding);
        self.rest = self.rest.after(end.min(self.rest.len()))?;
        Ok((kind, data))
    }

    fn into_matrix(mut self) -> Result<Matrix> {
        let (_, flags) = self.next()?;
        let flags = self.word(&flags, 0)?;
        let mut shape = Vec::new();
        if flags & 0xff != OPAQUE_CLASS {
            let (_, lengths) = self.next()?;
            if !(2..=MAX_AXES).contains(&(lengths.len() / 4)) {
                return Err(corrupt("a matrix has no valid shape"));
            }
            for axis in 0..lengths.len() / 4 {
                shape.push(self.word(&lengths, axis)? as usize);
            }
        }
        let (_, name) = self.next()?;
        Ok(Matrix { flags, shape, name: parse_name(&name), body: self })
    }

    /// The matrix in a compressed element, with only the start of its body, and its full size.
    fn preview(&self, packed: &[u8]) -> Result<(Matrix, u64)> {
        let mut start = Vec::new();
        let mut stream = ZlibDecoder::new(packed).take(PREVIEW_LENGTH);
        stream.read_to_end(&mut start).map_err(corrupt_stream)?;
        if self.word(&start, 0)? != MATRIX {
            return Err(corrupt("a compressed element holds no matrix"));
        }
        let size = u64::from(self.word(&start, 1)?) + TAG_LENGTH as u64;
        Ok((self.over(Bytes::new(start).after(TAG_LENGTH)?).into_matrix()?, size))
    }

    fn inflate(&self, packed: &[u8], size: u64, limit: u64) -> Result<Matrix> {
        let bytes = Bytes::inflate(ZlibDecoder::new(packed), packed.len(), size, limit)?;
        self.over(bytes.after(TAG_LENGTH)?).into_matrix()
    }
}

fn parse_name(bytes: &[u8]) -> String {
    let name = bytes.iter().take(2048).take_while(|&&byte| byte != 0);
    name.map(|&byte| char::from(byte)).collect()
}

impl Matrix {
    fn is_single_structure(&self) -> bool {
        self.flags & 0xff == STRUCTURE_CLASS && self.shape.iter().all(|&length| length == 1)
    }

    fn describe(&self, load: impl FnOnce() -> Result<Array> + 'static) -> Contents<'static> {
        Contents::Other(match self.flags & 0xff {
            class if NUMERIC_CLASSES.contains(&class) => {
                let (shape, logical) = (self.shape.clone(), self.flags & LOGICAL_FLAG != 0);
                return Contents::numeric(shape, logical, load);
            }
            1 => "a cell array",
            STRUCTURE_CLASS => "an array of structures",
            4 => "text",
            5 => "sparse",
            _ => "an object",
        })
    }

    fn into_array(mut self) -> Result<Array> {
        let real = self.next_part()?;
        Ok(if self.flags & COMPLEX_FLAG == 0 {
            real.into()
        } else {
            real.with_imaginary(self.next_part()?).into()
        })
    }

    /// Each part is stored in the smallest type that holds it, whatever the matrix's class.
    fn next_part(&mut self) -> Result<Strided> {
        let (kind, data) = self.body.next()?;
        let number = match kind {
            1 => NumberType::I8,
            2 => NumberType::U8,
            3 => NumberType::I16,
            4 => NumberType::U16,
            5 => NumberType::I32,
            6 => NumberType::U32,
            7 => NumberType::F32,
            9 => NumberType::F64,
            12 => NumberType::I64,
            13 => NumberType::U64,
            _ => return Err(corrupt("a numeric matrix holds no numbers")),
        };
        if byte_size(&self.shape, number.size())? != data.len() {
            return Err(corrupt("a matrix's shape disagrees with its size"));
        }
        let element = Element { number, big_endian: self.body.big_endian, complex: false };
        Strided::fortran(&data, element, &self.shape)
    }
}

pub(super) fn list(bytes: &Bytes, big_endian: bool, limit: u64) -> Result<Vec<Variable<'static>>> {
    let mut file = Elements { rest: bytes.clone(), big_endian };
    let (mut variables, mut budget) = (Vec::new(), limit);
    while !file.rest.is_empty() {
        check_nesting(0, variables.len())?;
        let matrix = match file.next()? {
            (MATRIX, data) => file.over(data),
            (COMPRESSED, packed) => {
                let (matrix, size) = file.preview(&packed)?;
                if !matrix.is_single_structure() {
                    let file = file.clone();
                    let load = move || file.inflate(&packed, size, limit)?.into_array();
                    variables.push(Variable { contents: matrix.describe(load), name: matrix.name });
                    continue;
                }
                // A structure's fields can be listed only by inflating all of it.
                let matrix = file.inflate(&packed, size, budget)?;
                budget -= size;
                add_fields(matrix.name, matrix.body, 1, &mut variables)?;
                continue;
            }
            _ => return Err(corrupt("an element is no variable")),
        };
        add_matrix(None, matrix, 0, &mut variables)?;
    }
    // MATLAB keeps its objects' private data in a matrix without a name.
    variables.retain(|variable| !variable.name.is_empty());
    Ok(variables)
}

fn add_matrix(
    field_name: Option<String>,
    elements: Elements,
    depth: usize,
    variables: &mut Vec<Variable<'static>>,
) -> Result<()> {
    check_nesting(depth, variables.len())?;
    if elements.rest.is_empty() {
        return Ok(());
    }
    let matrix = elements.clone().into_matrix()?;
    let name = field_name.unwrap_or_else(|| matrix.name.clone());
    if matrix.is_single_structure() {
        return add_fields(name, matrix.body, depth + 1, variables);
    }
    let contents = matrix.describe(move || elements.into_matrix()?.into_array());
    variables.push(Variable { name, contents });
    Ok(())
}

fn add_fields(
    structure: String,
    mut body: Elements,
    depth: usize,
    variables: &mut Vec<Variable<'static>>,
) -> Result<()> {
    let ((_, name_length), (_, names)) = (body.next()?, body.next()?);
    for field in names.chunks((body.word(&name_length, 0)? as usize).max(1)) {
        let (_, data) = body.next()?;
        let name = format!("{structure}.{}", parse_name(field));
        add_matrix(Some(name), body.over(data), depth, variables)?;
    }
    Ok(())
}
