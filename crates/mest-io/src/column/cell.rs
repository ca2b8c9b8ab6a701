//! What one field holds.

use num_complex::Complex64;

/// A text table's decimal mark. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

pub(crate) const SPREADSHEET_ERRORS: [&str; 7] =
    ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];

const MISSING: [&str; 12] =
    ["na", "n/a", "n.a.", "<na>", "#na", "null", "none", "missing", "-", "--", ".", "?"];

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Content {
    Real(f64),
    Complex(Complex64),
    Missing,
    Text,
}

impl Content {
    /// Without a known decimal mark, a point is one and a comma makes text.
    #[inline]
    pub fn parse(field: &str, decimal: Option<Decimal>) -> Self {
        let mark = if decimal == Some(Decimal::Comma) { b',' } else { b'.' };
        if let Some(value) = parse_short(field.as_bytes(), mark) {
            return Self::Real(value);
        }
        if mark == b'.'
            && let Ok(value) = fast_float2::parse::<f64, _>(field)
        {
            return if value.is_nan() { Self::Missing } else { Self::Real(value) };
        }
        Self::parse_unusual(field.trim(), decimal)
    }

    #[inline(never)]
    fn parse_unusual(field: &str, decimal: Option<Decimal>) -> Self {
        let number = parse_real(field, decimal).map(Self::Real);
        match number.or_else(|| parse_complex(field, decimal).map(Self::Complex)) {
            Some(Self::Real(value)) if value.is_nan() => Self::Missing,
            Some(Self::Complex(value)) if value.is_nan() => Self::Missing,
            Some(number) => number,
            None if field.is_empty() => Self::Missing,
            None if MISSING.iter().any(|word| word.eq_ignore_ascii_case(field)) => Self::Missing,
            None if SPREADSHEET_ERRORS.contains(&field) => Self::Missing,
            None => Self::Text,
        }
    }

    /// NaN for a missing one, and nothing for text.
    #[inline]
    pub fn value(self) -> Option<Complex64> {
        match self {
            Self::Real(value) => Some(value.into()),
            Self::Complex(value) => Some(value),
            Self::Missing => Some(f64::NAN.into()),
            Self::Text => None,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Real(_) | Self::Complex(_))
    }
}

/// Parses a real or complex number as NumPy, pandas or MATLAB writes it: `2.5`, `(1+2j)`, `1 - 2i`.
pub fn parse_number(text: &str) -> Option<Complex64> {
    Content::parse(text, None).value().filter(|own| !own.is_nan())
}

/// Reads the commonest fields, such as -12.345. Up to 15 digits and their power of ten are exact
/// floats, so their quotient is correctly rounded.
#[inline]
fn parse_short(field: &[u8], mark: u8) -> Option<f64> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    // Signs come at random, so nothing branches on them.
    let negative = *field.first()? == b'-';
    let digits = &field[usize::from(negative)..];
    if digits.len() > POWERS.len() || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut whole, mut decimals) = (0, 0);
    for (index, &byte) in digits.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => whole = 10 * whole + i64::from(digit),
            _ if byte == mark && decimals == 0 => decimals = digits.len() - 1 - index,
            _ => return None,
        }
    }
    let magnitude = whole as f64 / POWERS[decimals];
    Some(f64::from_bits(magnitude.to_bits() | u64::from(negative) << 63))
}

