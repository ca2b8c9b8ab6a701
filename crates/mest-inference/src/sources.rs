//! The number of sources in white noise: Wax and Kailath's minimum description length, for the
//! fit's equivalent samples.

use ces_models::Scalar;

use crate::{Inference, InferenceError};

/// A real noise floor slopes, and with enough samples each of its steps would count as a source. So
/// the weakest source stands 1.5 dB above the eigenvalue below it.
const LEAST_STEP: f64 = 1.41;
/// Channels that are weaker than the floor are at most one for so many that are on it.
const FLOOR_FOR_WEAK: usize = 3;

impl<T: Scalar> Inference<'_, T> {
    /// How many eigenvalues stand above a floor of white noise. If half of them are zero, the floor is.
    ///
    /// # Errors
    /// If the scatter is not finite.
    pub fn count_sources(&self) -> Result<usize, InferenceError> {
        let (mut rank, samples) = (self.ellipsoid.rank(), self.equivalent_samples());
        let variances = self.ellipsoid.scatter_entries().iter().step_by(self.ellipsoid.dim() + 1);
        if 2 * rank <= variances.filter(|own| own.re() > 0.0).count() {
            return Ok(rank);
        }
        let mut values = self.ellipsoid.eigen()?.values;
        let stands_out =
            |values: &[f64], count: usize| values[count - 1] >= LEAST_STEP * values[count];
        let is_below_floor = |&weak: &usize| {
            let (end, floor) = (rank - weak, FLOOR_FOR_WEAK * weak);
            stands_out(&values, end) && !(end - floor..end).any(|count| stands_out(&values, count))
        };
        rank -= (1..=(rank - 1) / (FLOOR_FOR_WEAK + 1)).rfind(is_below_floor).unwrap_or(0);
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
        Ok((1..=best.map_or(0, |own| own.0))
            .rfind(|&count| stands_out(&values, count))
            .unwrap_or(0))
    }
}
