//! Tests of sphericity and of equal scatter, for data of any elliptical law.

mod irregular;
mod null;
pub mod shapes;
mod statistic;

use ces_models::linalg::{apply, subtract};
use ces_models::special::gamma_upper_tail;
use ces_models::{Field, Scalar};
use mest_core::{Control, Estimator, Fit, FitError, Location, Missing, Notice, Samples};
use serde::{Deserialize, Serialize};

use self::irregular::{centred, dither, is_skewed, whitened};
use self::null::{Copies, Null};
use self::statistic::{Fitted, Hypothesis};
use crate::InferenceError;
use crate::error::require;

/// From this many rows for each variable, and this many more, the χ² law holds a 5% test to 0.3%.
const LARGE_SAMPLE: [usize; 2] = [30, 200];
/// Student's rν/2. It is above the m/(K − 1) at which a fit collapses, and twice as much would
/// make a 5% test reject 8% on four rows of spiky data.
const STUDENT_SHIFT: f64 = 1.5;
const TOLERANCE: f64 = 1e-7;
/// Over m, this leaves a statistic good to a hundredth of its spread. It serves for the simulated copies,
/// and for a few rows that so nearly line up that their fit creeps.
const ROUGH_TOLERANCE: f64 = 2e-3;

/// The options of a test.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tester {
    /// Each sample's own is estimated, unless all have a known one.
    pub location: Location,
    /// For the simulation.
    pub seed: u64,
}

/// What must be equal in [`Tester::equal_scatter`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compared {
    /// The shape, and the typical distance from the location.
    #[default]
    Scatter,
    /// The scatter up to a factor. Each sample may have its own size, and its own tails.
    Shape,
}

/// What a test found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TestResult {
    /// The probability of as large a statistic, if the hypothesis holds.
    pub p_value: f64,
    /// On the scale of χ².
    pub statistic: f64,
    /// Of that law.
    pub degrees_of_freedom: usize,
    /// The simulated copies of the data behind the p-value, or 0 if it is that law's.
    pub trials: usize,
    /// The rows of each sample that took part.
    pub samples_used: Vec<usize>,
    /// What users should know of each sample.
    #[serde(skip)]
    pub notices: Vec<Vec<Notice>>,
}

/// The rows of a sample that take part, about a known location if there is one.
struct Sample<T> {
    rows: Vec<T>,
    fit: Fit<T>,
    notices: Vec<Notice>,
}

impl Tester {
    /// With estimated locations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`Self::location`].
    pub fn with_location(self, location: Location) -> Self {
        Self { location, ..self }
    }

    /// Sets [`Self::seed`].
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether the scatter is a multiple of the identity. Rows with gaps are left out, and data that lies
    /// in a subspace has a p-value of zero.
    ///
    /// # Errors
    /// If there is one variable, the rows have weights other than 0 and 1, or they cannot be fitted.
    pub fn sphericity<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<TestResult, InferenceError> {
        let sample = self.sample(samples, control)?;
        self.test(Hypothesis::Spherical, vec![sample], control)
    }

    /// Whether two or more independent `samples` have one scatter or one shape. Rows with gaps are left
    /// out, and data that lies in a subspace is compared within it.
    ///
    /// # Errors
    /// As [`Self::sphericity`], or if the samples differ in their variables or their rank.
    pub fn equal_scatter<T: Scalar>(
        &self,
        samples: &[Samples<T>],
        compared: Compared,
        control: &Control,
    ) -> Result<TestResult, InferenceError> {
        require(samples.len() > 1, || "a comparison needs at least two samples".into())?;
        let fitted = samples.iter().enumerate().map(|(index, own)| {
            require(own.dim() == samples[0].dim(), || {
                let (number, first) = (index + 1, samples[0].dim());
                format!("sample {number} has {} variables, and the first {first}", own.dim())
            })?;
            self.sample(own, control).map_err(|error| match error {
                InferenceError::Fit(FitError::Cancelled) => error,
                InferenceError::Fit(error) => InferenceError::Sample { index, error },
                other => other,
            })
        });
        let mut fitted = fitted.collect::<Result<Vec<_>, _>>()?;
        let first = fitted[0].fit.ellipsoid().clone();
        let (dim, rank) = (first.dim(), first.rank());
        for (number, own) in (1..).zip(fitted.iter().map(|own| own.fit.rank())) {
            require(own == rank, || {
                format!(
                    "sample {number} spans {own} dimensions and the first {rank}, so they differ"
                )
            })?;
        }
        let mut rows = Vec::from_iter(fitted.iter_mut().map(|own| &mut own.rows[..]));
        if dither(&mut rows, dim, self.seed) || rank < dim {
            for sample in &mut fitted {
                sample.rows = apply(first.whitener_entries(), &sample.rows, dim);
                sample.fit = self.refit(&sample.rows, rank, control)?;
            }
        }
        let hypothesis = match compared {
            Compared::Scatter => Hypothesis::EqualScatter,
            Compared::Shape => Hypothesis::EqualShape,
        };
        self.test(hypothesis, fitted, control)
    }

