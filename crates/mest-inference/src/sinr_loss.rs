//! What an adaptive filter loses by having an estimate for the clutter's scatter.

use ces_models::Field;
use ces_models::special::{beta_lower_tail, beta_upper_quantile};

use crate::InferenceError;
use crate::error::require;

/// The law of a filter's signal-to-interference-plus-noise ratio over the best filter's: Reed,
/// Mallett and Brennan's Beta((K′ − m + 2)/r, (m − 1)/r), for K′ equivalent samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SinrLoss {
    shapes: [f64; 2],
}

impl SinrLoss {
    /// For a fit in `dim` variables that is worth so many Gaussian samples: K/ϑ₁.
    ///
    /// # Errors
    /// Unless there are two variables or more, and the samples exceed m − 1.
    pub fn new(field: Field, dim: usize, equivalent_samples: f64) -> Result<Self, InferenceError> {
        let others = dim as f64 - 1.0;
        require(dim > 1, || "a filter needs at least two variables".into())?;
        require(equivalent_samples > others && equivalent_samples.is_finite(), || {
            format!("{equivalent_samples:.1} equivalent samples are too few for {dim} variables")
        })?;
        Ok(Self { shapes: [equivalent_samples + 1.0 - others, others].map(|own| own / field.r()) })
    }

    /// The mean ratio, from 0 to 1.
    pub fn mean(&self) -> f64 {
        self.shapes[0] / (self.shapes[0] + self.shapes[1])
    }

    /// The probability that the ratio is at most this.
    pub fn probability_below(&self, ratio: f64) -> f64 {
        beta_lower_tail(self.shapes[0], self.shapes[1], ratio.clamp(0.0, 1.0))
    }

    /// The ratio that the filter falls below with this `probability`, or NaN if that is none.
    pub fn quantile(&self, probability: f64) -> f64 {
        1.0 - beta_upper_quantile(self.shapes[1], self.shapes[0], probability)
    }
}
