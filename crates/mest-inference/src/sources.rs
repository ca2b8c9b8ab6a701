//! The number of sources in white noise: Wax and Kailath's minimum description length, for the
//! fit's equivalent samples.

use ces_models::Scalar;

use crate::{Inference, InferenceError};

/// A real noise floor slopes, and with enough samples each of its steps would count as a source. So
/// the weakest source stands 1.5 dB above the eigenvalue below it.
const LEAST_STEP: f64 = 1.41;

impl<T: Scalar> Inference<'_, T> {
    /// How many eigenvalues stand above a floor of white noise. It is less than the rank.
    ///
    /// # Errors
    /// If the scatter is not finite.
    pub fn count_sources(&self) -> Result<usize, InferenceError> {
        let (rank, samples) = (self.ellipsoid.rank(), self.equivalent_samples());
        let mut values = self.ellipsoid.eigen()?.values;
        values.truncate(rank);
        let length = |sources: usize| {
            let (floor, count) = (&values[sources..], (rank - sources) as f64);
            let mean = floor.iter().sum::<f64>() / count;
            let misfit: f64 = floor.iter().map(|value| (mean / value).ln()).sum();
            let parameters = sources + T::FIELD.parts() * sources * (2 * rank - sources - 1) / 2;
            samples / T::FIELD.r() * misfit + 0.5 * parameters as f64 * samples.ln()
        };
        let lengths = (0..rank).map(|sources| (sources, length(sources)));
        let best = lengths.filter(|own| !own.1.is_nan()).min_by(|a, b| a.1.total_cmp(&b.1));
        let stands_out = |&count: &usize| values[count - 1] >= LEAST_STEP * values[count];
        Ok((1..=best.map_or(0, |own| own.0)).rfind(stands_out).unwrap_or(0))
    }
}