    /// For rows about any known location. Then it is Tyler's, and the test is exact. Tyler's would give full
    /// weight to a row next to an estimated location, whose direction is only that estimate's error.
    fn estimator(&self, field: Field) -> Estimator {
        let estimator = match self.location {
            Location::Joint => Estimator::student(2.0 * STUDENT_SHIFT / field.r()),
            _ => Estimator::tyler().zero_mean(),
        };
        estimator.with_tolerance(TOLERANCE)
    }

    fn rough_estimator(&self, field: Field, dim: usize) -> Estimator {
        self.estimator(field).with_tolerance(ROUGH_TOLERANCE / dim as f64)
    }

    /// What `fit` gives with the estimator, or else with the rough one.
    fn patiently<R>(
        &self,
        (field, dim): (Field, usize),
        fit: impl Fn(Estimator) -> Result<R, FitError>,
    ) -> Result<R, FitError> {
        match fit(self.estimator(field)) {
            Err(FitError::NotConverged { .. }) => fit(self.rough_estimator(field, dim)),
            result => result,
        }
    }

    /// Of `rows` that have been screened, and moved.
    fn refit<T: Scalar>(
        &self,
        rows: &[T],
        dim: usize,
        control: &Control,
    ) -> Result<Fit<T>, FitError> {
        self.patiently((T::FIELD, dim), |own| own.fit_with(&Samples::new(rows, dim)?, control))
    }

    fn sample<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Sample<T>, InferenceError> {
        samples.require_room(2, 9)?;
        let weights = samples.weights().unwrap_or_default();
        require(weights.iter().all(|&own| own == 0.0 || own == 1.0), || {
            "a test takes a mask, but no weights".into()
        })?;
        let whole = samples.clone().with_missing(Missing::Drop);
        let screened = self.patiently((T::FIELD, samples.dim()), |own| {
            own.with_location(self.location.clone()).fit_screened(&whole, control)
        });
        let screened = screened.map_err(|error| match error {
            FitError::TooFewSamples { samples, dim, needed } => InferenceError::Invalid(format!(
                "a sample has {samples} usable rows, and a test of {dim} variables needs {needed}"
            )),
            other => other.into(),
        })?;
        let (weights, fit) = (screened.fit.weights(), &screened.fit);
        let mut rows =
            samples.gather(&Vec::from_iter((0..weights.len()).filter(|&row| weights[row] > 0.0)));
        if let Location::Known(_) = self.location {
            subtract(&mut rows, fit.location());
            let fit = self.refit(&rows, samples.dim(), control)?;
            return Ok(Sample { rows, fit, notices: screened.notices });
        }
        Ok(Sample { rows, fit: screened.fit, notices: screened.notices })
    }

    fn test<T: Scalar>(
        &self,
        hypothesis: Hypothesis,
        samples: Vec<Sample<T>>,
        control: &Control,
    ) -> Result<TestResult, InferenceError> {
        let (rows, fits, notices): (Vec<_>, Vec<_>, _) =
            samples.into_iter().map(|own| (own.rows, own.fit, own.notices)).collect();
        let (estimator, dim) = (&self.estimator(T::FIELD), fits[0].location().len());
        let degrees_of_freedom = hypothesis.degrees_of_freedom::<T>(dim, fits.len());
        require(degrees_of_freedom > 0, || "a shape needs at least two variables".into())?;
        let samples_used = Vec::from_iter(rows.iter().map(|own| own.len() / dim));
        let fitted = Fitted { estimator, fits: &fits, rows: &rows };
        let is_flat = fits.iter().any(|fit| fit.rank() < dim);
        let statistic = if is_flat { f64::INFINITY } else { fitted.statistic(hypothesis)? };
        let large = LARGE_SAMPLE[0] * dim + LARGE_SAMPLE[1];
        let simulated = |sizes: Vec<usize>, copies: Copies<T>| {
            // Other data gets other copies, so that their errors do not add up over many tests.
            let seed = self.seed.rotate_left(32) ^ (100.0 * statistic.ln()).round().to_bits();
            let estimator = &self.rough_estimator(T::FIELD, dim);
            Null { estimator, hypothesis, dim, sizes, copies, seed }.p_value(statistic, control)
        };
        let each = || fits.iter().zip(&rows);
        let (p_value, trials) = if is_flat {
            (0.0, 0)
        } else if each().any(|(fit, rows)| is_skewed(fit, rows)) {
            let pools = match hypothesis {
                Hypothesis::EqualScatter => {
                    vec![each().flat_map(|(fit, rows)| centred(fit, rows)).collect()]
                }
                _ => each().map(|(fit, rows)| whitened(fit, rows)).collect(),
            };
            // The statistic's law no longer changes with the number of rows.
            let sizes = samples_used.iter().map(|&count| count.min(2 * large));
            simulated(sizes.collect(), Copies::Rows(pools))?
        } else if samples_used.iter().all(|&count| count >= large) {
            (gamma_upper_tail(0.5 * degrees_of_freedom as f64, 0.5 * statistic), 0)
        } else {
            let mut radii = fitted.radii(hypothesis)?;
            radii.iter_mut().for_each(|own| own.sort_unstable_by(f64::total_cmp));
            simulated(samples_used.clone(), Copies::Radii(radii))?
        };
        Ok(TestResult { p_value, statistic, degrees_of_freedom, trials, samples_used, notices })
    }
}
