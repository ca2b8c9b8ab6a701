//! Recorded signals: SigMF, and bare samples. Each is a row per instant and a column per channel.

use std::path::Path;

use serde::Deserialize;

use crate::array::bytes::Bytes;
use crate::error::{Error, Result, fault, quote};
use crate::view::element::{Element, NumberType};
use crate::{Array, Dataset, ReadOptions};

/// The SigMF type that software radios mean by an extension.
pub(crate) fn type_of_extension(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "cf32" | "fc32" | "cfile" => "cf32_le",
        "cf64" | "fc64" => "cf64_le",
        "ci16" | "cs16" | "sc16" => "ci16_le",
        "ci8" | "cs8" | "sc8" => "ci8",
        "cu8" => "cu8",
        _ => return None,
    })
}

fn parse_type(name: &str) -> Option<Element> {
    let (code, order) = name.split_once('_').unwrap_or((name, "le"));
    let (&[field @ (b'r' | b'c'), letter], bits) = code.as_bytes().split_first_chunk()? else {
        return None;
    };
    let bits: usize = str::from_utf8(bits).ok()?.parse().ok()?;
    let number = NumberType::from_code(letter, bits / 8).filter(|_| bits.is_multiple_of(8))?;
    let element = Element { number, big_endian: order == "be", complex: field == b'c' };
    matches!(order, "le" | "be").then_some(element)
}

/// The element type, and the bytes that one instant takes.
fn frame(type_name: &str, channels: usize) -> Result<(Element, usize)> {
    let element = parse_type(type_name).ok_or_else(|| {
        fault!(Options, "{} is no sample type like cf32_le, ci16_be or ru8", quote(type_name))
    })?;
    let size = channels.checked_mul(element.size()).filter(|&size| size > 0);
    Ok((element, size.ok_or_else(|| fault!(Options, "there cannot be {channels} channels"))?))
}

pub(crate) fn read_raw(bytes: &Bytes, type_name: &str, channels: usize) -> Result<Dataset> {
    let (element, frame_size) = frame(type_name, channels)?;
    if !bytes.len().is_multiple_of(frame_size) {
        return Err(fault!(
            Malformed,
            "truncated, or of another type: {} bytes are no whole number of {type_name} samples \
             in {channels} channel(s)",
            bytes.len()
        ));
    }
    let shape = [bytes.len() / frame_size, channels];
    let mut dataset = Dataset::new(Array::dense(bytes, element, &shape)?);
    if type_name.starts_with("cu") {
        dataset.notices.push("unsigned samples are read as stored, so their mean is not 0".into());
    }
    Ok(dataset)
}

#[derive(Deserialize)]
struct Metadata {
    global: Global,
    #[serde(default)]
    captures: Vec<Capture>,
}

#[derive(Deserialize)]
struct Global {
    #[serde(rename = "core:datatype")]
    datatype: String,
    #[serde(rename = "core:num_channels")]
    channels: Option<usize>,
    #[serde(rename = "core:dataset")]
    dataset: Option<String>,
    #[serde(rename = "core:trailing_bytes", default)]
    trailing_bytes: usize,
}

#[derive(Deserialize)]
struct Capture {
    #[serde(rename = "core:sample_start", default)]
    sample_start: usize,
    #[serde(rename = "core:header_bytes", default)]
    header_bytes: usize,
}

impl Metadata {
    fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_str(&crate::table::decode(json))
            .map_err(|error| fault!(Malformed, "not valid SigMF metadata: {error}"))
    }

    fn describe(&self, data: &Bytes) -> Result<Dataset> {
        let Global { datatype, channels, trailing_bytes, .. } = &self.global;
        let channels = channels.unwrap_or(1);
        let (_, frame_size) = frame(datatype, channels)?;
        let mut rest = data.part(0, data.len().saturating_sub(*trailing_bytes))?;
        // Each capture may begin with bytes that are not samples.
        let (mut joined, mut position) = (Vec::new(), 0);
        for capture in self.captures.iter().filter(|capture| capture.header_bytes > 0) {
            let samples = capture.sample_start.checked_sub(position);
            let samples =
                samples.ok_or_else(|| fault!(Malformed, "the captures are not in order"))?;
            let before = rest.part(0, samples.saturating_mul(frame_size))?;
            joined.extend_from_slice(&before);
            rest = rest.after(before.len().saturating_add(capture.header_bytes))?;
            position = capture.sample_start;
        }
        if !joined.is_empty() {
            joined.extend_from_slice(&rest);
            rest = Bytes::new(joined);
        }
        read_raw(&rest, datatype, channels)
    }
}

/// Reads the pair of files to which `path` belongs.
pub(crate) fn read_recording(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let metadata_path = path.with_extension("sigmf-meta");
    let metadata = Metadata::parse(&Bytes::open(&metadata_path, options.inflate_limit)?)
        .map_err(|error| error.in_file(&metadata_path))?;
    let data_path = match &metadata.global.dataset {
        Some(name) if Path::new(name).file_name() == Some(name.as_ref()) => {
            path.with_file_name(name)
        }
        Some(name) => {
            return Err(fault!(Malformed, "\"core:dataset\" is no file name: {}", quote(name)));
        }
        None => path.with_extension("sigmf-data"),
    };
    let mut dataset = metadata.describe(&Bytes::open(&data_path, options.inflate_limit)?)?;
    dataset.sources = vec![metadata_path, data_path];
    Ok(dataset)
}

/// Reads the one recording in a `.sigmf` tar archive, in place.
pub(crate) fn read_archive(bytes: &Bytes) -> Result<Dataset> {
    let corrupt = |error: std::io::Error| -> Error {
        fault!(
            Malformed,
            "the SigMF archive is truncated or corrupt ({})",
            quote(&error.to_string())
        )
    };
    let (mut metadata, mut data) = (Vec::new(), Vec::new());
    let mut archive = tar::Archive::new(std::io::Cursor::new(&bytes[..]));
    for entry in archive.entries_with_seek().map_err(corrupt)? {
        let entry = entry.map_err(corrupt)?;
        let contents = bytes.part(entry.raw_file_position() as usize, entry.size() as usize)?;
        match entry.path_bytes() {
            name if name.ends_with(b".sigmf-meta") => metadata.push(contents),
            name if name.ends_with(b".sigmf-data") => data.push(contents),
            _ => {}
        }
    }
    match (&metadata[..], &data[..]) {
        ([metadata], [data]) => Metadata::parse(metadata)?.describe(data),
        _ => Err(fault!(
            Ambiguous,
            "the archive holds {} metadata and {} data files: unpack it, and name one recording",
            metadata.len(),
            data.len()
        )),
    }
}
