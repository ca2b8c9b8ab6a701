//! Telling a file's format by its first bytes.

use std::path::Path;

use crate::error::{Error, fault};

pub(crate) const NUMPY: &[u8] = b"\x93NUMPY";
const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";
pub(crate) const MATLAB_HEADER_LENGTH: usize = 128;

/// How much of a file shows its format.
pub(crate) const HEAD_BYTES: usize = 1 << 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signature {
    Npy,
    Zip,
    Matlab,
    Hdf5,
    NetCdf,
    Tiff,
    Parquet,
    /// Microsoft's compound file, which holds an .xls workbook.
    Compound,
    Gzip,
    /// A format that is not read: its name, and what converts it.
    Foreign(&'static str, &'static str),
}

const GDAL: &str = "convert it with `gdal_translate FILE out.tif`";
const UNPACK: &str = "unpack it first";

/// Each one's bytes, from its offset on. None can start a text table.
const SIGNATURES: &[(usize, &[u8], Signature)] = {
    use Signature::{Compound, Foreign, Gzip, NetCdf, Npy, Parquet, Tiff, Zip};
    const R: Signature = Foreign("R data", "save it with R's `write.csv`");
    const PICKLE: Signature = Foreign("a Python pickle", "save its array with `numpy.save`");
    &[
        (0, NUMPY, Npy),
        (0, b"PK\x03\x04", Zip),
        (0, b"CDF\x01", NetCdf),
        (0, b"CDF\x02", NetCdf),
        (0, b"CDF\x05", NetCdf),
        (0, b"II*\0", Tiff),
        (0, b"MM\0*", Tiff),
        (0, b"II+\0", Tiff),
        (0, b"MM\0+", Tiff),
        (0, b"PAR1\x15", Parquet),
        (0, b"\xd0\xcf\x11\xe0", Compound),
        (0, b"\x1f\x8b\x08", Gzip),
        (0, b"\x89PNG", Foreign("a PNG picture", GDAL)),
        (0, b"\xff\xd8\xff", Foreign("a JPEG picture", GDAL)),
        (4, b"jP  \r\n", Foreign("JPEG 2000", GDAL)),
        (0, b"\xff\x4f\xff\x51", Foreign("JPEG 2000", GDAL)),
        (0, b"\x0e\x03\x13\x01", Foreign("HDF4", GDAL)),
        (0, b"GRIB\0", Foreign("GRIB", GDAL)),
        (0, b"NITF0", Foreign("NITF", GDAL)),
        (0, b"EHFA_HEADER_TAG", Foreign("an ERDAS Imagine raster", GDAL)),
        (0, b"SIMPLE  =", Foreign("FITS", GDAL)),
        (
            0,
            b"ARROW1\0",
            Foreign("Arrow or Feather", "save it with `pandas.read_feather(FILE).to_parquet(OUT)`"),
        ),
        (
            0,
            b"SQLite format 3",
            Foreign("an SQLite database", "export a table with `sqlite3 -header -csv`"),
        ),
        (
            0,
            b"<stata_dta>",
            Foreign("a Stata data set", "save it with `pandas.read_stata(FILE).to_csv(OUT)`"),
        ),
        (
            0,
            b"$FL2@(#)",
            Foreign("an SPSS data set", "save it with `pandas.read_spss(FILE).to_csv(OUT)`"),
        ),
        (
            12,
            b"\xc2\xea\x81\x60",
            Foreign("a SAS data set", "save it with `pandas.read_sas(FILE).to_csv(OUT)`"),
        ),
        (0, b"RDX3\nX\n", R),
        (0, b"RDX2\nX\n", R),
        (0, b"X\n\0\0\0", R),
        (0, b"\x80\x04\x95", PICKLE),
        (0, b"\x80\x05\x95", PICKLE),
        (
            8,
            b"WAVEfmt",
            Foreign(
                "WAV audio",
                "read it with `scipy.io.wavfile`, and save that with `numpy.save`",
            ),
        ),
        (
            0,
            b"\xffBIOSEMI",
            Foreign(
                "a BDF recording",
                "read it with `mne.io.read_raw`, and save that with `numpy.save`",
            ),
        ),
        (0, b"%PDF-", Foreign("a PDF document", "export its table as CSV")),
        (4, b"1AY&SY", Foreign("compressed with bzip2", UNPACK)),
        (0, b"\xfd7zXZ\0", Foreign("compressed with xz", UNPACK)),
        (0, b"\x28\xb5\x2f\xfd", Foreign("compressed with Zstandard", UNPACK)),
        (0, b"7z\xbc\xaf\x27\x1c", Foreign("a 7-Zip archive", UNPACK)),
        (0, b"Rar!\x1a\x07", Foreign("a RAR archive", UNPACK)),
        (257, b"ustar\0", Foreign("a tar archive", UNPACK)),
        (257, b"ustar  \0", Foreign("a tar archive", UNPACK)),
    ]
};

impl Signature {
    pub fn of(head: &[u8]) -> Option<Self> {
        let has =
            |offset: usize, bytes| head.get(offset..).is_some_and(|own| own.starts_with(bytes));
        let listed = SIGNATURES.iter().find(|(offset, bytes, _)| has(*offset, bytes));
        listed.map(|own| own.2).or_else(|| {
            // HDF5 may follow a block of other bytes, as it does in a MAT-file.
            let is_hdf5 = [0, 512, 1024, 2048, 4096].into_iter().any(|offset| has(offset, HDF5));
            matlab_version(head).map(|_| Self::Matlab).or(is_hdf5.then_some(Self::Hdf5))
        })
    }

    /// What a file's name promises, for one that has lost its first bytes or has none to show.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "npy" => Self::Npy,
            "npz" => Self::Zip,
            "mat" => Self::Matlab,
            "h5" | "hdf5" | "he5" | "nc" | "nc4" => Self::Hdf5,
            "tif" | "tiff" => Self::Tiff,
            "parquet" => Self::Parquet,
            "edf" => Self::Foreign(
                "an EDF recording",
                "read it with `mne.io.read_raw`, and save that with `numpy.save`",
            ),
            _ => return None,
        })
    }
}

/// The version and the byte-order mark that end a MAT-file's header.
pub(crate) fn matlab_version(bytes: &[u8]) -> Option<(u8, bool)> {
    match *bytes.get(MATLAB_HEADER_LENGTH - 4..MATLAB_HEADER_LENGTH)? {
        [0, version @ (1 | 2), b'I', b'M'] => Some((version, false)),
        [version @ (1 | 2), 0, b'M', b'I'] => Some((version, true)),
        _ => None,
    }
}

pub(crate) fn not_read(name: &str, advice: &str) -> Error {
    fault!(Unsupported, "this is {name}, which is not read: {advice}")
}

#[cfg(not(all(
    feature = "geotiff",
    feature = "netcdf",
    feature = "parquet",
    feature = "workbooks"
)))]
pub(crate) fn lacks_feature(signature: Signature) -> Error {
    let feature = match signature {
        Signature::Tiff => "geotiff",
        Signature::NetCdf => "netcdf",
        Signature::Parquet => "parquet",
        _ => "workbooks",
    };
    fault!(Unsupported, "this format needs the feature {feature:?} of mest-io")
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