/// Reads thousands in groups of three, the typographic minus, and Fortran's `D` exponent.
fn parse_real(field: &str, decimal: Option<Decimal>) -> Option<f64> {
    let (mark, grouping) = match decimal {
        Some(Decimal::Comma) => (',', '.'),
        Some(Decimal::Point) => ('.', ','),
        None => ('.', ' '),
    };
    let (mut plain, mut length) = ([0; 128], 0);
    // The digits since the last thousands separator, while in the whole part.
    let (mut digits, mut grouped, mut whole) = (0, false, true);
    for c in field.chars() {
        if c == grouping || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’') {
            let leading = (1..=3).contains(&digits) && plain[length - digits] != b'0';
            if !whole || !(if grouped { digits == 3 } else { leading }) {
                return None;
            }
            (digits, grouped) = (0, true);
            continue;
        }
        if c.is_ascii_digit() {
            digits += usize::from(whole);
        } else if c == mark || length > 0 {
            whole = false;
        }
        *plain.get_mut(length)? = match c {
            _ if c == mark => b'.',
            '−' => b'-',
            'D' | 'd' if plain[..length].contains(&b'.') => b'e',
            '.' => return None,
            _ => u8::try_from(c).ok()?,
        };
        length += 1;
    }
    let complete = (!grouped || digits == 3) && !field.ends_with(',');
    fast_float2::parse(&plain[..length]).ok().filter(|_| complete)
}

fn parse_complex(field: &str, decimal: Option<Decimal>) -> Option<Complex64> {
    let bare = field.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(field);
    let parts = bare.trim().strip_suffix(['i', 'j'])?;
    let part = |text: &str| match fast_float2::parse(text.trim()) {
        Ok(value) if decimal != Some(Decimal::Comma) => Some(value),
        _ => parse_real(text.trim(), decimal),
    };
    let mut signs = parts.rmatch_indices(['+', '-']);
    match signs.find(|&(at, _)| at > 0 && !parts[..at].ends_with(['e', 'E'])) {
        Some((at, sign)) => {
            // Older NumPy writes 1+-2j.
            let (re, im) = (part(parts[..at].trim_end_matches('+'))?, part(&parts[at + 1..])?);
            Some(Complex64::new(re, if sign == "-" { -im } else { im }))
        }
        None => Some(Complex64::new(0.0, part(parts)?)),
    }
}

/// Whether text that is no number is a date or a time of day.
pub(crate) fn is_date(field: &str) -> bool {
    let runs = |keep: fn(&char) -> bool| field.split(move |c| !keep(&c)).filter(|r| !r.is_empty());
    let is_month = |word: &str| {
        word.get(..3).is_some_and(|start| MONTHS.iter().any(|m| m.eq_ignore_ascii_case(start)))
    };
    let is_time_word = |word| matches!(word, "T" | "Z" | "Q" | "AM" | "PM" | "UTC");
    let numbers = runs(char::is_ascii_digit).count();
    let has_month = runs(char::is_ascii_alphabetic).any(is_month);
    let punctuated = field.contains(['-', '/', ':']) || field.matches('.').count() == 2;
    field.len() <= 40
        && !field.contains([';', '\t', '|'])
        && runs(char::is_ascii_alphabetic).all(|word| is_month(word) || is_time_word(word))
        && if has_month { numbers >= 2 } else { numbers >= 2 && punctuated && !field.contains(',') }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Number,
    Date,
    Text,
    Missing,
    Empty,
}

impl Kind {
    pub fn of(field: &str) -> Self {
        let under = |decimal| Content::parse(field, Some(decimal));
        match under(Decimal::Point) {
            _ if field.is_empty() => Self::Empty,
            Content::Missing => Self::Missing,
            Content::Text if under(Decimal::Comma).is_number() => Self::Number,
            Content::Text if is_date(field) => Self::Date,
            Content::Text => Self::Text,
            _ => Self::Number,
        }
    }
}

/// Whether text is a number with a unit, a currency or an accountant's sign, and no label like "2B".
pub(crate) fn is_quantity(text: &str) -> bool {
    let from_number = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
    let number = from_number.trim_end_matches(|c: char| !c.is_ascii_digit());
    let unit = &from_number[number.len()..];
    let is_label = unit.starts_with(char::is_alphabetic) && !number.contains(['.', ',']);
    Kind::of(number) == Kind::Number && unit.chars().count() <= 6 && !is_label
}
