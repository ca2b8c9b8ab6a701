//! The scatter at which an estimator that is not affine equivariant is calibrated.

use ces_models::{Scalar, Scatter};
use mest_core::{Estimator, Fit, Samples};

use crate::Error;

pub fn true_scatter<T: Scalar>(
    estimator: &Estimator,
    _samples: &Samples<T>,
    fit: &Fit<T>,
) -> Result<Option<Scatter<T>>, Error> {
    if estimator.is_unconstrained() {
        return Ok(None);
    }
    Ok(Some(Scatter::new(fit.scatter())?))
}
