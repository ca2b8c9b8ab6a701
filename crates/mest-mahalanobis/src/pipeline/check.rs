//! Whether the data bears out the null law.

use std::fmt;

use serde::{Deserialize, Serialize};

const NOMINAL_RATES: [f64; 6] = [0.5, 0.2, 0.1, 0.05, 0.01, 0.001];
/// The rate whose direction a verdict follows. Outliers that overlap the tail lie beyond it.
const TAIL: f64 = 0.01;
/// A row is apart if the law expects fewer than this many rows of the whole table as far out.
const EXPECTED_APART: f64 = 0.05;
/// A misfit is this many standard deviations, and this ratio, from the law. Rows that share a fit
/// are not independent, and no user minds a smaller ratio.
const SIGNIFICANT: f64 = 4.0;
const MATERIAL: f64 = 1.3;
const FEWEST_ROWS: usize = 10;

/// Realised against nominal tail rates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SelfCheck {
    /// From 50% down to 0.1%, among the rows that are not apart.
    pub rates: Vec<TailRate>,
    /// The rows beyond a gap, or further out than the law puts any.
    pub apart: usize,
    /// What those rates say.
    pub verdict: Verdict,
}

/// How many p-values are at most a nominal rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TailRate {
    /// The share that the law expects.
    pub nominal: f64,
    /// The share that the data has.
    pub realised: f64,
    /// That share as a number of rows.
    pub count: usize,
}

/// What the realised rates say about the law. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing speaks against it.
    Fits,
    /// Too many rows lie beyond its 1% tail, and just short of it too.
    HeavierTail,
    /// Too few do.
    LighterTail,
    /// The bulk has another shape, although the tail's rate is as it should be.
    OtherBulk,
    /// Too many rows lie just beyond its 1% tail, where outliers and a heavier tail look alike.
    NoGap,
    /// Over a quarter of the rows are apart, and the others fit.
    ManyApart,
    /// Most rows are beyond its 1% tail.
    MostlyOutside,
    /// The lower half of the law holds as it should, and only that is expected of it.
    LowerFits,
    /// It does not.
    LowerMisfits,
    /// There are too few rows to say.
    TooFew,
}

impl SelfCheck {
    /// From p-values, of which NaNs are left out.
    pub fn new(p_values: &[f64]) -> Self {
        Self::beside_gap(p_values, None)
    }

    /// Where the tail holds many outliers: whether the law's two lower quarters hold as many rows.
    pub(crate) fn of_bulk(p_values: &[f64]) -> Self {
        let above = |limit: f64| p_values.iter().filter(|&&p| p > limit).count();
        let (all, half, quarter) = (above(-1.0), above(0.5), above(0.75));
        let rates = NOMINAL_RATES.map(|nominal| {
            let count = all - above(nominal);
            TailRate { nominal, realised: count as f64 / all.max(1) as f64, count }
        });
        let verdict = match () {
            () if all < FEWEST_ROWS => Verdict::TooFew,
            () if 2 * above(TAIL) < all => Verdict::MostlyOutside,
            () if misfit(quarter, half, 0.5) == 0.0 => Verdict::LowerFits,
            () => Verdict::LowerMisfits,
        };
        Self { rates: rates.into(), apart: 0, verdict }
    }

    /// `gap` is the largest p-value beyond one.
    pub(crate) fn beside_gap(p_values: &[f64], gap: Option<f64>) -> Self {
        let within = |limit: f64| p_values.iter().filter(|&&p| p <= limit).count();
        let all = within(1.0);
        let apart = within(gap.unwrap_or(0.0).max(EXPECTED_APART / all.max(1) as f64));
        let total = all - apart;
        let rates = NOMINAL_RATES.map(|nominal| {
            let count = within(nominal).saturating_sub(apart);
            TailRate { nominal, realised: count as f64 / total.max(1) as f64, count }
        });
        let beyond = within(TAIL).saturating_sub(apart);
        let surplus = beyond as f64 - TAIL * total as f64;
        let misfits = |rate: &TailRate| misfit(rate.count, total, rate.nominal);
        // Among the rows short of the tail, where outliers cannot be the cause.
        let is_crowded = |rate: &TailRate| {
            let share = (rate.nominal - TAIL) / (1.0 - TAIL);
            share > 0.0 && misfit(rate.count - beyond, total - beyond, share) > 0.0
        };
        let has_excess = rates.iter().any(|rate| misfits(rate) > 0.0) && surplus > 0.0;
        let verdict = match () {
            () if all < FEWEST_ROWS => Verdict::TooFew,
            () if 2 * (beyond + apart) > all => Verdict::MostlyOutside,
            () if has_excess && rates.iter().any(is_crowded) => Verdict::HeavierTail,
            () if has_excess => Verdict::NoGap,
            () if 4 * apart > all => Verdict::ManyApart,
            () if rates.iter().all(|rate| misfits(rate) == 0.0) => Verdict::Fits,
            () if surplus < 0.0 && rates.iter().all(|rate| misfits(rate) <= 0.0) => {
                Verdict::LighterTail
            }
            () => Verdict::OtherBulk,
        };
        Self { rates: rates.into(), apart, verdict }
    }
}

/// How far a count is from a `share` of the `total`, or zero if that is chance or does not matter.
fn misfit(count: usize, total: usize, share: f64) -> f64 {
    let (found, expected) = (count as f64, share * total as f64);
    // The square root steadies a small count's variance.
    let deviations = 2.0 * (found.sqrt() - expected.sqrt()) / (1.0 - share).sqrt();
    let is_material = found > MATERIAL * expected || expected > MATERIAL * found;
    if deviations.abs() > SIGNIFICANT && is_material { deviations } else { 0.0 }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fits => "the law fits the bulk of the data",
            Self::HeavierTail => "the law does not fit: the data's tail is heavier, so expect more false alarms than you asked for",
            Self::LighterTail => "the law does not fit: the data's tail is lighter, so expect fewer false alarms than you asked for, and missed outliers",
            Self::OtherBulk => "the law does not fit the bulk of the data, although its tail holds about as many rows as it should",
            Self::NoGap => "the law may not fit: too many rows lie just beyond its 1% tail, so either outliers overlap the bulk or the data is skewed or heavier-tailed",
            Self::ManyApart => "over a quarter of the rows lie far outside the law: they are many outliers, or another kind of row",
            Self::MostlyOutside => "the law does not fit: most of the data lies beyond its 1% tail",
            Self::LowerFits => "the law fits the lower scores, and what the tail holds beyond it is taken for change",
            Self::LowerMisfits => "the law does not fit the lower scores, so the rate may be off",
            Self::TooFew => "there are too few rows to check the law",
        })
    }
}
