//! Reads a scene's pixels into a preparation's working coordinates.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, FitError, run_tasks};

use crate::scene::pixels::is_finite;
use crate::scene::strip::{Piece, Strip};
use crate::{Preparation, Scene, Status};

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
        if let Some(comparison) = &preparation.comparison {
            piece.values = comparison.kept(piece.values);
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
        Ok(Self::join([rows.len(), scene.shape()[1]], preparation.kept_values(), pieces))
    }
}
