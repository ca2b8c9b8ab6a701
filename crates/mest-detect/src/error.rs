//! Why a scan fails.

use mest_core::FitError;

/// Why there is no scan, or no threshold.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DetectError {
    /// An option is out of range, or does not go with the others or with the scene.
    #[error("{0}")]
    Invalid(String),

    /// Every pixel is masked, or holds a value that is not finite.
    #[error("no pixel has data: each is masked, or has a missing value in some band")]
    NoData,

    /// Not even a whole window holds the samples that the estimator needs.
    #[error(
        "a window holds at most {samples} pixels, but this estimator needs {needed} for {dim} \
        variables: use a wider window, fewer components, or shrinkage"
    )]
    WindowTooSmall {
        /// The most pixels that a window holds in this scene.
        samples: usize,
        /// The number of bands or components.
        dim: usize,
        /// The fewest that can be fitted.
        needed: usize,
    },

    /// A threshold depends on the clutter's scatter, which was not given. It holds why.
    #[error(
        "{0}, the threshold depends on the clutter's scatter: give that, or the identity for white noise"
    )]
    NeedsScatter(&'static str),

    /// A threshold depends on the steering vector, which was not given.
    #[error(
        "with shrinkage, loading or a low rank, the threshold depends on the steering vector: give \
        a target or a Doppler frequency"
    )]
    NeedsSignature,

    /// No pixel got a score. It holds why the first window could not be fitted, if that is known.
    #[error("no window could be fitted{}", .0.iter().map(|cause| format!("; of the first, {cause}")).collect::<String>())]
    NothingScored(Option<String>),

    /// The estimator's options are invalid, the whole scene cannot be fitted, or the progress
    /// callback cancelled.
    #[error(transparent)]
    Fit(#[from] FitError),

    /// The law is invalid, or the scores' law under it cannot be simulated.
    #[error(transparent)]
    Calibration(mest_mahalanobis::Error),
}

impl DetectError {
    /// Adds [`Scores::first_failure`](crate::Scores::first_failure) to [`Self::NothingScored`].
    pub fn with_cause(self, first_failure: Option<&str>) -> Self {
        match self {
            Self::NothingScored(None) => Self::NothingScored(first_failure.map(str::to_owned)),
            other => other,
        }
    }
}

impl From<mest_mahalanobis::Error> for DetectError {
    fn from(error: mest_mahalanobis::Error) -> Self {
        match error {
            mest_mahalanobis::Error::Fit(error) => Self::Fit(error),
            mest_mahalanobis::Error::Invalid(message) => Self::Invalid(message),
            other => Self::Calibration(other),
        }
    }
}

impl From<ces_models::Error> for DetectError {
    fn from(error: ces_models::Error) -> Self {
        Self::Calibration(error.into())
    }
}

/// Returns [`DetectError::Invalid`] with this message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::DetectError::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
