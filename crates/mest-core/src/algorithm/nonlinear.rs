//! Non-linear shrinkage of a robust scatter's eigenvalues.
//!
//! The formula is Ledoit and Wolf's quadratic-inverse shrinkage (2022). It is applied to the moments
//! of the rows under a shrunk fit's weights, which behave like those of Gaussian rows. The spectrum
//! of a sample covariance has the same limit in both fields, so one formula serves.

use ces_models::linalg::{hermitian_eigen, weighted_outer_products};
use ces_models::{Scalar, Scatter};
use faer::MatRef;

use super::moments::{normalised, scatter_about};
use crate::cells::completion::Completion;
use crate::data::spread::equivalent_size;
use crate::{Control, Ellipsoid, Fit, FitError, Predictor, Samples, is_missing};

/// The exponent of the kernel's bandwidth, which is Ledoit and Wolf's.
const BANDWIDTH: f64 = 0.35;
/// A smaller share of the largest eigenvalue is zero, but for rounding.
const NULL: f64 = 1e-11;

impl<T: Scalar> Fit<T> {
    /// From a linearly shrunk fit of `samples`. With `is_unit_free`, the correlations are shrunk.
    pub(crate) fn shrink_eigenvalues(
        &mut self,
        samples: &Samples<T>,
        is_located: bool,
        is_unit_free: bool,
    ) -> Result<(), FitError> {
        samples.require_room(3, 3)?;
        let dim = samples.dim();
        let rows = Vec::from_iter((0..samples.len()).filter(|&row| self.weights()[row] > 0.0));
        let (values, prior) = (
            samples.gather(&rows),
            Vec::from_iter(rows.iter().map(|&row| samples.rows.weight(row))),
        );
        let weights = Vec::from_iter(
            rows.iter().map(|&row| self.weights()[row] / self.samples_used() as f64),
        );
        let gaps = values.iter().filter(|&&value| is_missing(value)).count();
        let worth = equivalent_size(&prior) as f64 * (1.0 - gaps as f64 / values.len() as f64);
        let mut completion = Completion::default();
        if gaps > 0 {
            completion.update(
                &self.ellipsoid,
                &values,
                &normalised(prior),
                &Control::sequential(),
            )?;
        }
        let mut moments = scatter_about(
            if gaps > 0 { &completion.values } else { &values },
            &weights,
            self.location(),
        );
        moments.iter_mut().zip(&completion.doubt).for_each(|(entry, &doubt)| *entry += doubt);

        let is_constant = |column: usize| self.scatter()[(column, column)].re() == 0.0;
        let kept = Vec::from_iter((0..dim).filter(|&column| !is_constant(column)));
        let spread = |&column: &usize| {
            if is_unit_free { moments[column * (dim + 1)].re().sqrt() } else { 1.0 }
        };
        let (spreads, size) = (Vec::from_iter(kept.iter().map(spread)), kept.len());
        let scale = |at: usize| spreads[at / size] * spreads[at % size];
        let entry = |at: usize| moments[kept[at / size] * dim + kept[at % size]] / scale(at);
        let mut matrix = Vec::from_iter((0..size * size).map(entry));
        let (sample, vectors) = hermitian_eigen(&matrix, size).ok_or(FitError::OutOfRange)?;
        weighted_outer_products(
            &mut matrix,
            &vectors,
            &shrunk(&sample, (worth - f64::from(is_located)).max(1.0)),
        );
        matrix.iter_mut().enumerate().for_each(|(at, entry)| *entry *= scale(at));

        let scatter = Scatter::new(MatRef::from_row_major_slice(&matrix, size, size));
        let location = Vec::from_iter(kept.iter().map(|&column| self.location()[column]));
        let mut ellipsoid = Ellipsoid::new(&location, &scatter.map_err(|_| FitError::Subspace)?)?;
        if size < dim {
            let constants =
                (0..dim).map(|column| is_constant(column).then(|| self.location()[column]));
            ellipsoid = ellipsoid.with_constants(&Vec::from_iter(constants));
        }
        let distances = match gaps {
            0 => ellipsoid.squared_distances(&Samples::new(&values, dim)?)?,
            _ => Predictor::new(&ellipsoid)?.squared_distances(&values),
        };
        self.replace(ellipsoid, rows.into_iter().zip(distances));
        Ok(())
    }
}

/// The descending eigenvalues of a covariance of so many `samples`, shrunk with the same sum.
fn shrunk(eigenvalues: &[f64], samples: f64) -> Vec<f64> {
    let spanned = eigenvalues.iter().take_while(|&&value| value > NULL * eigenvalues[0]).count();
    let is_wide = eigenvalues.len() as f64 > samples;
    let dim = if is_wide { eigenvalues.len() } else { spanned } as f64;
    let inverses = Vec::from_iter(
        eigenvalues[..spanned.min(samples as usize)].iter().map(|value| value.recip()),
    );
    let (ratio, count) =
        (dim / if is_wide { inverses.len() as f64 } else { samples }, inverses.len() as f64);
    let width = (ratio.min(ratio.recip()).powi(2) / dim).powf(BANDWIDTH);
    let shrink = |&own: &f64| {
        let (mut smoothed, mut conjugate) = (0.0, 0.0);
        for &other in &inverses {
            let kernel = other / ((other - own).powi(2) + (width * other).powi(2)) / count;
            (smoothed, conjugate) =
                (smoothed + kernel * (other - own), conjugate + kernel * width * other);
        }
        let ratio = ratio.min(1.0);
        (own * ((1.0 - ratio + ratio * smoothed).powi(2) + (ratio * conjugate).powi(2))).recip()
    };
    let mut values = Vec::from_iter(inverses.iter().map(shrink));
    // What few samples do not span is as large as they suggest, and an exact relation is the least.
    let unspanned = match is_wide {
        true => count / ((ratio - 1.0) * inverses.iter().sum::<f64>()),
        false => values.iter().copied().fold(f64::MAX, f64::min),
    };
    values.resize(eigenvalues.len(), unspanned);
    let factor = eigenvalues.iter().sum::<f64>() / values.iter().sum::<f64>();
    values.iter().map(|value| value * factor).collect()
}
