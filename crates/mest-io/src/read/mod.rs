//! Finding a file's format, and its reader.

mod arrange;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use self::arrange::arrange;
use crate::array::bytes::{Bytes, corrupt_stream};
use crate::error::{ErrorKind, Remedy, Result, fault, guarded};
use crate::format::signature::{HEAD_BYTES, Signature, extension, not_read};
use crate::format::{self, envi, hdf5, iq, matlab, numpy};
use crate::{Dataset, ReadOptions, table};

/// Reads a file of any supported format.
///
/// Uncompressed binary data is memory-mapped, so the file must not change while the array lives.
pub fn read(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset> {
    let path = path.as_ref();
    let mut dataset = read_file(path, options).map_err(|error| error.in_file(path))?;
    dataset.sources.push(path.into());
    Ok(dataset)
}

/// Reads any format that is one file, or bare samples, from memory.
pub fn read_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Dataset> {
    read_contents(&Bytes::new(bytes), None, options)
}

/// The same from a stream, such as standard input, of up to [`ReadOptions::inflate_limit`] bytes.
pub fn read_stream(stream: impl Read, options: &ReadOptions) -> Result<Dataset> {
    read_contents(&Bytes::take(stream, options.inflate_limit)?, None, options)
}

/// Joins images as the bands of one, or series as its channels. A matrix is an image of one band.
///
/// Each of the `parts` comes with a name for its bands, and is best read [`ReadOptions::unselected`].
/// The `options` then select among all bands.
pub fn stack(parts: Vec<(String, Dataset)>, options: &ReadOptions) -> Result<Dataset> {
    arrange(crate::stack::stack(parts)?, &ReadOptions { variable_axis: None, ..options.clone() })
}

fn read_file(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let (mut file, mut head) = (File::open(path)?, Vec::new());
    if !file.metadata()?.is_file() {
        return read_contents(&Bytes::take(file, options.inflate_limit)?, Some(path), options);
    }
    file.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let extension = extension(path);
    let dataset = match extension.as_str() {
        _ if options.raw.is_some() || iq::type_of_extension(&extension).is_some() => {
            return read_contents(&Bytes::map(&file)?, Some(path), options);
        }
        "hdr" => match envi::find_data(path)? {
            data if envi::is_bare(&data) => envi::read(path, &data, options)?,
            data => return read(data, options),
        },
        "sigmf-meta" | "sigmf-data" => iq::read_recording(path, options)?,
        "sigmf" => iq::read_archive(&Bytes::map(&file)?, options)?,
        _ => match envi::find_header(path) {
            Some(header) => envi::read(&header, path, options)?,
            None if Signature::of(&head).is_none() && table::is_text(&head) => {
                // People edit text while a job runs, which would take a map's pages away.
                file.rewind()?;
                return read_contents(&Bytes::copy(&file)?, Some(path), options);
            }
            None => return read_contents(&Bytes::map(&file)?, Some(path), options),
        },
    };
    refuse_variable(options)?;
    arrange(dataset, options)
}

fn read_contents(bytes: &Bytes, path: Option<&Path>, options: &ReadOptions) -> Result<Dataset> {
    if bytes.is_empty() {
        return Err(fault!(Malformed, "the file is empty"));
    }
    let (extension, own) = (path.map(extension).unwrap_or_default(), Signature::of(bytes));
    // Samples may start with any three bytes.
    let is_bare = matches!(own, None | Some(Signature::Gzip | Signature::Foreign(..)));
    if let Some(name) =
        options.raw.as_deref().or(iq::type_of_extension(&extension).filter(|_| is_bare))
    {
        refuse_variable(options)?;
        return arrange(iq::read_raw(bytes, name, options.channels)?, options);
    }
    if options.channels != 1 && own != Some(Signature::Gzip) {
        return Err(
            fault!(Options, "only bare samples take a number of channels").with_remedy(Remedy::Raw)
        );
    }
    let promised = Signature::of_extension(&extension).filter(|_| !table::is_text(bytes));
    let Some(signature) = own.or(promised) else {
        refuse_variable(options)?;
        return read_table(options, |options| table::read(bytes, options));
    };
    if matches!(signature, Signature::Npy | Signature::Tiff | Signature::Parquet) {
        refuse_variable(options)?;
    }
    let dataset = match signature {
        Signature::Npy => Dataset::new(numpy::read_npy(bytes)?),
        Signature::Zip if !numpy::is_workbook(bytes) => numpy::read_npz(bytes, options)?,
        Signature::Matlab => guarded("MATLAB", || matlab::read(bytes, options))?,
        Signature::Hdf5 => guarded("HDF5", || hdf5::read(bytes, options))?,
        Signature::Gzip => return read_gzip(bytes, path, options),
        Signature::Foreign(name, advice) => return Err(not_read(name, advice)),
        #[cfg(feature = "netcdf")]
        Signature::NetCdf => guarded("netCDF", || format::netcdf::read(bytes, options))?,
        #[cfg(feature = "geotiff")]
        Signature::Tiff => guarded("TIFF", || format::geotiff::read(bytes, path, options))?,
        #[cfg(feature = "parquet")]
        Signature::Parquet => {
            return read_table(options, |own| {
                guarded("Parquet", || format::parquet::read(bytes, own))
            });
        }
        #[cfg(feature = "workbooks")]
        Signature::Zip | Signature::Compound => {
            return read_table(options, |own| {
                guarded("workbook's", || format::workbook::read(bytes, own))
            });
        }
        #[cfg(not(all(
            feature = "geotiff",
            feature = "netcdf",
            feature = "parquet",
            feature = "workbooks"
        )))]
        other => return Err(format::signature::lacks_feature(other)),
    };
    arrange(dataset, options)
}

fn read_gzip(bytes: &Bytes, path: Option<&Path>, options: &ReadOptions) -> Result<Dataset> {
    let inflated = Bytes::take(MultiGzDecoder::new(&bytes[..]), options.inflate_limit);
    let inflated = inflated.map_err(|error| match error.kind() {
        ErrorKind::Io(_) => corrupt_stream(error),
        _ => error,
    })?;
    if Signature::of(&inflated) == Some(Signature::Gzip) {
        return Err(not_read("compressed twice", "unpack it first"));
    }
    read_contents(&inflated, path.map(|own| own.with_extension("")).as_deref(), options)
}

fn read_table(
    options: &ReadOptions,
    read: impl FnOnce(&ReadOptions) -> Result<Dataset>,
) -> Result<Dataset> {
    let unselected = ReadOptions { block: options.block, ..options.unselected() };
    if options.variable_axis == Some(0) {
        arrange(read(&unselected)?, options)
    } else {
        // A table selects while it parses, since its other columns need not hold numbers.
        arrange(read(options)?, &unselected)
    }
}

fn refuse_variable(options: &ReadOptions) -> Result<()> {
    match &options.variable {
        Some(name) => {
            Err(fault!(Options, "there is no variable {name:?}: this format holds no named arrays"))
        }
        None => Ok(()),
    }
}
