//! Finds the subspace that the samples span, telling real spread from rounding noise.
//!
//! Each variable is measured in units of its own noise, so that the columns' units play no part.
//! A direction then belongs to the subspace if its singular value is above one.

use bytemuck::cast_slice;
use ces_models::Scalar;
use ces_models::linalg::{AffineMap, compress_rows, right_singular_vectors, transpose};

use super::frame::Frame;
use crate::data::samples::RealRows;
use crate::{FitError, Samples};

const SUBSAMPLE: usize = 101;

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

struct Variable {
    /// Zero for a constant.
    spread: f64,
    noise: f64,
}

/// Coordinates in which the samples have full rank and are roughly white.
pub fn spanned_frame<T: Scalar>(
    known_location: Option<&[f64]>,
    samples: &Samples<T>,
) -> Result<Frame<T>, FitError> {
    let (rows, dim, parts) = (&samples.rows, samples.dim(), T::FIELD.parts());
    let (mut origin, variables) =
        centre_and_noise(rows, known_location.map(<[f64]>::to_vec), parts);
    let spreads: Vec<f64> =
        variables.iter().flat_map(|variable| [variable.spread].repeat(parts)).collect();
    if known_location.is_none() {
        origin = capped_mean(rows, &origin, &spreads);
    }

    // Starts from zeros, so that the triangle is square however few the samples are.
    let mut stack = vec![0.0; dim * rows.width];
    let mut total_weight = 0.0;
    rows.for_each_used(|index, row| {
        let factor = cap(row, &origin, &spreads) * rows.weight(index).sqrt();
        total_weight += rows.weight(index);
        let deviations = row.iter().zip(&origin).enumerate();
        stack
            .extend(deviations.map(|(j, (value, centre))| {
                (value - centre) * factor / variables[j / parts].noise
            }));
        if stack.len() >= (4 * dim + 1024) * rows.width {
            stack = cast_slice(&compress_rows::<T>(cast_slice(&stack), dim)).to_vec();
        }
    });
    let (mut singular_values, axes) =
        right_singular_vectors(&compress_rows::<T>(cast_slice(&stack), dim), dim)
            .ok_or(FitError::OutOfRange)?;
    singular_values.iter_mut().for_each(|value| *value /= total_weight.sqrt());
    let rank = singular_values.iter().take_while(|&&value| value > 1.0).count();
    if rank == 0 {
        return Err(FitError::Constant);
    }

    // The samples are rows, so each is a combination of the rows of Vᴴ.
    let (axes, off_axes) = axes.split_at(rank * dim);
    let varying = |index: usize| f64::from(variables[index % dim].spread > 0.0);
    let (noise, size) =
        (|index: usize| variables[index % dim].noise, |index: usize| singular_values[index / dim]);
    let backward: Vec<T> = axes
        .iter()
        .enumerate()
        .map(|(i, &entry)| entry * (varying(i) * size(i) * noise(i)))
        .collect();
    let backward = transpose(&backward, dim);
    let ln_det = if rank == dim {
        (0..dim).map(|j| 2.0 * (singular_values[j].ln() + variables[j].noise.ln())).sum()
    } else {
        compress_rows(&backward, rank)
            .iter()
            .step_by(rank + 1)
            .map(|entry| 2.0 * entry.re().hypot(entry.im()).ln())
            .sum()
    };
    let forward =
        axes.iter().enumerate().map(|(i, entry)| entry.conj() * (varying(i) / size(i) / noise(i)));
    Ok(Frame {
        forward: AffineMap { origin: cast_slice(&origin).to_vec(), axes: forward.collect() },
        normals: off_axes.iter().enumerate().map(|(i, entry)| entry.conj() / noise(i)).collect(),
        backward,
        ln_det,
    })
}

/// The medians, unless the location is known, and each variable's spread around them.
fn centre_and_noise(
    rows: &RealRows,
    known_location: Option<Vec<f64>>,
    parts: usize,
) -> (Vec<f64>, Vec<Variable>) {
    let mut subsample = vec![Vec::with_capacity(SUBSAMPLE); rows.width];
    let mut buffer = Vec::new();
    for index in rows.spread_indices::<SUBSAMPLE>() {
        subsample
            .iter_mut()
            .zip(rows.read(index..index + 1, &mut buffer))
            .for_each(|(column, &value)| column.push(value));
    }
    let median =
        |mut values: Vec<f64>| *values.select_nth_unstable_by(SUBSAMPLE / 2, f64::total_cmp).1;
    let centre = known_location.unwrap_or_else(|| subsample.iter().cloned().map(median).collect());
    let ranges = rows.largest_deviations(&centre, parts);

    let columns = subsample.chunks(parts).zip(centre.chunks(parts)).zip(ranges);
    let variables = columns.map(|((columns, centre), range)| {
        let deviation = |(column, centre): (&Vec<f64>, &f64)| {
            median(column.iter().map(|value| (value - centre).abs()).collect())
        };
        let typical: f64 = columns.iter().zip(centre).map(deviation).sum();
        let spread = if typical > 0.0 { typical } else { range };
        let rounding =
            if has_single_precision(columns.iter().flatten().copied()) { SINGLE } else { DOUBLE };
        let offset: f64 = centre.iter().map(|part| part.abs()).sum();
        let step = decimal_step(columns.iter().flatten().copied());
        let written = if step < COARSE_STEP * spread {
            STEP_NOISE * step * (parts as f64).sqrt()
        } else {
            0.0
        };
        let noise = written.max(rounding.of_spread * spread + rounding.of_offset * offset);
        // A column of zeros has no units, so any other value lies off the subspace.
        Variable { spread, noise: if noise > 0.0 { noise } else { 1e-100 } }
    });
    let variables = variables.collect();
    (centre, variables)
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

/// The factor that brings a far sample in to the size of a typical one.
fn cap(row: &[f64], centre: &[f64], spreads: &[f64]) -> f64 {
    const TYPICAL: f64 = 4.0;
    let deviations = row
        .iter()
        .zip(centre)
        .zip(spreads)
        .map(|((value, centre), spread)| (value - centre).abs() / spread);
    TYPICAL / deviations.fold(TYPICAL, f64::max)
}

/// A mean that outliers cannot drag, and that lies in the samples' subspace, as medians do not.
fn capped_mean(rows: &RealRows, medians: &[f64], spreads: &[f64]) -> Vec<f64> {
    let (mut sums, mut total) = (vec![0.0; rows.width], 0.0);
    rows.for_each_used(|index, row| {
        let weight = rows.weight(index) * cap(row, medians, spreads).powi(2);
        total += weight;
        sums.iter_mut()
            .zip(row.iter().zip(medians))
            .for_each(|(sum, (value, median))| *sum += weight * (value - median));
    });
    sums.iter().zip(medians).map(|(sum, median)| median + sum / total).collect()
}
