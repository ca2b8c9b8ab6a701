//! A centre and a spread for each variable, which neither outliers nor ties spoil.

use ces_models::Scalar;

use crate::data::order::median;
use crate::data::samples::RealRows;
use crate::estimator::tuning::gaussian_quantile;

const SUBSAMPLE: usize = 101;

pub struct Spreads {
    /// Of each real variable: the medians, unless the location is known.
    pub centre: Vec<f64>,
    /// Of each variable, real or complex. Zero for a constant.
    pub spreads: Vec<f64>,
    /// Some values of each real variable.
    pub subsample: Vec<Vec<f64>>,
}

impl Spreads {
    pub fn of(rows: &RealRows, known_location: Option<&[f64]>, parts: usize) -> Self {
        let mut subsample = vec![Vec::with_capacity(SUBSAMPLE); rows.width];
        let mut buffer = Vec::new();
        for index in rows.spread_indices::<SUBSAMPLE>() {
            subsample
                .iter_mut()
                .zip(rows.read(index..index + 1, &mut buffer))
                .for_each(|(column, &value)| column.push(value));
        }
        let medians = || subsample.iter().cloned().filter_map(median).collect();
        let centre: Vec<f64> = known_location.map_or_else(medians, <[f64]>::to_vec);
        let ranges = rows.largest_deviations(&centre, parts);
        let columns = subsample.chunks(parts).zip(centre.chunks(parts)).zip(ranges);
        let spreads = columns.map(|((columns, centre), range)| {
            let typical = |ties_count: bool| -> f64 {
                let deviation = |(column, centre): (&Vec<f64>, &f64)| {
                    let deviations = column.iter().map(|value| (value - centre).abs());
                    median(deviations.filter(|&size| ties_count || size > 0.0))
                };
                columns.iter().zip(centre).filter_map(deviation).sum()
            };
            [true, false].into_iter().map(typical).find(|&spread| spread > 0.0).unwrap_or(range)
        });
        Self { spreads: spreads.collect(), centre, subsample }
    }

    /// The spread of a combination of the variables around its value at `origin`, as a standard
    /// deviation.
    pub fn spread_along<T: Scalar>(&self, direction: &[T], origin: &[T]) -> f64 {
        let size = |row: usize| {
            let columns = self.subsample.chunks(T::FIELD.parts());
            let values =
                columns.map(|parts| T::from_parts(parts[0][row], parts[parts.len() - 1][row]));
            let terms = values.zip(origin).zip(direction);
            terms.map(|((value, &centre), &entry)| entry * (value - centre)).sum::<T>().norm_sqr()
        };
        let typical = median((0..SUBSAMPLE).map(size)).unwrap_or_default();
        (typical / gaussian_quantile(T::FIELD, 1, 0.5)).sqrt()
    }

    /// Each variable's spread, once for each of its parts.
    pub fn of_parts(&self) -> Vec<f64> {
        let parts = self.centre.len() / self.spreads.len();
        self.spreads.iter().flat_map(|&spread| [spread].repeat(parts)).collect()
    }
}
