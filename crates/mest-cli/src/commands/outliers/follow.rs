//! `--follow`: an answer for each line as it arrives.
//!
//! The lines that have arrived are tested together, and answered before any more are waited for.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use ces_models::{Complex64, Field};
use mest_core::Samples;
use mest_io::{Cell, CsvWriter, ErrorKind, Line, RowStream};
use mest_mahalanobis::{Correction, FittedDetector, Monitor};
use serde::Serialize;

use super::causes::{self, NamedCause};
use super::options::OutliersArgs;
use super::tables::flag;
use crate::global_args::Global;
use crate::input::data::FileScalar;
use crate::output;

const BUFFER_BYTES: usize = 1 << 18;
/// Far more than a row of the most variables takes.
const LONGEST_LINE: u64 = 1 << 24;

#[derive(Serialize)]
struct Answer<'a> {
    row: usize,
    time: &'a str,
    p_value: f64,
    outlier: bool,
    causes: Vec<&'a str>,
    cause_values: Vec<NamedCause<'a>>,
}

struct Follower<'a, T> {
    detector: &'a FittedDetector<T>,
    args: &'a OutliersArgs,
    is_json: bool,
    columns: Vec<String>,
    monitor: Option<Monitor>,
    /// The number and the time stamp of each row that waits for its answer.
    waiting: Vec<(usize, String)>,
    values: Vec<T>,
}

/// Ends a line at a carriage return too, since serial devices may send nothing after it.
struct LineFeeds<R> {
    source: R,
    follows_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        if self.follows_return || buffer[..length].contains(&b'\r') {
            for byte in &mut buffer[..length] {
                let follows_return = std::mem::replace(&mut self.follows_return, *byte == b'\r');
                match *byte {
                    b'\r' => *byte = b'\n',
                    b'\n' if follows_return => *byte = b' ',
                    _ => {}
                }
            }
        }
        Ok(length)
    }
}

pub fn run<T: FileScalar>(
    detector: &FittedDetector<T>,
    args: &OutliersArgs,
    global: &Global,
) -> Result<()> {
    ensure!(detector.labels().len() == 0, "--follow takes no detector with labels");
    if detector.policy().correction != Correction::None {
        output::notice("a stream has no end to correct for, so each row is tested alone");
    }
    ensure!(args.file.len() <= 1, "--follow takes one file");
    let source: Box<dyn Read> = match args.file.first().filter(|path| path.as_os_str() != "-") {
        Some(path) => Box::new(File::open(path).with_context(|| path.display().to_string())?),
        None => Box::new(io::stdin()),
    };
    let dim = detector.ellipsoid().dim();
    let name =
        |column: usize| detector.columns.get(column).cloned().unwrap_or((column + 1).to_string());
    let mut follower = Follower {
        detector,
        args,
        is_json: global.json,
        columns: (0..dim).map(name).collect(),
        monitor: args.persist.map(|rule| detector.monitor(rule)).transpose()?,
        waiting: Vec::new(),
        values: Vec::new(),
    };
    let mut stream = RowStream::new(&detector.columns, dim, &args.input.options());
    let source = LineFeeds { source, follows_return: false };
    let (mut reader, mut bytes) = (BufReader::with_capacity(BUFFER_BYTES, source), Vec::new());
    let (mut lines, mut rows, mut values) = (0, 0, Vec::new());
    loop {
        if !reader.buffer().contains(&b'\n') {
            follower.answer()?;
        }
        bytes.clear();
        let length = reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes)?;
        lines += 1;
        if length == 0 {
            return Ok(());
        } else if length as u64 == LONGEST_LINE && !bytes.ends_with(b"\n") {
            output::notice(format_args!(
                "left out line {lines}: it is longer than {LONGEST_LINE} bytes"
            ));
            reader.skip_until(b'\n')?;
            continue;
        }
        match stream.read(&String::from_utf8_lossy(&bytes), &mut values) {
            Ok(Line::Blank) => {}
            Ok(Line::Header) if global.json => {}
            Ok(Line::Header) => {
                output::print(|out| writeln!(out, "row,time,p_value,outlier,causes"))?
            }
            Ok(Line::Row(_))
                if T::FIELD == Field::Real && values.iter().any(|value| value.im != 0.0) =>
            {
                rows += 1;
                output::notice(format_args!(
                    "left out line {lines}: it is complex, but the detector is real"
                ));
            }
            Ok(Line::Row(stamp)) => {
                rows += 1;
                follower.push(rows, &stamp, &values);
            }
            Err(error) if error.kind() == ErrorKind::Options => bail!("line {lines}: {error}"),
            Err(error) => {
                // A title is no row, but a damaged row keeps its number.
                rows += usize::from(stream.has_begun());
                output::notice(format_args!("left out line {lines}: {error}"));
            }
        }
    }
}

impl<T: FileScalar> Follower<'_, T> {
    fn push(&mut self, row: usize, stamp: &str, values: &[Complex64]) {
        let markers = &self.args.input.format.nodata;
        let is_marker = |value: &Complex64| value.im == 0.0 && markers.contains(&value.re);
        let own = |value: &Complex64| {
            if is_marker(value) { T::from(f64::NAN) } else { T::from_parts(value.re, value.im) }
        };
        self.values.extend(values.iter().map(own));
        self.waiting.push((row, stamp.into()));
    }

    fn answer(&mut self) -> Result<()> {
        if !self.waiting.is_empty() {
            self.test_and_print()?;
        }
        self.waiting.clear();
        self.values.clear();
        Ok(())
    }

    fn test_and_print(&mut self) -> Result<()> {
        let samples =
            Samples::new(&self.values, self.columns.len())?.with_missing(self.args.input.missing);
        let mut p_values =
            self.detector.null_law().p_values(&self.detector.squared_distances(&samples)?);
        if let Some(monitor) = &mut self.monitor {
            p_values.iter_mut().for_each(|p| *p = monitor.push(*p));
        }
        let is_flagged = |row: &usize| p_values[*row] <= self.detector.policy().pfa;
        let flagged = Vec::from_iter((0..p_values.len()).filter(is_flagged));
        let mut found = self.detector.causes(&samples, &flagged)?.into_iter();
        let mut answers = self.waiting.iter().enumerate().map(|(index, (row, time))| {
            let own = is_flagged(&index).then(|| found.next()).flatten().unwrap_or_default();
            let cause_values = causes::named(&own, &self.columns, T::FIELD);
            let causes = cause_values.iter().map(|cause| cause.column).collect();
            Answer {
                row: *row,
                time,
                p_value: p_values[index],
                outlier: is_flagged(&index),
                causes,
                cause_values,
            }
        });
        output::print(|out| match self.is_json {
            true => answers.try_for_each(|answer| output::write_json(out, &answer)),
            false => write_lines(out, answers),
        })
    }
}

fn write_lines<'a>(
    out: &mut dyn Write,
    mut answers: impl Iterator<Item = Answer<'a>>,
) -> io::Result<()> {
    CsvWriter::write_to(out, |csv| {
        answers.try_for_each(|Answer { row, time, p_value, outlier, cause_values, .. }| {
            let (verdict, causes) = (
                flag(if p_value.is_nan() { p_value } else { f64::from(outlier) }),
                causes::describe(&cause_values),
            );
            csv.row([
                Cell::Count(row),
                Cell::Text(time),
                p_value.into(),
                verdict,
                Cell::Text(&causes),
            ])
        })
    })
}
