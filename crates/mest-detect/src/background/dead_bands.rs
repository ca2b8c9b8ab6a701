//! Pixels that lack some of their bands.
//!
//! Against a whole scene, an anomaly's score is its distance in the bands that it has, as for a table.
//! Windows, components and targets need whole pixels, so there a dead band is drawn from its law given
//! the others. That keeps every score's null law, and a stripe of such pixels keeps its variance.

use ces_models::Scalar;
use mest_core::{
    Control, Estimator, FitError, Floored, FlooredFit, Predictor, Samples, Standardised,
    spread_rows,
};
use serde::{Deserialize, Serialize};

/// The regression rests on at most this many pixels, or on twenty for each band.
const FITTED_PIXELS: usize = 1 << 13;
/// A draw is far noisier than a fit that stops here.
const TOLERANCE: f64 = 1e-2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Filler<T> {
    predictor: Predictor<T>,
    /// The inverse of the degrees of freedom of the scene's Student law.
    tail_weight: f64,
}

impl<T: Scalar> Filler<T> {
    /// By Student's likelihood or, for a scene that has none, by a fit with floors.
    pub fn new(pixels: &Samples<T>, control: &Control) -> Result<Self, FitError> {
        let rows = Vec::from_iter(spread_rows(pixels.len(), FITTED_PIXELS.max(20 * pixels.dim())));
        let (values, student) =
            (pixels.gather(&rows), Estimator::student_auto().with_tolerance(TOLERANCE));
        let (ellipsoid, nu) = match student.fit_screened(&pixels.alike(&values), control) {
            Ok(screened) => (screened.fit.ellipsoid().clone(), screened.fit.nu()),
            Err(FitError::Cancelled) => return Err(FitError::Cancelled),
            Err(_) => {
                (Floored::restored(&Standardised::new(pixels, &rows))?, Some(FlooredFit::<T>::NU))
            }
        };
        Ok(Self { predictor: Predictor::new(&ellipsoid)?, tail_weight: nu.map_or(0.0, f64::recip) })
    }

    pub fn suits(&self, bands: usize) -> bool {
        self.predictor.checked_dim() == Some(bands)
    }

    pub fn fill(&self, pixels: &mut [T], seed: u64) {
        self.predictor.fill_by_draws(pixels, self.tail_weight.recip(), seed);
    }
}
