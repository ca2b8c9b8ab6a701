//! Tables and numbers for generated pages.

/// A table with one line a row.
pub fn table(header: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header: Vec<&str> = header.iter().map(AsRef::as_ref).collect();
    let rows: String = rows.into_iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(header.len()))
}

/// `value` to this many significant digits, without an exponent. Rounding noise about zero is 0.
pub fn significant(value: f64, digits: usize) -> String {
    if value.abs() < 1e-12 {
        return "0".into();
    }
    // The nudge keeps exact powers of ten and exact ties from going either way with the last bit.
    let value = value * (1.0 + 1e-10);
    let decimals = (digits as f64 - 1.0 - value.abs().log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}
