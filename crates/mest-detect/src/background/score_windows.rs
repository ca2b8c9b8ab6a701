//! Scores each pixel of a strip against its own window.

use std::ops::Range;

use ces_models::Scalar;
use ces_models::linalg::subtract;
use mest_core::{Control, Fit, FitError};

use super::sliding::{Place, Receiver, Sliding};
use crate::results::maps::{Entry, border_class};
use crate::scene::strip::Strip;
use crate::signature::target::Whitened;
use crate::{Preparation, Scores, Window};

/// A window of lower rank is taken to lie in a subspace only if it has this many samples for each
/// dimension. Otherwise it may just repeat its pixels, and all others would be infinitely far.
const SAMPLES_FOR_SUBSPACE: usize = 4;

/// A window that is cut short needs a spare sample for each of this many variables. With fewer, its
/// fit takes hundreds of sweeps and its score says nothing.
const VARIABLES_FOR_SPARE: usize = 24;

/// Scores `rows`, which are counted within the strip. Windows hold the pixels of `clutter`.
pub fn score_windows<T: Scalar>(
    preparation: &Preparation<T>,
    window: &Window,
    [strip, clutter]: [&Strip<T>; 2],
    rows: Range<usize>,
    control: &Control,
) -> Result<Scores, FitError> {
    let (dim, estimator) = (strip.dim, &preparation.detector.estimator);
    let spare = if estimator.needs_spare_samples() { dim / VARIABLES_FOR_SPARE } else { 0 };
    let sliding = Sliding {
        estimator,
        window,
        slides: preparation.slides,
        most_samples: preparation.samples.max(window.most_samples(strip.shape)),
        fewest_samples: (estimator.fewest_samples(dim) + spare).min(preparation.samples),
        tested: &strip.status,
        layers: &[clutter],
    };
    let pixels = rows.start * strip.shape[1]..rows.end * strip.shape[1];
    let (scorers, first_failure) = sliding.run(rows, control, || Scorer {
        preparation,
        window,
        strip,
        pixels: Vec::new(),
        entries: Vec::new(),
        signatures: Whitened::default(),
        centred: Vec::new(),
        cell: Vec::new(),
    })?;

    let mut scores = Scores::blank(&strip.status[pixels.clone()], preparation.layers());
    for Scorer { pixels: own, entries, .. } in &scorers {
        let each = own.iter().zip(entries.chunks_exact(preparation.layers().depth));
        each.for_each(|(pixel, entries)| scores.set(pixel - pixels.start, entries));
    }
    for pixel in strip.off_subspace.iter().filter(|pixel| pixels.contains(pixel)) {
        // A pixel without a score keeps its NaN.
        scores.score[pixel - pixels.start] += f64::INFINITY;
    }
    Ok(Scores { first_failure, ..scores })
}

struct Scorer<'a, T> {
    preparation: &'a Preparation<T>,
    window: &'a Window,
    strip: &'a Strip<T>,
    pixels: Vec<usize>,
    /// Those of each pixel in turn.
    entries: Vec<Entry>,
    signatures: Whitened<T>,
    centred: Vec<T>,
    cell: Vec<T>,
}

impl<T: Scalar> Receiver<T> for Scorer<'_, T> {
    fn receive(&mut self, place: Place, fit: &Fit<T>) -> Result<(), FitError> {
        let (pixel, entries) = (self.strip.values(place.pixel..place.pixel + 1), &mut self.entries);
        let (background, samples) = (fit.ellipsoid(), fit.samples_used());
        if fit.rank() < pixel.len() && samples < SAMPLES_FOR_SUBSPACE * fit.rank() {
            return Err(FitError::Subspace);
        }
        let (detector, first) = (&self.preparation.detector, entries.len());
        match &detector.target {
            None => entries.push(Entry {
                score: background.squared_distance(pixel),
                samples,
                ..Entry::default()
            }),
            Some(target) => {
                self.centred.clear();
                self.centred.extend_from_slice(pixel);
                subtract(&mut self.centred, background.location());
                self.cell.resize(fit.rank(), T::default());
                background.whiten_direction(&self.centred, &mut self.cell);
                let fitted = (samples, detector.estimator.is_located());
                target.add_entries(background, fitted, &self.cell, &mut self.signatures, entries);
            }
        }
        if entries[first..].iter().any(|entry| entry.score.is_nan()) {
            entries.truncate(first);
            return Err(FitError::OutOfRange);
        }
        let outside = self.window.share_outside(place.pixel, self.strip.shape);
        let class = if self.preparation.slides { border_class(outside) } else { 0 };
        // A signature may have given its own.
        entries[first..].iter_mut().filter(|own| own.class == 0).for_each(|own| own.class = class);
        self.pixels.push(place.pixel);
        Ok(())
    }
}
