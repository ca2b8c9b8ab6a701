//! What an ENVI header says.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use flate2::bufread::MultiGzDecoder;

use crate::array::bytes::Bytes;
use crate::array::part::Scale;
use crate::array::strided::{Strided, byte_size};
use crate::error::{Result, fault, quote};
use crate::view::element::{Element, NumberType};
use crate::{Array, Dataset, MapInfo, ReadOptions, Wavelengths, table};

const MAX_HEADER: usize = 64 << 20;

/// A gain and a reflectance scale factor whose product is this near 1 say the same thing.
const SAME_SCALE: f64 = 1e-6;

/// In the values of other keys, a semicolon starts a comment.
const TEXT_KEYS: [&str; 5] =
    ["description", "band names", "spectra names", "class names", "coordinate system string"];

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

pub(super) struct Header(HashMap<String, String>);

impl Header {
    pub fn read(path: &Path) -> Result<Self> {
        let read =
            || Self::parse(&Bytes::take(File::open(path)?.take(MAX_HEADER as u64 + 1), u64::MAX)?);
        read().map_err(|error| error.in_file(path))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_HEADER {
            return Err(fault!(TooLarge, "an ENVI header may have up to {MAX_HEADER} bytes"));
        }
        let text = table::decode(bytes);
        let lines = text.split(['\n', '\r']).map(str::trim);
        let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with(';'));
        if !lines.next().is_some_and(|line| line.starts_with("ENVI")) {
            return Err(fault!(Malformed, "not an ENVI header: its first line is not \"ENVI\""));
        }
        let mut entries = HashMap::new();
        while let Some(line) = lines.next() {
            let Some((key, value)) = line.split_once('=') else { continue };
            let key = key.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
            let has_text = TEXT_KEYS.contains(&&key[..]);
            let uncommented = |line: &str| {
                line.split(|c| c == ';' && !has_text).next().unwrap_or_default().trim().to_owned()
            };
            let mut value = uncommented(value);
            let mut open = value.starts_with('{') && !value.contains('}');
            while open {
                let line = lines.next().ok_or_else(|| {
                    fault!(Malformed, "the braces of {} are never closed", quote(&key))
                })?;
                let line = uncommented(line);
                value.extend([" ", &line]);
                open = !line.contains('}');
            }
            entries.insert(key, value);
        }
        Ok(Self(entries))
    }

    fn numbers(&self, key: &str) -> Option<Vec<f64>> {
        self.list(key).iter().map(|own| own.parse().ok()).collect()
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
        let big_endian = match if code == 1 { 0 } else { self.optional("byte order")?.unwrap_or(0) }
        {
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
        match self.numbers("bbl") {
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
            self.numbers(key)
                .filter(|values| values.len() == bands && values.iter().all(|&own| own > 0.0))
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

    fn offset(&self) -> Result<usize> {
        Ok(self.optional("header offset")?.unwrap_or(0))
    }

    /// Of the data with its offset, in bytes.
    pub fn size(&self) -> Result<usize> {
        Ok(byte_size(&self.layout()?.0, self.element()?.size())?.saturating_add(self.offset()?))
    }

    pub fn is_compressed(&self) -> Result<bool> {
        Ok(self.optional("file compression")? == Some(1))
    }

    fn scales(&self, bands: usize) -> Result<Vec<Scale>> {
        let each = |key: &str, usual: f64| match self
            .numbers(key)
            .filter(|own| own.iter().all(|x| x.is_finite()))
        {
            Some(values) if values.len() <= 1 => {
                Ok(vec![values.first().copied().unwrap_or(usual); bands])
            }
            Some(values) if values.len() == bands => Ok(values),
            _ => {
                Err(fault!(Malformed, "\"{key}\" must have a number for each of the {bands} bands"))
            }
        };
        let (gains, offsets) = (each("data gain values", 1.0)?, each("data offset values", 0.0)?);
        let factor =
            self.optional("reflectance scale factor")?.filter(|&own: &f64| own.is_normal());
        let is_repeated =
            |factor: &f64| gains.iter().all(|gain| (gain * factor - 1.0).abs() < SAME_SCALE);
        let factor = factor.filter(|own| !is_repeated(own)).unwrap_or(1.0);
        Ok(gains
            .iter()
            .zip(offsets)
            .map(|(gain, offset)| Scale::new(gain / factor, offset / factor))
            .collect())
    }

    pub fn describe(&self, mut bytes: Bytes, options: &ReadOptions) -> Result<Dataset> {
        let (element, (shape, band_axis), size) = (self.element()?, self.layout()?, self.size()?);
        if self.is_compressed()? {
            let stream = MultiGzDecoder::new(&bytes[..]);
            bytes = Bytes::inflate(stream, bytes.len(), size as u64, options.inflate_limit)?;
        }
        let stored = Strided::dense(&bytes.after(self.offset()?)?, element, &shape)?;
        let mut array = Array::from(stored.with_last_axis(band_axis));
        if array.is_empty() {
            return Ok(Dataset::new(array));
        }
        if let Some(value) = self.optional("data ignore value")? {
            array = array.with_nodata(value);
        }
        let mut dataset = Dataset::new(array.with_scales(&self.scales(shape[band_axis])?));
        if element.size() > 1 && self.list("byte order").is_empty() {
            dataset
                .notices
                .push("the header has no byte order, so it is taken as little-endian".into());
        }
        if bytes.len() > size {
            let extra = bytes.len() - size;
            dataset.notices.push(format!("the data is {extra} bytes longer than its header says"));
        }
        let (bands, names) = (shape[band_axis], self.list("band names"));
        if names.len() == bands {
            dataset.column_names = names.into_iter().map(str::to_owned).collect();
        }
        let entry = |key| Some((key, self.0.get(key)?.clone()));
        dataset.map_info = MapInfo::of_envi(MAP_KEYS.into_iter().filter_map(entry).collect());
        dataset.wavelengths = self.wavelengths(bands);
        dataset.bad_columns = self.bad_bands(bands)?;
        Ok(dataset)
    }
}
