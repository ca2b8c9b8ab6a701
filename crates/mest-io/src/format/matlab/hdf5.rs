//! Version 7.3 MAT-files: HDF5, with the axes reversed and structures as groups.

use hdf5_pure::{Dataset, Group};

use crate::array::bytes::Bytes;
use crate::array::strided::Strided;
use crate::error::Result;
use crate::format::hdf5::arrays::{Member, corrupt, element_of, members, shape_of, values};
use crate::format::variables::{Contents, Variable};

pub(super) fn list(bytes: &Bytes, limit: u64) -> Result<Vec<Variable<'_>>> {
    let is_structure =
        |group: &Group| !group.attrs().is_ok_and(|own| own.contains_key("MATLAB_sparse"));
    let variable = |(path, member): (Vec<String>, Member)| {
        let contents = match member {
            Member::Dataset(dataset) => describe(bytes, dataset, limit)?,
            Member::Group => Contents::Other("sparse"),
        };
        Ok(Variable { name: path.join("."), contents })
    };
    members(bytes, is_structure)?.into_iter().map(variable).collect()
}

fn describe(file: &Bytes, dataset: Dataset, limit: u64) -> Result<Contents<'_>> {
    let attributes = dataset.attrs().map_err(corrupt)?;
    let class = attributes.get("MATLAB_class").and_then(|class| class.as_str());
    let element = match (class, element_of(&dataset)?) {
        (Some("char"), _) => return Ok(Contents::Other("text")),
        (Some("cell"), _) => return Ok(Contents::Other("a cell array")),
        _ if attributes.contains_key("MATLAB_empty") => return Ok(Contents::Other("empty")),
        (_, Some((element, _))) if !attributes.contains_key("MATLAB_object_decode") => element,
        _ => return Ok(Contents::Other("an object")),
    };
    let shape = Vec::from_iter(shape_of(&dataset)?.into_iter().rev());
    Ok(Contents::numeric(shape.clone(), class == Some("logical"), move || {
        Ok(Strided::fortran(&values(file, &dataset, element, limit)?, element, &shape)?.into())
    }))
}
