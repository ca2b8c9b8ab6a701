//! Order statistics.

/// The value that has `rank` others below it. It reorders the `values`.
///
/// # Panics
/// If there are too few.
pub fn ranked(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The middle value or the larger of two, unless there is none.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| ranked(&mut values, middle))
}
