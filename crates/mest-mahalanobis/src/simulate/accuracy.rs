//! How exact a simulated law must be, and what it may cost.

use serde::{Deserialize, Serialize};

use crate::{Error, require_rate};

/// The goal and the budget of a simulation, which stops at whichever it reaches first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    /// The smallest false-alarm rate that the goal applies to. Smaller p-values are still given,
    /// with a larger error.
    pub rate: f64,
    /// The goal for the standard error of a rate, relative to that rate. Below a rate of 1e-4 it
    /// widens, to 2.5 times as much from 1e-6 on.
    pub relative_error: f64,
    /// The budget in seconds on one core. It is counted in a model of the fits' cost, never on a
    /// clock, so that results do not depend on the machine. At least two fits are made.
    pub seconds: f64,
    /// Selects the random numbers.
    pub seed: u64,
}

impl Accuracy {
    /// A standard error of 2% down to `rate`, and at least down to 1%. The budget is 3 seconds,
    /// or 12 for a rate below 1%.
    pub fn for_rate(rate: f64) -> Self {
        let seconds = if rate < 0.01 { 12.0 } else { 3.0 };
        Self { rate: rate.min(0.01), relative_error: 0.02, seconds, seed: 0 }
    }

    /// Sets [`Self::seed`].
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        require_rate(self.rate)?;
        if self.relative_error > 0.0 && self.seconds > 0.0 && self.seconds.is_finite() {
            return Ok(());
        }
        Err(Error::Invalid("a calibration's goal and budget must be positive and finite".into()))
    }

    pub(crate) fn goal_at(&self, rate: f64) -> f64 {
        self.relative_error * (1.0 + 0.75 * (1e-4 / rate).log10().clamp(0.0, 2.0))
    }

    /// Users simulate with small seeds too, and must not meet the calibration's own samples.
    pub(crate) fn stream_seed(&self, stage: u64) -> u64 {
        self.seed ^ (stage + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}
