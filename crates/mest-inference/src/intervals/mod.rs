//! Intervals by the delta method, each on a scale where its error is nearly normal and of fixed size.

mod functional;

use ces_models::special::{beta_prime_upper_quantile, gamma_upper_quantile};
use ces_models::{Field, Scalar, squared_norm};
use mest_core::{Eigen, TylerScale};
use serde::Serialize;

use crate::error::require;
use crate::{Inference, InferenceError};

/// Past these degrees of freedom, Student's quantile is the normal one.
const MOST_FREEDOM: f64 = 1e4;
/// Equal eigenvalues push each other apart by more than Lawley's bias. An interval reaches back by this
/// many times more, among those that are within `CLOSE`·m squared standard errors.
const TIE_BIAS: f64 = 2.0;
const CLOSE: f64 = 4.0;

/// An estimate with its uncertainty. For a complex value, each field has that of each part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Interval<V = f64> {
    /// The fit's own value.
    pub estimate: V,
    /// Its standard error, for many samples.
    pub standard_error: V,
    /// The lower end.
    pub low: V,
    /// The upper end.
    pub high: V,
}

/// How far a principal direction may be from the true one, in radians up to a right angle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Cone {
    /// The root mean square of the angle.
    pub standard_error: f64,
    /// The angle that it is within, at the level.
    pub angle: f64,
}

/// A fit's intervals at one level. Each holds on its own, and not all of them at once.
#[derive(Clone, Debug)]
pub struct Intervals<'a, T: Clone> {
    fit: &'a Inference<'a, T>,
    level: f64,
    /// The standard errors from the middle to an end.
    reach: f64,
    /// ϑ₁/K and ϑ₂/K.
    shape: f64,
    common: f64,
}

impl<T: Scalar> Inference<'_, T> {
    /// The intervals that hold the true values with the probability `level`, such as 0.95.
    ///
    /// # Errors
    /// Unless it is between 0 and 1.
    pub fn intervals(&self, level: f64) -> Result<Intervals<'_, T>, InferenceError> {
        require(level > 0.0 && level < 1.0, || {
            format!("the level must be between 0 and 1, such as 0.95, not {level}")
        })?;
        // A weight's coefficients come from the distances' higher moments, which are half as steady.
        let steadiness = if self.convention.is_some() { 1.0 } else { 0.5 };
        let freedom = (steadiness * self.freedom).min(MOST_FREEDOM);
        let reach = (freedom * beta_prime_upper_quantile(0.5, 0.5 * freedom, 1.0 - level)).sqrt();
        let [shape, common] = [self.theta1(), self.theta2()].map(|theta| theta / self.freedom);
        Ok(Intervals { fit: self, level, reach, shape, common })
    }
}

