//! The laws and estimators of the paper's figures.

use ces_models::Law;
use mest_core::Estimator;

/// The paper's two laws.
pub const HEAVY_TAILED: Law = Law::Student { nu: 2.0 };
pub const CONTAMINATED: Law = Law::contaminated(0.05);

/// The paper's estimators, under the names that its figures use.
pub type Named = (&'static str, fn() -> Estimator);
pub const TYLER: Named = ("Tyler", || Estimator::tyler().zero_mean());
pub const HUBER: Named = ("Huber", || Estimator::huber(0.95).zero_mean());
pub const STUDENT: Named = ("Student", || Estimator::student(2.0).zero_mean());
