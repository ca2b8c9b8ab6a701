//! netCDF's classic formats, whose values are read in place.

use netcdf_reader::classic::data::compute_record_stride;
use netcdf_reader::classic::header::{ClassicHeader, parse_header};
use netcdf_reader::{NcAttrValue, NcFormat, NcType, NcVariable};

use super::hdf5::conventions::{Attributes, Dimension, arranged};
use super::variables::{self, Contents, Variable};
use crate::array::bytes::Bytes;
use crate::array::strided::Strided;
use crate::error::{Error, Result, fault};
use crate::view::element::Element;
use crate::{Array, Dataset, ReadOptions};

fn corrupt(error: impl std::fmt::Display) -> Error {
    fault!(Malformed, "the netCDF file is truncated or corrupt: {error}")
}

struct Listing<'a> {
    file: &'a Bytes,
    header: ClassicHeader,
    options: &'a ReadOptions,
}

pub(crate) fn read(file: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let format = match file[3] {
        1 => NcFormat::Classic,
        2 => NcFormat::Offset64,
        _ => NcFormat::Cdf5,
    };
    let listing = &Listing { file, header: parse_header(file, format).map_err(corrupt)?, options };
    let variables = listing.header.variables.iter().map(|own| {
        let contents = match element_of(own) {
            Some(_) => Contents::Numeric {
                shape: shape_of(own),
                logical: false,
                load: Box::new(|| listing.load(own)),
            },
            None => Contents::Other("text"),
        };
        Variable { name: own.name.clone(), contents }
    });
    variables::choose(variables.collect(), options)
}

fn address(value: u64) -> usize {
    usize::try_from(value).unwrap_or(usize::MAX)
}

fn shape_of(variable: &NcVariable) -> Vec<usize> {
    variable.shape().into_iter().map(address).collect()
}

fn element_of(variable: &NcVariable) -> Option<Element> {
    let letter = match variable.dtype {
        NcType::Byte | NcType::Short | NcType::Int | NcType::Int64 => b'i',
        NcType::UByte | NcType::UShort | NcType::UInt | NcType::UInt64 => b'u',
        NcType::Float | NcType::Double => b'f',
        _ => return None,
    };
    Element::from_numpy(letter, variable.dtype.size().ok()?, true)
}

fn attributes_of(variable: &NcVariable) -> Attributes {
    let mut attributes = Attributes::default();
    for own in &variable.attributes {
        if let NcAttrValue::Chars(text) = &own.value {
            attributes.texts.insert(own.name.clone(), text.clone());
        }
        attributes.numbers.extend(own.value.as_f64_vec().map(|values| (own.name.clone(), values)));
    }
    attributes
}

impl Listing<'_> {
    fn named(&self, name: &str) -> Option<&NcVariable> {
        self.header.variables.iter().find(|own| own.name == name)
    }

    fn array(&self, variable: &NcVariable) -> Result<Array> {
        let (attributes, shape) = (attributes_of(variable), shape_of(variable));
        let element =
            attributes.element(element_of(variable).ok_or_else(|| corrupt("it holds text"))?);
        let bytes = self.file.after(address(variable.data_offset))?;
        attributes.decode(if variable.is_record_var {
            let stride = compute_record_stride(&self.header.variables).map_err(corrupt)?;
            Strided::in_records(&bytes, element, &shape, address(stride))?
        } else {
            Strided::dense(&bytes, element, &shape)?
        })
    }

    fn load(&self, variable: &NcVariable) -> Result<Dataset> {
        let dimensions = variable.dimensions.iter().map(|own| {
            let scale = self.named(&own.name);
            Dimension::new(
                &own.name,
                scale.map(attributes_of).as_ref(),
                scale.and_then(|own| self.array(own).ok()),
            )
        });
        let mapping =
            attributes_of(variable).texts.get("grid_mapping").and_then(|name| self.named(name));
        let system = mapping.and_then(|own| attributes_of(own).coordinate_system());
        arranged(self.array(variable)?, &Vec::from_iter(dimensions), system, self.options)
    }
}
