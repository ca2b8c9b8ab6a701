//! What a test measures, in the data and in its simulated copies alike.

use ces_models::faer::MatRef;
use ces_models::{Scalar, Scatter};
use mest_core::{Estimator, Fit};

use super::irregular::centred;
use super::shapes::Shapes;
use crate::inference::shape_parameters;
use crate::{Inference, InferenceError};

/// What is tested.
#[derive(Clone, Copy, PartialEq)]
pub enum Hypothesis {
    Spherical,
    EqualShape,
    EqualScatter,
}

/// The fits of some samples, each with its whole rows.
pub struct Fitted<'a, T> {
    pub estimator: &'a Estimator,
    pub fits: &'a [Fit<T>],
    pub rows: &'a [Vec<T>],
}

impl Hypothesis {
    pub fn degrees_of_freedom<T: Scalar>(self, dim: usize, samples: usize) -> usize {
        match self {
            Self::Spherical => shape_parameters(T::FIELD, dim),
            Self::EqualShape => Shapes::<T>::degrees_of_freedom(dim, samples),
            Self::EqualScatter => Shapes::<T>::degrees_of_freedom(dim, samples) + samples - 1,
        }
    }
}

impl<T: Scalar> Fitted<'_, T> {
    /// It is about χ² under the `hypothesis`.
    pub fn statistic(&self, hypothesis: Hypothesis) -> Result<f64, InferenceError> {
        Ok(match hypothesis {
            Hypothesis::Spherical => self.sphericity(&self.fits[0])?,
            Hypothesis::EqualShape => self.shapes()?.statistic(),
            Hypothesis::EqualScatter => {
                self.shapes()?.statistic() + kruskal_wallis(&self.radii(hypothesis)?)
            }
        })
    }

    /// Mauchly's likelihood ratio, with Bartlett's correction.
    fn sphericity(&self, fit: &Fit<T>) -> Result<f64, InferenceError> {
        let (ellipsoid, m, r) = (fit.ellipsoid(), fit.rank() as f64, T::FIELD.r());
        let variances = ellipsoid.scatter_entries().iter().step_by(fit.rank() + 1);
        let mean: f64 = variances.map(|variance| variance.re() / m).sum();
        let samples = self.equivalent_samples(fit)?;
        let corrected =
            (samples - (2.0 * m * m + (r - 1.0) * m + r) / (6.0 * m)).max(0.1 * samples);
        Ok((2.0 / r * corrected * (m * mean.ln() - ellipsoid.ln_det())).max(0.0))
    }

    fn equivalent_samples(&self, fit: &Fit<T>) -> Result<f64, InferenceError> {
        Ok(Inference::new(self.estimator, fit)?.equivalent_samples())
    }

    fn shapes(&self) -> Result<Shapes<T>, InferenceError> {
        let mut shapes = Shapes::new(self.fits[0].rank());
        for fit in self.fits {
            shapes.push(fit.ellipsoid(), self.equivalent_samples(fit)?);
        }
        Ok(shapes)
    }

    /// Each sample's squared distances from its location, under the shape that the `hypothesis` gives.
    pub fn radii(&self, hypothesis: Hypothesis) -> Result<Vec<Vec<f64>>, InferenceError> {
        let dim = self.fits[0].rank();
        let shape = match hypothesis {
            Hypothesis::Spherical => Scatter::identity(dim),
            Hypothesis::EqualShape | Hypothesis::EqualScatter => {
                Scatter::new(MatRef::from_row_major_slice(self.shapes()?.common(), dim, dim))?
            }
        };
        let radii = |(fit, rows): (&Fit<T>, &Vec<T>)| {
            let (mut centred, count) = (centred(fit, rows), (rows.len() / dim) as f64);
            // Rows are nearer to their own location than to the true one.
            let factor = count / (count - f64::from(self.estimator.is_located()));
            shape.squared_distances(&mut centred).map(|distance| distance * factor).collect()
        };
        Ok(self.fits.iter().zip(self.rows).map(radii).collect())
    }
}

/// The rank statistic for equal laws of the `radii`. Equal ones share their mean rank.
fn kruskal_wallis(radii: &[Vec<f64>]) -> f64 {
    let each = radii.iter().enumerate();
    let mut all = Vec::from_iter(each.flat_map(|(at, own)| own.iter().map(move |&t| (t, at))));
    all.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (total, mut sums, mut passed) = (all.len() as f64, vec![0.0; radii.len()], 0.0);
    for tie in all.chunk_by(|a, b| a.0 == b.0) {
        let centred = passed + 0.5 * (tie.len() as f64 - total);
        tie.iter().for_each(|own| sums[own.1] += centred);
        passed += tie.len() as f64;
    }
    let squares = sums.iter().zip(radii).map(|(sum, own)| sum * sum / own.len() as f64);
    12.0 * squares.sum::<f64>() / (total * (total + 1.0))
}
