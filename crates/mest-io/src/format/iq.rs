//! Recorded signals: SigMF, and bare samples. Each is a row per instant and a column per channel.

use std::path::Path;

use num_complex::Complex64;
use serde::Deserialize;

use crate::array::bytes::Bytes;
use crate::array::part::Scale;
use crate::array::strided::Strided;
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
    let mut array = Array::from(Strided::dense(bytes, element, &shape)?);
    if element.complex && element.number.is_unsigned() {
        let middle = 0.5 * ((8.0 * element.number.size() as f64).exp2() - 1.0);
        array = array.with_scales(&[Scale { gain: 1.0, offset: -Complex64::new(middle, middle) }]);
    }
    Ok(Dataset::new(array))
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
    /// The index of the first sample.
    #[serde(rename = "core:offset", default)]
    offset: usize,
    #[serde(rename = "core:extensions", default)]
    extensions: serde_json::Value,
}

#[derive(Deserialize)]
struct Capture {
    #[serde(rename = "core:sample_start", default)]
    sample_start: usize,
    #[serde(rename = "core:header_bytes", default)]
    header_bytes: usize,
    /// The index of its first sample among all that the receiver gave.
    #[serde(rename = "core:global_index")]
    global_index: Option<u64>,
}

impl Metadata {
    fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_str(&crate::table::decode(json))
            .map_err(|error| fault!(Malformed, "not valid SigMF metadata: {error}"))
    }

    fn check_extensions(&self) -> Result<()> {
        let extensions = self.global.extensions.as_array().into_iter().flatten();
        extensions.filter(|own| own["optional"] == false).try_for_each(|own| {
            let name = quote(own["name"].as_str().unwrap_or_default());
            Err(fault!(Unsupported, "the recording needs the SigMF extension {name}, which is not read: mark it optional if it leaves the samples as they are"))
        })
    }

    /// The samples without the bytes that captures begin with, in runs between those that were lost.
    fn runs(&self, data: &Bytes, frame_size: usize) -> Result<Vec<Vec<Bytes>>> {
        let Global { trailing_bytes, offset, .. } = self.global;
        let mut rest = data.part(0, data.len().saturating_sub(trailing_bytes))?;
        // Indices are absolute, though some writers count them from the file's start.
        let is_absolute = self.captures.iter().all(|capture| capture.sample_start >= offset);
        let (mut position, mut lead, mut runs, mut run) =
            (if is_absolute { offset } else { 0 }, None, Vec::new(), Vec::new());
        for capture in &self.captures {
            let own_lead =
                capture.global_index.map(|own| i128::from(own) - capture.sample_start as i128);
            let follows_gap = own_lead.zip(lead).is_some_and(|(own, earlier)| own != earlier);
            lead = own_lead.or(lead);
            if capture.header_bytes > 0 || follows_gap {
                let samples = capture.sample_start.checked_sub(position);
                let samples =
                    samples.ok_or_else(|| fault!(Malformed, "the captures are not in order"))?;
                let before = rest.part(0, samples.saturating_mul(frame_size))?;
                rest = rest.after(before.len().saturating_add(capture.header_bytes))?;
                position = capture.sample_start;
                run.extend(Some(before).filter(|own| !own.is_empty()));
            }
            runs.extend(follows_gap.then(|| std::mem::take(&mut run)));
        }
        run.push(rest);
        runs.push(run);
        Ok(runs)
    }

    fn describe(&self, data: &Bytes, options: &ReadOptions) -> Result<Dataset> {
        self.check_extensions()?;
        let (datatype, channels) = (&self.global.datatype, self.global.channels.unwrap_or(1));
        let (_, frame_size) = frame(datatype, channels)?;
        let runs = self.runs(data, frame_size)?;
        let gaps = runs.len() - 1;
        let block = options
            .block
            .filter(|&length| length > 0 && gaps > 0)
            .map(|own| own.saturating_mul(frame_size));
        let samples = match &runs.concat()[..] {
            [only] => only.clone(),
            _ => Bytes::new(runs.iter().fold(Vec::new(), |mut joined, run| {
                run.iter().for_each(|piece| joined.extend_from_slice(piece));
                joined.truncate(joined.len() - block.map_or(0, |size| joined.len() % size));
                joined
            })),
        };
        let mut dataset = read_raw(&samples, datatype, channels)?;
        if gaps > 0 {
            let remedy = if block.is_some() { ", and no block spans one" } else { "" };
            dataset.notices.push(format!("samples were lost in {gaps} place(s){remedy}"));
        }
        Ok(dataset)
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
    let mut dataset =
        metadata.describe(&Bytes::open(&data_path, options.inflate_limit)?, options)?;
    dataset.sources = vec![metadata_path, data_path];
    Ok(dataset)
}

/// Reads the one recording in a `.sigmf` tar archive, in place.
pub(crate) fn read_archive(bytes: &Bytes, options: &ReadOptions) -> Result<Dataset> {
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
            // macOS adds these for a file's attributes.
            name if name
                .rsplit(|&byte| byte == b'/')
                .next()
                .is_some_and(|own| own.starts_with(b"._")) => {}
            name if name.ends_with(b".sigmf-meta") => metadata.push(contents),
            name if name.ends_with(b".sigmf-data") => data.push(contents),
            _ => {}
        }
    }
    match (&metadata[..], &data[..]) {
        ([metadata], [data]) => Metadata::parse(metadata)?.describe(data, options),
        _ => Err(fault!(
            Ambiguous,
            "the archive holds {} metadata and {} data files: unpack it, and name one recording",
            metadata.len(),
            data.len()
        )),
    }
}
