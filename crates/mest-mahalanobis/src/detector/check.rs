//! Whether the data bears out the null law.

use std::fmt;

use serde::{Deserialize, Serialize};

const NOMINAL_RATES: [f64; 6] = [0.5, 0.2, 0.1, 0.05, 0.01, 0.001];
/// Samples beyond this tail may be outliers, so they count neither for the law nor against it.
const SUSPECT: f64 = 0.01;
/// A misfit is this many standard deviations, and this ratio, from the law.
const SIGNIFICANT: f64 = 5.0;
const MATERIAL: f64 = 1.3;
/// Outliers explain up to this many times the law's own samples just beyond [`SUSPECT`].
const CROWDED: f64 = 2.0;
const FEWEST_SAMPLES: usize = 10;

/// Realised against nominal tail rates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelfCheck {
    /// From 50% down to 0.1%. Outliers count, so they raise the realised rates.
    pub rates: Vec<TailRate>,
    /// From the samples whose p-value is above 1%.
    pub verdict: Verdict,
}

/// How many p-values are at most a nominal rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TailRate {
    /// The share that the law expects.
    pub nominal: f64,
    /// The share that the data has.
    pub realised: f64,
    /// That share as a number of samples.
    pub count: usize,
}

/// What the bulk of the data says about the law. It prints as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Nothing speaks against it.
    Fits,
    /// Too many samples lie just short of the threshold.
    HeavierTail,
    /// Too few do.
    LighterTail,
    /// Most samples are beyond the law's 1% tail.
    MostlyOutside,
    /// Too many lie just beyond it, where outliers and a heavier tail look alike.
    NoGap,
    /// There are too few samples to say.
    TooFew,
}

impl SelfCheck {
    /// From p-values, of which NaNs are left out.
    pub fn new(p_values: &[f64]) -> Self {
        let count = |nominal: f64| p_values.iter().filter(|&&p| p <= nominal).count();
        let (total, suspects) = (count(1.0), count(SUSPECT));
        let rates = NOMINAL_RATES.map(|nominal| {
            let count = count(nominal);
            TailRate { nominal, realised: count as f64 / total.max(1) as f64, count }
        });
        let misfit = |rate: &TailRate| {
            let share = (rate.nominal - SUSPECT) / (1.0 - SUSPECT);
            let (found, expected) =
                ((rate.count - suspects) as f64, share * (total - suspects) as f64);
            // The square root steadies a small count's variance.
            let deviations = 2.0 * (found.sqrt() - expected.sqrt()).abs() / (1.0 - share).sqrt();
            let material = found > MATERIAL * expected || expected > MATERIAL * found;
            (deviations > SIGNIFICANT && material).then_some(if found > expected {
                Verdict::HeavierTail
            } else {
                Verdict::LighterTail
            })
        };
        let (near, expected) =
            ((suspects - count(0.1 * SUSPECT)) as f64, 0.9 * SUSPECT * total as f64);
        let is_crowded =
            2.0 * (near.sqrt() - expected.sqrt()) > SIGNIFICANT && near > CROWDED * expected;
        let verdict = if total < FEWEST_SAMPLES {
            Verdict::TooFew
        } else if 2 * suspects > total {
            Verdict::MostlyOutside
        } else {
            rates
                .iter()
                .rev()
                .filter(|rate| rate.nominal > SUSPECT)
                .find_map(misfit)
                .unwrap_or(if is_crowded { Verdict::NoGap } else { Verdict::Fits })
        };
        Self { rates: rates.into(), verdict }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fits => "the law fits the bulk of the data",
            Self::HeavierTail => "the law does not fit: the data's tail is heavier, so expect more false alarms than you asked for",
            Self::LighterTail => "the law does not fit: the data's tail is lighter, so expect fewer false alarms than you asked for, and missed outliers",
            Self::NoGap => "the law may not fit: too many rows lie just beyond its 1% tail, so either outliers overlap the bulk or the data is skewed or heavier-tailed",
            Self::TooFew => "there are too few rows to check the law",
            Self::MostlyOutside => "the law does not fit: most of the data lies beyond its 1% tail",
        })
    }
}
