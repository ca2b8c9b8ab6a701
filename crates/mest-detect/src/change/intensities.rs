//! Real SAR dates: the analysis of variance of a window's mean logarithms. A texture that a pixel keeps
//! between dates cancels, and intensities, amplitudes and decibels give the same test.

use ces_models::linalg::{apply, subtract};
use ces_models::{Scalar, squared_norm};
use mest_core::{
    Control, Ellipsoid, Estimator, FitError, Floored, Samples, Standardised, median, ranked,
    spread_rows,
};
use serde::{Deserialize, Serialize};

use crate::DetectError;
use crate::scene::subsample::RUN;

/// The most runs of pixels that the bands' covariance is fitted to.
const MOST_RUNS: usize = 1 << 12;
/// The median step between neighbours' log-ratios of two dates. Speckle of 50 looks has 0.27, or 0.14 in
/// amplitudes, and optical noise of 3% has 0.04.
const LEAST_SPECKLE: f64 = 0.12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Intensities<T> {
    /// For each band, what a value of zero or less counts as. One in decibels has none.
    floors: Vec<Option<f64>>,
    /// For each date and band, the logarithm's typical excess over the first date's. Products are seldom
    /// calibrated alike, and rain wets a whole scene.
    gains: Vec<T>,
    /// It makes one date's logarithms about white, given the texture.
    whitener: Vec<T>,
}

impl<T: Scalar> Intensities<T> {
    /// From `pixels` with so many `bands` on each of the `dates`.
    pub fn new(pixels: &[T], dates: usize, bands: usize) -> Result<Self, DetectError> {
        let width = dates * bands;
        let floor = |band: usize| {
            let of_date = |date: usize| Levels::new(pixels, date * bands + band, width);
            let each = Vec::from_iter((0..dates).map(of_date));
            let decibels = each.iter().position(|own| own.middle < 0.0);
            if let Some((one, other)) = decibels.zip(each.iter().position(Levels::are_linear)) {
                let (one, other) = (one + 1, other + 1);
                return Err(DetectError::Invalid(format!(
                    "date {one} is in decibels and date {other} is not, counted from 1: convert one"
                )));
            }
            let values = pixels[band..].iter().step_by(bands).map(|value| value.re());
            let least = values.filter(|&value| value > 0.0).fold(f64::MAX, f64::min);
            Ok((!each.iter().any(Levels::are_decibels)).then_some(0.5 * least))
        };
        let floors = (0..bands).map(floor).collect::<Result<_, _>>()?;
        let mut own = Self { floors, gains: vec![T::default(); width], whitener: Vec::new() };
        // Changes come in patches, so they stand further out among the means of neighbours.
        let mut sums = Vec::new();
        for run in own.logarithms(pixels.to_vec()).chunks_exact(RUN * width) {
            sums.extend((0..width).map(|at| run[at..].iter().step_by(width).copied().sum::<T>()));
        }
        let mut steps = Vec::new();
        for date in 1..dates {
            let step =
                |run: &[T], band: usize| run[date * bands + band] - run[(date - 1) * bands + band];
            let each = sums
                .chunks_exact(width)
                .flat_map(|run| (0..bands).map(move |band| step(run, band)));
            let mut own_steps = Vec::from_iter(each);
            let typical = fit(&own_steps, bands)?;
            for (band, &step) in typical.location().iter().enumerate() {
                own.gains[date * bands + band] =
                    own.gains[(date - 1) * bands + band] + step / RUN as f64;
            }
            subtract(&mut own_steps, typical.location());
            steps.extend(own_steps);
        }
        // A step of a run's sum holds twice as many values' noise.
        let scaled = |&entry: &T| entry * (2.0 * RUN as f64).sqrt();
        own.whitener = fit(&steps, bands)?.whitener_entries().iter().map(scaled).collect();
        Ok(own)
    }

    pub fn dim(&self) -> usize {
        self.whitener.len() / self.floors.len()
    }

    pub fn suits(&self, dates: usize, bands: usize) -> bool {
        let has_rows = !self.whitener.is_empty() && self.whitener.len().is_multiple_of(bands);
        has_rows && self.floors.len() == bands && self.gains.len() == dates * bands
    }

