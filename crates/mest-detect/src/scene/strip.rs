//! Some rows of a scene in memory.

use std::ops::Range;

use ces_models::Scalar;

use super::pixels::bands_of;
use crate::Status;

/// Only the pixels with data are stored, so any run of pixels is one slice, whatever the mask.
pub struct Strip<T> {
    pub shape: [usize; 2],
    pub dim: usize,
    /// [`Status::Scored`] stands for a pixel with data.
    pub status: Vec<Status>,
    /// The pixels that lie off the subspace which the rest of the scene spans.
    pub off_subspace: Vec<usize>,
    values: Vec<T>,
    /// How many pixels with data come before each pixel, and before the end.
    stored_before: Vec<u32>,
}

/// Consecutive pixels, as one thread reads them.
#[derive(Default)]
pub struct Piece<T> {
    pub status: Vec<Status>,
    /// Of the pixels with data.
    pub values: Vec<T>,
    pub off_subspace: Vec<usize>,
}

impl<T: Scalar> Strip<T> {
    /// From `pieces` that follow each other, and have `dim` values for each pixel with data.
    pub fn join(shape: [usize; 2], dim: usize, pieces: Vec<Piece<T>>) -> Self {
        let mut strip = Self {
            shape,
            dim,
            status: Vec::new(),
            off_subspace: Vec::new(),
            values: Vec::with_capacity(pieces.iter().map(|piece| piece.values.len()).sum()),
            stored_before: vec![0],
        };
        for piece in pieces {
            strip.off_subspace.extend(piece.off_subspace.iter().map(|at| at + strip.status.len()));
            strip.status.extend(piece.status);
            strip.values.extend(piece.values);
        }
        strip.stored_before.extend(strip.status.iter().scan(0, |stored, &status| {
            *stored += u32::from(status == Status::Scored);
            Some(*stored)
        }));
        strip
    }

    /// The same pixels in some of their `bands`.
    pub fn part(&self, bands: Range<usize>) -> Self {
        Self {
            shape: self.shape,
            dim: bands.len(),
            status: self.status.clone(),
            off_subspace: Vec::new(),
            values: bands_of(&self.values, self.dim, bands).into(),
            stored_before: self.stored_before.clone(),
        }
    }

    /// The values of those among consecutive `pixels` that have data.
    #[inline]
    pub fn values(&self, pixels: Range<usize>) -> &[T] {
        let [start, end] = [pixels.start, pixels.end].map(|at| self.stored_before[at] as usize);
        &self.values[start * self.dim..end * self.dim]
    }
}
