//! Rows so far out that their squared distances overflow.
//!
//! A robust estimator feels only the direction of a far row, so such a row is moved in along its
//! direction, and the fit is the same.

use ces_models::Scalar;

use super::spread::Spreads;
use crate::Samples;

/// In spreads. Its square leaves room for any condition number, and no weight changes beyond it.
const FARTHEST: f64 = 1e100;

/// Each one's index, and where it is moved to.
pub struct FarRows(pub Vec<(usize, Vec<f64>)>);

impl FarRows {
    /// `None` if there are none, or if a value is not finite.
    pub fn find<T: Scalar>(samples: &Samples<T>, known_location: Option<&[f64]>) -> Option<Self> {
        let found = Spreads::of(&samples.rows, known_location, T::FIELD.parts());
        let (centre, spreads) = (&found.centre, found.of_parts());
        let (mut moved, mut is_finite) = (Vec::new(), true);
        samples.rows.for_each_used(|index, row| {
            is_finite &= row.iter().all(|value| value.is_finite());
            // Halves, and then logarithms, cannot overflow.
            let half = |j: usize| row[j] / 2.0 - centre[j] / 2.0;
            if (0..row.len()).any(|j| half(j).abs() > FARTHEST * spreads[j]) {
                let ln_size = |j: usize| half(j).abs().ln() - spreads[j].ln();
                let ln_factor = FARTHEST.ln() - (0..row.len()).map(ln_size).fold(0.0, f64::max);
                let nearer = |j: usize| (half(j).abs().ln() + ln_factor).exp().copysign(half(j));
                moved.push((index, (0..row.len()).map(|j| centre[j] + nearer(j)).collect()));
            }
        });
        (is_finite && !moved.is_empty()).then_some(Self(moved))
    }

    /// The samples, with the far rows moved in.
    pub fn moved_in<'a, T: Scalar>(&'a self, samples: &'a Samples<T>) -> Samples<'a, T> {
        let dim = samples.dim();
        let mut moved = Samples::from_reader(samples.len(), dim, move |first, values: &mut [T]| {
            let rows = first..first + values.len() / dim;
            values.copy_from_slice(samples.read(rows.clone(), &mut Vec::new()));
            let later = &self.0[self.0.partition_point(|(index, _)| *index < first)..];
            for (index, row) in later.iter().take_while(|(index, _)| rows.contains(index)) {
                values[(index - first) * dim..][..dim].copy_from_slice(bytemuck::cast_slice(row));
            }
        });
        moved.rows.weights = samples.weights();
        moved
    }
}
