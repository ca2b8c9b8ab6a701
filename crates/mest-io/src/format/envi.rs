//! ENVI rasters: bare values, and a text header beside them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use flate2::bufread::MultiGzDecoder;

use crate::array::byte_size;
use crate::array::bytes::Bytes;
use crate::error::{Result, fault, list, quote};
use crate::view::element::{Element, NumberType};
use crate::{Array, Dataset, MapInfo, ReadOptions, Wavelengths, table};

const MAX_HEADER: usize = 64 << 20;

/// What a data file beside `name.hdr` may be called, after `name` itself.
const DATA_EXTENSIONS: [&str; 9] =
    ["img", "dat", "bsq", "bil", "bip", "raw", "bin", "sli", "hyspex"];

const MAP_KEYS: [&str; 8] = [
    "map info",
    "projection info",
    "coordinate system string",
    "geo points",
    "rpc info",
    "pixel size",
    "x start",
    "y start",
];

pub(crate) fn find_header(data: &Path) -> Option<PathBuf> {
    let added = ["hdr", "HDR"].map(|extension| data.with_added_extension(extension));
    let replaced = ["hdr", "HDR"].map(|extension| data.with_extension(extension));
    added.into_iter().chain(replaced).find(|header| header.is_file())
}

pub(crate) fn find_data(header: &Path) -> Result<PathBuf> {
    let stem = header.with_extension("");
    if stem.is_file() {
        return Ok(stem);
    }
    let with_extension = |extension: &&str| {
        let spellings = [extension.to_string(), extension.to_uppercase()];
        spellings
            .map(|extension| header.with_extension(extension))
            .into_iter()
            .find(|p| p.is_file())
    };
    let found: Vec<_> = DATA_EXTENSIONS.iter().filter_map(with_extension).collect();
    match &found[..] {
        [data] => Ok(data.clone()),
        [] => Err(fault!(Options, "no data file lies beside this header: name the data file")),
        _ => Err(fault!(
            Ambiguous,
            "this header could describe {}: name the data file",
            list(found.iter().map(|path| path.display().to_string()))
        )),
    }
}

struct Header(HashMap<String, String>);

