//! An interval for any functional of the scatter.

use ces_models::faer::MatRef;
use ces_models::linalg::{hermitian_eigen, row_major, weighted_outer_products};
use ces_models::{Scalar, Scatter};
use mest_core::TylerScale;
use mest_theory::{Covariance, Expansion};

use super::{Interval, Intervals};
use crate::InferenceError;
use crate::error::require;

/// A bias of more standard errors than this is beyond the reach of its second-order estimate.
const MOST_BIAS: f64 = 3.0;
/// The first step is for a functional in double precision, and the second for one that is rounded.
const STEPS: [f64; 2] = [1e-5, 0.02];
/// Of a standard error. Their results differ by more only through that rounding.
const AGREEMENT: f64 = 0.02;

impl<T: Scalar> Intervals<'_, T> {
    /// For any smooth real `functional` of the scatter, from about 2m² calls, or 4m² for complex data.
    /// The ends are its values at the scatters that change it most, among those as far from the fit.
    /// They allow for its bias.
    ///
    /// # Errors
    /// If the scatter is singular or nearly so, or the functional is not finite near it.
    pub fn functional(
        &self,
        mut functional: impl FnMut(&Scatter<T>) -> f64,
    ) -> Result<Interval, InferenceError> {
        let ellipsoid = self.fit.ellipsoid();
        let (dim, rank) = (ellipsoid.dim(), ellipsoid.rank());
        require(rank == dim, || {
            format!("a functional needs a scatter of full rank, and this one's is {rank} of {dim}")
        })?;
        let mut on_own_scale = |scatter: &Scatter<T>| {
            let size = match self.fit.convention {
                Some(TylerScale::Trace) => trace(scatter.as_slice()) / dim as f64,
                Some(TylerScale::Determinant) => (scatter.ln_det() / dim as f64).exp(),
                _ => return functional(scatter),
            };
            let scaled = Vec::from_iter(scatter.as_slice().iter().map(|&entry| entry / size));
            square(&scaled).map_or(f64::NAN, |own| functional(&own))
        };
        let (scatter, white) = (Scatter::new(ellipsoid.scatter())?, Scatter::identity(dim));
        let covariance = Covariance::new(self.shape, self.common, &white);
        let error_of =
            |own: &Expansion<T>| covariance.variance_along(own.gradient.as_ref()).max(0.0).sqrt();
        let [fine, coarse] = STEPS.map(|step| Expansion::new(&scatter, step, &mut on_own_scale));
        let (fine, coarse) = (fine?, coarse?);
        let apart = (fine.bias(self.shape, self.common) - coarse.bias(self.shape, self.common))
            .abs()
            + (error_of(&fine) - error_of(&coarse)).abs();
        let expansion = if apart > AGREEMENT * error_of(&coarse) { coarse } else { fine };
        let (estimate, gradient, standard_error) =
            (expansion.value, expansion.gradient.as_ref(), error_of(&expansion));
        let not_finite =
            || InferenceError::Invalid("the functional is not finite near the fit".into());
        let steepest = hermitian_eigen(&row_major(covariance.apply(gradient).as_ref()), dim);
        let (rates, mut axes) = steepest.ok_or_else(not_finite)?;
        if standard_error == 0.0 {
            return Ok(Interval { estimate, standard_error, low: estimate, high: estimate });
        }
        scatter.colour(&mut axes);
        let mut at = |errors: f64| {
            let factors =
                Vec::from_iter(rates.iter().map(|rate| (errors * rate / standard_error).exp()));
            let mut moved = vec![T::default(); dim * dim];
            weighted_outer_products(&mut moved, &axes, &factors);
            let value = on_own_scale(&square(&moved)?);
            if value.is_nan() { Err(not_finite()) } else { Ok(value) }
        };
        let bias =
            expansion.bias(self.shape, self.common) - self.lost() * trace(&row_major(gradient));
        let centre = (-bias / standard_error).clamp(-MOST_BIAS, MOST_BIAS);
        let [low, middle, high] = [at(centre - self.reach)?, at(centre)?, at(centre + self.reach)?];
        // Past a turning point, such as a modulus's at zero, an end comes back.
        let low = if low < middle { low } else { middle - self.reach * standard_error };
        let high = if high > middle { high } else { middle + self.reach * standard_error };
        Ok(Interval { estimate, standard_error, low, high })
    }
}

fn trace<T: Scalar>(entries: &[T]) -> f64 {
    entries.iter().step_by(entries.len().isqrt() + 1).map(|entry| entry.re()).sum()
}

fn square<T: Scalar>(entries: &[T]) -> Result<Scatter<T>, ces_models::Error> {
    let dim = entries.len().isqrt();
    Scatter::new(MatRef::from_row_major_slice(entries, dim, dim))
}
