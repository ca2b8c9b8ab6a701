//! How much of a variable's spread may be rounding, judged from its values.

use std::ops::Range;

/// What a few operations in a floating-point type leave, relative to a variable's spread and to
/// its offset.
struct Rounding {
    of_spread: f64,
    of_offset: f64,
}

const SINGLE: Rounding = Rounding { of_spread: 5e-6, of_offset: f32::EPSILON as f64 };
const DOUBLE: Rounding = Rounding { of_spread: 1e-11, of_offset: 4.0 * f64::EPSILON };

/// One and a half times the standard deviation of rounding to a whole step.
const STEP_NOISE: f64 = 0.43;
/// Values whose step is more than this share of their spread are counts or categories, and exact.
const COARSE_STEP: f64 = 0.2;

/// Single precision's finest step for a value of half the spread, as a share of the spread.
const FINEST_SINGLE_STEP: f64 = f32::EPSILON as f64 / 4.0;
/// Rounding to a larger share of the spread leaves the scatter well conditioned.
const COARSEST_SINGLE_STEP: f64 = 1e-3;
/// A grid is looked for in this many places, among so many neighbouring values each.
const PLACES: usize = 16;
const NEIGHBOURS: usize = 5;
/// Continuous values can seem to have a grid in one place by chance, but not in this many.
const LEAST_PLACES: usize = 2;
/// A step within this many times the values' own rounding fits any values.
const STEP_MARGIN: f64 = 1e3;
/// An offset that was scaled and then taken off leaves its rounding behind. These are tried, in spreads.
const LOST_OFFSETS: [f64; 4] = [0.0, 30.0, 1e3, 3e4];
/// The step of `f32` numbers at such an offset is far more than this share of it.
const LEAST_STEP_OF_OFFSET: f64 = 1e-9;

/// The noise of a variable that is exact but for the arithmetic of `f64`.
pub fn least_noise(spread: f64) -> f64 {
    DOUBLE.of_spread * spread
}

/// The noise of a variable, from a `subsample` of each of its parts and a `run` of consecutive values
/// of the first.
pub fn noise(subsample: &[Vec<f64>], run: Vec<f64>, spread: f64, offset: f64) -> f64 {
    let values = || subsample.iter().flatten().copied();
    let (step, is_single) = (decimal_step(values()), has_single_precision(values()));
    let step_noise = STEP_NOISE * (subsample.len() as f64).sqrt();
    // A grid that the decimals explain says nothing more.
    let hidden = (FINEST_SINGLE_STEP * spread).max(2.0 * step)..COARSEST_SINGLE_STEP * spread;
    if !is_single && let Some(grid) = grid_step(run, spread, &hidden) {
        return (step_noise * grid).max(SINGLE.of_spread * spread);
    }
    let rounding = if is_single { SINGLE } else { DOUBLE };
    let written = if step < COARSE_STEP * spread { step_noise * step } else { 0.0 };
    written.max(rounding.of_spread * spread + rounding.of_offset * offset)
}

/// The coarsest step of the grid that the values lie on, if it has one among `steps`. Neighbouring
/// `f32` numbers are whole steps apart, and stay so under any later change of scale and origin.
fn grid_step(mut values: Vec<f64>, spread: f64, steps: &Range<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let stride = (values.len() / PLACES).max(NEIGHBOURS - 1);
    LOST_OFFSETS.into_iter().find_map(|offset| {
        let places = values.windows(NEIGHBOURS).step_by(stride);
        let found = places.filter_map(|values| common_step(values, offset * spread));
        let found: Vec<f64> = found.filter(|step| steps.contains(step)).collect();
        (found.len() >= LEAST_PLACES).then(|| found.into_iter().fold(0.0, f64::max))
    })
}

/// The greatest common divisor of the gaps between ascending values. Values that fill their grid,
/// as a time axis does, are exact and have none.
fn common_step(values: &[f64], lost_offset: f64) -> Option<f64> {
    let (first, last) = (values[0], values[values.len() - 1]);
    let (base, error) =
        (values[1] - first, 2.0 * f64::EPSILON * (first.abs().max(last.abs()) + lost_offset));
    let mut steps_in_base = 1.0;
    for pair in values[1..].windows(2) {
        let steps = multiple(base, pair[1] - pair[0], error);
        steps_in_base *= multiple(steps, steps_in_base, 0.0);
    }
    let step = base / steps_in_base;
    let is_sparse = last - first > 2.0 * step * (values.len() - 1) as f64;
    (is_sparse && step > (STEP_MARGIN * error).max(LEAST_STEP_OF_OFFSET * lost_offset))
        .then_some(step)
}

/// How many times `a` holds its greatest common divisor with `b`, where both may be off by `error`.
/// It is Euclid's algorithm, whose every remainder is ±(p·a − q·b).
fn multiple(a: f64, b: f64, error: f64) -> f64 {
    let (mut earlier, mut later) = ([a, 1.0, 0.0], [b, 0.0, 1.0]);
    while later[0] > error * (later[1] + later[2]) {
        let remainder = earlier[0] % later[0];
        let times = ((earlier[0] - remainder) / later[0]).round();
        let next = [remainder, earlier[1] + times * later[1], earlier[2] + times * later[2]];
        (earlier, later) = (later, next);
    }
    later[2]
}

/// Whether the values are `f32` numbers, or the shortest decimals of some. Whole numbers that
/// `f32` holds exactly are taken to be exact.
fn has_single_precision(mut values: impl Iterator<Item = f64> + Clone) -> bool {
    let is_exact =
        |value: f64| value.fract() == 0.0 && value.abs() < f64::from(1 << f32::MANTISSA_DIGITS);
    let is_single = |value: f64| {
        f64::from(value as f32) == value || (value as f32).to_string().parse() == Ok(value)
    };
    !values.clone().all(is_exact) && values.all(is_single)
}

/// The typical place of the last digit, for values that were written with a fixed number of
/// decimals or of significant digits.
fn decimal_step(values: impl Iterator<Item = f64>) -> f64 {
    // The exponent of each one's first digit, and how many digits it needs.
    let forms: Vec<(i32, i32)> = values
        .filter(|value| value.is_normal())
        .filter_map(|value| {
            let text = format!("{:e}", value.abs());
            let (digits, exponent) = text.split_once('e')?;
            Some((exponent.parse().ok()?, (digits.len() as i32 - 1).max(1)))
        })
        .collect();
    let finest = forms.iter().map(|(first, digits)| first + 1 - digits).min().unwrap_or(0);
    let longest = forms.iter().map(|form| form.1).max().unwrap_or(0);
    let steps = forms.iter().map(|(first, _)| 10_f64.powi(finest.max(first + 1 - longest)));
    steps.fold(0.0, f64::hypot) / (forms.len().max(1) as f64).sqrt()
}
