//! The options that say how to read a file: for all files, or after one file's name.

use clap::{Parser, ValueEnum};
use mest_io::ReadOptions;

#[derive(Parser, Default)]
#[command(no_binary_name = true, about = None, long_about = None)]
pub struct FormatArgs {
    /// The columns or bands to use: names, numbers from 1, or ranges such as 3-10
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// The columns or bands to leave out, written as for --columns
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    exclude: Vec<String>,
    /// The array (group/name) or the sheet to read; A,B stacks several as bands
    #[arg(long = "var", value_name = "NAME")]
    pub variable: Option<String>,
    /// The first axis holds the variables, not the last: a table's rows are variables
    #[arg(long, conflicts_with = "axis")]
    transpose: bool,
    /// The axis that holds the variables, counted from 0
    #[arg(long, value_name = "N")]
    axis: Option<usize>,
    /// A value that means "missing"; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub nodata: Vec<f64>,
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
    /// How many channels bare samples interleave [default: 1]
    #[arg(long, value_name = "N")]
    channels: Option<usize>,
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

impl FormatArgs {
    /// Sets those of the `options` that were given.
    pub fn apply(&self, options: &mut ReadOptions) {
        if !self.columns.is_empty() {
            options.columns.clone_from(&self.columns);
        }
        options.excluded.extend_from_slice(&self.exclude);
        options.variable = self.variable.clone().or(options.variable.take());
        options.variable_axis = self.axis.or(self.transpose.then_some(0)).or(options.variable_axis);
        options.header = self.header.or(options.header);
        options.delimiter = self
            .delimiter
            .map(|delimiter| match delimiter {
                Delimiter::Comma => mest_io::Delimiter::Comma,
                Delimiter::Semicolon => mest_io::Delimiter::Semicolon,
                Delimiter::Tab => mest_io::Delimiter::Tab,
                Delimiter::Bar => mest_io::Delimiter::Bar,
                Delimiter::Spaces => mest_io::Delimiter::Spaces,
            })
            .or(options.delimiter);
        options.decimal = self
            .decimal
            .map(|decimal| match decimal {
                Decimal::Point => mest_io::Decimal::Point,
                Decimal::Comma => mest_io::Decimal::Comma,
            })
            .or(options.decimal);
        options.raw = self.raw.clone().or(options.raw.take());
        options.channels = self.channels.unwrap_or(options.channels);
        options.inflate_limit =
            self.inflate_limit.map_or(options.inflate_limit, |gib| u64::from(gib) << 30);
    }
}