impl<T: Scalar> Intervals<'_, T> {
    /// For the entries of the scatter on the fit's own scale, row by row.
    pub fn scatter(&self) -> Vec<Interval<T>> {
        let (ellipsoid, r) = (self.fit.ellipsoid(), T::FIELD.r());
        let (dim, entries) = (ellipsoid.dim(), ellipsoid.scatter_entries());
        let (row, correlations) =
            (|i: usize| &entries[i * dim..][..dim], ellipsoid.correlation_entries());
        let squared_trace = if self.has_fixed_trace() { squared_norm(entries) } else { 0.0 };
        let interval = |at: usize| {
            let (i, j, entry) = (at / dim, at % dim, entries[at]);
            let unit = row(i)[i].re().sqrt() * row(j)[j].re().sqrt();
            let rest = 0.5 * r * self.shape * (1.0 - correlations[at].norm_sqr()).max(0.0);
            let square = self
                .has_fixed_trace()
                .then(|| row(i).iter().zip(row(j)).map(|(&a, &b)| a * b.conj()).sum::<T>());
            let [re, im] = [T::re, T::im].map(|part| {
                let value = part(entry) / unit;
                let trace = square.map(|square| [part(square) / unit, squared_trace]);
                self.entry(value, rest, trace).map(|own| if unit > 0.0 { own * unit } else { 0.0 })
            });
            let [standard_error, low, high] = [0, 1, 2].map(|k| T::from_parts(re[k], im[k]));
            Interval { estimate: entry, standard_error, low, high }
        };
        (0..dim * dim).map(interval).collect()
    }

    /// The standard error and the ends for a linear function of the scatter, whose variance is `rest`
    /// and a multiple of the square of its `value`. With a fixed `trace` it also takes its value on M²,
    /// and tr M².
    fn entry(&self, value: f64, rest: f64, trace: Option<[f64; 2]>) -> [f64; 3] {
        let (r, dim) = (T::FIELD.r(), self.fit.ellipsoid.dim() as f64);
        let growth = match trace {
            Some([on_square, squares]) if value != 0.0 => {
                r * self.shape * (1.0 + (squares / dim - 2.0 * on_square / value) / dim)
            }
            _ => r * self.shape + self.common,
        };
        let error = (rest + growth * value * value).max(0.0).sqrt();
        // The hyperbolic sine that makes this variance constant. It is an exponential if `rest` is 0.
        let angle = self.reach * growth.min(r * self.shape + self.common.max(0.0)).max(0.0).sqrt();
        let half = error * self.reach * if angle > 0.0 { angle.sinh() / angle } else { 1.0 };
        let [low, high] =
            [-half, half].map(|side| (value * angle.cosh() + side) * (1.0 + self.lost()));
        [error, low, high]
    }

    /// For the correlations, row by row, on Fisher's scale. For complex data they are those of the
    /// moduli, the coherences. A constant column's are NaN.
    pub fn correlation(&self) -> Vec<Interval> {
        let r = T::FIELD.r();
        let error = (0.5 * r * self.shape / (1.0 - r / self.fit.freedom).max(0.1)).sqrt();
        // The estimate of a coherence of zero exceeds this many errors at the level.
        let floor = (-2.0 * (1.0 - self.level).ln()).sqrt();
        let interval = |entry: T| {
            let estimate = match T::FIELD {
                Field::Real => entry.re(),
                Field::Complex => entry.norm_sqr().sqrt().clamp(0.0, 1.0),
            };
            let z = estimate.atanh() / error;
            let ends = match T::FIELD {
                Field::Real => [z - self.reach, z + self.reach],
                Field::Complex => [
                    (z - self.reach - (floor - self.reach).max(0.0) * floor / z)
                        .clamp(0.0, f64::MAX),
                    (z * z - 1.0).clamp(0.0, f64::MAX).sqrt() + self.reach,
                ],
            };
            let [low, high] = ends.map(|end| (end * error).tanh());
            Interval { estimate, standard_error: (1.0 - estimate * estimate) * error, low, high }
        };
        self.fit.ellipsoid.correlation_entries().into_iter().map(interval).collect()
    }

    /// For the values of the fit's `eigen`-decomposition, on the fit's own scale. They allow for
    /// Lawley's bias, by which the estimates spread apart.
    pub fn eigenvalues(&self, eigen: &Eigen<T>) -> Vec<Interval> {
        let values = &eigen.values[..eigen.values.partition_point(|&value| value > 0.0)];
        let (m, r, squares) = (values.len() as f64, T::FIELD.r(), squared_norm(values));
        // A free scale makes the scatter unbiased. A fixed determinant does that for the logarithms.
        let has_free_size = self.fit.convention != Some(TylerScale::Determinant);
        let shift = if has_free_size { 0.5 * (m - 1.0 + r) * self.shape } else { 0.0 };
        let interval = |&estimate: &f64| {
            let (mut bias, mut of_ties) = (-shift, 0.0);
            for other in values {
                let gap = 2.0 * (estimate - other) / (estimate + other);
                let push = self.shape * gap / (gap * gap + self.shape);
                bias += push;
                of_ties += TIE_BIAS * push / (1.0 + (gap * gap / (CLOSE * m * self.shape)).powi(2));
            }
            let [error, low, high] =
                self.entry(1.0, 0.0, self.has_fixed_trace().then_some([estimate, squares]));
            let [low, high] = [(low, of_ties.max(0.0)), (high, of_ties.min(0.0))]
                .map(|(end, more)| estimate * end * (-bias - more).exp());
            Interval { estimate, standard_error: estimate * error, low, high }
        };
        let zeros = std::iter::repeat_n(Interval::default(), eigen.values.len() - values.len());
        values.iter().map(interval).chain(zeros).collect()
    }

    /// For the vectors of the fit's `eigen`-decomposition. A direction whose eigenvalue cannot be told
    /// from another's may be anywhere, and gets a right angle.
    pub fn directions(&self, eigen: &Eigen<T>) -> Vec<Cone> {
        let (r, values) = (T::FIELD.r(), &eigen.values);
        let cone = |(index, &own): (usize, &f64)| {
            let others = values.iter().enumerate().filter(|other| other.0 != index);
            let terms = others.map(|(_, &other)| {
                // A gap's square is too large by its own variance, and by the push of two values.
                let gap = (own / other).sqrt() - (other / own).sqrt();
                self.shape / (gap * gap - (2.0 * r + 4.0) * self.shape).max(0.0)
            });
            let [sum, squares] = terms.fold([0.0; 2], |[a, b], term| [a + term, b + term * term]);
            // Satterthwaite's gamma law for the squared sine.
            let shape = sum * sum / (r * squares);
            let reached = match sum {
                0.0 => 0.0,
                ..1.0 => sum / shape * gamma_upper_quantile(shape, 1.0 - self.level),
                _ => 1.0,
            };
            let [standard_error, angle] = [sum, reached].map(|sine| sine.min(1.0).sqrt().asin());
            Cone { standard_error, angle }
        };
        values.iter().enumerate().map(cone).collect()
    }

    fn has_fixed_trace(&self) -> bool {
        self.fit.convention == Some(TylerScale::Trace)
    }

    /// The share of the scatter that an estimated location takes away.
    fn lost(&self) -> f64 {
        f64::from(self.fit.is_located && self.fit.scale_variance > 0.0) / self.fit.freedom
    }
}
