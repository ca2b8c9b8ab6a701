//! Writing files atomically, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::error::{Error, Result, fault};
use crate::format::envi;
use crate::format::signature::extension;

/// The format that an output's extension asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// `.csv`
    Csv,
    /// `.npy`
    Npy,
    /// `.npz`
    Npz,
    /// `.img`, `.dat`, `.bsq` or `.hdr`
    Envi,
    /// `.tif` or `.tiff`
    GeoTiff,
    /// `.parquet`
    Parquet,
    /// `.png`
    Png,
    /// `.svg`
    Svg,
}

/// A path that may be written, because it is none of the inputs.
///
/// Make it before the work starts, so that a wrong path costs no time. Each writer fills a
/// temporary file beside it and renames that, so a failure leaves what was there.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
}

impl Destination {
    /// Checks `path`, and an ENVI output's header, against `inputs`, through any links.
    pub fn new(path: impl Into<PathBuf>, inputs: &[PathBuf]) -> Result<Self> {
        let destination = Self { path: path.into() };
        let written = match destination.format() {
            Some(OutputFormat::Envi) => destination.envi_paths().to_vec(),
            _ => vec![destination.path.clone()],
        };
        for path in &written {
            // Comparing opens both, which would wait for ever on a pipe.
            let is_same = |input: &&PathBuf| {
                input.is_file() && same_file::is_same_file(input, path).unwrap_or(false)
            };
            let error = if let Some(input) = inputs.iter().filter(|_| path.is_file()).find(is_same)
            {
                fault!(
                    WouldOverwriteInput,
                    "writing it would replace the input {}",
                    input.display()
                )
            } else if let Some(other) = destination.other_owner(path) {
                fault!(Options, "its header would replace that of {}", other.display())
            } else if path.is_dir() {
                fault!(Options, "this is a folder")
            } else if !folder_of(path).is_dir() {
                fault!(Options, "the folder {} does not exist", folder_of(path).display())
            } else {
                continue;
            };
            return Err(error.in_file(&destination.path));
        }
        Ok(destination)
    }

    /// [`Self::new`], for a name that must end in one of these `extensions`, in any letter case.
    pub fn ending_in(path: &Path, extensions: &[&str], inputs: &[PathBuf]) -> Result<Self> {
        if !extensions.contains(&extension(path).as_str()) {
            let endings = extensions.join(" or .");
            return Err(fault!(Options, "the name must end in .{endings}").in_file(path));
        }
        Self::new(path, inputs)
    }

    /// The path as given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The format that the extension asks for, in any letter case.
    pub fn format(&self) -> Option<OutputFormat> {
        Some(match extension(&self.path).as_str() {
            "csv" => OutputFormat::Csv,
            "npy" => OutputFormat::Npy,
            "npz" => OutputFormat::Npz,
            "img" | "dat" | "bsq" | "hdr" => OutputFormat::Envi,
            "tif" | "tiff" => OutputFormat::GeoTiff,
            "parquet" => OutputFormat::Parquet,
            "png" => OutputFormat::Png,
            "svg" => OutputFormat::Svg,
            _ => return None,
        })
    }

    /// The data file and its header.
    pub(super) fn envi_paths(&self) -> [PathBuf; 2] {
        if extension(&self.path) == "hdr" {
            [self.path.with_extension("img"), self.path.clone()]
        } else {
            [self.path.clone(), self.path.with_extension("hdr")]
        }
    }

    /// Another ENVI raster that has this `header` and no other.
    fn other_owner(&self, header: &Path) -> Option<PathBuf> {
        let [data, own] = self.envi_paths();
        let is_header = self.format() == Some(OutputFormat::Envi) && header == own;
        let described = if is_header { envi::described(header) } else { Vec::new() };
        let needs_it =
            |other: &PathBuf| envi::find_header(other).is_some_and(|found| found == header);
        described.into_iter().filter(|other| *other != data).find(needs_it)
    }

    /// Writes whatever `fill` does: a plot, for instance.
    pub fn write_with(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        Staged::new(&self.path, |out| fill(out))?.commit()
    }
}

/// Removes the files that are named as `path` is, with one of these `endings` added.
pub(super) fn remove_beside(path: &Path, endings: &[&str]) -> Result<()> {
    let mut stale =
        endings.iter().map(|end| path.with_added_extension(end)).filter(|own| own.is_file());
    stale
        .try_for_each(|own| fs::remove_file(&own).map_err(|error| Error::from(error).in_file(&own)))
}

/// The temporary files that have been made.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the files that are still being written, and ends the process: for a handler of Ctrl-C.
pub fn exit_without_unfinished_files(status: i32) -> ! {
    // The lock is held to the end, so that no other is begun.
    let paths = unfinished();
    paths.iter().for_each(|path| drop(fs::remove_file(path)));
    std::process::exit(status)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A complete file that does not have its name yet.
pub(super) struct Staged {
    /// `None` for a pipe or a device, which has been written directly.
    file: Option<NamedTempFile>,
    path: PathBuf,
}

impl Staged {
    pub fn new(
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Self> {
        let write = |file: &File| {
            let mut out = BufWriter::with_capacity(1 << 16, file);
            fill(&mut out).and_then(|()| out.flush())
        };
        let stage = || {
            let existing = fs::metadata(path).ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                write(&File::options().write(true).open(path)?)?;
                return Ok(Self { file: None, path: path.into() });
            }
            // A link keeps pointing at the file that it named.
            let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
            // Unlike a plain temporary file, this one gets the permissions of any new file.
            let file = tempfile::Builder::new().make_in(folder_of(&path), |own| {
                let mut paths = unfinished();
                paths.retain(|earlier| earlier.exists());
                File::create_new(own).inspect(|_| paths.push(own.into()))
            })?;
            if let Some(existing) = existing {
                if existing.permissions().readonly() {
                    return Err(io::ErrorKind::PermissionDenied.into());
                }
                file.as_file().set_permissions(existing.permissions())?;
            }
            write(file.as_file())?;
            file.as_file().sync_data()?;
            Ok(Self { file: Some(file), path })
        };
        stage().map_err(|error: io::Error| Error::from(error).in_file(path))
    }

    pub fn commit(self) -> Result<()> {
        let renamed = self.file.map(|file| file.persist(&self.path)).transpose();
        renamed.map(drop).map_err(|failure| Error::from(failure.error).in_file(&self.path))
    }
}
