//! Two optical dates: Nielsen's multivariate alteration detection. The score is the sum of the squared,
//! standardised differences of the canonical variates, which no affine change of either date moves.
//!
//! The variates are fitted again and again, each time with less weight on the pixels that changed most.

use ces_models::linalg::{
    AffineMap, apply, hermitian_eigen, inner_product, multiply, normalise, subtract, transpose,
    weighted_outer_products,
};
use ces_models::special::gamma_upper_quantile;
use ces_models::{Scalar, squared_norm};
use mest_core::{Control, Estimator, FitError, Method, Samples, median, ranked};
use serde::{Deserialize, Serialize};

use crate::scene::pixels::bands_of;
use crate::scene::rounding::rounding_steps;

/// Real dates are judged against their own bulk, which takes this many pixels for each band of a date.
pub const PIXELS_FOR_BAND: usize = 32;
/// A pixel's weight falls from 1 to 0 between these quantiles of the scores.
const RAMP: [f64; 2] = [0.25, 0.75];
/// The fit ends once the weights move by less than this on average.
const SETTLED: f64 = 1e-3;
const MOST_STEPS: usize = 30;
/// Of a date's own variance. A difference or a direction that varies less is only rounding.
const LEAST_VARIANCE: f64 = 1e-12;
/// A pixel this many spreads out has no weight, and its square would overflow.
const FARTHEST: f64 = 1e100;
/// A band is saturated at an end of its range that one pixel in so many has on both dates.
const SATURATED_ONE_IN: usize = 100;
/// Where the noise is within the values' steps, a score that χ² exceeds more often than this is noise.
const COARSE_LEVEL: f64 = 1e-3;
/// A difference then has at least this multiple of its rounding's variance, so that one step in each of
/// three bands is no change at 1%.
const COARSE_FLOOR: f64 = 2.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Alteration<T> {
    /// From both dates' bands to the standardised differences.
    differences: AffineMap<T>,
    /// The logarithm of the median score.
    pub typical: f64,
    /// Whether the noise is less than the values' steps. The scores then have no bulk to learn from.
    pub is_coarse: bool,
    saturations: Vec<Saturation>,
}

/// A band, and the values at which both dates clip it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Saturation {
    band: usize,
    values: [f64; 2],
}

impl Saturation {
    fn holds<T: Scalar>(&self, pixel: &[T]) -> bool {
        [self.band, self.band + pixel.len() / 2].map(|at| pixel[at].re()) == self.values
    }

    /// Of `pixels` with so many `bands`, with those that are free of them. A band of few values has none.
    fn find<T: Scalar>(pixels: &[T], bands: usize) -> (Vec<Self>, Vec<T>) {
        let each = || pixels.chunks_exact(2 * bands);
        let ends = (0..bands).flat_map(|band| {
            [f64::min, f64::max].map(|end| {
                let of = |at: usize| each().map(|own| own[at].re()).fold(f64::NAN, end);
                Self { band, values: [band, band + bands].map(of) }
            })
        });
        let count = each().len();
        let usual = count.div_ceil(SATURATED_ONE_IN).max(2)..count;
        let found = Vec::from_iter(
            ends.filter(|own| usual.contains(&each().filter(|pixel| own.holds(pixel)).count())),
        );
        let free = each().filter(|pixel| !found.iter().any(|own| own.holds(pixel)));
        match Vec::from_iter(free.flatten().copied()) {
            free if free.len() >= 2 * bands * PIXELS_FOR_BAND * bands => (found, free),
            _ => (Vec::new(), pixels.to_vec()),
        }
    }
}

