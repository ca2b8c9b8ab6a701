//! Complex SAR dates. The score is the sum of two tests on a window, and no texture moves either.
//!
//! One is of equal shapes: the likelihood ratio of each date's fit by Tyler. The other is of equal power:
//! the analysis of variance of each pixel's shares of its amplitude over the dates, against the window's
//! own noise. So the texture may be kept between dates, as Mian and others take it, or be drawn anew.

use std::ops::Range;

use ces_models::linalg::{apply, inner_product, normalise};
use ces_models::{Scalar, squared_norm};
use mest_core::{Control, Estimator, Fit, FitError, Samples, spread_rows};
use mest_inference::Shapes;
use serde::{Deserialize, Serialize};

use super::intensities::likeliest_date;
use super::optical::rough_whitening;
use crate::background::sliding::{Place, Receiver, Sliding, TRACKS_IN_TASK};
use crate::error::require;
use crate::results::maps::Entry;
use crate::scene::pixels::is_finite;
use crate::scene::strip::Strip;
use crate::{DetectError, SCAN_TOLERANCE, Window};

/// The most pixels that the channels' rank is found from.
const FITTED_PIXELS: usize = 1 << 12;
/// Neighbours that correlate by less than this raise the scores by less than 2%.
const LEAST_CORRELATION: f64 = 0.07;
/// So many standard errors show that they correlate.
const SIGNIFICANT: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Speckle<T> {
    bands: usize,
    /// Onto the channels that the others do not determine, as HV does VH in a symmetrised product.
    whitener: Vec<T>,
    /// Whether neighbours are independent. In an oversampled image, a window has fewer looks than pixels.
    pub is_white: bool,
}

/// Each pixel with its entry, in parts, and why the first of the others has none.
type Found = (Vec<Vec<(usize, Entry)>>, Option<String>);

impl<T: Scalar> Speckle<T> {
    /// From a survey's `pixels` and `edge`, with so many `bands` on each of the `dates`.
    pub fn new(
        [pixels, edge]: [&[T]; 2],
        dates: usize,
        bands: usize,
        control: &Control,
    ) -> Result<Self, DetectError> {
        let is_dead =
            |at: usize| pixels[at..].iter().step_by(dates * bands).all(|own| own.norm_sqr() == 0.0);
        for at in (0..dates * bands).filter(|&at| is_dead(at)) {
            let (date, channel) = (at / bands + 1, at % bands + 1);
            require!(
                (at % bands..dates * bands).step_by(bands).all(is_dead),
                "channel {channel} is zero on date {date} alone, both counted from 1: leave it out"
            );
        }
        let all = Samples::new(pixels, bands)?;
        let some =
            all.gather(&Vec::from_iter(spread_rows(all.len(), FITTED_PIXELS.max(20 * bands))));
        let whitener = rough_whitening(Estimator::tyler().zero_mean(), &some, bands, control)?.axes;
        let mut speckle = Self { bands, whitener, is_white: false };
        // A survey's pixels follow each other along rows. Down the edge, they alternate between the sides.
        speckle.is_white =
            !speckle.correlates(pixels, dates) && !speckle.correlates(edge, 2 * dates);
        Ok(speckle)
    }

    /// Whether vectors of one date that are `lag` apart correlate.
    fn correlates(&self, values: &[T], lag: usize) -> bool {
        let (dim, mut units) = (self.dim(), self.channels(values.to_vec()));
        units.chunks_exact_mut(dim).for_each(normalise);
        let pairs = units.chunks_exact(dim).zip(units.chunks_exact(dim).skip(lag));
        // A fill repeats itself exactly.
        let products = pairs.filter(|(a, b)| a != b).map(|(a, b)| inner_product(a, b));
        let products = Vec::from_iter(products.filter(|own| is_finite(&[own.norm_sqr()])));
        let sum = products.iter().copied().sum::<T>().norm_sqr().sqrt();
        sum > LEAST_CORRELATION * products.len() as f64
            && sum > SIGNIFICANT * squared_norm(&products).sqrt()
    }

    pub fn dim(&self) -> usize {
        self.whitener.len() / self.bands
    }

    pub fn suits(&self, bands: usize) -> bool {
        self.bands == bands
            && !self.whitener.is_empty()
            && self.whitener.len().is_multiple_of(bands)
    }

    /// With fewer, the score is no longer near χ².
    pub fn fewest_samples(&self) -> usize {
        (3 * self.dim()).max(5)
    }

    pub fn degrees_of_freedom(&self, dates: usize) -> usize {
        Shapes::<T>::degrees_of_freedom(self.dim(), dates) + dates - 1
    }

    pub fn channels(&self, pixels: Vec<T>) -> Vec<T> {
        apply(&self.whitener, &pixels, self.bands)
    }

