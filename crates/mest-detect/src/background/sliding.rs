//! Scores each pixel of a strip against its own window.
//!
//! Neighbouring windows share most of their pixels, so each fit starts from the one before. A task
//! follows several tracks of neighbours at once, one in each of the engine's vector lanes. Tracks
//! are cut by position alone, so no score depends on the threads.

use std::ops::Range;

use ces_models::Scalar;
use ces_models::linalg::subtract;
use mest_core::{Control, Ellipsoid, Fit, FitError, Fitter, Problems, Samples, run_tasks};

use crate::results::maps::{Entry, border_class};
use crate::scene::strip::Strip;
use crate::signature::target::Whitened;
use crate::{Preparation, Scores, Status, Window};

const TRACKS_IN_TASK: usize = 8;
const LONGEST_TRACK: usize = 128;
/// A window of lower rank is taken to lie in a subspace only if it has this many samples for each
/// dimension. Otherwise it may just repeat its pixels, and all others would be infinitely far.
const SAMPLES_FOR_SUBSPACE: usize = 4;

/// A window that is cut short needs a spare sample for each of this many variables. With fewer, its
/// fit takes hundreds of sweeps and its score says nothing.
const VARIABLES_FOR_SPARE: usize = 24;

/// The pixels `first`, `first + step`, and so on.
#[derive(Clone, Copy)]
struct Track {
    first: usize,
    step: usize,
    len: usize,
}

/// Tracks that cover these rows: along them, unless the window only reaches down the columns.
fn tracks(rows: &Range<usize>, columns: usize, window: &Window) -> Vec<Track> {
    let (lines, line_step, length, step) = if columns > 1 && window.outer[1] > 1 {
        (rows.len(), columns, columns, 1)
    } else {
        (columns, 1, rows.len(), columns)
    };
    let len = length.div_ceil(length.div_ceil(LONGEST_TRACK));
    let cut = |line: usize| {
        (0..length).step_by(len).map(move |along| Track {
            first: rows.start * columns + line * line_step + along * step,
            step,
            len: len.min(length - along),
        })
    };
    (0..lines).flat_map(cut).collect()
}

/// The next window of each track.
struct Step<'a, T> {
    strip: &'a Strip<T>,
    window: &'a Window,
    slides: bool,
    most_samples: usize,
    fewest_samples: usize,
    /// Each window's track, and the pixel at its centre.
    cells: &'a [(usize, usize)],
    starts: &'a [Option<Ellipsoid<T>>],
}

impl<T: Scalar> Problems<T> for Step<'_, T> {
    /// The window's size, if that is too small.
    type Context = Option<usize>;

    fn len(&self) -> usize {
        self.cells.len()
    }

    fn shape(&self) -> (usize, usize) {
        (self.most_samples, self.strip.dim)
    }

    fn gather<'a>(
        &'a self,
        index: usize,
        buffer: &'a mut Vec<T>,
    ) -> (Samples<'a, T>, Option<usize>) {
        let (track, pixel) = self.cells[index];
        buffer.clear();
        self.window.for_each_run(pixel, self.strip.shape, self.slides, |run| {
            buffer.extend_from_slice(self.strip.values(run));
        });
        let too_few =
            Some(buffer.len() / self.strip.dim).filter(|&size| size < self.fewest_samples);
        let values = if too_few.is_some() { &[] } else { &buffer[..] };
        let samples = Samples::new(values, self.strip.dim).expect("runs hold whole pixels");
        (self.starts[track].iter().fold(samples, Samples::with_start), too_few)
    }
}

/// The scores of one task's pixels, and the first of its failures.
#[derive(Default)]
struct Found {
    pixels: Vec<usize>,
    /// Those of each pixel in turn.
    entries: Vec<Entry>,
    failure: Option<(usize, FitError)>,
}

/// Scores `rows`, which are counted within the strip. Windows hold the pixels of `clutter`.
pub fn score_windows<T: Scalar>(
    preparation: &Preparation<T>,
    window: &Window,
    [strip, clutter]: [&Strip<T>; 2],
    rows: Range<usize>,
    control: &Control,
) -> Result<Scores, FitError> {
    let (columns, most_samples) =
        (strip.shape[1], preparation.samples.max(window.most_samples(strip.shape)));
    let tracks = tracks(&rows, columns, window);
    let found = run_tasks(
        tracks.chunks(TRACKS_IN_TASK),
        control,
        |control| Fitter::new(&preparation.detector.estimator, (most_samples, strip.dim), control),
        |fitter, tracks| {
            follow(tracks, preparation, (window, most_samples), [strip, clutter], fitter)
        },
    )?;

    let pixels = rows.start * columns..rows.end * columns;
    let mut scores = Scores::blank(&strip.status[pixels.clone()], preparation.layers());
    let without_data = pixels.len() - scores.count(Status::Unfitted);
    control.report(without_data).continue_value().ok_or(FitError::Cancelled)?;
    let depth = preparation.layers().depth;
    for Found { pixels: own, entries, .. } in &found {
        let each = own.iter().zip(entries.chunks_exact(depth));
        each.for_each(|(pixel, entries)| scores.set(pixel - pixels.start, entries));
    }
    for pixel in strip.off_subspace.iter().filter(|pixel| pixels.contains(pixel)) {
        // A pixel without a score keeps its NaN.
        scores.score[pixel - pixels.start] += f64::INFINITY;
    }
    let failures = found.into_iter().filter_map(|found| found.failure);
    scores.first_failure =
        failures.min_by_key(|failure| failure.0).map(|(_, error)| describe(&error));
    Ok(scores)
}

