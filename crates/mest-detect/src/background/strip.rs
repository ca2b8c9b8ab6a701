//! Some rows of a scene in memory, in the working coordinates.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, FitError, run_tasks};

use crate::scene::pixels::is_finite;
use crate::{Preparation, Scene, Status};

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
    off_subspace: Vec<usize>,
}

impl<T: Scalar> Piece<T> {
    pub fn read(scene: &Scene<T>, pixels: Range<usize>, preparation: &Preparation<T>) -> Self {
        let mut piece = Self::default();
        let takes_gaps = preparation.filler.is_some() || preparation.guide.is_some();
        piece.values.reserve(pixels.len() * scene.bands());
        scene.visit(pixels, &mut Vec::new(), |pixel| match pixel {
            Err(status) => piece.status.push(status),
            Ok(pixel) if preparation.is_fill(pixel) => piece.status.push(Status::Fill),
            Ok(pixel) if !takes_gaps && !is_finite(bytemuck::cast_slice(pixel)) => {
                piece.status.push(Status::Missing)
            }
            Ok(pixel) => {
                let subspace = preparation.subspace.as_ref();
                if subspace.is_some_and(|subspace| subspace.squared_distance(pixel).is_infinite()) {
                    piece.off_subspace.push(piece.status.len());
                }
                piece.status.push(Status::Scored);
                piece.values.extend_from_slice(pixel);
            }
        });
        if let Some(filler) = &preparation.filler
            && !is_finite(bytemuck::cast_slice(&piece.values))
        {
            filler.fill(&mut piece.values, preparation.detector.policy.seed);
        }
        if let Some(projection) = &preparation.projection {
            piece.values = projection.of_points(piece.values);
        }
        if let Some((combination, whole)) =
            preparation.combination.as_ref().zip(preparation.scene.as_ref())
        {
            piece.values = combination.summaries(whole, piece.values);
        }
        piece
    }
}

/// Applies `work` to each of the pieces that some rows are read in, and keeps their order.
pub fn map_pieces<T: Scalar, R: Send>(
    scene: &Scene<T>,
    rows: &Range<usize>,
    control: &Control,
    work: impl Fn(Range<usize>) -> Result<R, FitError> + Sync,
) -> Result<Vec<R>, FitError> {
    let (columns, length) = (scene.shape()[1], scene.block_len());
    let (start, end) = (rows.start * columns, rows.end * columns);
    let pieces = (start..end).step_by(length).map(|first| first..end.min(first + length));
    run_tasks(pieces, control, |_| Ok(()), |(), pixels| work(pixels))
}

impl<T: Scalar> Strip<T> {
    pub fn read(
        scene: &Scene<T>,
        rows: Range<usize>,
        preparation: &Preparation<T>,
        control: &Control,
    ) -> Result<Self, FitError> {
        let pieces = map_pieces(scene, &rows, control, |pixels| {
            control.report(0).continue_value().ok_or(FitError::Cancelled)?;
            Ok(Piece::read(scene, pixels, preparation))
        })?;
        let mut strip = Self {
            shape: [rows.len(), scene.shape()[1]],
            dim: preparation.kept_values(),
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
        Ok(strip)
    }

    /// The values of those among consecutive `pixels` that have data.
    #[inline]
    pub fn values(&self, pixels: Range<usize>) -> &[T] {
        let [start, end] = [pixels.start, pixels.end].map(|at| self.stored_before[at] as usize);
        &self.values[start * self.dim..end * self.dim]
    }
}