    /// For these `rows` of a strip of [channels](Self::channels).
    pub fn entries(
        &self,
        strip: &Strip<T>,
        window: &Window,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<Found, FitError> {
        let dim = self.dim();
        let dates =
            Vec::from_iter((0..strip.dim).step_by(dim).map(|first| strip.part(first..first + dim)));
        let sliding = Sliding {
            estimator: &Estimator::tyler().zero_mean().with_tolerance(SCAN_TOLERANCE),
            window,
            slides: true,
            most_samples: window.most_samples(strip.shape),
            fewest_samples: self.fewest_samples(),
            tested: &strip.status,
            layers: &Vec::from_iter(&dates),
        };
        let history =
            History { pixel: 0, dates: 0, shapes: Shapes::new(dim), amplitudes: Vec::new() };
        let (tests, first_failure) = sliding.run(rows, control, || Tests {
            dates: dates.len(),
            histories: vec![history.clone(); TRACKS_IN_TASK],
            scratch: Vec::new(),
            found: Vec::new(),
        })?;
        Ok((tests.into_iter().map(|own| own.found).collect(), first_failure))
    }
}

/// One window on the dates so far.
#[derive(Clone)]
struct History<T> {
    pixel: usize,
    dates: usize,
    shapes: Shapes<T>,
    /// Of its pixels under each date's shape, date by date.
    amplitudes: Vec<f64>,
}

/// One task's tests.
struct Tests<T> {
    dates: usize,
    histories: Vec<History<T>>,
    scratch: Vec<f64>,
    found: Vec<(usize, Entry)>,
}

impl<T: Scalar> Receiver<T> for Tests<T> {
    fn receive(&mut self, place: Place, fit: &Fit<T>) -> Result<(), FitError> {
        let (history, dim) = (&mut self.histories[place.track], fit.location().len());
        if fit.rank() < dim {
            return Err(FitError::Subspace);
        }
        if place.layer == 0 {
            (history.pixel, history.dates) = (place.pixel, 0);
            history.shapes.clear();
            history.amplitudes.clear();
        }
        // An earlier date's failure has been told.
        if (history.pixel, history.dates) != (place.pixel, place.layer) {
            return Ok(());
        }
        let worth = Shapes::<T>::tyler_samples(dim, fit.samples_used());
        let size = history.shapes.push(fit.ellipsoid(), worth);
        history.amplitudes.extend(fit.squared_distances().iter().map(|own| (own * size).sqrt()));
        history.dates += 1;
        if history.dates == self.dates {
            self.found.push((place.pixel, history.test(&mut self.scratch)));
        }
        Ok(())
    }
}

impl<T: Scalar> History<T> {
    fn test(&mut self, scratch: &mut Vec<f64>) -> Entry {
        let (dates, samples) = (self.dates, self.amplitudes.len() / self.dates);
        scratch.clear();
        scratch.resize(samples + dates, 0.0);
        let (totals, sums) = scratch.split_at_mut(samples);
        for date in self.amplitudes.chunks_exact(samples) {
            totals.iter_mut().zip(date).for_each(|(total, own)| *total += own);
        }
        totals.iter_mut().for_each(|total| *total = (*total + f64::MIN_POSITIVE).recip());
        // A share's excess over an equal one, which is zero for a pixel without any power.
        let (mut squares, equal) = (0.0, 1.0 / dates as f64);
        for (sum, date) in sums.iter_mut().zip(self.amplitudes.chunks_exact(samples)) {
            for (own, &inverse) in date.iter().zip(&*totals) {
                let excess =
                    if inverse < 0.5 / f64::MIN_POSITIVE { own * inverse - equal } else { 0.0 };
                *sum += excess;
                squares += excess * excess;
            }
        }
        // Wilks's likelihood ratio with Bartlett's factor. Dates that are equal but for rounding have none.
        let (between, noise) = ((dates - 1) as f64, ((samples - 1) * (dates - 1)) as f64);
        let least = sums.iter().map(|sum| equal + sum / samples as f64).fold(equal, f64::min);
        let floor = SCAN_TOLERANCE * least * least + f64::EPSILON * samples as f64;
        let squares = (squares + floor * noise) * samples as f64;
        let of_power =
            |explained: f64| -(noise + 0.5 * between - 1.0) * (-explained / squares).ln_1p();
        let score = self.shapes.statistic() + of_power(squared_norm(sums));
        let mut before = 0.0;
        let date = likeliest_date(dates, |date| {
            before += sums[date - 1];
            let explained = before * before * dates as f64 / (date * (dates - date)) as f64;
            of_power(explained) - self.shapes.misfit(0..date) - self.shapes.misfit(date..dates)
        });
        Entry { score, samples, date, ..Entry::default() }
    }
}