    fn logarithms(&self, mut pixels: Vec<T>) -> Vec<T> {
        for pixel in pixels.chunks_exact_mut(self.gains.len()) {
            for ((value, floor), &gain) in
                pixel.iter_mut().zip(self.floors.iter().cycle()).zip(&self.gains)
            {
                *value = floor.map_or(*value, |floor| T::from(value.re().max(floor).ln())) - gain;
            }
        }
        pixels
    }

    pub fn white_logarithms(&self, pixels: Vec<T>) -> Vec<T> {
        apply(&self.whitener, &self.logarithms(pixels), self.floors.len())
    }

    /// The score and the likeliest date, from the `sums` of those over so many pixels.
    pub fn test(&self, sums: &mut [T], count: f64) -> (f64, usize) {
        let dim = self.dim();
        let dates = sums.len() / dim;
        for band in 0..dim {
            let mean = sums[band..].iter().step_by(dim).copied().sum::<T>() / dates as f64;
            sums[band..].iter_mut().step_by(dim).for_each(|sum| *sum -= mean);
        }
        let score = squared_norm(sums) / count;
        for at in dim..sums.len() {
            sums[at] += sums[at - dim];
        }
        let parted = |date: usize| {
            squared_norm(&sums[(date - 1) * dim..][..dim]) / (date * (dates - date)) as f64
        };
        (score, likeliest_date(dates, parted))
    }
}

/// One band's median, and its outer percentiles.
struct Levels {
    low: f64,
    middle: f64,
    high: f64,
}

impl Levels {
    fn new<T: Scalar>(pixels: &[T], band: usize, width: usize) -> Self {
        let mut values = Vec::from_iter(pixels[band..].iter().step_by(width).map(|own| own.re()));
        let last = values.len() - 1;
        let [low, middle, high] =
            [1, 50, 99].map(|percent| ranked(&mut values, last * percent / 100));
        Self { low, middle, high }
    }

    /// Powers reach further up than down, also where noise has been subtracted from them.
    fn lean_upwards(&self) -> bool {
        self.high - self.middle > 2.0 * (self.middle - self.low)
    }

    fn are_linear(&self) -> bool {
        self.low >= 0.0 && self.lean_upwards()
    }

    /// Positive ones are told by their lower tail, which is the longer one only on that scale.
    fn are_decibels(&self) -> bool {
        self.middle < 0.0
            || (self.low < 0.0 && !self.lean_upwards())
            || self.middle - self.low > 2.0 * (self.high - self.middle)
    }
}

/// Whether two dates with so many `bands` are calibrated decibels, or have a speckled ratio.
pub fn has_speckle<T: Scalar>(pixels: &[T], bands: usize) -> bool {
    let negatives = pixels.iter().filter(|own| own.re() < 0.0).count();
    let ratios = Vec::from_iter(
        pixels.chunks_exact(2 * bands).map(|own| (own[0].re() / own[bands].re()).ln()),
    );
    let steps =
        ratios.windows(2).map(|pair| (pair[1] - pair[0]).abs()).filter(|own| own.is_finite());
    4 * negatives > 3 * pixels.len()
        || (20 * negatives < pixels.len() && median(steps).is_some_and(|step| step > LEAST_SPECKLE))
}

/// By MCD, since up to half of the `rows` may have changed. Where most of them tie, a floor takes over.
fn fit<T: Scalar>(rows: &[T], bands: usize) -> Result<Ellipsoid<T>, FitError> {
    let all = Samples::new(rows, bands)?;
    let taken = Vec::from_iter(spread_rows(all.len(), MOST_RUNS));
    match Estimator::mcd()
        .fit_with(&Samples::new(&all.gather(&taken), bands)?, &Control::sequential())
    {
        Ok(fit) if fit.rank() == bands => Ok(fit.ellipsoid().clone()),
        _ => Floored::restored(&Standardised::new(&all, &taken)),
    }
}

/// The first date after a single change, given the `evidence` for each.
pub fn likeliest_date(dates: usize, mut evidence: impl FnMut(usize) -> f64) -> usize {
    if dates == 2 {
        return 1;
    }
    let each = (1..dates).map(|date| (evidence(date), date));
    each.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1)
}
