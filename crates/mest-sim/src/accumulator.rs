//! Summaries that take values one at a time, in fixed memory, and merge.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A summary of some trials, to which that of later trials can be added.
///
/// Tuples, arrays and vectors of accumulators merge element by element, and numbers add up.
pub trait Accumulator: Clone + Send + Sync {
    /// Takes in the trials of `later`, which started from the same empty value.
    fn merge(&mut self, later: Self);
}

impl Accumulator for () {
    fn merge(&mut self, (): Self) {}
}

impl Accumulator for u64 {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

impl Accumulator for f64 {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

impl<A: Accumulator, B: Accumulator> Accumulator for (A, B) {
    fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
        self.1.merge(later.1);
    }
}

impl<A: Accumulator, const N: usize> Accumulator for [A; N] {
    fn merge(&mut self, later: Self) {
        self.iter_mut().zip(later).for_each(|(part, later)| part.merge(later));
    }
}

impl<A: Accumulator> Accumulator for Vec<A> {
    /// # Panics
    /// If the lengths differ.
    fn merge(&mut self, later: Self) {
        assert_eq!(
            self.len(),
            later.len(),
            "vectors merge element by element; `collect` gathers values"
        );
        self.iter_mut().zip(later).for_each(|(part, later)| part.merge(later));
    }
}

/// A simulated figure. Both parts are NaN if there were too few trials for them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The figure.
    pub value: f64,
    /// Its standard deviation over repeated runs.
    pub standard_error: f64,
}

impl Estimate {
    /// Both parts times a positive `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self { value: self.value * factor, standard_error: self.standard_error * factor }
    }
}

impl fmt::Display for Estimate {
    /// Rounded to the precision asked for, or else to two digits of the standard error.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needed =
            if self.standard_error > 0.0 { 1.0 - self.standard_error.log10().floor() } else { 4.0 };
        let decimals = f.precision().unwrap_or(needed.clamp(0.0, 12.0) as usize);
        write!(f, "{:.decimals$} ± {:.decimals$}", self.value, self.standard_error)
    }
}

/// The mean and the variance of independent values, by Pébay's updates of the central moments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    mean: f64,
    /// Of the second, third and fourth powers of the deviations from the mean.
    sums: [f64; 3],
}

impl Moments {
    /// Takes in one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        self.merge(Self { count: 1, mean: value, sums: [0.0; 3] });
    }

    /// How many values there were.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their mean.
    pub fn mean(&self) -> Estimate {
        let value = if self.count == 0 { f64::NAN } else { self.mean };
        Estimate { value, standard_error: (self.variance().value / self.count as f64).sqrt() }
    }

    /// Their unbiased variance.
    pub fn variance(&self) -> Estimate {
        let n = if self.count < 2 { f64::NAN } else { self.count as f64 };
        let value = self.sums[0] / (n - 1.0);
        Estimate {
            value,
            standard_error: ((self.sums[2] / n - value * value * (n - 3.0) / (n - 1.0)) / n).sqrt(),
        }
    }
}

impl Accumulator for Moments {
    #[inline]
    fn merge(&mut self, later: Self) {
        if later.count == 0 {
            return;
        }
        let count = self.count + later.count;
        let q = later.count as f64 / count as f64;
        let (p, gap) = (self.count as f64 / count as f64, later.mean - self.mean);
        let between = self.count as f64 * q * gap * gap;
        let ([a2, a3, a4], [b2, b3, b4]) = (self.sums, later.sums);
        let sums = [
            a2 + b2 + between,
            a3 + b3 + gap * (between * (p - q) + 3.0 * (p * b2 - q * a2)),
            a4 + b4
                + gap * gap * (between * (1.0 - 3.0 * p * q) + 6.0 * (p * p * b2 + q * q * a2))
                + 4.0 * gap * (p * b3 - q * a3),
        ];
        *self = Self { count, mean: self.mean + q * gap, sums };
    }
}

/// Counts of independent values in equal bins. Values outside the bins count towards the total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    low: f64,
    width: f64,
    counts: Vec<u64>,
    total: u64,
}

impl Histogram {
    /// With this many `bins` across `span`.
    pub fn new(span: std::ops::Range<f64>, bins: usize) -> Self {
        Self {
            low: span.start,
            width: (span.end - span.start) / bins as f64,
            counts: vec![0; bins],
            total: 0,
        }
    }

    /// Takes in one value.
    #[inline]
    pub fn add(&mut self, value: f64) {
        self.total += 1;
        let position = (value - self.low) / self.width;
        if let Some(count) = self.counts.get_mut(position as usize).filter(|_| position >= 0.0) {
            *count += 1;
        }
    }

    /// Each bin, with the mean density in it.
    pub fn densities(&self) -> impl Iterator<Item = (std::ops::Range<f64>, Estimate)> {
        self.counts.iter().enumerate().map(|(bin, &count)| {
            let (low, share) =
                (self.low + bin as f64 * self.width, count as f64 / self.total as f64);
            let probability = Estimate {
                value: share,
                standard_error: (share * (1.0 - share) / self.total as f64).sqrt(),
            };
            (low..low + self.width, probability.scaled(self.width.recip()))
        })
    }
}

impl Accumulator for Histogram {
    /// # Panics
    /// If the bins differ.
    fn merge(&mut self, later: Self) {
        assert!(
            self.low == later.low && self.width == later.width,
            "the histograms have different bins"
        );
        self.counts.merge(later.counts);
        self.total += later.total;
    }
}
