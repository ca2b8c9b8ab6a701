//! The maps that scoring gives.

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

/// The maps of some whole rows, in raster order.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// The squared distance or the target's statistic, and NaN where there is none.
    pub score: Vec<f64>,
    /// The number of samples in each pixel's background, K, and zero where there is no score.
    pub samples: Vec<u32>,
    /// The signature that matches best, counted from 0. Empty without a bank of several.
    pub signature: Vec<u16>,
    /// Why a pixel has no score.
    pub status: Vec<Status>,
    /// Why the first of the unfitted windows could not be fitted.
    pub first_failure: Option<String>,
}

/// One pixel's entries in the maps.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub score: f64,
    pub samples: usize,
    pub signature: usize,
}

impl Scores {
    /// Maps without a score yet, in which the pixels with data count as unfitted.
    pub(crate) fn blank(status: &[Status], is_bank: bool) -> Self {
        let unfitted = |&status| if status == Status::Scored { Status::Unfitted } else { status };
        Self {
            score: vec![f64::NAN; status.len()],
            samples: vec![0; status.len()],
            signature: vec![0; if is_bank { status.len() } else { 0 }],
            status: status.iter().map(unfitted).collect(),
            first_failure: None,
        }
    }

    pub(crate) fn set(&mut self, pixel: usize, Entry { score, samples, signature }: Entry) {
        self.score[pixel] = score;
        self.samples[pixel] = u32::try_from(samples).unwrap_or(u32::MAX);
        self.status[pixel] = Status::Scored;
        if let Some(best) = self.signature.get_mut(pixel) {
            *best = signature as u16;
        }
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, later: Self) {
        self.score.extend(later.score);
        self.samples.extend(later.samples);
        self.signature.extend(later.signature);
        self.status.extend(later.status);
        self.first_failure = self.first_failure.take().or(later.first_failure);
    }

    /// The number of pixels with this status.
    pub fn count(&self, status: Status) -> usize {
        self.status.iter().filter(|&&found| found == status).count()
    }
}
