//! MATLAB's MAT-files.

mod hdf5;
mod level5;

use super::signature::{MATLAB_HEADER_LENGTH, matlab_version};
use super::variables;
use crate::array::bytes::Bytes;
use crate::error::{Result, fault};
use crate::{Dataset, ReadOptions};

pub(crate) fn read(bytes: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let variables = match matlab_version(bytes) {
        Some((1, big_endian)) => {
            level5::list(&bytes.after(MATLAB_HEADER_LENGTH)?, big_endian, options.inflate_limit)?
        }
        Some(_) => hdf5::list(bytes, options.inflate_limit)?,
        None if bytes.starts_with(b"MATLAB") => {
            return Err(fault!(Malformed, "the MAT-file's header is truncated or corrupt"));
        }
        None => {
            return Err(fault!(
                Unsupported,
                "not a MAT-file of version 5 to 7.3: save it again with `save -v7`"
            ));
        }
    };
    variables::choose(variables, options)
}
