//! Scores rows of a scene, one strip at a time.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Control, Ellipsoid, FitError, Predictor, Samples};
use mest_mahalanobis::{Coverage, Equivalents};

use super::reading::map_pieces;
use super::score_windows::score_windows;
use crate::error::require;
use crate::results::maps::Entry;
use crate::scene::strip::{Piece, Strip};
use crate::signature::target::Whitened;
use crate::{DetectError, Preparation, Scene, Scores, Status};

/// A strip holds about 32 MB of pixels and their entries, unless one row of windows needs more.
const STRIP_VALUES: usize = 1 << 22;
/// What a pixel's entries take while its strip is scored, in values.
const ENTRY_VALUES: usize = 12;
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
        /// What a pixel's maps take, and their calibration, as measured.
        const BYTES: usize = 120;
        mest_core::require_memory(
            rows.len().saturating_mul(scene.shape()[1]).saturating_mul(BYTES),
        )?;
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
        self.check_scene(scene)?;
        let [height, columns] = scene.shape();
        require!(rows.end <= height, "the scene has {height} rows, not {}", rows.end);
        let values = self.kept_values() * T::FIELD.parts() + ENTRY_VALUES * self.layers().depth;
        let clutter = scene.background_only();
        for (own, with_halo) in strips(rows, height, columns * values, self.halo()) {
            let read = |scene| Strip::read(scene, with_halo.clone(), self, control);
            let within = own.start - with_halo.start..own.end - with_halo.start;
            if let Some(comparison) = &self.comparison {
                receive(comparison.score(&read(scene)?, within, self.layers(), control)?);
                continue;
            }
            receive(match (&self.detector.window, &self.combination, &self.scene) {
                (Some(window), ..) => {
                    let (strip, clutter) = (read(scene)?, clutter.as_ref().map(read).transpose()?);
                    score_windows(
                        self,
                        window,
                        [&strip, clutter.as_ref().unwrap_or(&strip)],
                        within,
                        control,
                    )?
                }
                (None, Some(combination), _) => combination.score(
                    &read(scene)?,
                    within,
                    self.samples,
                    self.layers(),
                    control,
                )?,
                (None, None, whole) => {
                    let whole = whole.as_ref().expect("there is one kind of background");
                    self.score_globally(whole, scene, &own, control)?
                }
            });
        }
        Ok(())
    }

    fn score_globally(
        &self,
        whole: &Ellipsoid<T>,
        scene: &Scene<T>,
        rows: &Range<usize>,
        control: &Control,
    ) -> Result<Scores, DetectError> {
        let (coverage, dim) = (Coverage::of(whole), self.coordinates());
        let equivalents =
            self.guide.as_ref().map(|guide| coverage.equivalents(guide)).transpose()?;
        let pieces = map_pieces(scene, rows, control, |pixels| {
            let Piece { status, mut values, .. } = Piece::read(scene, pixels.clone(), self);
            let mut scores = Scores::blank(&status, self.layers());
            let label_of = |pixel: usize| {
                let label = scene.labels?[pixels.start + pixel];
                self.labelled.binary_search_by_key(&label, |own| own.label).ok()
            };
            // Each pixel with data: its background, and its place among those and among all.
            let with_data = (0..status.len()).filter(|&pixel| status[pixel] == Status::Scored);
            let mut order = Vec::from_iter(
                with_data.enumerate().map(|(at, pixel)| (label_of(pixel), at, pixel)),
            );
            order.sort_by_key(|own| own.0);
            for part in order.chunk_by(|a, b| a.0 == b.0) {
                let own = part[0].0.map(|at| &self.labelled[at]);
                let (background, samples) =
                    own.map_or((whole, self.samples), |own| (&own.ellipsoid, own.samples));
                let own = match part.len() == order.len() {
                    true => std::mem::take(&mut values),
                    false => {
                        part.iter().flat_map(|own| &values[own.1 * dim..][..dim]).copied().collect()
                    }
                };
                let found =
                    self.entries(background, samples, own, &coverage, equivalents.as_ref())?;
                for (&(.., pixel), entries) in
                    part.iter().zip(found.chunks_exact(self.layers().depth))
                {
                    if entries.iter().any(|entry| entry.score.is_nan()) {
                        scores
                            .first_failure
                            .get_or_insert_with(|| FitError::OutOfRange.to_string());
                    } else {
                        scores.set(pixel, entries);
                    }
                }
            }
            control.report(status.len()).continue_value().ok_or(FitError::Cancelled)?;
            Ok(scores)
        })?;
        let mut scores = Scores::default();
        pieces.into_iter().for_each(|piece| scores.append(piece));
        Ok(scores)
    }

    /// Those of `pixels` against one `background` of so many `samples`.
    pub(super) fn entries(
        &self,
        background: &Ellipsoid<T>,
        samples: usize,
        pixels: Vec<T>,
        coverage: &Coverage,
        equivalents: Option<&Equivalents>,
    ) -> Result<Vec<Entry>, FitError> {
        let Some(target) = &self.detector.target else {
            let found = distances(background, &pixels, coverage, equivalents)?.into_iter();
            return Ok(found.map(|score| Entry { score, samples, ..Entry::default() }).collect());
        };
        let (cells, mut entries) = (background.whitening().of_points(pixels), Vec::new());
        let fitted = (samples, self.detector.estimator.is_located());
        target.add_entries(background, fitted, &cells, &mut Whitened::default(), &mut entries);
        Ok(entries)
    }
}

/// The strips of some `rows` of a scene of this `height`, each also with its `halo`. A row takes so
/// many `values` of memory.
pub fn strips(
    rows: Range<usize>,
    height: usize,
    values: usize,
    halo: usize,
) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let step =
        (STRIP_VALUES / values).max(halo.min(height)).max(1).next_multiple_of(FEWEST_STRIP_ROWS);
    rows.clone().step_by(step).map(move |first| {
        let end = rows.end.min(first + step);
        (first..end, first.saturating_sub(halo)..height.min(end.saturating_add(halo)))
    })
}

/// A pixel with dead bands has that of a whole one as rare.
fn distances<T: Scalar>(
    background: &Ellipsoid<T>,
    pixels: &[T],
    coverage: &Coverage,
    equivalents: Option<&Equivalents>,
) -> Result<Vec<f64>, FitError> {
    let samples = Samples::new(pixels, background.dim())?;
    let mut distances = background.squared_distances(&samples)?;
    let partial = Vec::from_iter((0..distances.len()).filter(|&pixel| distances[pixel].is_nan()));
    if let Some(equivalents) = equivalents.filter(|_| !partial.is_empty()) {
        let values = samples.gather(&partial);
        let own = Predictor::new(background)?.squared_distances(&values);
        for ((&at, pixel), distance) in
            partial.iter().zip(values.chunks_exact(samples.dim())).zip(own)
        {
            distances[at] = equivalents.of(distance, coverage.cells(pixel));
        }
    }
    Ok(distances)
}
