//! Why a row is flagged.

use ces_models::{Complex64, Scalar};
use serde::{Deserialize, Serialize};

/// A cell that makes its row an outlier. For real data the imaginary parts are zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// Counted from 0.
    pub column: usize,
    /// What the cell holds, or the largest finite number for an infinite one.
    pub value: Complex64,
    /// What the row's ordinary cells predict for it.
    pub expected: Complex64,
    /// The square of the difference, in standard deviations of that prediction.
    pub score: f64,
}

impl Cause {
    pub(crate) fn new<T: Scalar>(column: usize, value: T, expected: T, score: f64) -> Self {
        let finite = |part: f64| part.clamp(f64::MIN, f64::MAX);
        let [value, expected] =
            [value, expected].map(|own| Complex64::new(finite(own.re()), finite(own.im())));
        Self { column, value, expected, score: finite(score) }
    }
}
