//! False-alarm rates, as people type and read them.

/// A fraction such as 0.01, or a percentage such as 1%.
pub fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let rate = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    let rate = rate.ok().filter(|&rate| rate > 0.0 && rate < 1.0);
    rate.ok_or("expected a rate between 0 and 1, such as 0.01 or 1%")
}

/// Three significant digits.
pub fn probability(p: f64) -> String {
    let short: f64 = format!("{p:.2e}").parse().unwrap_or(p);
    if short == 0.0 || short >= 1e-3 { short.to_string() } else { format!("{short:e}") }
}

/// How a threshold was found, and how exact its rate is.
pub fn describe_accuracy(source: impl std::fmt::Display, relative_error: f64) -> String {
    if relative_error > 0.0 {
        format!("{source}, with a standard error of {:.1}% in the rate", 100.0 * relative_error)
    } else {
        source.to_string()
    }
}
