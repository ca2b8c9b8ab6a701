//! An estimator as a file written by hand gives it.

use serde::Deserialize;

use crate::{Amount, Estimator, EstimatorOptions, OptionsError, Target};

/// An estimator's stored form with its `method` table as options, so that a file gets their rules.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenEstimator {
    #[serde(default)]
    method: EstimatorOptions,
    shrinkage: Option<WrittenShrinkage>,
    #[serde(flatten)]
    rest: Estimator,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenShrinkage {
    amount: Amount,
    target: Option<Target>,
}

impl WrittenEstimator {
    /// The estimator. Shrinkage that names no target gets `unnamed_target`, or else the default.
    ///
    /// # Errors
    /// As [`EstimatorOptions::apply`].
    pub fn resolve(self, unnamed_target: Option<Target>) -> Result<Estimator, OptionsError> {
        let Self { method, shrinkage, mut rest } = self;
        let mut named = method.shrink_to.clone();
        if let Some(WrittenShrinkage { amount, target }) = shrinkage {
            rest.shrinkage.get_or_insert_default().amount = amount;
            named = named.or(target);
        }
        let mut estimator = method.apply(rest)?;
        if let Some(shrinkage) = &mut estimator.shrinkage {
            shrinkage.target =
                named.or(unnamed_target).unwrap_or(estimator.structure.default_target());
        }
        Ok(estimator)
    }
}