fn follow<T: Scalar>(
    tracks: &[Track],
    preparation: &Preparation<T>,
    (window, most_samples): (&Window, usize),
    [strip, clutter]: [&Strip<T>; 2],
    fitter: &mut Fitter<T>,
) -> Result<Found, FitError> {
    let (mut found, mut cells) = (Found::default(), Vec::new());
    let mut scorer = Scorer {
        preparation,
        signatures: Whitened::default(),
        centred: Vec::new(),
        cell: Vec::new(),
    };
    let (dim, estimator) = (strip.dim, &preparation.detector.estimator);
    let spare = if estimator.needs_spare_samples() { dim / VARIABLES_FOR_SPARE } else { 0 };
    let needed = (estimator.fewest_samples(dim) + spare).min(preparation.samples);
    let [mut starts, mut fits] = [(); 2].map(|()| vec![None; tracks.len()]);
    for along in 0..tracks.iter().map(|track| track.len).max().unwrap_or(0) {
        cells.clear();
        for (lane, track) in tracks.iter().enumerate().filter(|(_, track)| along < track.len) {
            let pixel = track.first + along * track.step;
            cells.extend((strip.status[pixel] == Status::Scored).then_some((lane, pixel)));
        }
        let step = Step {
            strip: clutter,
            window,
            slides: preparation.slides,
            most_samples,
            fewest_samples: needed,
            cells: &cells,
            starts: &starts,
        };
        fitter.fit_range(&step, 0..cells.len(), |index, too_few, fit| {
            let (lane, pixel) = cells[index];
            let fit = too_few
                .map_or(fit, |samples| Err(FitError::TooFewSamples { samples, dim, needed }));
            fits[lane] = fit.as_ref().ok().map(|fit| fit.ellipsoid().clone());
            let class = if preparation.slides {
                border_class(window.share_outside(pixel, strip.shape))
            } else {
                0
            };
            let cell = strip.values(pixel..pixel + 1);
            match fit.and_then(|fit| scorer.score(fit, cell, class, &mut found.entries)) {
                Ok(()) => found.pixels.push(pixel),
                Err(_) if found.failure.as_ref().is_some_and(|first| first.0 < pixel) => {}
                Err(error) => found.failure = Some((pixel, error)),
            }
        })?;
        std::mem::swap(&mut starts, &mut fits);
        fits.fill(None);
    }
    Ok(found)
}

struct Scorer<'a, T> {
    preparation: &'a Preparation<T>,
    signatures: Whitened<T>,
    centred: Vec<T>,
    cell: Vec<T>,
}

impl<T: Scalar> Scorer<'_, T> {
    /// Adds the pixel's `entries`, which have this `class` unless their signatures give them one.
    fn score(
        &mut self,
        fit: &Fit<T>,
        pixel: &[T],
        class: u8,
        entries: &mut Vec<Entry>,
    ) -> Result<(), FitError> {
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
        entries[first..].iter_mut().filter(|own| own.class == 0).for_each(|own| own.class = class);
        Ok(())
    }
}

/// A window's rows and columns mean nothing to the user, so no message names them.
fn describe(error: &FitError) -> String {
    match error {
        FitError::TooFewSamples { samples: 0, .. } => "it holds no pixel with data".into(),
        FitError::TooFewSamples { samples, needed, .. } => {
            format!("it holds {samples} pixels with data, and the estimator needs {needed}")
        }
        FitError::Constant => "its pixels are all the same".into(),
        FitError::RepeatedRow { count, samples, .. } => {
            format!("{count} of its {samples} pixels are the same")
        }
        FitError::TiedColumn { .. } | FitError::RelatedColumns { .. } | FitError::Subspace => {
            "its pixels, or most of them, vary in fewer dimensions than the scene's".into()
        }
        other => other.to_string(),
    }
}
