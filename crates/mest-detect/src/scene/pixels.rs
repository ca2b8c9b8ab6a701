//! An image or a series, with its masks.

use std::borrow::Cow;
use std::ops::Range;

use ces_models::Scalar;
use mest_core::{Missing, Samples, is_missing};

use crate::error::require;
use crate::{DetectError, Status};

/// Values that are read at a time, which the cache holds.
const BLOCK_VALUES: usize = 1 << 15;

/// An image whose pixels are vectors, or a series of vectors, which is an image of one column.
///
/// It borrows the pixels, and reads them as they are needed. A pixel that is masked, or that holds
/// an infinity or only NaNs, gets no score and is in no background. Nor does one with any NaN, if the
/// pixels [drop](Samples::with_missing) such rows.
#[derive(Clone)]
pub struct Scene<'a, T> {
    pixels: Samples<'a, T>,
    columns: usize,
    mask: Option<&'a [bool]>,
    background: Option<&'a [bool]>,
    /// Whether the pixels outside the background count as masked.
    is_background_only: bool,
    pub(crate) labels: Option<&'a [u32]>,
}

impl<'a, T: Scalar> Scene<'a, T> {
    /// From pixels in raster order, `columns` to a row. [`Samples::from_reader`] serves a file or
    /// an array of another type.
    ///
    /// # Errors
    /// If there are no pixels, they are not whole rows, or they carry weights.
    pub fn new(pixels: Samples<'a, T>, columns: usize) -> Result<Self, DetectError> {
        require!(!pixels.is_empty() && pixels.dim() > 0, "the scene is empty");
        require!(
            pixels.len().is_multiple_of(columns),
            "{} pixels are not whole rows of {columns}",
            pixels.len()
        );
        require!(pixels.weights().is_none(), "a scan takes a mask, but no weights");
        Ok(Self {
            pixels,
            columns,
            mask: None,
            background: None,
            is_background_only: false,
            labels: None,
        })
    }

    /// The same pixels on several `dates`, whose bands follow each other. A pixel that lacks a value on
    /// any date has no data.
    ///
    /// # Errors
    /// As [`Self::new`], or if the dates differ in their pixels or their bands.
    pub fn of_dates(dates: Vec<Samples<'a, T>>, columns: usize) -> Result<Self, DetectError> {
        let shape = |date: &Samples<T>| (date.len(), date.dim());
        require!(
            dates.iter().all(|date| shape(date) == shape(&dates[0])),
            "all dates must have the same pixels and bands"
        );
        Self::new(Samples::side_by_side(dates)?.with_missing(Missing::Drop), columns)
    }

    /// Leaves out the pixels where `has_data` is false.
    ///
    /// # Errors
    /// Unless there is one value for each pixel.
    pub fn with_mask(self, has_data: &'a [bool]) -> Result<Self, DetectError> {
        let (found, needed) = (has_data.len(), self.pixels.len());
        require!(found == needed, "the mask has {found} values, but there are {needed} pixels");
        Ok(Self { mask: Some(has_data), ..self })
    }

    /// Fits and calibrates on the pixels where `is_clean` is true alone. All pixels are tested.
    ///
    /// # Errors
    /// Unless there is one value for each pixel, and some are true.
    pub fn with_background(self, is_clean: &'a [bool]) -> Result<Self, DetectError> {
        let (found, needed) = (is_clean.len(), self.pixels.len());
        require!(found == needed, "the background has {found} values for {needed} pixels");
        require!(is_clean.contains(&true), "the mask of the background marks no pixel");
        Ok(Self { background: Some(is_clean), ..self })
    }

    /// The pixels of the background, if it has a mask.
    pub(crate) fn background_only(&self) -> Option<Self> {
        self.background.map(|_| Self { is_background_only: true, ..self.clone() })
    }

    /// Gives each pixel the background of the pixels with its label.
    ///
    /// # Errors
    /// Unless there is one label for each pixel.
    pub fn with_labels(self, labels: &'a [u32]) -> Result<Self, DetectError> {
        let (found, needed) = (labels.len(), self.pixels.len());
        require!(found == needed, "there are {found} labels for {needed} pixels");
        Ok(Self { labels: Some(labels), ..self })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.pixels.len() / self.columns, self.columns]
    }

    /// The number of values in a pixel.
    pub fn bands(&self) -> usize {
        self.pixels.dim()
    }

    /// Pixels that are read at a time.
    pub(crate) fn block_len(&self) -> usize {
        (BLOCK_VALUES / self.bands()).max(64)
    }

    /// Visits each of a range of pixels, with the reason if it has no data.
    pub(crate) fn visit(
        &self,
        pixels: Range<usize>,
        buffer: &mut Vec<f64>,
        mut visit: impl FnMut(Result<&[T], Status>),
    ) {
        let masks = [self.mask, self.background.filter(|_| self.is_background_only)];
        for first in pixels.clone().step_by(self.block_len()) {
            let block = first..pixels.end.min(first + self.block_len());
            let values = self.pixels.read(block.clone(), buffer);
            for (index, pixel) in block.zip(values.chunks_exact(self.bands())) {
                visit(if masks.iter().flatten().any(|kept| !kept[index]) {
                    Err(Status::Masked)
                } else if is_finite(bytemuck::cast_slice(pixel)) || self.is_partial(pixel) {
                    Ok(pixel)
                } else {
                    Err(Status::Missing)
                });
            }
        }
    }

    fn is_partial(&self, pixel: &[T]) -> bool {
        self.pixels.missing() == Missing::Use
            && pixel.iter().any(|value| value.is_finite())
            && pixel.iter().all(|&value| value.is_finite() || is_missing(value))
    }
}

/// Without an early exit, so that it vectorises.
pub fn is_finite(parts: &[f64]) -> bool {
    parts.iter().fold(true, |all, part| all & (part.abs() < f64::INFINITY))
}

/// Some of the `bands` of `pixels` that have `dim` each.
pub fn bands_of<T: Scalar>(pixels: &[T], dim: usize, bands: Range<usize>) -> Cow<'_, [T]> {
    if bands.len() == dim {
        return pixels.into();
    }
    let mut kept = Vec::with_capacity(pixels.len() / dim * bands.len());
    pixels.chunks_exact(dim).for_each(|pixel| kept.extend_from_slice(&pixel[bands.clone()]));
    kept.into()
}