impl Header {
    fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_HEADER {
            return Err(fault!(TooLarge, "an ENVI header may have up to {MAX_HEADER} bytes"));
        }
        let text = table::decode(bytes);
        let mut lines = text.trim_start().split(['\n', '\r']).filter(|line| !line.is_empty());
        if !lines.next().is_some_and(|line| line.starts_with("ENVI")) {
            return Err(fault!(Malformed, "not an ENVI header: its first line is not \"ENVI\""));
        }
        let mut entries = HashMap::new();
        while let Some(line) = lines.next() {
            let Some((key, value)) = line.split_once('=') else { continue };
            let key = key.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
            let mut value = value.trim().to_owned();
            let mut open = value.starts_with('{') && !value.contains('}') && !key.starts_with(';');
            while open {
                let line = lines.next().ok_or_else(|| {
                    fault!(Malformed, "the braces of {} are never closed", quote(&key))
                })?;
                value.extend([" ", line.trim()]);
                open = !line.contains('}');
            }
            entries.insert(key, value);
        }
        Ok(Self(entries))
    }

    fn list(&self, key: &str) -> Vec<&str> {
        let items = self.0.get(key).map_or("", |value| value.trim_matches(['{', '}', ' ']));
        items.split_terminator(',').map(str::trim).collect()
    }

    fn optional<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        let parse = |value: &&str| {
            value.parse().map_err(|_| fault!(Malformed, "\"{key}\" cannot be {}", quote(value)))
        };
        self.list(key).first().map(parse).transpose()
    }

    fn required<T: FromStr>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| fault!(Malformed, "the header lacks \"{key}\""))
    }

    fn element(&self) -> Result<Element> {
        let code = self.required("data type")?;
        let number = match code {
            1 => NumberType::U8,
            2 => NumberType::I16,
            3 => NumberType::I32,
            4 | 6 => NumberType::F32,
            5 | 9 => NumberType::F64,
            12 => NumberType::U16,
            13 => NumberType::U32,
            14 => NumberType::I64,
            15 => NumberType::U64,
            _ => return Err(fault!(Unsupported, "ENVI has no data type {code}")),
        };
        let big_endian = match if code == 1 { 0 } else { self.required("byte order")? } {
            0 => false,
            1 => true,
            order => return Err(fault!(Malformed, "\"byte order\" cannot be {order}")),
        };
        Ok(Element { number, big_endian, complex: code == 6 || code == 9 })
    }

    /// The shape as stored, and which of its axes holds the bands.
    fn layout(&self) -> Result<(Vec<usize>, usize)> {
        for key in ["major frame offsets", "minor frame offsets"] {
            if self.list(key).iter().any(|&offset| offset != "0") {
                return Err(fault!(Unsupported, "data with \"{key}\" is not read"));
            }
        }
        let (lines, samples) = (self.required("lines")?, self.required("samples")?);
        let bands = self.required("bands")?;
        let file_type = self.optional::<String>("file type")?.unwrap_or_default();
        if bands == 1 && file_type.eq_ignore_ascii_case("ENVI Spectral Library") {
            return Ok((vec![lines, samples], 1));
        }
        let interleave: String =
            if bands == 1 { "bsq".into() } else { self.required("interleave")? };
        match interleave.to_lowercase().as_str() {
            "bsq" => Ok((vec![bands, lines, samples], 0)),
            "bil" => Ok((vec![lines, bands, samples], 1)),
            "bip" => Ok((vec![lines, samples, bands], 2)),
            _ => Err(fault!(Malformed, "\"interleave\" cannot be {}", quote(&interleave))),
        }
    }

    fn bad_bands(&self, bands: usize) -> Result<Vec<usize>> {
        let flags: Option<Vec<f64>> = self.list("bbl").iter().map(|f| f.parse().ok()).collect();
        match flags {
            Some(flags) if flags.is_empty() => Ok(Vec::new()),
            Some(flags) if flags.len() == bands && flags.iter().any(|&flag| flag != 0.0) => {
                Ok((0..bands).filter(|&band| flags[band] == 0.0).collect())
            }
            _ => Err(fault!(
                Malformed,
                "\"bbl\" must mark each of the {bands} bands 0 or 1, and at least one of them 1"
            )),
        }
    }

    /// Wavenumbers become nanometres. Other units than those of length are no wavelengths.
    fn wavelengths(&self, bands: usize) -> Option<Wavelengths> {
        let numbers = |key: &str| {
            let values: Option<Vec<f64>> =
                self.list(key).iter().map(|own| own.parse().ok()).collect();
            values.filter(|values| values.len() == bands && values.iter().all(|&own| own > 0.0))
        };
        let (mut centres, mut widths) = (numbers("wavelength")?, numbers("fwhm"));
        match self.list("wavelength units").concat().to_lowercase().as_str() {
            "index" | "ghz" | "mhz" => return None,
            "wavenumber" => {
                let each = widths.iter_mut().flatten().zip(&centres);
                each.for_each(|(width, centre)| *width *= 1e7 / (centre * centre));
                centres.iter_mut().for_each(|centre| *centre = 1e7 / *centre);
            }
            _ => {}
        }
        Some(Wavelengths { centres, widths })
    }

    fn describe(&self, mut bytes: Bytes, options: &ReadOptions) -> Result<Dataset> {
        let (element, (shape, band_axis)) = (self.element()?, self.layout()?);
        let offset: usize = self.optional("header offset")?.unwrap_or(0);
        let size = byte_size(&shape, element.size())?.saturating_add(offset);
        if self.optional("file compression")? == Some(1) {
            let stream = MultiGzDecoder::new(&bytes[..]);
            bytes = Bytes::inflate(stream, bytes.len(), size as u64, options.inflate_limit)?;
        }
        let mut array = Array::dense(&bytes.after(offset)?, element, &shape)?;
        if let Some(value) = self.optional("data ignore value")? {
            array = array.with_nodata(value);
        }
        let mut dataset = Dataset::new(array.with_last_axis(band_axis));
        if bytes.len() > size {
            let extra = bytes.len() - size;
            dataset.notices.push(format!("the data is {extra} bytes longer than its header says"));
        }
        let (bands, names) = (shape[band_axis], self.list("band names"));
        if names.len() == bands {
            dataset.column_names = names.into_iter().map(str::to_owned).collect();
        }
        let entry = |key| Some((key, self.0.get(key)?.clone()));
        dataset.map_info = MapInfo(MAP_KEYS.into_iter().filter_map(entry).collect());
        dataset.wavelengths = self.wavelengths(bands);
        dataset.bad_columns = self.bad_bands(bands)?;
        Ok(dataset)
    }
}

pub(crate) fn read(header_path: &Path, data_path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let header = Header::parse(&Bytes::open(header_path, options.inflate_limit)?)
        .map_err(|error| error.in_file(header_path))?;
    let mut dataset = header.describe(Bytes::open(data_path, options.inflate_limit)?, options)?;
    dataset.sources = vec![header_path.into(), data_path.into()];
    Ok(dataset)
}
