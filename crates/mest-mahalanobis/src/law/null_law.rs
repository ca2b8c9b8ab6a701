//! The law of a squared distance when there is no outlier.

use std::fmt;

use ces_models::Field;
use ces_models::special::{
    beta_prime_upper_quantile, beta_prime_upper_tail, beta_upper_quantile, beta_upper_tail,
    gamma_upper_quantile, gamma_upper_tail,
};
use serde::{Deserialize, Serialize};

use crate::{Error, Setting, TailCurve, Tested};

/// Turns squared distances into p-values, and false-alarm rates into thresholds.
///
/// A [`Calibrator`](crate::Calibrator) gives the one that is right for a [`Setting`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NullLaw(Form);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Gamma {
        shape: f64,
        scale: f64,
    },
    BetaPrime {
        a: f64,
        b: f64,
        scale: f64,
    },
    Beta {
        a: f64,
        b: f64,
        scale: f64,
    },
    Asymptotic(TailCurve),
    Simulated(TailCurve),
    Learnt(TailCurve),
    /// The finite distances in ascending order, and how many there were in all.
    Conformal {
        sorted: Vec<f64>,
        count: usize,
    },
}

/// How a null law was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// χ², beta prime or beta.
    ClosedForm,
    /// The limit for many samples.
    Asymptotic,
    /// From simulated fits.
    Simulated,
    /// From the scores' ranks, and beyond them an average over the laws that fit their tail.
    Learnt,
    /// From the ranks among clean samples.
    Conformal,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClosedForm => "closed form",
            Self::Asymptotic => "large-sample limit",
            Self::Simulated => "simulated",
            Self::Learnt => "learnt",
            Self::Conformal => "conformal",
        })
    }
}

impl NullLaw {
    /// The χ² law, Gamma(shape m/r, scale r). It is exact for Gaussian data whose location and
    /// scatter are known, and gives too many false alarms once they are estimated.
    pub fn chi_squared(field: Field, dim: usize) -> Self {
        Self(Form::Gamma { shape: dim as f64 / field.r(), scale: field.r() })
    }

    /// The beta-prime law of Eq. (17) for new samples, and the beta law for training samples. They
    /// are exact for the sample covariance of Gaussian data. Of the setting, only the field, the
    /// sizes and whether the location is estimated count.
    ///
    /// # Errors
    /// If the samples are too few for the law to exist.
    pub fn beta_prime(setting: &Setting, tested: Tested) -> Result<Self, Error> {
        let (r, dim, located) =
            (setting.field().r(), setting.dim() as f64, f64::from(setting.estimator.is_located()));
        let (a, free) = (dim / r, setting.samples as f64 - located);
        let (b, form): (f64, fn(f64, f64, f64) -> Form) = match tested {
            Tested::New => (free - dim + 1.0, |a, b, scale| Form::BetaPrime { a, b, scale }),
            Tested::Training => (free - dim, |a, b, scale| Form::Beta { a, b, scale }),
        };
        if b <= 0.0 {
            let samples = setting.samples;
            let needed = samples as f64 + 1.0 - b;
            return Err(Error::Invalid(format!(
                "{samples} samples are too few to test in {dim} variables: the beta laws need {needed}"
            )));
        }
        Ok(Self(form(a, b / r, if tested == Tested::New { free + 2.0 * located } else { free })))
    }

    /// A p-value is the share of these n clean distances, and the tested one, that are at least as
    /// large as it. If all come from new samples of one law, whichever that is, the rate of false
    /// alarms is at most the nominal one, and within 1/(n + 1) of it. NaNs are left out.
    pub fn conformal(clean_squared_distances: &[f64]) -> Self {
        let mut sorted: Vec<f64> =
            clean_squared_distances.iter().copied().filter(|x| !x.is_nan()).collect();
        let count = sorted.len();
        sorted.retain(|distance| distance.is_finite());
        sorted.sort_unstable_by(f64::total_cmp);
        Self(Form::Conformal { sorted, count })
    }

    /// [`Self::conformal`], unless it could flag nothing at this rate.
    pub(crate) fn conformal_for_rate(clean: &[f64], pfa: f64) -> Result<Self, Error> {
        let law = Self::conformal(clean);
        let rows = clean.iter().filter(|score| !score.is_nan()).count();
        let message = match clean.iter().filter(|score| score.is_infinite()).count() {
            _ if law.threshold(pfa) < f64::INFINITY => return Ok(law),
            0 => format!(
                "{rows} calibration rows are too few for a false-alarm rate of {pfa}, which needs {}",
                (1.0 / pfa).ceil() - 1.0
            ),
            far => format!(
                "{far} of the {rows} calibration rows are infinite, or off the training data's subspace"
            ),
        };
        Err(Error::Invalid(message))
    }

    /// That of `scale` times a ratio of gamma variables with the shapes `a` and `b`.
    pub fn scaled_beta_prime(a: f64, b: f64, scale: f64) -> Self {
        Self(Form::BetaPrime { a, b, scale })
    }

    pub(crate) fn asymptotic(curve: TailCurve) -> Self {
        Self(Form::Asymptotic(curve))
    }

