//! Change between dates. Each kind of image has its own score, which is about χ² where nothing changed.

mod intensities;
mod optical;
pub mod options;
mod speckle;

use std::ops::Range;

use ces_models::special::trigamma;
use ces_models::{Field, Scalar};
use mest_core::{Control, FitError, run_tasks};
use mest_mahalanobis::{Calibration, NullLaw, Policy};
use serde::{Deserialize, Serialize};

use self::intensities::{Intensities, has_speckle};
use self::optical::{Alteration, PIXELS_FOR_BAND};
use self::options::{Change, Sensor};
use self::speckle::Speckle;
use crate::error::require;
use crate::results::maps::Entry;
use crate::scene::strip::Strip;
use crate::{DetectError, Layers, Scores, Status, Survey, Window};

/// It is added to every score, so that dates which are equal but for rounding all tie.
const LEAST_SCORE: f64 = 1e-6;

/// A test that is ready for one stack of dates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Comparison<T> {
    dates: usize,
    window: [usize; 2],
    test: Test<T>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar", rename_all = "lowercase")]
enum Test<T> {
    Optical(Alteration<T>),
    Intensities(Intensities<T>),
    Speckle(Speckle<T>),
}

impl<T: Scalar> Comparison<T> {
    /// From the `pixels` and the `edge` that the `survey` took.
    pub fn new(
        change: &Change,
        survey: &Survey,
        [pixels, edge]: [&[T]; 2],
        control: &Control,
    ) -> Result<Self, DetectError> {
        let dates = change.dates;
        let (bands, count) = (survey.bands / dates, pixels.len() / survey.bands);
        let (sensor, window) =
            change.settled(T::FIELD, survey.bands, || has_speckle(pixels, bands));
        let needed = if T::FIELD == Field::Real { PIXELS_FOR_BAND * bands } else { bands + 1 };
        require!(
            count >= needed,
            "{count} pixels have data on all dates, and this test needs {needed}"
        );
        let test = match (sensor, T::FIELD) {
            (Sensor::Optical, _) => Test::Optical(Alteration::new(pixels, bands, control)?),
            (Sensor::Sar, Field::Real) => {
                Test::Intensities(Intensities::new(pixels, dates, bands)?)
            }
            (Sensor::Sar, Field::Complex) => {
                let speckle = Speckle::new([pixels, edge], dates, bands, control)?;
                let samples = Window::whole(window).most_samples(survey.shape);
                let (dim, needed) = (speckle.dim(), speckle.fewest_samples());
                require!(
                    samples >= needed,
                    "a window holds {samples} pixels, and {dim} channels need {needed}: use a wider window, or fewer channels"
                );
                Test::Speckle(speckle)
            }
        };
        Ok(Self { dates, window, test })
    }

    pub fn options(&self) -> Change {
        let sensor =
            if matches!(self.test, Test::Optical(_)) { Sensor::Optical } else { Sensor::Sar };
        Change::new(self.dates).with_sensor(sensor).with_window(self.window)
    }

    pub fn window(&self) -> Window {
        Window::whole(self.window)
    }

    /// The variables of a date that are compared.
    pub fn dim(&self) -> usize {
        match &self.test {
            Test::Optical(own) => own.dim(),
            Test::Intensities(own) => own.dim(),
            Test::Speckle(own) => own.dim(),
        }
    }

    /// Whether a stored one is whole, and for so many `bands` on all dates together.
    pub fn suits(&self, bands: usize) -> bool {
        let is_whole =
            self.dates > 1 && bands.is_multiple_of(self.dates) && !self.window.contains(&0);
        is_whole
            && match &self.test {
                Test::Optical(own) => own.suits(bands),
                Test::Intensities(own) => own.suits(self.dates, bands / self.dates),
                Test::Speckle(own) => own.suits(bands / self.dates),
            }
    }

    /// How many values [`Self::kept`] has for each pixel.
    pub fn kept_values(&self) -> usize {
        if matches!(self.test, Test::Optical(_)) { 1 } else { self.dates * self.dim() }
    }

