//! ENVI rasters: bare values, and a text header beside them.

mod header;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use self::header::Header;
use super::iq;
use super::signature::{HEAD_BYTES, Signature, extension};
use crate::array::bytes::Bytes;
use crate::error::{Result, fault, list};
use crate::{Dataset, ReadOptions, table};

/// What a data file beside `name.hdr` may be called, after `name` itself.
const DATA_EXTENSIONS: [&str; 9] =
    ["img", "dat", "bsq", "bil", "bip", "raw", "bin", "sli", "hyspex"];

/// The extensions of other formats that have no signature.
const OTHER_EXTENSIONS: [&str; 3] = ["csv", "tsv", "txt"];

fn head_of(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    // Whoever reads the file reports its errors.
    let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head));
    head
}

/// Whether a file is of no format that says so itself.
pub(crate) fn is_bare(data: &Path) -> bool {
    let has_own = !matches!(
        Signature::of(&head_of(data)),
        None | Some(Signature::Gzip | Signature::Foreign(..))
    );
    let extension = extension(data);
    !has_own
        && !OTHER_EXTENSIONS.contains(&&extension[..])
        && iq::type_of_extension(&extension).is_none()
}

/// Whether the `data` is exactly as the `header` says.
fn fits(header: &Path, data: &Path) -> bool {
    let check = || -> Result<bool> {
        let header = Header::read(header)?;
        Ok(match header.is_compressed()? {
            true => Signature::of(&head_of(data)) == Some(Signature::Gzip),
            false => header.size()? as u64 == data.metadata()?.len(),
        })
    };
    is_bare(data) && check().unwrap_or(false)
}

/// The header beside bare `data`. Unless their sizes agree, it is not that of text, nor another file's.
pub(crate) fn find_header(data: &Path) -> Option<PathBuf> {
    let added = ["hdr", "HDR"].map(|extension| data.with_added_extension(extension));
    let replaced = ["hdr", "HDR"].map(|extension| data.with_extension(extension));
    let headers = Vec::from_iter(added.into_iter().chain(replaced).filter(|own| own.is_file()));
    let fitting = headers.iter().find(|header| fits(header, data));
    let is_free = |header: &&PathBuf| {
        let head = head_of(data);
        is_bare(data)
            && Signature::of(&head).is_none()
            && !table::is_text(&head)
            && described(header).is_empty()
    };
    fitting.or_else(|| headers.iter().find(is_free)).cloned()
}

fn beside(header: &Path) -> Vec<PathBuf> {
    let with_extension = |extension: &&str| {
        let spellings = [extension.to_string(), extension.to_uppercase()];
        spellings.map(|own| header.with_extension(own)).into_iter().find(|path| path.is_file())
    };
    let stem = Some(header.with_extension("")).filter(|own| own.is_file());
    stem.into_iter().chain(DATA_EXTENSIONS.iter().filter_map(with_extension)).collect()
}

/// The files beside a `header` that are exactly as it says.
pub(crate) fn described(header: &Path) -> Vec<PathBuf> {
    beside(header).into_iter().filter(|data| fits(header, data)).collect()
}

pub(crate) fn find_data(header: &Path) -> Result<PathBuf> {
    let found =
        Some(described(header)).filter(|own| !own.is_empty()).unwrap_or_else(|| beside(header));
    match &found[..] {
        [] => Err(fault!(Options, "no data file lies beside this header: name the data file")),
        [data, others @ ..] if others.is_empty() || *data == header.with_extension("") => {
            Ok(data.clone())
        }
        _ => Err(fault!(
            Ambiguous,
            "this header could describe {}: name the data file",
            list(found.iter().map(|path| path.display().to_string()))
        )),
    }
}

pub(crate) fn read(header_path: &Path, data_path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let header = Header::read(header_path)?;
    let mut dataset = header.describe(Bytes::open(data_path, options.inflate_limit)?, options)?;
    dataset.sources = vec![header_path.into(), data_path.into()];
    Ok(dataset)
}