    pub(crate) fn learnt(curve: TailCurve) -> Self {
        Self(Form::Learnt(curve))
    }

    /// The law as a curve, also if it has a closed form.
    ///
    /// # Errors
    /// If the statistic takes a single value.
    pub fn tabulated(&self) -> Result<TailCurve, Error> {
        self.curve().cloned().map_or_else(|| TailCurve::tabulate(|x| self.p_value(x)), Ok)
    }

    /// From a tail that was estimated elsewhere.
    pub fn simulated(curve: TailCurve) -> Self {
        Self(Form::Simulated(curve))
    }

    /// The probability that a clean sample lies further out than this. NaN gives NaN.
    #[inline]
    pub fn p_value(&self, squared_distance: f64) -> f64 {
        let x = squared_distance.clamp(0.0, f64::INFINITY);
        match self.0 {
            Form::Asymptotic(ref curve) | Form::Simulated(ref curve) | Form::Learnt(ref curve) => {
                curve.tail(x)
            }
            _ if x.is_nan() => x,
            Form::Conformal { ref sorted, count } => {
                (count as f64 + 1.0 - sorted.partition_point(|&clean| clean < x) as f64)
                    / (count as f64 + 1.0)
            }
            _ if x == f64::INFINITY => 0.0,
            Form::Gamma { shape, scale } => gamma_upper_tail(shape, x / scale),
            Form::BetaPrime { a, b, scale } => beta_prime_upper_tail(a, b, x / scale),
            Form::Beta { a, b, scale } => beta_upper_tail(a, b, (x / scale).clamp(0.0, 1.0)),
        }
    }

    /// [`Self::p_value`] of each.
    pub fn p_values(&self, squared_distances: &[f64]) -> Vec<f64> {
        match self.curve() {
            Some(curve) => curve.tails(squared_distances),
            None => squared_distances.iter().map(|&distance| self.p_value(distance)).collect(),
        }
    }

    /// The squared distance that clean samples exceed with probability `pfa`, or NaN if that is
    /// not a probability.
    pub fn threshold(&self, pfa: f64) -> f64 {
        match self.0 {
            Form::Gamma { shape, scale } => scale * gamma_upper_quantile(shape, pfa),
            Form::BetaPrime { a, b, scale } => scale * beta_prime_upper_quantile(a, b, pfa),
            Form::Beta { a, b, scale } => scale * beta_upper_quantile(a, b, pfa),
            Form::Asymptotic(ref curve) | Form::Simulated(ref curve) | Form::Learnt(ref curve) => {
                curve.quantile(pfa)
            }
            Form::Conformal { ref sorted, .. } => {
                let flagged = sorted.partition_point(|clean| self.p_value(clean.next_up()) > pfa);
                sorted.get(flagged).copied().unwrap_or(f64::INFINITY)
            }
        }
    }

    /// The standard error that sampling leaves in the true rate at [`Self::threshold`], relative
    /// to `pfa`. It is zero for a closed form and for the limit.
    pub fn relative_error(&self, pfa: f64) -> f64 {
        match self.0 {
            Form::Conformal { count, .. } => ((1.0 - pfa) / (pfa * (count as f64 + 2.0))).sqrt(),
            _ => self.curve().map_or(0.0, |curve| curve.relative_error(pfa)),
        }
    }

    /// The points of a Q–Q plot, from the farthest row in: the squared distance that the law
    /// expects at a rank, and the row that has this rank. The farthest `most / 2` rows are all
    /// there, and about as many others, at ranks that grow by a constant factor.
    pub fn quantile_pairs(&self, distances: &[f64], most: usize) -> Vec<(f64, usize)> {
        let mut rows: Vec<usize> =
            (0..distances.len()).filter(|&row| !distances[row].is_nan()).collect();
        rows.sort_unstable_by(|&a, &b| distances[b].total_cmp(&distances[a]));
        let (count, half) = (rows.len(), (most / 2).max(1));
        let growth = (count as f64 / half as f64).powf(1.0 / half as f64).max(1.0);
        let ranks = std::iter::successors(Some(0), |&rank| {
            Some(if rank < half {
                rank + 1
            } else {
                (rank + 1).max((rank as f64 * growth) as usize)
            })
        });
        let pair = |rank: usize| (self.threshold((rank as f64 + 0.5) / count as f64), rows[rank]);
        ranks.take_while(|&rank| rank < count).map(pair).collect()
    }

    /// How the law was found.
    pub fn source(&self) -> Source {
        match self.0 {
            Form::Asymptotic(_) => Source::Asymptotic,
            Form::Simulated(_) => Source::Simulated,
            Form::Learnt(_) => Source::Learnt,
            Form::Conformal { .. } => Source::Conformal,
            _ => Source::ClosedForm,
        }
    }

    /// The table behind a law that has no closed form.
    pub fn curve(&self) -> Option<&TailCurve> {
        match &self.0 {
            Form::Asymptotic(curve) | Form::Simulated(curve) | Form::Learnt(curve) => Some(curve),
            _ => None,
        }
    }
}
