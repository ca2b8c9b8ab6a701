//! The options that say how to read a file.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueEnum};
use mest_core::Missing;
use mest_io::{Array, Dataset, ReadOptions, Remedy};

use super::data::Input;
use super::option_files::{read_per_row, real_values, split_variable};
use crate::output::notice;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The columns or bands to use: names, numbers from 1, or ranges such as 3-10
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// The columns or bands to leave out, written as for --columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    exclude: Vec<String>,
    /// The array to read from a MATLAB or .npz file
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// The first axis holds the variables, not the last: a table's rows are variables
    #[arg(long, conflicts_with = "axis")]
    transpose: bool,
    /// The axis that holds the variables, counted from 0
    #[arg(long, value_name = "N")]
    axis: Option<usize>,
    /// Cut a series into samples of N consecutive values, or pulses × range into bursts of N pulses
    #[arg(long, value_name = "N")]
    pub block: Option<usize>,
    /// A value that means "missing"; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub nodata: Vec<f64>,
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
    /// Whether a table has a header [default: worked out]
    #[arg(long, value_name = "yes|no", hide_possible_values = true, value_parser = clap::builder::BoolishValueParser::new())]
    header: Option<bool>,
    /// What separates a table's fields [default: worked out]
    #[arg(long, value_name = "NAME")]
    delimiter: Option<Delimiter>,
    /// A table's decimal mark [default: worked out]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Read bare samples of this SigMF type, such as cf32_le or ci16_le
    #[arg(long, value_name = "TYPE")]
    raw: Option<String>,
    /// How many channels bare samples interleave
    #[arg(long, value_name = "N", default_value_t = 1)]
    channels: usize,
    /// The most that compressed data may inflate to [default: 4]
    #[arg(long, value_name = "GIB")]
    inflate_limit: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Delimiter {
    #[value(alias = ",")]
    Comma,
    #[value(alias = ";")]
    Semicolon,
    #[value(aliases = ["\t", "\\t"])]
    Tab,
    #[value(alias = "|")]
    Bar,
    #[value(aliases = [" ", "space"])]
    Spaces,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

impl InputArgs {
    /// Reads a command's main file, with its mask and weights, and says what was left out.
    pub fn load(&self, path: &Path) -> Result<Input> {
        self.load_arranged(path, Ok)
    }

    /// [`Self::load`], with a mask and weights for the rows that `arrange` makes of the file's array.
    pub fn load_arranged(
        &self,
        path: &Path,
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        self.load_with(path, self.options(), arrange)
    }

    /// [`Self::load`], with a table's columns of text, those that are `expected` and the `label`.
    pub fn load_tested(
        &self,
        path: &Path,
        expected: &[String],
        label: Option<&str>,
    ) -> Result<Input> {
        let mut options = self.options_for(expected, label);
        options.keeps_text = true;
        self.load_with(path, options, Ok)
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
        Input::new(self.read(path, &options)?, None, None, self.keep_repeats, self.missing)
    }

    /// Reads one of a command's several files, named `FILE[:VAR]`. Only the first takes the mask and the
    /// weights.
    pub fn load_one_of(
        &self,
        name: &str,
        is_first: bool,
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        let ((path, variable), mut options) = (split_variable(name), self.options());
        options.variable = variable.map(str::to_owned).or(options.variable);
        if is_first {
            return self.load_with(path, options, arrange);
        }
        let mut dataset = self.read(path, &options)?;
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
        path: &Path,
        mut options: ReadOptions,
        arrange: impl FnOnce(Array) -> Result<Array>,
    ) -> Result<Input> {
        let weights_file = self.weights.as_ref().filter(|name| split_variable(name).0.is_file());
        options.aside = self.weights.clone().filter(|_| weights_file.is_none());
        let mut dataset = self.read(path, &options)?;
        dataset.array = arrange(dataset.array)?;
        let (array, sources) = (&dataset.array, &mut dataset.sources);
        let mut per_row = |file: &String| read_per_row(file, array, sources);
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

    fn read(&self, path: &Path, options: &ReadOptions) -> Result<Dataset> {
        let path = if path == "-" { Path::new("/dev/stdin") } else { path };
        let mut dataset = mest_io::read(path, options).map_err(|error| {
            match error.remedy().and_then(advice) {
                Some(advice) => anyhow!("{error}; {advice}"),
                None => error.into(),
            }
        })?;
        dataset.notices.iter().for_each(notice);
        dataset.array =
            self.nodata.iter().fold(dataset.array, |array, &value| array.with_nodata(value));
        Ok(dataset)
    }

    pub fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.columns = self.columns.clone();
        options.excluded = self.exclude.clone();
        options.variable = self.variable.clone();
        options.variable_axis = self.axis.or(self.transpose.then_some(0));
        options.block = self.block;
        options.header = self.header;
        options.delimiter = self.delimiter.map(|delimiter| match delimiter {
            Delimiter::Comma => mest_io::Delimiter::Comma,
            Delimiter::Semicolon => mest_io::Delimiter::Semicolon,
            Delimiter::Tab => mest_io::Delimiter::Tab,
            Delimiter::Bar => mest_io::Delimiter::Bar,
            Delimiter::Spaces => mest_io::Delimiter::Spaces,
        });
        options.decimal = self.decimal.map(|decimal| match decimal {
            Decimal::Point => mest_io::Decimal::Point,
            Decimal::Comma => mest_io::Decimal::Comma,
        });
        options.raw = self.raw.clone();
        options.channels = self.channels;
        options.inflate_limit =
            self.inflate_limit.map_or(options.inflate_limit, |gib| u64::from(gib) << 30);
        options
    }
}

fn advice(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::Columns => "--columns chooses the columns to use",
        Remedy::Variable => "choose one with --var NAME",
        Remedy::Header => "say which with --header yes or --header no",
        Remedy::Delimiter => "if the fields were split wrongly, give --delimiter",
        Remedy::Decimal => "--decimal point or --decimal comma says which the file uses",
        Remedy::Raw => "for bare samples, give their type, as in --raw cf32_le",
        Remedy::InflateLimit => "--inflate-limit raises it",
        Remedy::Saved => "`outliers --detector` takes a detector, and `fit --start` a fit",
        _ => return None,
    })
}
