//! Flagged pixels, and the objects that they form.

use mest_mahalanobis::Policy;
use serde::Serialize;

use crate::DetectError;
use crate::error::require;

/// The pixels whose p-value is at most `pfa`, the smallest first, counted from 0 in raster order.
///
/// # Errors
/// Unless `pfa` lies between 0 and 1.
pub fn detections(p_value: &[f64], pfa: f64) -> Result<Vec<usize>, DetectError> {
    Policy::at_rate(pfa)?;
    let mut pixels: Vec<usize> =
        (0..p_value.len()).filter(|&pixel| p_value[pixel] <= pfa).collect();
    pixels.sort_by(|&left, &right| p_value[left].total_cmp(&p_value[right]));
    Ok(pixels)
}

/// Flagged pixels that touch at a side or a corner. Positions have an index for each axis of the map.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Object {
    /// The mean position of its pixels.
    pub centre: Vec<f64>,
    /// Their number.
    pub area: usize,
    /// The position of the one with the smallest p-value.
    pub peak: Vec<usize>,
    /// That p-value.
    pub p_value: f64,
    /// Its pixels in raster order, counted from 0, but with the peak first.
    #[serde(skip)]
    pub pixels: Vec<usize>,
}

/// The objects of the pixels whose p-value is at most `pfa`, in a map of this `shape`, the smallest
/// p-value first.
///
/// # Errors
/// If the map has another size, or `pfa` is not between 0 and 1.
pub fn objects(p_value: &[f64], shape: &[usize], pfa: f64) -> Result<Vec<Object>, DetectError> {
    let grid = Grid::new(shape, p_value.len())?;
    let object = |pixels: Vec<usize>| {
        let along = |axis| pixels.iter().map(|&pixel| grid.index(pixel, axis) as f64).sum::<f64>();
        Object {
            centre: (0..shape.len()).map(|axis| along(axis) / pixels.len() as f64).collect(),
            area: pixels.len(),
            peak: (0..shape.len()).map(|axis| grid.index(pixels[0], axis)).collect(),
            p_value: p_value[pixels[0]],
            pixels,
        }
    };
    Ok(grid.connected(&detections(p_value, pfa)?).into_iter().map(object).collect())
}

/// The shape of a map.
pub(crate) struct Grid<'a>(&'a [usize]);

impl<'a> Grid<'a> {
    pub fn new(shape: &'a [usize], pixels: usize) -> Result<Self, DetectError> {
        let size: usize = shape.iter().product();
        require!(size == pixels, "a map of {pixels} values cannot have the shape {shape:?}");
        Ok(Self(shape))
    }

    fn stride(&self, axis: usize) -> usize {
        self.0[axis + 1..].iter().product()
    }

    fn index(&self, pixel: usize, axis: usize) -> usize {
        pixel / self.stride(axis) % self.0[axis]
    }

    /// Visits the pixels that are within `reach` of one along every axis.
    pub fn around(&self, pixel: usize, reach: usize, visit: &mut impl FnMut(usize)) {
        let Some((&length, rest)) = self.0.split_first() else { return visit(pixel) };
        let (own, stride) = (self.index(pixel, 0), self.stride(0));
        for index in own.saturating_sub(reach)..=own.saturating_add(reach).min(length - 1) {
            Grid(rest).around(pixel - own * stride + index * stride, reach, visit);
        }
    }

    /// The sets of these `pixels` that touch, each led by its first, and in the order of those.
    pub fn connected(&self, pixels: &[usize]) -> Vec<Vec<usize>> {
        let mut left: std::collections::HashSet<usize> = pixels.iter().copied().collect();
        let grow = |&first: &usize| {
            let (mut members, mut next) = (vec![left.take(&first)?], 0);
            while let Some(&pixel) = members.get(next) {
                self.around(pixel, 1, &mut |other| members.extend(left.take(&other)));
                next += 1;
            }
            members[1..].sort_unstable();
            Some(members)
        };
        pixels.iter().filter_map(grow).collect()
    }
}
