//! A scatter for each pixel, from the window around it.

use std::ops::ControlFlow;

use ces_models::Scalar;
use mest_core::{Control, Estimator, Fit, FitError, Notice};

use crate::background::score_rows::strips;
use crate::background::sliding::{Place, Receiver, Sliding};
use crate::background::window::require_odd;
use crate::scene::strip::Strip;
use crate::{DetectError, Detector, Preparation, Scene, Scores, Status, Survey, Window};

/// The options of a covariance map.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScatterMapper {
    /// Fits each window.
    pub estimator: Estimator,
    /// The full height and width, which are odd. It holds its own pixel, and slides inwards at the borders.
    pub window: [usize; 2],
    /// As [`Detector::keeps_repeats`].
    pub keeps_repeats: bool,
}

/// The fits of some whole rows, in raster order. A pixel without one has NaN.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ScatterMap<T> {
    /// m × m for each pixel, row by row.
    pub scatter: Vec<T>,
    /// m for each pixel.
    pub location: Vec<T>,
    /// The number of samples in each fit, or zero.
    pub samples: Vec<u32>,
    /// Why a pixel has no fit.
    pub status: Vec<Status>,
}

impl ScatterMapper {
    /// With square windows of this `width`.
    pub fn new(estimator: Estimator, width: usize) -> Self {
        Self { estimator, window: [width; 2], keeps_repeats: false }
    }

    /// The whole map, and what users should know of it. Progress counts pixels.
    ///
    /// # Errors
    /// If an option is invalid, no window can be fitted, or the progress callback cancels.
    pub fn map<T: Scalar>(
        &self,
        scene: &Scene<T>,
        control: &Control,
    ) -> Result<(ScatterMap<T>, Vec<Notice>), DetectError> {
        let mut map = ScatterMap::default();
        let notices = self.map_strips(scene, control, |strip| {
            map.scatter.extend(strip.scatter);
            map.location.extend(strip.location);
            map.samples.extend(strip.samples);
            map.status.extend(strip.status);
            ControlFlow::Continue(())
        })?;
        Ok((map, notices))
    }

    /// [`Self::map`] for one that need not fit in memory: `receive` gets consecutive strips, and cancels
    /// by breaking.
    ///
    /// # Errors
    /// As [`Self::map`].
    pub fn map_strips<T: Scalar>(
        &self,
        scene: &Scene<T>,
        control: &Control,
        mut receive: impl FnMut(ScatterMap<T>) -> ControlFlow<()>,
    ) -> Result<Vec<Notice>, DetectError> {
        let (window, shape @ [height, columns], dim) =
            (&Window::whole(self.window), scene.shape(), scene.bands());
        require_odd("window", self.window)?;
        self.estimator.validate(T::FIELD, dim)?;
        let (samples, needed) = (window.most_samples(shape), self.estimator.fewest_samples(dim));
        if samples < needed {
            return Err(DetectError::WindowTooSmall { samples, dim, needed });
        }
        let (survey, mut pixels, edge) = Survey::new::<T>(shape, dim).smaller().of_whole(scene);
        let detector = Detector { keeps_repeats: self.keeps_repeats, ..Detector::default() };
        let borders = Preparation::bare(&detector, &survey, (&mut pixels, &edge))?;

        let (mut counts, mut first_failure) = ([0; Status::COUNT], None);
        // The fits are held twice while a strip is put together.
        let values = columns * 2 * (dim + 2) * dim * T::FIELD.parts();
        for (own, with_halo) in strips(0..height, height, values, window.halo()) {
            let strip = Strip::read(scene, with_halo.clone(), &borders, control)?;
            let rows = own.start - with_halo.start..own.end - with_halo.start;
            let sliding = Sliding {
                estimator: &self.estimator,
                window,
                slides: true,
                most_samples: samples,
                fewest_samples: needed,
                tested: &strip.status,
                layers: &[&strip],
            };
            let (found, failure) = sliding.run(rows.clone(), control, Fits::default)?;
            let map = joined(&found, &strip, rows.start * columns..rows.end * columns);
            map.status.iter().for_each(|&status| counts[status as usize] += 1);
            first_failure = first_failure.or(failure);
            receive(map).continue_value().ok_or(FitError::Cancelled)?;
        }
        if counts[Status::Scored as usize] == 0 {
            return Err(DetectError::NothingScored(first_failure));
        }
        Ok(borders.notices(|status| counts[status as usize], first_failure.as_deref()))
    }
}

/// One task's fits.
#[derive(Default)]
struct Fits<T> {
    /// With the samples in each.
    pixels: Vec<(usize, usize)>,
    /// The location and then the scatter of each.
    values: Vec<T>,
}

impl<T: Scalar> Receiver<T> for Fits<T> {
    fn receive(&mut self, place: Place, fit: &Fit<T>) -> Result<(), FitError> {
        self.pixels.push((place.pixel, fit.samples_used()));
        self.values.extend_from_slice(fit.location());
        self.values.extend_from_slice(fit.ellipsoid().scatter_entries());
        Ok(())
    }
}

/// The map of these `pixels` of a strip.
fn joined<T: Scalar>(
    found: &[Fits<T>],
    strip: &Strip<T>,
    pixels: std::ops::Range<usize>,
) -> ScatterMap<T> {
    let (dim, nan) = (strip.dim, T::from(f64::NAN));
    let mut map = ScatterMap {
        scatter: vec![nan; pixels.len() * dim * dim],
        location: vec![nan; pixels.len() * dim],
        samples: vec![0; pixels.len()],
        status: Scores::unfitted(&strip.status[pixels.clone()]),
    };
    for fits in found {
        for (&(pixel, samples), own) in
            fits.pixels.iter().zip(fits.values.chunks_exact(dim * (dim + 1)))
        {
            let at = pixel - pixels.start;
            map.location[at * dim..][..dim].copy_from_slice(&own[..dim]);
            map.scatter[at * dim * dim..][..dim * dim].copy_from_slice(&own[dim..]);
            (map.samples[at], map.status[at]) = (samples as u32, Status::Scored);
        }
    }
    map
}