impl<T: Scalar> Alteration<T> {
    /// From `pixels` with so many `bands` on each date.
    pub fn new(pixels: &[T], bands: usize, control: &Control) -> Result<Self, FitError> {
        let (saturations, pixels) = Saturation::find(pixels, bands);
        let pixels = &pixels[..];
        let [first, second] = [0, bands].map(|start| {
            rough_whitening(
                Estimator::tyler(),
                &bands_of(pixels, 2 * bands, start..start + bands),
                bands,
                control,
            )
        });
        let (first, second) = (first?, second?);
        let ranks = [first.dim(), second.dim()];
        let axes = block_diagonal([&first.axes, &second.axes], [bands; 2]);
        let rough = AffineMap { origin: [first.origin, second.origin].concat(), axes };
        let (dim, mut white) = (rough.dim(), rough.of_points(pixels.to_vec()));
        white.iter_mut().for_each(|value| *value = value.within(FARTHEST));
        let steps = rounding_steps(&Samples::new(pixels, 2 * bands)?);

        let mut scores = Vec::from_iter(white.chunks_exact(dim).map(squared_norm));
        let (mut weights, mut shares, mut axes) = (vec![0.0; scores.len()], Vec::new(), Vec::new());
        let mut surely_noise = 0.0;
        for _ in 0..MOST_STEPS {
            if reweigh(&mut weights, &scores, surely_noise) < SETTLED {
                break;
            }
            control.report(0).continue_value().ok_or(FitError::Cancelled)?;
            let total: f64 = weights.iter().sum();
            shares = Vec::from_iter(weights.iter().map(|weight| weight / total));
            let (centre, mut moments) =
                (weighted_mean(&white, &shares), vec![T::default(); dim * dim]);
            subtract(&mut white, &centre);
            weighted_outer_products(&mut moments, &white, &shares);
            axes = differences(&moments, ranks)?;
            let (count, mut rounded) = (axes.len() / dim, 0);
            for axis in axes.chunks_exact_mut(dim) {
                // No difference is surer than the rounding of the values in it.
                let in_bands = product(axis, &rough.axes, dim).into_iter().zip(&steps);
                let rounding: f64 =
                    in_bands.map(|(own, &step)| (own * step).norm_sqr() / 12.0).sum();
                rounded += usize::from(rounding > 1.0);
                let floor = if surely_noise > 0.0 { COARSE_FLOOR * rounding } else { rounding };
                axis.iter_mut().for_each(|entry| *entry *= floor.max(1.0).sqrt().recip());
            }
            if 2 * rounded > count {
                surely_noise = 2.0 * gamma_upper_quantile(0.5 * count as f64, COARSE_LEVEL);
            }
            let variates = apply(&axes, &white, dim);
            scores = variates.chunks_exact(count).map(squared_norm).collect();
        }
        let differences = AffineMap {
            origin: weighted_mean(pixels, &shares),
            axes: product(&axes, &rough.axes, dim),
        };
        let typical = median(scores).unwrap_or(1.0).max(LEAST_VARIANCE).ln();
        Ok(Self { differences, typical, is_coarse: surely_noise > 0.0, saturations })
    }

    pub fn dim(&self) -> usize {
        self.differences.dim()
    }

    pub fn suits(&self, bands: usize) -> bool {
        self.differences.suits(bands) && self.saturations.iter().all(|own| 2 * own.band < bands)
    }

    /// A band that is saturated on both dates may have had any value on the second.
    pub fn scores(&self, pixels: Vec<T>) -> Vec<f64> {
        let (dim, width) = (self.dim(), self.differences.origin.len());
        let mut variates = self.differences.of_points(pixels.clone());
        let score = |(variates, pixel): (&mut [T], &[T])| {
            let mut freed: Vec<Vec<T>> = Vec::new();
            for own in self.saturations.iter().filter(|own| own.holds(pixel)) {
                let column = self.differences.axes[width / 2 + own.band..].iter().step_by(width);
                let mut direction = Vec::from_iter(column.copied());
                freed.iter().for_each(|other| take_out(&mut direction, other));
                if freed.len() < dim && squared_norm(&direction).is_normal() {
                    normalise(&mut direction);
                    take_out(variates, &direction);
                    freed.push(direction);
                }
            }
            // Each lost difference counts as its mean.
            squared_norm(variates) + freed.len() as f64
        };
        variates.chunks_exact_mut(dim).zip(pixels.chunks_exact(width)).map(score).collect()
    }
}

