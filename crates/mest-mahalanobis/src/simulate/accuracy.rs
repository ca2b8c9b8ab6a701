//! How exact a simulated law must be, and what it may cost.

use serde::{Deserialize, Serialize};

use crate::error::require_rate;
use crate::{Error, Setting};

/// The goal and the budget of a simulation, which stops at whichever it reaches first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The smallest false-alarm rate that the goal applies to. Smaller p-values are still given,
    /// with a larger error.
    pub rate: f64,
    /// The goal for the standard error of a rate, relative to that rate. Below a rate of 1e-4 it
    /// widens, to 2.5 times as much from 1e-6 on.
    pub relative_error: f64,
    /// The most work, in units of 1e11 floating-point operations. Each fit counts for its
    /// [typical operations](mest_core::Estimator::typical_operations), so results do not depend on
    /// the machine. At least two fits are made.
    pub budget: f64,
    /// Selects the random numbers.
    pub seed: u64,
}

impl Accuracy {
    /// The floating-point operations in one unit of [`Self::budget`].
    pub const BUDGET_UNIT: f64 = 1e11;

    /// A standard error of 2% down to `rate`, and at least down to 1%. The budget is 3, or 12 for a
    /// rate below 1%.
    pub const fn for_rate(rate: f64) -> Self {
        let budget = if rate < 0.01 { 12.0 } else { 3.0 };
        Self { rate: rate.min(0.01), relative_error: 0.02, budget, seed: 0 }
    }

    /// Sets [`Self::relative_error`].
    pub const fn with_relative_error(self, relative_error: f64) -> Self {
        Self { relative_error, ..self }
    }

    /// Sets [`Self::budget`].
    pub const fn with_budget(self, budget: f64) -> Self {
        Self { budget, ..self }
    }

    /// Sets [`Self::seed`].
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// For a [`Conditional`](crate::Conditional) whose draws take `draw_operations` each: a multiple
    /// of `step` draws that costs about twice their fit, and the accuracy whose budget, which counts
    /// fits, leaves room for them.
    pub fn share_with_draws(
        self,
        setting: &Setting,
        draw_operations: f64,
        step: usize,
    ) -> (usize, Self) {
        let fit = setting.trial_operations();
        let draws = ((2.0 * fit / draw_operations) as usize).clamp(1, 4096).next_multiple_of(step);
        (draws, self.with_budget(self.budget * fit / (fit + draws as f64 * draw_operations)))
    }

    pub(crate) fn affordable_trials(&self, setting: &Setting) -> u64 {
        ((self.budget * Self::BUDGET_UNIT / setting.trial_operations()) as u64).max(2)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        require_rate(self.rate)?;
        if self.relative_error > 0.0 && self.budget > 0.0 && self.budget.is_finite() {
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
