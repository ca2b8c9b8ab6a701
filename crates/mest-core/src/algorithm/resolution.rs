//! How finely a column's values are resolved. That is part of their spread.

/// A value that more than this share of the rows have is the column's usual state. Outliers are at
/// most as many.
const TIED_SHARE: f64 = 0.25;
/// A column with such a value keeps this share of its variance, however much weight its other
/// values lose. A row that leaves it by one standard deviation is then ten away.
const TIED_FLOOR: f64 = 0.01;
/// The standard normal's median absolute deviation.
const NORMAL_MAD: f64 = 0.6745;

/// One real column, or one part of a complex one.
#[derive(Clone, Copy, Debug)]
pub struct Resolution {
    pub median: f64,
    /// A robust standard deviation, which is zero only for a constant.
    pub spread: f64,
    /// The least difference of two values.
    pub step: f64,
    /// The least standard deviation that a fit gives the column.
    pub floor: f64,
    pub tie: Option<Tie>,
}

/// A value that many rows share.
#[derive(Clone, Copy, Debug)]
pub struct Tie {
    pub value: f64,
    /// The distances to the next values, below and above.
    pub room: [f64; 2],
    /// How far the other values typically are from the median.
    pub departure: f64,
}

impl Resolution {
    /// Reorders the `values`, which must not be empty.
    pub fn new(values: &mut [f64]) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let (count, median) = (values.len(), values[values.len() / 2]);
        let (mut step, mut longest, mut first) = (f64::INFINITY, 0..0, 0);
        for run in values.chunk_by(f64::eq) {
            let own = first..first + run.len();
            first = own.end;
            step = values.get(own.end).map_or(step, |next| step.min(next - run[0]));
            if own.len() > longest.len() {
                longest = own;
            }
        }
        if longest.len() == count {
            return Self { median, spread: 0.0, step: 0.0, floor: 0.0, tie: None };
        }
        let value = values[longest.start];
        let below = values[..longest.start].last().map(|last| value - last);
        let above = values.get(longest.end).map(|next| next - value);
        let room = [below.or(above), above.or(below)].map(Option::unwrap_or_default);
        let is_tied = longest.len() > 1 && longest.len() as f64 > TIED_SHARE * count as f64;

        // Rows at the median would make the usual deviation zero, so they only dilute it.
        values.iter_mut().for_each(|value| *value = (*value - median).abs());
        let central = values.iter().filter(|&&deviation| deviation == 0.0).count();
        let (_, &mut typical, _) =
            values.select_nth_unstable_by(central + (count - central - 1) / 2, f64::total_cmp);
        let spread = typical * ((count - central) as f64 / count as f64).sqrt();
        let spread = if is_tied { spread } else { spread / NORMAL_MAD };
        // Rounding cannot add more spread than there is.
        let rounding = (step / 12_f64.sqrt()).min(spread);
        let floor = if is_tied { rounding.max(TIED_FLOOR.sqrt() * spread) } else { rounding };
        Self {
            median,
            spread,
            step,
            floor,
            tie: is_tied.then_some(Tie { value, room, departure: typical }),
        }
    }
}
