//! A window's size, as users type it.

use std::str::FromStr;

/// A height, if it is given, and a width.
#[derive(Clone, Copy)]
pub struct Widths(Option<usize>, usize);

impl FromStr for Widths {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |text: &str| text.trim().parse().map_err(|_| "expected a width such as 15, or 15x7");
        match text.split_once(['x', 'X', '×', ',']) {
            Some((high, wide)) => Ok(Self(Some(parse(high)?), parse(wide)?)),
            None => Ok(Self(None, parse(text)?)),
        }
    }
}

impl Widths {
    /// The height and the width, where a single number is both.
    pub fn as_square(self) -> [usize; 2] {
        [self.0.unwrap_or(self.1), self.1]
    }

    /// The same where a single number is the width of one row.
    pub fn as_line(self) -> [usize; 2] {
        [self.0.unwrap_or(1), self.1]
    }
}
