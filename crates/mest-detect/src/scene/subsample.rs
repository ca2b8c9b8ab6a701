//! The pixels that stand for the whole scene.

use ces_models::Scalar;
use mest_core::aperiodic;
use serde::{Deserialize, Serialize};

use crate::Scene;

/// A survey holds about 128 MB at most, unless the bands need more.
const MAX_VALUES: usize = 1 << 24;
const MAX_PIXELS: usize = 1 << 20;
/// So many give a scatter of a few bands to a percent.
const FEW_PIXELS: usize = 1 << 15;
const FEWEST_PIXELS_PER_BAND: usize = 8;
/// Neighbours that are taken together, since a band-by-band file delivers them together.
pub const RUN: usize = 8;

/// The pixels that the principal components, the spikes and a whole-scene background come
/// from: all of them, or an evenly spread part of a large scene.
///
/// [`Detector::prepare`](crate::Detector::prepare) surveys a scene itself. For a scene in chunks,
/// join what [`Self::take`] gives for each chunk, repeat that if [`Self::denser`] says so, join what
/// [`Self::take_edge`] gives, and call
/// [`Detector::prepare_from`](crate::Detector::prepare_from).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    pub(crate) shape: [usize; 2],
    pub(crate) bands: usize,
    wanted: usize,
    /// One run is taken from each of this many.
    stride: usize,
}

impl Survey {
    /// For a scene of this many rows and columns.
    pub fn new<T: Scalar>(shape: [usize; 2], bands: usize) -> Self {
        let fitting = MAX_VALUES / (bands.max(1) * T::FIELD.parts());
        let wanted = fitting.min(MAX_PIXELS).max(FEWEST_PIXELS_PER_BAND * bands);
        Self { shape, bands, wanted, stride: (shape[0] * shape[1]).div_ceil(wanted).max(1) }
    }

    /// For work that learns little of the whole scene.
    pub(crate) fn smaller(self) -> Self {
        let wanted = self.wanted.min(FEW_PIXELS.max(100 * self.bands));
        Self { wanted, stride: (self.shape[0] * self.shape[1]).div_ceil(wanted).max(1), ..self }
    }

    /// That of a whole scene, with its pixels and those on the edge.
    pub(crate) fn of<T: Scalar>(scene: &Scene<T>) -> (Self, Vec<T>, Vec<T>) {
        Self::new::<T>(scene.shape(), scene.bands()).of_whole(scene)
    }

    /// The same, starting from this one.
    pub(crate) fn of_whole<T: Scalar>(self, scene: &Scene<T>) -> (Self, Vec<T>, Vec<T>) {
        let mut survey = self;
        loop {
            let pixels = survey.take(scene, 0);
            match survey.denser(pixels.len() / scene.bands()) {
                Some(denser) => survey = denser,
                None => return (survey, pixels, survey.take_edge(scene, 0)),
            }
        }
    }

    /// The survey's pixels with data in `chunk`, which holds the scene's rows from `first_row` on.
    pub fn take<T: Scalar>(&self, chunk: &Scene<T>, first_row: usize) -> Vec<T> {
        let [rows, columns] = chunk.shape();
        let (start, end) = (first_row * columns, (first_row + rows) * columns);
        let run = if self.stride == 1 { end } else { RUN };
        let period = run * self.stride;
        let expected = self.wanted.min((end - start) / self.stride + 2 * RUN);
        let (mut taken, mut buffer) = (Vec::with_capacity(expected * self.bands), Vec::new());
        for stretch in start / period..end.div_ceil(period) {
            let offset = aperiodic(stretch) % self.stride;
            let first = stretch * period + offset * run;
            let [first, last] = [first, first + run].map(|pixel| pixel.clamp(start, end) - start);
            chunk.visit(first..last, &mut buffer, |pixel| {
                taken.extend_from_slice(pixel.unwrap_or_default())
            });
        }
        taken
    }

    /// The pixels with data on the scene's edge that `chunk` holds. A series has only its two ends.
    pub fn take_edge<T: Scalar>(&self, chunk: &Scene<T>, first_row: usize) -> Vec<T> {
        let ([rows, columns], mut taken, mut buffer) = (chunk.shape(), Vec::new(), Vec::new());
        for row in 0..rows {
            let (start, end) = (row * columns, (row + 1) * columns);
            let runs = match first_row + row {
                line if line == 0 || line + 1 == self.shape[0] => [start..end, 0..0],
                _ if columns > 1 => [start..start + 1, end - 1..end],
                _ => continue,
            };
            for run in runs {
                chunk.visit(run, &mut buffer, |pixel| {
                    taken.extend_from_slice(pixel.unwrap_or_default())
                });
            }
        }
        taken
    }

    /// The survey to take instead, if this one `found` so few pixels that most must lack data.
    pub fn denser(&self, found: usize) -> Option<Self> {
        let stride = (self.stride * found.max(self.wanted / 64)).div_ceil(self.wanted).max(1);
        (2 * stride <= self.stride).then_some(Self { stride, ..*self })
    }

    /// Whether it takes every pixel.
    pub(crate) fn is_complete(&self) -> bool {
        self.stride == 1
    }
}