/// Leaves a real `vector` at right angles to a `unit` one.
fn take_out<T: Scalar>(vector: &mut [T], unit: &[T]) {
    let along = inner_product(unit, vector);
    vector.iter_mut().zip(unit).for_each(|(value, &entry)| *value -= along * entry);
}

/// Coordinates in which `pixels` are about white, without the bands that others determine. They come
/// from a quick fit of this `estimator`, or from the sample covariance where that fails.
pub fn rough_whitening<T: Scalar>(
    estimator: Estimator,
    pixels: &[T],
    bands: usize,
    control: &Control,
) -> Result<AffineMap<T>, FitError> {
    let (samples, rough) = (Samples::new(pixels, bands)?, estimator.rough());
    let fit = match rough.fit_with(&samples, control) {
        Err(FitError::Cancelled) => Err(FitError::Cancelled),
        result => result.or_else(|_| rough.with_method(Method::Scm).fit_with(&samples, control)),
    };
    Ok(fit?.ellipsoid().whitening())
}

/// Sets the `weights` by the `scores`, and says how far they moved on average. Up to `surely_noise` they are 1.
fn reweigh(weights: &mut [f64], scores: &[f64], surely_noise: f64) -> f64 {
    let mut sorted = scores.to_vec();
    let [low, high] = RAMP.map(|share| ranked(&mut sorted, (share * scores.len() as f64) as usize));
    let moves = weights.iter_mut().zip(scores).map(|(weight, &score)| {
        let new = if score <= low.max(surely_noise) {
            1.0
        } else {
            ((high - score) / (high - low)).max(0.0)
        };
        (new - std::mem::replace(weight, new)).abs()
    });
    moves.sum::<f64>() / scores.len() as f64
}

/// The rows that give the standardised differences of the canonical variates, for the joint `moments` of
/// two dates with so many variables.
fn differences<T: Scalar>(moments: &[T], dims: [usize; 2]) -> Result<Vec<T>, FitError> {
    let dim = dims[0] + dims[1];
    let [first, second] = [0..dims[0], dims[0]..dim].map(|own| {
        let block = bands_of(&moments[own.start * dim..own.end * dim], dim, own.clone());
        whitener(&block, own.len(), own.len())
    });
    let (each, mut joint) =
        (block_diagonal([&first?, &second?], dims), vec![T::default(); dim * dim]);
    multiply(&mut joint, &product(&each, moments, dim), &transpose(&each, dim), dim);
    // With both dates white, a canonical correlation ρ gives the eigenvalues 1 ± ρ.
    Ok(product(&whitener(&joint, dim, dims[0].min(dims[1]))?, &each, dim))
}

/// The `count` directions in which real `moments` vary least, each over its spread.
fn whitener<T: Scalar>(moments: &[T], dim: usize, count: usize) -> Result<Vec<T>, FitError> {
    let (values, vectors) = hermitian_eigen(moments, dim).ok_or(FitError::OutOfRange)?;
    let least = values.iter().zip(vectors.chunks_exact(dim)).skip(dim - count);
    let scaled = least.flat_map(|(value, vector)| {
        vector.iter().map(|&entry| entry / value.max(LEAST_VARIANCE).sqrt())
    });
    Ok(scaled.collect())
}

fn weighted_mean<T: Scalar>(rows: &[T], shares: &[f64]) -> Vec<T> {
    product(&Vec::from_iter(shares.iter().map(|&share| T::from(share))), rows, shares.len())
}

fn product<T: Scalar>(left: &[T], right: &[T], inner: usize) -> Vec<T> {
    let mut product = vec![T::default(); left.len() / inner * (right.len() / inner)];
    multiply(&mut product, left, right, inner);
    product
}

/// Of two `blocks` with so many `columns`.
fn block_diagonal<T: Scalar>(blocks: [&[T]; 2], columns: [usize; 2]) -> Vec<T> {
    let zeros = columns.map(|count| vec![T::default(); count]);
    let upper = blocks[0].chunks_exact(columns[0]).flat_map(|row| [row, &zeros[1]]);
    let lower = blocks[1].chunks_exact(columns[1]).flat_map(|row| [&zeros[0], row]);
    upper.chain(lower).flatten().copied().collect()
}
