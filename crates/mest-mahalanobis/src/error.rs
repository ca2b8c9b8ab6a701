//! Why there is no null law, or no detector.

use mest_core::FitError;

/// Why a calibration or a detection fails.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data or the estimator's options allow no fit, or the progress callback cancelled.
    #[error(transparent)]
    Fit(#[from] FitError),

    /// The law or the scatter matrix is invalid.
    #[error(transparent)]
    Model(#[from] ces_models::Error),

    /// A parameter is out of range.
    #[error("{0}")]
    Invalid(String),

    /// The estimator does not work on data of the null law.
    #[error("no null law can be simulated: {0}")]
    Simulation(String),
}

/// Passes a false-alarm rate on, if it is between 0 and 1.
pub fn require_rate(rate: f64) -> Result<f64, Error> {
    if (1e-300..1.0).contains(&rate) {
        Ok(rate)
    } else {
        Err(Error::Invalid(format!(
            "the false-alarm rate must be between 0 and 1, such as 0.01 for 1%, not {rate}"
        )))
    }
}
