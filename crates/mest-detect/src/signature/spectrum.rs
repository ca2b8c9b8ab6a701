//! Spectra, brought to a scene's bands by their wavelengths.

use mest_core::median;

use crate::DetectError;
use crate::error::require;

/// Spectra come in nanometres or in micrometres, and no sensor spans a factor of a thousand.
const UNITS: [f64; 3] = [1.0, 1e3, 1e-3];
/// A band's response is cut off this many full widths from its centre, where it is 0.2% of its peak.
const RESPONSE_REACH: f64 = 1.5;
/// A band averages a spectrum that has this many values in its width. A coarser one has been through
/// such a response already, and is interpolated.
const FINE_VALUES: f64 = 3.0;
/// A spectrum has a hole where its values are this many times further apart than its usual ones, and
/// than a band is wide.
const HOLE: f64 = 4.0;
/// The USGS's spectral library marks a deleted channel with -1.23e34.
const DELETED: f64 = -1e30;
/// A band may lie this share of its width from a value, and take it, as rounded wavelengths need.
const SLACK: f64 = 0.25;

/// Where a scene's bands lie in the spectrum.
#[derive(Clone, Debug, PartialEq)]
pub struct Bands {
    centres: Vec<f64>,
    widths: Vec<f64>,
}

/// Spectra in the bands that all of them cover.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Resampled {
    /// One after another.
    pub signatures: Vec<f64>,
    /// Those bands, counted from 0.
    pub covered: Vec<usize>,
    /// The others.
    pub uncovered: Vec<usize>,
}

impl Bands {
    /// From their `centres`, in any order, and their full `widths` at half maximum. Without those,
    /// each is as wide as the bands typically are apart.
    ///
    /// # Errors
    /// Unless all are positive and finite, and there is a width for each centre.
    pub fn new(centres: Vec<f64>, widths: Option<Vec<f64>>) -> Result<Self, DetectError> {
        let widths = widths.unwrap_or_else(|| vec![typical_step(centres.clone()); centres.len()]);
        require!(
            !centres.is_empty()
                && widths.len() == centres.len()
                && centres.iter().all(|&centre| centre > 0.0 && centre.is_finite())
                && widths.iter().all(|&width| width >= 0.0 && width.is_finite()),
            "the bands need a wavelength and a width each, all of them positive numbers"
        );
        Ok(Self { centres, widths })
    }

    /// Some of them, counted from 0, which keep their widths.
    ///
    /// # Panics
    /// If one does not exist.
    pub fn select(&self, bands: &[usize]) -> Self {
        let [centres, widths] =
            [&self.centres, &self.widths].map(|all| bands.iter().map(|&band| all[band]).collect());
        Self { centres, widths }
    }

    /// Of `spectra` that follow each other, with a value or NaN at each of the `wavelengths`. One of
    /// those that is NaN is skipped.
    ///
    /// # Errors
    /// If they are not whole spectra, or cover fewer than two bands.
    pub fn resample(&self, wavelengths: &[f64], spectra: &[f64]) -> Result<Resampled, DetectError> {
        let (count, bands) = (wavelengths.len(), self.centres.len());
        require!(
            count > 0 && !spectra.is_empty() && spectra.len().is_multiple_of(count),
            "{} values are not whole spectra of {count} wavelengths",
            spectra.len()
        );
        require!(wavelengths.iter().any(|own| own.is_finite()), "the wavelengths are missing");
        let ([low, high], [first, last]) = (range(wavelengths), range(&self.centres));
        let inside = |unit: &f64| {
            self.centres.iter().filter(|centre| (low * unit..=high * unit).contains(centre)).count()
        };
        let unit = UNITS.into_iter().rev().max_by_key(inside).unwrap_or(1.0);
        let resample =
            |spectrum: &[f64]| {
                let mut points =
                    Vec::from_iter(wavelengths.iter().map(|own| own * unit).zip(
                        spectrum.iter().map(|&own| if own < DELETED { f64::NAN } else { own }),
                    ));
                points.retain(|point| point.0.is_finite());
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                let step = typical_step(points.iter().map(|point| point.0).collect());
                let each = self.centres.iter().zip(&self.widths);
                Vec::from_iter(each.map(|(&centre, &width)| in_band(&points, step, centre, width)))
            };
        let values = Vec::from_iter(spectra.chunks_exact(count).map(resample));
        let (covered, uncovered): (Vec<usize>, _) =
            (0..bands).partition(|&band| values.iter().all(|own| own[band].is_finite()));
        require!(
            covered.len() >= bands.min(2),
            "the signature, from {low} to {high}, covers {} of the bands, which lie from {first} to {last}",
            covered.len()
        );
        let signatures =
            values.iter().flat_map(|own| covered.iter().map(|&band| own[band])).collect();
        Ok(Resampled { signatures, covered, uncovered })
    }
}

/// Of ascending (wavelength, value) `points` that are typically a `step` apart. NaN if they miss it.
fn in_band(points: &[(f64, f64)], step: f64, centre: f64, width: f64) -> f64 {
    let next = points.partition_point(|point| point.0 < centre);
    let [below, above] = [next.saturating_sub(1), next.min(points.len() - 1)].map(|at| points[at]);
    let nearest = if centre - below.0 < above.0 - centre { below } else { above };
    let (share, span) = ((centre - below.0) / (above.0 - below.0), above.0 - below.0);
    let interpolated = match below.1 + share * (above.1 - below.1) {
        value if value.is_finite() && span <= HOLE * step.max(width) => value,
        _ if (nearest.0 - centre).abs() <= SLACK * width => nearest.1,
        _ => f64::NAN,
    };
    if !interpolated.is_finite() || width <= FINE_VALUES * step.max(span) {
        return interpolated;
    }
    let start = points.partition_point(|point| point.0 < centre - RESPONSE_REACH * width);
    let near =
        points[start..].iter().take_while(|point| point.0 <= centre + RESPONSE_REACH * width);
    let (mut sum, mut total) = (0.0, 0.0);
    for (wavelength, value) in near.filter(|point| point.1.is_finite()) {
        let response = (-(2.0 * (wavelength - centre) / width).powi(2)).exp2();
        (sum, total) = (sum + response * value, total + response);
    }
    sum / total
}

fn typical_step(mut wavelengths: Vec<f64>) -> f64 {
    wavelengths.sort_unstable_by(f64::total_cmp);
    median(wavelengths.windows(2).map(|pair| pair[1] - pair[0])).unwrap_or_default()
}

fn range(values: &[f64]) -> [f64; 2] {
    values.iter().fold([f64::MAX, f64::MIN], |[low, high], &own| [low.min(own), high.max(own)])
}
