//! Fits each pixel's window in a strip.
//!
//! Neighbouring windows share most of their pixels, so each fit starts from the one before. A task
//! follows several tracks of neighbours at once, one in each of the engine's vector lanes. Tracks
//! are cut by position alone, so no fit depends on the threads.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{
    Control, Ellipsoid, Estimator, Fit, FitError, Fitter, Problems, Samples, run_tasks,
};

use crate::scene::strip::Strip;
use crate::{Status, Window};

pub const TRACKS_IN_TASK: usize = 8;
const LONGEST_TRACK: usize = 128;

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

/// The windows of one or more strips of the same shape.
pub struct Sliding<'a, T> {
    pub estimator: &'a Estimator,
    pub window: &'a Window,
    pub slides: bool,
    pub most_samples: usize,
    pub fewest_samples: usize,
    /// The status of the pixels that get a window.
    pub tested: &'a [Status],
    /// Each pixel's window is fitted in each of these, in turn.
    pub layers: &'a [&'a Strip<T>],
}

/// Which window a fit is of.
#[derive(Clone, Copy)]
pub struct Place {
    pub pixel: usize,
    pub layer: usize,
    /// Below [`TRACKS_IN_TASK`]. All layers of a pixel come before the next pixel of its track.
    pub track: usize,
}

/// What one task makes of its fits.
pub trait Receiver<T>: Send {
    /// An error leaves the pixel without a result.
    fn receive(&mut self, place: Place, fit: &Fit<T>) -> Result<(), FitError>;
}

/// The first pixel without a result, and why.
type Failure = Option<(usize, FitError)>;

impl<T: Scalar> Sliding<'_, T> {
    /// Gives the fits of these `rows` to `new` receivers, and says why the first that failed did.
    /// Progress counts pixels.
    pub fn run<R: Receiver<T>>(
        &self,
        rows: Range<usize>,
        control: &Control,
        new: impl Fn() -> R + Sync,
    ) -> Result<(Vec<R>, Option<String>), FitError> {
        let (columns, dim) = (self.layers[0].shape[1], self.layers[0].dim);
        let uncounted = |_| control.report(0);
        let found = run_tasks(
            tracks(&rows, columns, self.window).chunks(TRACKS_IN_TASK),
            &Control { progress: Some(&uncounted), ..*control },
            |control| Fitter::new(self.estimator, (self.most_samples, dim), control),
            |fitter, tracks| {
                let mut receiver = new();
                let failure = self.follow(tracks, fitter, &mut receiver)?;
                let pixels = tracks.iter().map(|track| track.len).sum();
                control.report(pixels).continue_value().ok_or(FitError::Cancelled)?;
                Ok((receiver, failure))
            },
        )?;
        let (receivers, failures): (_, Vec<Failure>) = found.into_iter().unzip();
        let first = failures.into_iter().flatten().min_by_key(|failure| failure.0);
        Ok((receivers, first.map(|(_, error)| describe(&error))))
    }

    fn follow(
        &self,
        tracks: &[Track],
        fitter: &mut Fitter<T>,
        receiver: &mut impl Receiver<T>,
    ) -> Result<Failure, FitError> {
        let (mut cells, mut failure, needed) = (Vec::new(), None, self.fewest_samples);
        let mut starts = vec![vec![Start::default(); tracks.len()]; self.layers.len()];
        let mut fits = starts[0].clone();
        for along in 0..tracks.iter().map(|track| track.len).max().unwrap_or(0) {
            cells.clear();
            for (lane, track) in tracks.iter().enumerate().filter(|(_, track)| along < track.len) {
                let pixel = track.first + along * track.step;
                cells.extend((self.tested[pixel] == Status::Scored).then_some((lane, pixel)));
            }
            for (layer, (strip, starts)) in self.layers.iter().zip(&mut starts).enumerate() {
                let step = Step { sliding: self, strip, cells: &cells, starts };
                fits.iter_mut().for_each(|fit| fit.is_fresh = false);
                fitter.fit_range(&step, 0..cells.len(), |index, too_few, fit| {
                    let ((track, pixel), dim) = (cells[index], strip.dim);
                    let fit = too_few.map_or(fit, |samples| {
                        Err(FitError::TooFewSamples { samples, dim, needed })
                    });
                    fit.iter().for_each(|fit| fits[track].set(fit.ellipsoid()));
                    match fit.and_then(|fit| receiver.receive(Place { pixel, layer, track }, fit)) {
                        Err(error) if failure.as_ref().is_none_or(|&(first, _)| pixel < first) => {
                            failure = Some((pixel, error));
                        }
                        _ => {}
                    }
                })?;
                std::mem::swap(starts, &mut fits);
            }
        }
        Ok(failure)
    }
}

/// The fit of a track's last window. Its memory is kept while it has none.
#[derive(Clone, Default)]
struct Start<T> {
    ellipsoid: Option<Ellipsoid<T>>,
    is_fresh: bool,
}

impl<T: Scalar> Start<T> {
    fn set(&mut self, ellipsoid: &Ellipsoid<T>) {
        self.ellipsoid.get_or_insert_with(|| ellipsoid.clone()).clone_from(ellipsoid);
        self.is_fresh = true;
    }
}

/// The next window of each track.
struct Step<'a, T> {
    sliding: &'a Sliding<'a, T>,
    strip: &'a Strip<T>,
    /// Each window's track, and the pixel at its centre.
    cells: &'a [(usize, usize)],
    starts: &'a [Start<T>],
}

impl<T: Scalar> Problems<T> for Step<'_, T> {
    /// The window's size, if that is too small.
    type Context = Option<usize>;

    fn len(&self) -> usize {
        self.cells.len()
    }

    fn shape(&self) -> (usize, usize) {
        (self.sliding.most_samples, self.strip.dim)
    }

    fn gather<'a>(
        &'a self,
        index: usize,
        buffer: &'a mut Vec<T>,
    ) -> (Samples<'a, T>, Option<usize>) {
        let ((track, pixel), Sliding { window, slides, fewest_samples, .. }) =
            (self.cells[index], self.sliding);
        buffer.clear();
        window.for_each_run(pixel, self.strip.shape, *slides, |run| {
            buffer.extend_from_slice(self.strip.values(run));
        });
        let too_few = Some(buffer.len() / self.strip.dim).filter(|size| size < fewest_samples);
        let values = if too_few.is_some() { &[] } else { &buffer[..] };
        let samples = Samples::new(values, self.strip.dim).expect("runs hold whole pixels");
        let start = self.starts[track].ellipsoid.iter().filter(|_| self.starts[track].is_fresh);
        (start.fold(samples, Samples::with_start), too_few)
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