    /// What a strip keeps of `pixels`.
    pub fn kept(&self, pixels: Vec<T>) -> Vec<T> {
        match &self.test {
            Test::Optical(own) => {
                let logarithm = |score: f64| T::from((score + LEAST_SCORE).ln() - own.typical);
                own.scores(pixels).into_iter().map(logarithm).collect()
            }
            Test::Intensities(own) => own.white_logarithms(pixels),
            Test::Speckle(own) => own.channels(pixels),
        }
    }

    /// Scores `rows`, which are counted within the strip.
    pub fn score(
        &self,
        strip: &Strip<T>,
        rows: Range<usize>,
        layers: Layers,
        control: &Control,
    ) -> Result<Scores, FitError> {
        let pixels = rows.start * strip.shape[1]..rows.end * strip.shape[1];
        let whole = self.window().most_samples(strip.shape) as f64;
        let (found, first_failure) = match &self.test {
            Test::Speckle(own) => own.entries(strip, &self.window(), rows, control)?,
            Test::Intensities(own) => {
                (self.by_sums(strip, rows, control, |sums, count| own.test(sums, count))?, None)
            }
            Test::Optical(own) => {
                // A window with fewer pixels has a mean that varies more.
                let test = |sums: &mut [T], count: f64| {
                    ((own.typical + sums[0].re() / (count * whole).sqrt()).exp(), 1)
                };
                (self.by_sums(strip, rows, control, test)?, None)
            }
        };
        let mut scores = Scores::blank(&strip.status[pixels.clone()], layers);
        for (pixel, entry) in found.into_iter().flatten() {
            // Infinite terms of opposite signs give NaN.
            let score =
                if entry.score.is_nan() { f64::INFINITY } else { entry.score.max(LEAST_SCORE) };
            scores.set(pixel - pixels.start, &[Entry { score, ..entry }]);
        }
        Ok(Scores { first_failure, ..scores })
    }

    /// For a `test` that gives a score and a date, from a window's sums and its number of pixels.
    fn by_sums(
        &self,
        strip: &Strip<T>,
        rows: Range<usize>,
        control: &Control,
        test: impl Fn(&mut [T], f64) -> (f64, usize) + Sync,
    ) -> Result<Vec<Vec<(usize, Entry)>>, FitError> {
        let (window, columns) = (self.window(), strip.shape[1]);
        let new_sums = |_: &Control| Ok(vec![T::default(); strip.dim]);
        run_tasks(rows, control, new_sums, |sums, row| {
            let with_data = (row * columns..(row + 1) * columns)
                .filter(|&at| strip.status[at] == Status::Scored);
            let found = with_data.map(|pixel| {
                let mut values = 0;
                sums.fill(T::default());
                window.for_each_run(pixel, strip.shape, true, |run| {
                    let run = strip.values(run);
                    values += run.len();
                    for (first, sum) in sums.iter_mut().enumerate() {
                        *sum += run.iter().skip(first).step_by(strip.dim).copied().sum::<T>();
                    }
                });
                let samples = values / strip.dim;
                let (score, date) = test(sums, samples as f64);
                (pixel, Entry { score, samples, date, ..Entry::default() })
            });
            let found = found.collect();
            control.report(columns).continue_value().ok_or(FitError::Cancelled)?;
            Ok(found)
        })
    }

    /// The law of unchanged pixels' scores, whose whole windows have so many `samples`.
    pub fn calibrate(
        &self,
        policy: &Policy,
        samples: usize,
        scored: impl Iterator<Item = (f64, u32)> + Clone,
    ) -> Result<Calibration, DetectError> {
        let (freedom, holds) = match &self.test {
            Test::Optical(own) if samples == 1 => (own.dim(), own.is_coarse),
            // The χ² law whose logarithm varies as much as a window's mean of them.
            Test::Optical(own) => {
                (1 + (2.0 * samples as f64 / trigamma(0.5 * own.dim() as f64)) as usize, false)
            }
            Test::Intensities(own) => ((self.dates - 1) * own.dim(), false),
            Test::Speckle(own) => {
                (own.degrees_of_freedom(self.dates), own.is_white || !policy.law.is_learnt())
            }
        };
        Ok(policy.calibrate_on_bulk(
            (&NullLaw::chi_squared(Field::Real, freedom), holds),
            samples,
            scored,
        )?)
    }
}
