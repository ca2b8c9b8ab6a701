//! From a scatter to the covariance, where the tails are light enough for one.

use ces_models::Scalar;

use crate::{Estimator, Fit, Samples};

/// More rows than this change the factor by less than the tail's own doubt.
const MOST_ROWS: usize = 1 << 13;
/// The tail is the largest this many times √K radii, and at most a fifth of them.
const TAIL_SIZE: f64 = 2.0;
/// A row is gross, and no part of the covariance, if that tail puts one so far out with this chance.
const GROSS_CHANCE: f64 = 1e-3;

impl Estimator {
    /// The factor that turns the scatter of its `fit` of `samples` into their covariance. `None` if
    /// their tail is too heavy for one to exist.
    ///
    /// It is the mean square of the standardised values, without gross rows and the fit's
    /// [`wrong_cells`](crate::Screened::wrong_cells). The tail is too heavy if Hill's index of those
    /// squares, taken from a median, is a standard error below 1.
    pub fn covariance_factor<T: Scalar>(
        &self,
        fit: &Fit<T>,
        samples: &Samples<T>,
        wrong_cells: &[[usize; 2]],
    ) -> Option<f64> {
        match fit.nu().filter(|_| self.method.estimates_nu() && self.solves_plain_equation()) {
            _ if !self.method.is_robust() => return Some(1.0),
            Some(nu) => return (nu > 2.0).then(|| (1.0 - 2.0 / nu).recip()),
            None => {}
        }
        let dim = samples.dim();
        if !wrong_cells.is_empty() {
            let mut values = samples.read(0..samples.len(), &mut Vec::new()).to_vec();
            wrong_cells
                .iter()
                .for_each(|[row, column]| values[row * dim + column] = T::from(f64::NAN));
            let right = samples.alike(&values).with_any_weights(samples.weights());
            return self.covariance_factor(fit, &right, &[]);
        }
        // A constant column counts as missing.
        let inverse =
            |own: &T| Some(own.re().recip()).filter(|own| own.is_finite()).unwrap_or(f64::NAN);
        let variances = fit.ellipsoid().scatter_entries().iter().step_by(dim + 1);
        let (inverses, mut buffer) = (Vec::from_iter(variances.map(inverse)), Vec::new());
        let radius = |(row, weight): (usize, f64)| {
            let cells =
                samples.read(row..row + 1, &mut buffer).iter().zip(fit.location()).zip(&inverses);
            let squares =
                cells.map(|((&value, &centre), inverse)| (value - centre).norm_sqr() * inverse);
            let (sum, count) = match squares.clone().sum::<f64>() {
                whole if !whole.is_nan() => (whole, dim as f64),
                _ => squares
                    .filter(|own| !own.is_nan())
                    .fold((0.0, 0.0), |(sum, count), own| (sum + own, count + 1.0)),
            };
            (sum / count, weight)
        };
        let (rows, weights) = samples.rows.spread(MOST_ROWS);
        let radii = rows.into_iter().zip(weights).map(radius);
        let mut radii = Vec::from_iter(radii.filter(|row| !row.0.is_nan()));
        let size = ((TAIL_SIZE * (radii.len() as f64).sqrt()) as usize).min(radii.len() / 5);
        let mut limit = f64::MAX;
        if size > 1 {
            let farther = |a: &(f64, f64), b: &(f64, f64)| b.0.total_cmp(&a.0);
            let (tail, &mut (start, _), _) = radii.select_nth_unstable_by(size, farther);
            let median = tail.select_nth_unstable_by(size / 2, farther).1.0;
            let (index, error) =
                (std::f64::consts::LN_2 / (median / start).ln(), 1.44 / (size as f64).sqrt());
            if index * (1.0 + error) < 1.0 {
                return None;
            }
            limit = start * (size as f64 / GROSS_CHANCE).powf((1.0 + error) / index.min(4.0));
        }
        let kept = radii.iter().filter(|row| row.0 <= limit);
        let (sum, total) =
            kept.fold((0.0, 0.0), |(sum, total), row| (sum + row.0 * row.1, total + row.1));
        Some(sum / total).filter(|factor| factor.is_normal())
    }
}
