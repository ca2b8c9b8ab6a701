//! MATLAB's MAT-files.

mod hdf5;
mod level5;

use super::variables;
use crate::array::bytes::Bytes;
use crate::error::{Result, fault};
use crate::{Dataset, ReadOptions};

const HEADER_LENGTH: usize = 128;

/// The version and the byte-order mark that end the header.
fn version(bytes: &[u8]) -> Option<(u8, bool)> {
    match *bytes.get(HEADER_LENGTH - 4..HEADER_LENGTH)? {
        [0, version @ (1 | 2), b'I', b'M'] => Some((version, false)),
        [version @ (1 | 2), 0, b'M', b'I'] => Some((version, true)),
        _ => None,
    }
}

pub(crate) fn has_header(bytes: &[u8]) -> bool {
    version(bytes).is_some()
}

pub(crate) fn read(bytes: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let variables = match version(bytes) {
        Some((1, big_endian)) => {
            level5::list(&bytes.after(HEADER_LENGTH)?, big_endian, options.inflate_limit)?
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
