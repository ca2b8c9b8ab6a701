//! Scores rows of a scene, one strip at a time.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, Ellipsoid, FitError, Samples};

use super::sliding::score_windows;
use super::strip::{Piece, Strip, map_pieces};
use crate::error::require;
use crate::scene::maps::Entry;
use crate::statistic::kelly_samples;
use crate::{DetectError, Preparation, Scene, Scores, Status};

/// A strip holds about 32 MB of pixels and their entries, unless one row of windows needs more.
const STRIP_VALUES: usize = 1 << 22;
/// What a pixel's entries take while its strip is scored, in values.
const ENTRY_VALUES: usize = 8;
/// Enough rows to fill the engine's lanes.
const FEWEST_STRIP_ROWS: usize = 8;

impl<T: Scalar> Preparation<T> {
    /// Scores some `rows` of `scene`. Progress counts their pixels.
    ///
    /// `scene` is the one that was prepared, or any whole rows of it that include [`Self::halo`]
    /// more on each side of `rows`, where there are any. The cut changes no score by more than the
    /// estimator's tolerance allows.
    ///
    /// # Errors
    /// If the scene has other bands or lacks these rows, or the progress callback cancels.
    pub fn score(
        &self,
        scene: &Scene<T>,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<Scores, DetectError> {
        let mut scores = Scores::default();
        self.score_strips(scene, rows, control, |strip| scores.append(strip))?;
        Ok(scores)
    }

    /// [`Self::score`] for maps that need not fit in memory: `receive` gets consecutive strips.
    ///
    /// # Errors
    /// As [`Self::score`].
    pub fn score_strips(
        &self,
        scene: &Scene<T>,
        rows: Range<usize>,
        control: &Control,
        mut receive: impl FnMut(Scores),
    ) -> Result<(), DetectError> {
        self.check_stored()?;
        let ([height, columns], bands) = (scene.shape(), scene.bands());
        require!(
            bands == self.bands,
            "the scene has {bands} bands, not the {} prepared",
            self.bands
        );
        require!(rows.end <= height, "the scene has {height} rows, not {}", rows.end);
        let row_values = columns * (self.coordinates() * T::FIELD.parts() + ENTRY_VALUES);
        let step =
            (STRIP_VALUES / row_values).max(self.halo()).max(1).next_multiple_of(FEWEST_STRIP_ROWS);
        for first in rows.clone().step_by(step) {
            let own = first..rows.end.min(first + step);
            receive(match (&self.detector.window, &self.scene) {
                (None, Some(background)) => {
                    self.score_globally(background, scene, &own, control)?
                }
                (window, _) => {
                    let top = first.saturating_sub(self.halo());
                    let strip =
                        Strip::read(scene, top..height.min(own.end + self.halo()), self, control)?;
                    let window = window.as_ref().expect("there is one kind of background");
                    score_windows(self, window, &strip, first - top..own.end - top, control)?
                }
            });
        }
        Ok(())
    }

    fn score_globally(
        &self,
        background: &Ellipsoid<T>,
        scene: &Scene<T>,
        rows: &Range<usize>,
        control: &Control,
    ) -> Result<Scores, FitError> {
        let mut signatures = Vec::new();
        self.detector.target.iter().for_each(|target| target.whiten(background, &mut signatures));
        let pieces = map_pieces(scene, rows, control, |pixels| {
            let Piece { status, values, .. } = Piece::read(scene, pixels, self);
            let mut scores = Scores::blank(&status, self.signatures() > 1);
            let with_data = (0..status.len()).filter(|&pixel| status[pixel] == Status::Scored);
            let found = self.score_pixels(background, &signatures, values)?;
            for (pixel, (signature, score)) in with_data.zip(found) {
                if score.is_nan() {
                    scores.first_failure.get_or_insert_with(|| FitError::OutOfRange.to_string());
                } else {
                    scores.set(pixel, Entry { score, samples: self.samples, signature });
                }
            }
            control.report(status.len()).continue_value().ok_or(FitError::Cancelled)?;
            Ok(scores)
        })?;
        let mut scores = Scores::default();
        pieces.into_iter().for_each(|piece| scores.append(piece));
        Ok(scores)
    }

    /// Each pixel's best signature and score, from matrix products.
    fn score_pixels(
        &self,
        background: &Ellipsoid<T>,
        signatures: &[T],
        pixels: Vec<T>,
    ) -> Result<Vec<(usize, f64)>, FitError> {
        let Some(target) = &self.detector.target else {
            let distances =
                background.squared_distances(&Samples::new(&pixels, background.dim())?)?;
            return Ok(distances.into_iter().map(|distance| (0, distance)).collect());
        };
        let cells = background.whitening().of_points(pixels);
        let constant = kelly_samples(self.samples, self.detector.estimator.is_located());
        let score = |cell| target.statistic.best(signatures, cell, constant);
        Ok(cells.chunks_exact(background.rank()).map(score).collect())
    }
}
