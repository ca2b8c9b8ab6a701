//! The options that make a command's data of its files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use mest_core::Missing;
use mest_io::{Array, Dataset, ReadOptions};

use super::data::Input;
use super::format_args::FormatArgs;
use super::option_files::{read_per_row, real_values};
use super::source::Source;
use crate::output::notice;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    #[command(flatten)]
    pub format: FormatArgs,
    /// Cut a series into samples of N consecutive values, or pulses × range into bursts of N pulses
    #[arg(long, value_name = "N")]
    pub block: Option<usize>,
    /// A row with missing values counts with its other cells (use), or is left out (drop)
    #[arg(long, value_name = "use|drop", default_value = "use")]
    pub missing: Missing,
    /// One value for each row or pixel: 0 leaves it out
    #[arg(long, value_name = "FILE[:VAR]")]
    mask: Option<String>,
    /// A weight for each row: whole numbers act as repetitions
    #[arg(long, value_name = "COLUMN|FILE[:VAR]")]
    weights: Option<String>,
    /// Fit a much repeated row as often as it occurs; by default a robust fit counts it once
    #[arg(long)]
    pub keep_repeats: bool,
}

impl InputArgs {
    /// Reads a command's main files, which stack, with their mask and weights, and says what was left out.
    pub fn load(&self, files: &[PathBuf]) -> Result<Input> {
        self.load_arranged(files, Ok)
    }

    /// [`Self::load`], with a mask and weights for the rows that `arrange` makes of the file's array.
    pub fn load_arranged(
        &self,
        files: &[PathBuf],
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        self.load_with(&Source::new(files)?, self.options(), arrange)
    }

    /// [`Self::load`], with a table's columns of text, those that are `expected` and the `label`.
    pub fn load_tested(
        &self,
        files: &[PathBuf],
        expected: &[String],
        label: Option<&str>,
    ) -> Result<Input> {
        let mut options = self.options_for(expected, label);
        options.keeps_text = true;
        self.load_with(&Source::new(files)?, options, Ok)
    }

    /// Reads another file by the options for its format, without the mask and the weights.
    pub fn load_other(
        &self,
        path: &Path,
        expected: &[String],
        label: Option<&str>,
    ) -> Result<Input> {
        let mut options = self.options_for(expected, label);
        options.excludes_loosely = true;
        Input::new(
            self.read(&Source::new(&[path])?, &options)?,
            None,
            None,
            self.keep_repeats,
            self.missing,
        )
    }

    /// Reads one of a command's several files. Only the first takes the mask and the
    /// weights.
    pub fn load_one_of(
        &self,
        name: &str,
        is_first: bool,
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        let (source, options) = (&Source::new(&[name])?, self.options());
        if is_first {
            return self.load_with(source, options, arrange);
        }
        let mut dataset = self.read(source, &options)?;
        dataset.array = arrange(dataset.array)?;
        Input::new(dataset, None, None, self.keep_repeats, self.missing)
    }

    fn options_for(&self, expected: &[String], label: Option<&str>) -> ReadOptions {
        let mut options = self.options();
        (options.expected, options.label) = (expected.to_vec(), label.map(str::to_owned));
        options
    }

    fn load_with(
        &self,
        source: &Source,
        mut options: ReadOptions,
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        let weights_file = self.weights.as_ref().filter(|name| Source::exists(name));
        options.aside = self.weights.clone().filter(|_| weights_file.is_none());
        let mut dataset = self.read(source, &options)?;
        dataset.array = arrange(dataset.array)?;
        let (data, sources) = ((&dataset.array, &dataset.map_info), &mut dataset.sources);
        let mut per_row = |file: &String| read_per_row(file, data, sources);
        let mask = self.mask.as_ref().map(&mut per_row).transpose().context("--mask")?;
        let weights = match &dataset.aside {
            Some(column) => Some(real_values(column)),
            None => weights_file.map(per_row),
        };
        Input::new(
            dataset,
            mask,
            weights.transpose().context("--weights")?,
            self.keep_repeats,
            self.missing,
        )
    }

    fn read(&self, source: &Source, options: &ReadOptions) -> Result<Dataset> {
        let mut dataset = source.read(options)?;
        dataset.notices.iter().for_each(notice);
        dataset.array = self.format.nodata.iter().copied().fold(dataset.array, Array::with_nodata);
        Ok(dataset)
    }

    pub fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        self.format.apply(&mut options);
        options.block = self.block;
        options
    }
}
