//! The maps that scoring gives.

use mest_mahalanobis::stratum;
use serde::{Deserialize, Serialize};

/// What became of a pixel. As a number, it is what a saved `status` map holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum Status {
    /// It has a score.
    Scored = 0,
    /// The mask leaves it out.
    Masked = 1,
    /// It holds an infinity, or NaNs that cannot be done without.
    Missing = 2,
    /// It is part of a no-data border: one pixel, repeated far too often, that reaches the edge.
    Fill = 3,
    /// Its window could not be fitted.
    Unfitted = 4,
}

impl Status {
    /// How many there are. Their numbers count up from 0.
    pub const COUNT: usize = 5;
}

/// Which maps a scan has, beside those that every scan has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layers {
    /// The scores of each pixel: 1, or one for each signature if [each](crate::Target::scores_each) is scored.
    pub depth: usize,
    /// Whether there is [`Scores::signature`].
    pub has_signature: bool,
    /// Whether there is [`Scores::amplitude`].
    pub has_amplitude: bool,
    /// Whether there is [`Scores::date`].
    pub has_date: bool,
    /// Whether there is [`Scores::whole`].
    pub has_whole: bool,
}

/// The maps of some whole rows, in raster order. All but the status have [`Layers::depth`] values for
/// each pixel.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The squared distance or the target's statistic, and NaN where there is none.
    pub score: Vec<f64>,
    /// The number of samples in each pixel's background, K, and zero where there is no score.
    pub samples: Vec<u32>,
    /// The key of each score's law: K, with how near it is to a border, or else its signature.
    pub strata: Vec<u32>,
    /// The signature that matches best, counted from 0. Empty without a bank of several.
    pub signature: Vec<u16>,
    /// The multiple of that signature which the pixel holds, or its modulus for complex data. Empty
    /// without a target.
    pub amplitude: Vec<f64>,
    /// For a change, the first date after it, counted from 0. It is 0 where there is no score.
    pub date: Vec<u16>,
    /// The squared distance from the whole scene, if the score combines it with others.
    pub whole: Vec<f64>,
    /// Why a pixel has no score.
    pub status: Vec<Status>,
    /// Why the first of the unfitted windows could not be fitted.
    pub first_failure: Option<String>,
}

/// One score, with its entries in the other maps.
#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    pub score: f64,
    pub samples: usize,
    pub class: u8,
    pub signature: usize,
    pub amplitude: f64,
    pub date: usize,
    pub whole: f64,
}

impl Entry {
    pub fn stratum(&self) -> u32 {
        stratum(self.samples, self.class)
    }
}

/// The class of a pixel whose window, if centred, lacks this `share` of its pixels: 0 within the scene.
pub(crate) fn border_class(share: f64) -> u8 {
    (10.0 * share - 1e-6).ceil() as u8
}

impl Scores {
    /// Maps without a score yet, in which the pixels with data count as unfitted.
    pub(crate) fn blank(status: &[Status], layers: Layers) -> Self {
        let len = |is_there: bool| if is_there { status.len() * layers.depth } else { 0 };
        Self {
            score: vec![f64::NAN; len(true)],
            samples: vec![0; len(true)],
            strata: vec![0; len(true)],
            signature: vec![0; len(layers.has_signature)],
            amplitude: vec![f64::NAN; len(layers.has_amplitude)],
            date: vec![0; len(layers.has_date)],
            whole: vec![f64::NAN; len(layers.has_whole)],
            status: Self::unfitted(status),
            first_failure: None,
        }
    }

    /// The `status` of pixels before any is fitted.
    pub(crate) fn unfitted(status: &[Status]) -> Vec<Status> {
        status
            .iter()
            .map(|&own| if own == Status::Scored { Status::Unfitted } else { own })
            .collect()
    }

    /// With all of the pixel's `entries`.
    #[inline]
    pub(crate) fn set(&mut self, pixel: usize, entries: &[Entry]) {
        fn put<V>(map: &mut [V], at: usize, value: V) {
            if let Some(own) = map.get_mut(at) {
                *own = value;
            }
        }
        self.status[pixel] = Status::Scored;
        for (at, entry) in (pixel * entries.len()..).zip(entries) {
            self.score[at] = entry.score;
            self.samples[at] = u32::try_from(entry.samples).unwrap_or(u32::MAX);
            self.strata[at] = entry.stratum();
            put(&mut self.signature, at, entry.signature as u16);
            put(&mut self.amplitude, at, entry.amplitude);
            put(&mut self.date, at, entry.date as u16);
            put(&mut self.whole, at, entry.whole);
        }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, later: Self) {
        self.score.extend(later.score);
        self.samples.extend(later.samples);
        self.strata.extend(later.strata);
        self.signature.extend(later.signature);
        self.amplitude.extend(later.amplitude);
        self.date.extend(later.date);
        self.whole.extend(later.whole);
        self.status.extend(later.status);
        self.first_failure = self.first_failure.take().or(later.first_failure);
    }

    /// The number of pixels with this status.
    pub fn count(&self, status: Status) -> usize {
        self.status.iter().filter(|&&found| found == status).count()
    }
}
